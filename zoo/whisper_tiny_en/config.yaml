description: "Whisper tiny: open-vocabulary English"
checkpoint: openai/whisper-tiny.en
window: short
