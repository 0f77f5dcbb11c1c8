# Not yet run. All 960 hours of LibriSpeech, at the paper's size, on GPUs.
model: transformer
size: paper
config: {ctc: {weight: 0.3}, search: {ctc_weight: 0.3}}
tokenizer: {kind: pieces, size: 5000}
training:
  epochs: 60
  learning_rate: 0.0007
  warmup: 0.05
  batch_seconds: 600
  batch_size: 128
  speed: 0.1
  precision: mixed_float16
  accumulate: 4
