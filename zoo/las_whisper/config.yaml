description: "Open English; Listen, Attend and Spell on Whisper tiny's frozen encoder"
mobile:
  frontend: whisper_tiny
  augmentation: {band_masks: 0, time_masks: 4, time_fraction: 0.02}
  encoder:
    kind: recurrent
    units: 192
    layers: 2
    pyramid: [0]
    normalize: true
    residual: true
    dropout: 0.15
  decoder:
    kind: recurrent
    attention: {kind: location, units: 64, filters: 8, width: 15}
    units: 256
    output_units: 192
    dropout: 0.15
  ctc: {weight: 0.5, upsample: 2}
  search: {beam: 8, ctc_weight: 0.45, language_model_weight: 0.5}
paper:
  frontend: whisper_tiny
  augmentation: {band_masks: 0}
  encoder: {kind: recurrent, units: 256, layers: 3, pyramid: [1]}
  decoder:
    kind: recurrent
    attention: {kind: mlp_dot, units: 256}
    units: 512
    layers: 2
    output_units: 512
    sampling: 0.1
  ctc: {weight: 0.2, upsample: 2}
  search: {beam: 32, ctc_weight: 0.3}
