description: "Open English, with many errors; Xu's hard attention"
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
    attention: {kind: hard, units: 96}
    units: 192
    embedding_units: 96
    attend: before
    start: mean
    output: sum
    dropout: 0.15
  search: {beam: 4}
paper:
  frontend: {kind: log_mel, mels: 80}
  encoder: {kind: recurrent, units: 256, layers: 3, pyramid: [1, 2]}
  decoder:
    kind: recurrent
    attention: {kind: hard, units: 512}
    units: 1024
    embedding_units: 512
    attend: before
    start: mean
    output: sum
  search: {beam: 8}
