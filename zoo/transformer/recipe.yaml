model: transformer
config:
  frontend: whisper_tiny_en
  augmentation: {band_masks: 0, time_masks: 2, time_fraction: 0.02}
  encoder: {layers: 3, strides: [4]}
  ctc: {weight: 0.4, upsample: 2}
  search: {beam: 8, ctc_weight: 0.6, language_model_weight: 0.4}
  window_seconds: 20
tokenizer: {kind: pieces, size: 256}
language_model: {order: 6, entries: 120000}
training:
  epochs: 3
  optimizer: muon
  learning_rate: 0.005
  warmup: 0.04
  weight_decay: 0.05
  batch_seconds: 60
  batch_size: 48
  join: 0.15
  token_noise: 0.1
