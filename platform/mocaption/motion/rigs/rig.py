"""A file's own joints, as much of them as it takes to tell which is which."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

SIDES = ("left", "right")
LEG, ARM = ("hip", "knee", "ankle"), ("shoulder", "elbow", "wrist")
LIMB_JOINTS = tuple(f"{side}_{joint}" for joint in LEG + ARM for side in SIDES)  # all else can be filled in
LANDMARKS = ("nose", "left_ear", "right_ear")  # not canonical, but they place a missing head

JointMap = dict[str, int]  # a canonical joint or a landmark, and its index in the rig


@dataclass(frozen=True, eq=False)
class Rig:
    names: tuple[str, ...]
    parents: tuple[int, ...]  # a parent comes before its children; -1 for a root, or with no hierarchy
    poses: np.ndarray  # a sample of frames x joints x 3, with NaN where a joint was not seen

    @cached_property
    def children(self) -> list[list[int]]:
        children: list[list[int]] = [[] for _ in self.parents]
        for joint, parent in enumerate(self.parents):
            if parent >= 0:
                children[parent].append(joint)
        return children

    def lineage(self, joint: int) -> list[int]:
        """The joints from the root down to this one."""
        line = [joint]
        while self.parents[line[-1]] >= 0:
            line.append(self.parents[line[-1]])
        return line[::-1]

    def fork(self, first: int, second: int) -> int | None:
        """The lowest joint above both."""
        return max(set(self.lineage(first)) & set(self.lineage(second)), default=None)

    def subtree(self, top: int) -> list[int]:
        joints = [top]
        for joint in joints:
            joints.extend(self.children[joint])
        return joints

    def distances(self, first: int, second: int) -> np.ndarray:
        return np.linalg.norm(self.poses[:, first] - self.poses[:, second], axis=-1)

    def distance(self, first: int, second: int) -> float:
        return typical(self.distances(first, second))


def typical(values: np.ndarray) -> float:
    """The median of the values that are known, or NaN."""
    known = np.sort(values[np.isfinite(values)])
    return float(known[len(known) // 2]) if len(known) else np.nan


def unit(vectors: np.ndarray) -> np.ndarray:
    return vectors / np.maximum(np.linalg.norm(vectors, axis=-1, keepdims=True), 1e-12)


def other_side(joint: str) -> str:
    side, _, part = joint.partition("_")
    return {"left": f"right_{part}", "right": f"left_{part}"}.get(side, joint)
