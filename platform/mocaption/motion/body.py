"""Measurements of a body that don't depend on where it stands, which way it faces or how tall it is."""

from dataclasses import replace

import numpy as np

from mocaption.errors import MocaptionError
from mocaption.motion.motion import Motion

STANDARD_LEG_METRES = 0.8  # thigh plus shin


def leg_length(motion: Motion) -> float:
    bones = [
        np.linalg.norm(motion[f"{side}_{upper}"] - motion[f"{side}_{lower}"], axis=-1)
        for side in ("left", "right")
        for upper, lower in (("hip", "knee"), ("knee", "ankle"))
    ]
    return float(np.median(np.sum(bones, axis=0))) / 2


def standardised(motion: Motion) -> Motion:
    """The motion at a standard size, starting above the origin, with its floor at height 0."""
    leg = leg_length(motion)
    if leg < 1e-6:
        raise MocaptionError("the legs have no length, so this is not a body")
    floor = np.percentile(motion.positions[..., 1].min(axis=1), 5)
    x, _, z = motion["pelvis"][0]
    origin = np.array([x, floor, z], dtype=np.float32)
    return replace(motion, positions=(motion.positions - origin) * (STANDARD_LEG_METRES / leg))


def heading(motion: Motion) -> np.ndarray:
    """Which way the body faces in each frame: unwrapped radians from +Z, growing as it turns left."""
    leftward = motion["left_hip"] - motion["right_hip"] + motion["left_shoulder"] - motion["right_shoulder"]
    return np.unwrap(np.arctan2(-leftward[:, 2], leftward[:, 0]))


def facing_frame(vectors: np.ndarray, headings: np.ndarray) -> np.ndarray:
    """World vectors (frames x ... x 3) as the body sees them: left, up, forward."""
    angles = headings.reshape(-1, *[1] * (vectors.ndim - 2))
    cos, sin = np.cos(angles), np.sin(angles)
    x, y, z = np.moveaxis(vectors, -1, 0)
    return np.stack([x * cos - z * sin, y, x * sin + z * cos], axis=-1)
