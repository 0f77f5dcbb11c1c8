# The third stage, which goes on from the one before with --start. README.md has the commands.
model: las_pyramid
language_model: {order: 7, entries: 1950000}
training:
  epochs: 5
  optimizer: muon
  learning_rate: 0.002
  warmup: 0.02
  weight_decay: 0.1
  batch_seconds: 100
  batch_size: 64
  speed: 0.1
  noise: 0.2
  telephone: 0.05
  join: 0.15
  token_noise: 0.1
