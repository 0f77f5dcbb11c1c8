model: luong_local
config:
  frontend: whisper_tiny
  encoder: {layers: 1, strides: [2]}
  decoder: {attention: {radius: 12}}
  ctc: {weight: 0.3, upsample: 2}
  search: {ctc_weight: 0.3}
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
