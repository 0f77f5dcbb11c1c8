model: las_pyramid
tokenizer: {kind: pieces, size: 256}
training:
  epochs: 5
  optimizer: muon
  learning_rate: 0.004
  warmup: 0.03
  weight_decay: 0.05
  batch_seconds: 90
  batch_size: 48
  speed: 0.1
  noise: 0.15
  teacher: whisper_tiny
