description: "Open English, with many errors; Chiu's multi-head attention"
mobile:
  frontend: {kind: log_mel, mels: 64, stack: 4, stride: 3}
  encoder:
    kind: recurrent
    units: 176
    layers: 3
    bidirectional: false
    normalize: true
    dropout: 0.15
  decoder:
    kind: recurrent
    attention: {kind: multihead, heads: 4, units: 32}
    units: 192
    output_units: 128
    sampling: 0.2
    sampling_steps: 2000
    dropout: 0.15
  search: {beam: 4}
paper:
  frontend: {kind: log_mel, mels: 80, stack: 4, stride: 3}
  encoder: {kind: recurrent, units: 1400, layers: 5, bidirectional: false}
  decoder:
    kind: recurrent
    attention: {kind: multihead, heads: 4, units: 256}
    units: 1024
    layers: 2
    output_units: 1024
    sampling: 0.4
    sampling_steps: 100000
  search: {beam: 8}
