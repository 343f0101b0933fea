"""The canonical body from the joints that a rig has, with the rest placed where a person has them."""

import numpy as np

from mocaption.motion.rigs.rig import SIDES, JointMap, unit
from mocaption.motion.skeleton import BODY_JOINTS, FINGER_JOINTS, JOINTS

BLOCK_FRAMES = 4096  # so that a long take is not copied whole
SPINE_HEIGHTS = {"spine1": 0.23, "spine2": 0.48, "spine3": 0.6}  # from the pelvis at 0 to the neck at 1


def canonical_joints(joints: JointMap) -> tuple[str, ...]:
    """With fingers if all ten have two knuckles or more."""
    has_fingers = all(role in joints for role in FINGER_JOINTS if not role.endswith("3"))
    return JOINTS if has_fingers else BODY_JOINTS


def complete(positions: np.ndarray, joints: JointMap, transform: np.ndarray, leg: float) -> np.ndarray:
    """Frames x 22 (or 52) x 3, after a transform to right-handed axes in which a leg is `leg` long."""
    wanted = canonical_joints(joints)
    to_canonical = transform.T.astype(np.float32)
    body = np.empty((len(positions), len(wanted), 3), np.float32)
    for first in range(0, len(positions), BLOCK_FRAMES):
        block = positions[first : first + BLOCK_FRAMES]
        block = (block.reshape(-1, 3) @ to_canonical).reshape(block.shape)
        at = {role: block[:, joint] for role, joint in joints.items()}
        if not all(role in at for role in wanted):
            _fill_in(at, leg)
        np.stack([at[role] for role in wanted], axis=1, out=body[first : first + BLOCK_FRAMES])
    return body


def _fill_in(at: dict[str, np.ndarray], leg: float) -> None:
    hips = (at["left_hip"] + at["right_hip"]) / 2
    shoulders = (at["left_shoulder"] + at["right_shoulder"]) / 2
    upward = unit(shoulders - hips)
    at.setdefault("pelvis", hips + 0.1 * leg * upward)
    at.setdefault("neck", shoulders + 0.09 * leg * upward)
    at.setdefault("head", _head(at, 0.12 * leg * upward))

    heights = {"pelvis": 0.0, **SPINE_HEIGHTS, "neck": 1.0}
    for role, height in SPINE_HEIGHTS.items():
        if role not in at:
            below = max(
                (name for name in heights if name in at and heights[name] < height), key=heights.__getitem__
            )
            above = min(
                (name for name in heights if name in at and heights[name] > height), key=heights.__getitem__
            )
            share = (height - heights[below]) / (heights[above] - heights[below])
            at[role] = at[below] + share * (at[above] - at[below])

    leftward = unit(at["left_hip"] - at["right_hip"])
    for side in SIDES:
        at.setdefault(
            f"{side}_collar", 0.55 * shoulders + 0.45 * at[f"{side}_shoulder"] - 0.04 * leg * upward
        )
        shin = unit(at[f"{side}_knee"] - at[f"{side}_ankle"])
        toe = at[f"{side}_ankle"] + leg * (0.15 * unit(np.cross(leftward, shin)) - 0.07 * shin)
        at.setdefault(f"{side}_foot", toe)

    for first, second, third in zip(*(FINGER_JOINTS[knuckle::3] for knuckle in range(3)), strict=True):
        if first in at and second in at:
            at.setdefault(third, at[second] + 0.7 * (at[second] - at[first]))


def _head(at: dict[str, np.ndarray], above_neck: np.ndarray) -> np.ndarray:
    if "left_ear" in at and "right_ear" in at:
        return (at["left_ear"] + at["right_ear"]) / 2
    upright = at["neck"] + above_neck
    return (upright + at["nose"]) / 2 if "nose" in at else upright
