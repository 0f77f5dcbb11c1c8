description: "About 100 English words (letters, numbers, dates, commands); Listen, Attend and Spell"
mobile:
  frontend: {kind: log_mel, mels: 64}
  augmentation: {band_masks: 2, band_fraction: 0.2, time_masks: 4, time_fraction: 0.05}
  encoder: {kind: recurrent, units: 128, layers: 3, pyramid: [0, 1], strides: [2, 1], normalize: true, dropout: 0.15}
  decoder:
    kind: recurrent
    attention: {kind: location, units: 96, filters: 8, width: 15}
    units: 192
    output_units: 192
    sampling: 0.1
    dropout: 0.15
  ctc: {weight: 0.4, upsample: 2}
  window_seconds: 10
  search: {beam: 4, ctc_weight: 0.5}
paper:
  frontend: {kind: log_mel, mels: 40}
  encoder: {kind: recurrent, units: 256, layers: 4, pyramid: [1, 2, 3]}
  decoder:
    kind: recurrent
    attention: {kind: mlp_dot, units: 256}
    units: 512
    layers: 2
    output_units: 512
    sampling: 0.1
  ctc: {weight: 0.2, upsample: 2}
  search: {beam: 32, ctc_weight: 0.3}
