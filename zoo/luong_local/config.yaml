description: "Open English, with many errors; Luong's local attention"
mobile:
  frontend: {kind: log_mel, mels: 64}
  encoder:
    kind: recurrent
    units: 96
    layers: 3
    strides: [2, 2]
    normalize: true
    dropout: 0.15
  decoder:
    kind: recurrent
    attention: {kind: local_p, radius: 25}
    units: 192
    feed: output
    output_units: 128
    dropout: 0.15
  search: {beam: 4}
paper:
  frontend: {kind: log_mel, mels: 80, stack: 4, stride: 3}
  encoder: {kind: recurrent, units: 1000, layers: 4, bidirectional: false}
  decoder:
    kind: recurrent
    attention: {kind: local_p, radius: 10, units: 1000}
    units: 1000
    layers: 4
    embedding_units: 1000
    feed: output
    output_units: 1000
  search: {beam: 8}
