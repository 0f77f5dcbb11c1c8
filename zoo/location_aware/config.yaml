description: "Open English, with many errors; Chorowski's location-aware attention"
mobile:
  frontend: {kind: log_mel, mels: 64}
  encoder:
    kind: recurrent
    units: 112
    layers: 3
    strides: [2, 2]
    normalize: true
    dropout: 0.15
    cell: gru
  decoder:
    kind: recurrent
    attention: {kind: location, units: 96, width: 31, smooth: true}
    cell: gru
    units: 192
    output: maxout
    output_units: 64
    dropout: 0.15
  search: {beam: 4}
paper:
  frontend: {kind: log_mel, mels: 41, deltas: 2}
  encoder: {kind: recurrent, cell: gru, units: 256, layers: 3}
  decoder:
    kind: recurrent
    attention: {kind: location, units: 512, filters: 10, width: 201, smooth: true}
    cell: gru
    units: 256
    output: maxout
    output_units: 64
  search: {beam: 10}
