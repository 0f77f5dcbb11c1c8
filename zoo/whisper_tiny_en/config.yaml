description: "Whisper tiny.en: open-vocabulary English"
checkpoint: openai/whisper-tiny.en
window: short
