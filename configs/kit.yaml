# HiCAM2T's recipe for KIT-ML. The paper doesn't give the size of its ViT.
data:
  crop: 0
  stretch: 0
model:
  query: generated
  k: 2
  features: {fps: 12.5, patch_frames: 16, max_patches: 13}
  motion_encoder: {width: 512, layers: 6, heads: 8, dropout: 0.1, patch_channels: 32, summary_token: false}
  decoder: {pretrained: distilbert/distilgpt2, reads_query: false, beams: 1}
  text_encoder: {tuned: all}
loss:
  low_level: 1
  positive: low_level
  margin: 0.7
  label_smoothing: 0
  extra_candidates: 0
train:
  epochs: 10
  passes_per_epoch: 1
  batch_size: 8
  learning_rate: 1.0e-4
  warmup: 0
  final_rate: 1
  weight_decay: 0
  zero_stage: 2
  accumulation: 1
