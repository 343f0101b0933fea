"""Positions from SMPL, SMPL-H and SMPL-X rotations, on an ordinary adult's skeleton.

The body model itself is licensed, and only changes the proportions, which captions don't depend on.
"""

from collections.abc import Callable

import numpy as np

from mocaption.errors import MocaptionError
from mocaption.motion.skeleton import BODY_JOINTS, FINGER_JOINTS, JOINTS, PARENTS

JOINT_COUNTS = (22, 24, 52, 55)  # a body alone, SMPL, SMPL-H and SMPL-X
WHOLE_POSE_KEYS = ("poses", "pose", "smpl_poses", "fullpose", "full_pose")
BODY_KEYS = ("body_pose", "pose_body")

# Centimetres from each joint's parent, in a T-pose facing +Z. The right side mirrors the left.
_REST_OFFSETS = {
    "pelvis": (0, 0, 0), "spine1": (0, 12, -3), "spine2": (0, 14, 1), "spine3": (0, 5.5, 2),
    "neck": (0, 21, -4), "head": (0, 8, 5),
    "hip": (6.5, -9, -1), "knee": (4, -38, 0), "ankle": (-1, -41, -4), "foot": (3, -6, 12),
    "collar": (7.5, 12, -3), "shoulder": (11, 4, -1), "elbow": (26, -1, -2.5), "wrist": (25.5, 1, 0),
    "index1": (10, -0.5, 2), "index2": (3.3, 0, 0.3), "index3": (2.2, 0, 0),
    "middle1": (10.5, -0.3, -0.3), "middle2": (3.2, 0, -0.3), "middle3": (2.3, 0, -0.3),
    "pinky1": (8.5, -1.2, -4.5), "pinky2": (1.6, 0, -1.1), "pinky3": (1.6, 0, -1),
    "ring1": (9.5, -0.7, -2.7), "ring2": (2.8, 0, -0.5), "ring3": (2.3, 0, -0.6),
    "thumb1": (4, -1.7, 2.6), "thumb2": (1.8, 0, 2.5), "thumb3": (2.2, -0.5, 1.5),
}  # fmt: skip
REST_OFFSETS = 0.01 * np.array(
    [
        np.multiply(_REST_OFFSETS[name.rpartition("_")[2]], (-1 if "right" in name else 1, 1, 1))
        for name in JOINTS
    ]
)

Lookup = Callable[..., np.ndarray | None]  # the first array of an archive that has one of these keys


def from_archive(find: Lookup) -> np.ndarray:
    """Positions from the parameters in an .npz, whether it holds one pose array or one for each part."""
    translation = find("trans", "transl", "translation", "smpl_trans", "root_trans")
    if (whole := find(*WHOLE_POSE_KEYS)) is not None:
        return from_rotations(whole, translation)
    root, body = find("root_orient", "global_orient"), find(*BODY_KEYS)
    if root is None or body is None:
        raise MocaptionError("there is a body pose but no 'root_orient' or 'global_orient'")
    parts = [_rotation_vectors(root), _rotation_vectors(body)[:, : len(BODY_JOINTS) - 1]]
    both = find("hand_pose", "pose_hand")
    hands = [both] if both is not None else [find("left_hand_pose"), find("right_hand_pose")]
    # Hands given as principal components mean nothing without the body model.
    fingers = [
        hand
        for hand in hands
        if hand is not None and hand.size in (len(body) * n for n in (45, 90, 135, 270))
    ]
    if sum(_rotation_vectors(hand).shape[1] for hand in fingers) == len(FINGER_JOINTS):
        parts += map(_rotation_vectors, fingers)
    if len({len(part) for part in parts}) > 1:
        raise MocaptionError("the pose arrays have different numbers of frames")
    return from_rotations(np.concatenate(parts, axis=1), translation)


def from_rotations(poses: np.ndarray, translation: np.ndarray | None = None) -> np.ndarray:
    """Frames x 22 x 3, or 52 with fingers, in metres."""
    from scipy.spatial.transform import Rotation  # slow to import, and arrays of positions don't need it

    vectors = _rotation_vectors(poses)
    frames, count, _ = vectors.shape
    if count not in JOINT_COUNTS:
        raise MocaptionError(
            f"rotations of {count} joints are not SMPL (22 or 24), SMPL-H (52) or SMPL-X (55)"
        )
    if translation is not None and translation.shape != (frames, 3):
        raise MocaptionError(f"the translation is {translation.shape}, but the poses have {frames} frames")
    columns = [
        *range(len(BODY_JOINTS)),
        *(range(count - len(FINGER_JOINTS), count) if count >= len(JOINTS) else ()),
    ]
    known = np.isfinite(vectors[:, columns]).all(axis=(1, 2))
    if np.median(np.abs(vectors[known]).max(axis=(1, 2)) if known.any() else 0) > 4 * np.pi:
        raise MocaptionError("the rotations are too large to be axis-angle vectors in radians")

    positions = np.zeros((frames, len(columns), 3), np.float32)
    world: list[np.ndarray] = []
    for joint, column in enumerate(columns):
        local = (
            Rotation.from_rotvec(np.where(known[:, None], vectors[:, column], 0))
            .as_matrix()
            .astype(np.float32)
        )
        parent = PARENTS[joint]
        world.append(world[parent] @ local if joint else local)
        if joint:
            positions[:, joint] = positions[:, parent] + world[parent] @ REST_OFFSETS[joint]
    positions[~known] = np.nan
    return positions if translation is None else positions + translation[:, None]


def _rotation_vectors(poses: np.ndarray) -> np.ndarray:
    """Frames x joints x 3, from axis-angle vectors, flat or not, or from matrices."""
    if poses.ndim >= 3 and poses.shape[-2:] == (3, 3):
        from scipy.spatial.transform import Rotation

        return Rotation.from_matrix(poses.reshape(-1, 3, 3)).as_rotvec().reshape(len(poses), -1, 3)
    if poses.ndim < 2 or poses.shape[-1] % 3:
        raise MocaptionError(f"poses must be frames x axis-angle vectors or matrices, not {poses.shape}")
    return poses.reshape(len(poses), -1, 3)
