model: las_whisper
tokenizer: {kind: pieces, size: 256}
language_model: {order: 7, entries: 1060000}
training:
  epochs: 3
  optimizer: muon
  learning_rate: 0.003
  warmup: 0.03
  weight_decay: 0.05
  batch_seconds: 100
  batch_size: 64
