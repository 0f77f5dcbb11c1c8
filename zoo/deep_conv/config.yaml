description: "Open English, with many errors; a residual ConvLSTM encoder"
mobile:
  frontend: {kind: log_mel, mels: 40, deltas: 2}
  encoder:
    kind: deep_conv
    planes: 3
    channels: 24
    blocks: 2
    band_stride: 2
    units: 112
    layers: 2
  decoder:
    kind: recurrent
    attention: {kind: additive, units: 96}
    units: 192
    output_units: 128
    dropout: 0.15
  search: {beam: 4}
paper:
  frontend: {kind: log_mel, mels: 80, deltas: 2}
  encoder: {kind: deep_conv, planes: 3, channels: 32, blocks: 4, units: 256, layers: 3}
  decoder: {kind: recurrent, attention: {kind: additive, units: 256}, units: 256}
  search: {beam: 8}
