"""Joint positions from the feature vectors of HumanML3D and KIT-ML."""

from dataclasses import dataclass

import numpy as np


@dataclass(frozen=True)
class PublicSet:
    name: str
    skeleton: str
    joints: int
    width: int  # of a feature vector
    fps: float
    scored_frames: range  # the lengths of clip that published scores keep


PUBLIC_SETS = (
    PublicSet("HumanML3D", "smpl22", 22, 263, 20.0, range(40, 200)),
    PublicSet("KIT-ML", "kit21", 21, 251, 12.5, range(24, 200)),
)
JOINTS_FOLDER, VECTORS_FOLDER = "new_joints", "new_joint_vecs"


def recover_positions(vectors: np.ndarray, joints: int) -> np.ndarray:
    """Integrate the root's turning and speed, and put the other joints back around it."""
    half_turn, speed, height = vectors[:, 0], vectors[:, 1:3], vectors[:, 3]
    yaw = 2 * np.concatenate([[0], np.cumsum(half_turn[:-1], dtype=float)])
    # On the floor, a point is the complex number x + iz, and a turn is a multiplication.
    turn = np.exp(1j * yaw)
    root = np.concatenate([[0], np.cumsum((speed[:-1, 0] + 1j * speed[:-1, 1]) * turn[1:])])
    local = np.zeros((len(vectors), joints, 3))
    local[:, 0, 1] = height
    local[:, 1:] = vectors[:, 4 : 1 + 3 * joints].reshape(len(vectors), -1, 3)
    floor = (local[..., 0] + 1j * local[..., 2]) * turn[:, None] + root[:, None]
    return np.stack([floor.real, local[..., 1], floor.imag], axis=-1).astype(np.float32)
