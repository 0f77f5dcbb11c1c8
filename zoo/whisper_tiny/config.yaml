description: "Whisper tiny: open vocabulary, 99 languages, translation to English"
checkpoint: openai/whisper-tiny
window: fast
merge_after: 2
search: {shortlist_margin: 10.0}
finetune:
  lora_rank: 32
  learning_rate: 0.0007
  epochs: 4
  min_steps: 150
  batch_size: 8
  batch_seconds: 60
  clip_norm: 1.0
  noise: 0.1
  token_noise: 0.2
