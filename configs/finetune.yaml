# The starter model, taught your own clips as well.
extends: starter
init: starter
train:
  passes_per_epoch: 10
  batch_size: 16
  learning_rate: 5.0e-4
