model: convs2s
config:
  frontend: whisper_tiny
  encoder: {groups: [[2, 128, 5]]}
  ctc: {weight: 0.3, upsample: 1}
  window_seconds: 10
tokenizer: {kind: pieces, size: 160}
training:
  epochs: 4
  optimizer: muon
  learning_rate: 0.005
  warmup: 0.05
  weight_decay: 0.05
  batch_seconds: 50
  batch_size: 48
