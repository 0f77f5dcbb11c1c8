# Not yet run. All 960 hours of LibriSpeech, at the paper's size, on GPUs.
model: las_pyramid
size: paper
tokenizer: {kind: pieces, size: 1000}
training:
  epochs: 40
  learning_rate: 0.001
  warmup: 0.05
  batch_seconds: 600
  batch_size: 128
  speed: 0.1
  precision: mixed_float16
