description: "Open English, with many errors; one fixed context vector"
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
    attention: {kind: fixed, forward_half: true}
    cell: gru
    units: 192
    attend: before
    output: maxout
    output_units: 96
    dropout: 0.15
  search: {beam: 4}
paper:
  frontend: {kind: log_mel, mels: 40, deltas: 2}
  encoder: {kind: recurrent, cell: gru, units: 1000, layers: 1}
  decoder:
    kind: recurrent
    attention: {kind: fixed, forward_half: true}
    cell: gru
    units: 1000
    embedding_units: 620
    attend: before
    output: maxout
    output_units: 500
  search: {beam: 8}
