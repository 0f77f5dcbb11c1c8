description: "Mandarin, from four speakers only; one Transformer to pinyin, a second to characters"
mobile:
  frontend: {kind: log_mel, mels: 64}
  encoder:
    kind: transformer
    width: 128
    heads: 4
    feed_forward: 384
    layers: 4
    strides: [2, 2]
  decoder: &small {kind: transformer, width: 128, heads: 4, feed_forward: 384, layers: 2}
  tokenizer: syllables
  converter: {encoder: *small, decoder: *small, tokenizer: hanzi}
  languages: [zh]
  search: {beam: 4}
paper:
  frontend: {kind: log_mel, mels: 80, stack: 4, stride: 3}
  encoder: &base {kind: transformer, width: 512, heads: 8, feed_forward: 2048, layers: 6, pre_norm: false}
  decoder: *base
  tokenizer: syllables
  converter: {embedding_units: 512, encoder: *base, decoder: *base, tokenizer: hanzi}
  languages: [zh]
  search: {beam: 13, converter_beam: 6}
