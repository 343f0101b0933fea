# HiCAM2T's recipe for BOTH57M, which keeps the finger joints.
extends: kit
model:
  k: 1
  features: {fps: 30, fingers: true, patch_frames: 32, max_patches: 12}
