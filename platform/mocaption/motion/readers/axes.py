"""A file's scale and up axis, found from the body and its motion."""

import numpy as np

from mocaption.motion.body import STANDARD_LEG_METRES
from mocaption.motion.readers.options import AXES, METRES_PER_UNIT
from mocaption.motion.rigs.anatomy import limbs
from mocaption.motion.rigs.rig import ARM, LEG, JointMap, unit

# The metres of leg that make a unit believable. The rarer units must fit an adult.
_LEGS = dict.fromkeys(("m", "cm", "mm"), (0.4, 1.25)) | dict.fromkeys(("in", "dm", "ft"), (0.65, 1.05))

# Rotations that bring each axis to +Y.
TO_Y_UP = {
    "x": ((0, -1, 0), (1, 0, 0), (0, 0, 1)),
    "y": ((1, 0, 0), (0, 1, 0), (0, 0, 1)),
    "z": ((1, 0, 0), (0, 0, 1), (0, -1, 0)),
    "-x": ((0, 1, 0), (-1, 0, 0), (0, 0, 1)),
    "-y": ((1, 0, 0), (0, -1, 0), (0, 0, -1)),
    "-z": ((1, 0, 0), (0, 0, -1), (0, 1, 0)),
}
_DIRECTIONS = np.array([TO_Y_UP[axis][1] for axis in AXES], np.float32).T


def find_units(leg: float) -> tuple[str, float]:
    """The unit that makes a leg of this length a person's, and its metres."""
    for name, (shortest, longest) in _LEGS.items():
        if shortest < leg * METRES_PER_UNIT[name] < longest:
            return name, METRES_PER_UNIT[name]
    return "arbitrary", STANDARD_LEG_METRES / leg


def find_up(poses: np.ndarray, joints: JointMap, leg: float, usual: str) -> str:
    """The axis along which the body stands, and across which it finds a floor.

    Someone who lies or swims throughout is upright along a horizontal axis, so being upright is not enough
    to overrule the format's usual axis: the feet must also stay on a floor, soles down.
    """
    feet = ("foot",) if "left_foot" in joints and "right_foot" in joints else ()
    points = limbs(poses, joints, LEG + ARM + feet) / leg
    points = points[:, np.isfinite(points).all(axis=(0, 2, 3))]
    if not points.size:
        return usual
    hip, _, ankle, shoulder = points[:4]

    lowest = (points @ _DIRECTIONS).min(axis=(0, 2))  # frames x axes
    floor = np.sort(lowest, axis=0)[len(lowest) // 10]
    grounded = np.clip(1.25 - np.abs(lowest - floor) / 0.2, 0, 1)
    level = grounded.mean(axis=0)
    above_zero = floor > -0.08
    at_zero = above_zero & (floor < 0.2)

    upright = unit((shoulder + hip - 2 * ankle).sum(axis=1)) @ _DIRECTIONS
    standing = np.clip((upright - 0.7) / 0.25, 0, 1)
    if feet:
        pointing = (unit(ankle - points[-1]) @ _DIRECTIONS).min(axis=1)
        standing *= np.clip((0.8 - pointing) / 0.2, 0, 1)
    scores = (
        (standing * (0.5 + 0.5 * grounded)).mean(axis=0) + level * (0.5 + 0.6 * at_zero) + 0.3 * above_zero
    )
    scores += 0.3 * np.minimum(upright.mean(axis=0), 0)
    scores[AXES.index(usual)] += 0.55
    return AXES[scores.argmax()]
