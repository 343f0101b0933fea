"""The one feature function, for training and serving alike."""

import numpy as np

from mocaption.errors import MocaptionError
from mocaption.motion.body import facing_frame, heading, standardised
from mocaption.motion.motion import Motion
from mocaption.motion.skeleton import BODY_JOINTS, JOINTS, PARENTS


def features(motion: Motion, fps: float, fingers: bool = False) -> np.ndarray:
    """Frames x channels: turning speed and pelvis height, then each joint's place, bone and velocity.

    All are in the frame of the facing direction, on a body of standard size, so they don't change
    with where the person stands, which way they face or how tall they are.
    """
    joints = len(JOINTS if fingers else BODY_JOINTS)
    if len(motion.joints) < joints:
        raise MocaptionError("this model reads finger joints, and the motion has none")
    motion = standardised(motion.resampled(fps))
    positions, headings = motion.positions[:, :joints], heading(motion)

    places = positions[:, 1:] - positions[:, :1]
    bones = positions[:, 1:] - positions[:, PARENTS[1:joints]]
    # The millimetre keeps a bone of no length, which some rigs have, from pointing along its noise.
    directions = bones / (np.linalg.norm(bones, axis=-1, keepdims=True) + 1e-3)
    velocities = np.gradient(positions, axis=0) * fps
    by_joint = np.concatenate([places, directions, velocities[:, 1:] - velocities[:, :1]], axis=1)
    by_joint = by_joint.reshape(len(motion), 3, joints - 1, 3).swapaxes(1, 2)
    columns = [
        np.gradient(headings) * fps,
        positions[:, 0, 1],
        facing_frame(velocities[:, 0], headings),
        facing_frame(by_joint, headings).reshape(len(motion), -1),
    ]
    return np.column_stack(columns).astype(np.float32)


def channel_count(fingers: bool) -> int:
    return 5 + 9 * (len(JOINTS if fingers else BODY_JOINTS) - 1)


def patches(frames: np.ndarray, length: int, limit: int) -> np.ndarray:
    """Runs of `length` frames that span the motion: patches x length x channels.

    Past `limit` runs they are spread evenly with gaps between them, so each keeps its true speed.
    """
    count = min(-(-len(frames) // length), limit)
    starts = np.linspace(0, max(len(frames) - length, 0), count).round().astype(int)
    return frames[np.minimum(starts[:, None] + np.arange(length), len(frames) - 1)]
