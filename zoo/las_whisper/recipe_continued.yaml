# The second stage, which goes on from the one before with --start. README.md has the commands.
model: las_whisper
language_model: {order: 7, entries: 1400000}
training:
  epochs: 5
  optimizer: muon
  learning_rate: 0.002
  warmup: 0.02
  weight_decay: 0.1
  batch_seconds: 100
  batch_size: 64
  join: 0.15
  token_noise: 0.15
