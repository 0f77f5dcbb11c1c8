description: "Open English, with many errors; ConvS2S's gated convolutions"
mobile:
  frontend: {kind: log_mel, mels: 64, stack: 4, stride: 4}
  encoder:
    kind: convs2s
    embedding_units: 128
    groups: [[5, 128, 5]]
    max_frames: 512
    attention_layers: 2
  decoder: {kind: convs2s, embedding_units: 128, groups: [[2, 128, 3]]}
  search: {beam: 4}
paper:
  frontend: {kind: log_mel, mels: 80, stack: 4, stride: 3}
  encoder:
    kind: convs2s
    embedding_units: 512
    groups: [[10, 512, 3], [3, 768, 3], [2, 2048, 1]]
    attention_layers: 15
  decoder:
    kind: convs2s
    embedding_units: 512
    groups: [[10, 512, 3], [3, 768, 3], [2, 2048, 1]]
  search: {beam: 8}
