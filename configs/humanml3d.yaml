# HiCAM2T's recipe for HumanML3D.
extends: kit
model:
  k: 3
  features: {fps: 20, patch_frames: 32, max_patches: 7}
  decoder: {pretrained: openai-community/gpt2}
loss:
  margin: 0.5
