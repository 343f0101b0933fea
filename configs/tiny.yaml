# For tests and the demo: every part of the real path, in seconds.
model:
  k: 2
  motion_encoder: {width: 32, layers: 1, heads: 2}
  decoder: {width: 48, layers: 2, heads: 2, beams: 1}
  aligner: {width: 32, layers: 3}
train:
  epochs: 2
  passes_per_epoch: 4
  batch_size: 8
  learning_rate: 5.0e-3
  accumulation: 1
