model: deep_conv
config:
  frontend: whisper_tiny
  # Whisper's 384 channels are read as 48 planes of 8 bands.
  encoder: {planes: 48, band_stride: 1, blocks: 1, layers: 1}
  ctc: {weight: 0.3, upsample: 2}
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
