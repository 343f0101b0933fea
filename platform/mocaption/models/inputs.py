"""What a model reads of a motion. Free of torch, so that data loaders and file readers start quickly."""

import numpy as np

from mocaption.config import FeatureConfig
from mocaption.motion import Motion
from mocaption.motion.features import features, patches


def motion_patches(motion: Motion, config: FeatureConfig) -> np.ndarray:
    return patches(features(motion, config.fps, config.fingers), config.patch_frames, config.max_patches)
