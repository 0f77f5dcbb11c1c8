# Not yet run: a starting point for a few hours of speech.
model: las_whisper
tokenizer: {kind: pieces, size: 500}
training:
  epochs: 15
  learning_rate: 0.002
  warmup: 0.05
  weight_decay: 0.05
  batch_seconds: 48
  batch_size: 48
