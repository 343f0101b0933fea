# The starter model's recipe, which suits any set of up to a few thousand clips. See docs/starter.md.
data:
  glossary: true
model:
  method: ranked
  decoder: {width: 192, layers: 1, dropout: 0.25, beams: 20}
  text_encoder: {tuned: none}
loss:
  label_smoothing: 0
train:
  epochs: 1
  passes_per_epoch: 12
  batch_size: 64
  learning_rate: 4.0e-3
  accumulation: 1
  cpus_per_worker: 1  # the networks are too small to gain from more
