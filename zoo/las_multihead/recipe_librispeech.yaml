# Not yet run. All 960 hours of LibriSpeech, at the paper's size, on GPUs.
model: las_multihead
size: paper
tokenizer: {kind: pieces, size: 16000}
training:
  epochs: 42
  learning_rate: 0.0005
  warmup: 0.05
  batch_seconds: 600
  batch_size: 128
  speed: 0.1
  precision: mixed_float16
  discard_above: 5
  mwer: 4
  mwer_after: 40
