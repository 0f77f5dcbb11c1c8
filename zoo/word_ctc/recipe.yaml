model: word_ctc
config:
  frontend: whisper_tiny
  encoder: {layers: 1, strides: []}
  window_seconds: 10
tokenizer: {kind: words, size: 90}
ctc_tokenizer: {kind: characters}
training:
  epochs: 4
  optimizer: muon
  learning_rate: 0.005
  warmup: 0.05
  weight_decay: 0.05
  batch_seconds: 50
  batch_size: 48
