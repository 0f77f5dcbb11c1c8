model: syllable_transformer
config:
  frontend: whisper_tiny
  augmentation: {band_masks: 2, band_fraction: 0.1, time_masks: 2, time_fraction: 0.03}
  encoder: {layers: 2, strides: [2]}
  decoder: {layers: 1}
  ctc: {weight: 0.7}
  search: {ctc_weight: 0.7}
  converter: {encoder: {layers: 2}, decoder: {layers: 1}}
tokenizer: {kind: syllables, size: 1500}
converter_tokenizer: {kind: characters}
converter: {epochs: 5}
language_model: {order: 4, entries: 300000}
training:
  epochs: 5
  optimizer: muon
  learning_rate: 0.004
  warmup: 0.05
  weight_decay: 0.05
  batch_seconds: 60
  batch_size: 64
