# The Synchronous Transformer, with its authors' settings for HumanML3D. Windows count frames at 10 a second.
data:
  captions_per_clip: 1
  crop: 0
  stretch: 0
model:
  method: sync
  aligner: null
  features: {fps: 10, patch_frames: 1, max_patches: 300}
  motion_encoder: {width: 128, layers: 1, heads: 4, expansion: 2, dropout: 0.1, summary_token: false, window: 10} # r
  decoder: {width: 128, layers: 1, heads: 4, expansion: 2, dropout: 0.1, beams: 1, window: 10} # D
loss:
  label_smoothing: 0
train:
  epochs: 100
  passes_per_epoch: 1
  batch_size: 128
  learning_rate: 1.0e-4
  warmup: 0
  final_rate: 1
  weight_decay: 0
  accumulation: 1
