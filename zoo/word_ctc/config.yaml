description: "Open English, with many errors; whole words, and CTC to spell others"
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
    attention: {kind: location, units: 96, width: 31}
    units: 192
    output_units: 128
    dropout: 0.15
  tokenizer: &digits {kind: words, words: [zero, one, two, three, four, five, six, seven, eight, nine]}
  ctc: {weight: 0.3, tokenizer: characters}
  search: {beam: 4}
paper:
  frontend: {kind: log_mel, mels: 40, deltas: 2, stack: 3, stride: 3}
  encoder: {kind: recurrent, units: 320, layers: 5}
  decoder:
    kind: recurrent
    attention: {kind: location, units: 320, width: 101}
    units: 320
    output_units: 320
  tokenizer: *digits
  ctc: {weight: 0.2, tokenizer: characters}
  search: {beam: 8}
