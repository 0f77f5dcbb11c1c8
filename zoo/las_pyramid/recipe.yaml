model: las_pyramid
tokenizer: {kind: pieces, size: 160}
training:
  epochs: 14
  learning_rate: 0.003
  warmup: 0.05
  weight_decay: 0.05
  batch_seconds: 48
  batch_size: 48
  speed: 0.12
  noise: 0.3
