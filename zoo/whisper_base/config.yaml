description: "Whisper base: open vocabulary, 99 languages, translation to English"
checkpoint: openai/whisper-base
window: short
