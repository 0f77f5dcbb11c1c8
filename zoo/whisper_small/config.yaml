description: "Whisper small: open vocabulary, 99 languages, translation to English"
checkpoint: openai/whisper-small
window: short
