# Not yet run: a starting point for a few hours of speech.
model: luong_local
tokenizer: {kind: pieces, size: 160}
training:
  epochs: 60
  learning_rate: 0.002
  warmup: 0.05
  weight_decay: 0.05
  batch_seconds: 48
  batch_size: 48
  speed: 0.12
  noise: 0.3
