description: "Whisper tiny: open vocabulary, 99 languages, translation to English"
checkpoint: openai/whisper-tiny
window: short
finetune: {}
