# Not yet run. All 150 training hours of AISHELL-1, at the paper's size, on GPUs.
model: syllable_transformer
size: paper
training:
  epochs: 80
  learning_rate: 0.0007
  warmup: 0.05
  batch_seconds: 600
  batch_size: 128
  speed: 0.1
  precision: mixed_float16
