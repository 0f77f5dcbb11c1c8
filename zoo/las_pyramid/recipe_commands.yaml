# The second stage, which goes on from the first with --start. README.md has the commands.
model: las_pyramid
language_model: {order: 7, entries: 1400000}
training:
  epochs: 1
  optimizer: muon
  learning_rate: 0.0005
  warmup: 0.05
  weight_decay: 0.05
  batch_seconds: 60
  batch_size: 48
  speed: 0.1
  noise: 0.15
