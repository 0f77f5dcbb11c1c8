description: "Open English, with many errors; the Transformer"
mobile:
  frontend: {kind: log_mel, mels: 64}
  encoder:
    kind: transformer
    width: 128
    heads: 4
    feed_forward: 384
    layers: 4
    strides: [2, 2]
  decoder: {kind: transformer, width: 128, heads: 4, feed_forward: 384, layers: 2}
  search: {beam: 4}
paper:
  frontend: {kind: log_mel, mels: 80, stack: 4, stride: 3}
  encoder:
    kind: transformer
    width: 512
    heads: 8
    feed_forward: 2048
    layers: 6
    pre_norm: false
  decoder:
    kind: transformer
    width: 512
    heads: 8
    feed_forward: 2048
    layers: 6
    pre_norm: false
  search: {beam: 8}
