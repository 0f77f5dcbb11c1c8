description: "Open English, with many errors; Listen, Attend and Spell, with a language model"
finetune: {learning_rate: 0.0004}  # For the trained weights, which forget at the usual rate.
mobile:
  frontend: {kind: log_mel, mels: 64}
  augmentation: {band_masks: 2, band_fraction: 0.15, time_masks: 6, time_fraction: 0.025}
  encoder:
    kind: recurrent
    channels: 32
    units: 192
    layers: 4
    pyramid: [1]
    normalize: true
    residual: true
    dropout: 0.05
  decoder:
    kind: recurrent
    attention: {kind: location, units: 64, filters: 8, width: 15}
    units: 256
    output_units: 192
    dropout: 0.15
  ctc: {weight: 0.6, upsample: 2}
  search: {beam: 8, ctc_weight: 0.5, language_model_weight: 0.55}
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
