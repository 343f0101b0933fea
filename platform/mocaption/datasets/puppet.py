"""A stick figure on the canonical body, posed by one curve over time for each joint angle."""

import numpy as np

from mocaption.motion.skeleton import BODY_JOINTS, PARENTS

# Each joint from its parent in metres, standing with arms down. The right side mirrors the left.
_BONES = {
    "spine1": (0, 0.11, 0), "spine2": (0, 0.13, 0), "spine3": (0, 0.07, 0),
    "neck": (0, 0.2, 0), "head": (0, 0.11, 0.03),
    "hip": (0.09, -0.08, 0), "knee": (0, -0.4, 0), "ankle": (0, -0.4, 0), "foot": (0.01, -0.06, 0.13),
    "collar": (0.07, 0.11, 0), "shoulder": (0.11, 0.03, 0), "elbow": (0.03, -0.27, 0),
    "wrist": (0, -0.25, 0.03),
}  # fmt: skip
_X, _Y, _Z = range(3)


class Limbs:
    """The angles of one side's arm and leg, in radians from hanging straight."""

    def __init__(self, frames: int) -> None:
        self.hip_forward, self.hip_outward, self.knee_bend = np.zeros((3, frames))
        self.shoulder_forward, self.shoulder_outward = np.zeros((2, frames))
        self.elbow_bend, self.elbow_outward = np.zeros((2, frames))

    def rotations(self, outward: int) -> dict[str, np.ndarray]:
        return {
            "hip": _about(_Z, outward * self.hip_outward) @ _about(_X, -self.hip_forward),
            "knee": _about(_X, self.knee_bend),
            "ankle": _about(_X, (self.hip_forward - self.knee_bend) * 0.8),  # keeps the sole nearly level
            "shoulder": _about(_Z, outward * self.shoulder_outward) @ _about(_X, -self.shoulder_forward),
            "elbow": _about(_Z, outward * self.elbow_outward) @ _about(_X, -self.elbow_bend),
        }


class Puppet:
    """Stands still until curves are added to its angles, speeds (metres a second) and clearance."""

    def __init__(self, frames: int, fps: float, tempo: float) -> None:
        self.fps, self.tempo = fps, tempo
        seconds = np.arange(frames) / fps
        self.clock = seconds * tempo  # for rhythms
        self.from_middle = seconds - frames / fps / 2  # for single acts
        self.progress = np.arange(frames) / frames
        self.left, self.right = Limbs(frames), Limbs(frames)
        self.heading, self.lean, self.clearance = np.zeros((3, frames))
        self.forward_speed, self.leftward_speed = np.zeros((2, frames))

    def eased(self, start: float, end: float) -> np.ndarray:
        """Rises smoothly from 0 to 1 between two shares of the clip."""
        share = np.clip((self.progress - start) / (end - start), 0, 1)
        return share * share * (3 - 2 * share)

    def held(self, start: float, end: float) -> np.ndarray:
        """Rises to 1, stays there, and is back at 0 by the end."""
        ramp = (end - start) / 4
        return self.eased(start, start + ramp) - self.eased(end - ramp, end)

    def positions(self) -> np.ndarray:
        """Frames x 22 joints x 3, with the lowest joint `clearance` above the floor."""
        facing = _about(_Y, self.heading)
        bends = {"spine1": _about(_X, self.lean)}
        for side, limbs, outward in (("left", self.left, 1), ("right", self.right, -1)):
            bends |= {f"{side}_{joint}": turn for joint, turn in limbs.rotations(outward).items()}

        velocity = np.stack([self.leftward_speed, np.zeros_like(self.clock), self.forward_speed], axis=-1)
        places = [np.cumsum(np.einsum("fij,fj->fi", facing, velocity), axis=0) / self.fps]
        orientations = [facing]
        for name, parent in zip(BODY_JOINTS[1:], PARENTS[1:], strict=False):
            side, _, bone = name.rpartition("_")
            offset = np.multiply(_BONES[bone], (-1 if side == "right" else 1, 1, 1))
            places.append(places[parent] + orientations[parent] @ offset)
            orientations.append(orientations[parent] @ bends.get(name, np.eye(3)))
        positions = np.stack(places, axis=1)
        positions[..., _Y] += (self.clearance - positions[..., _Y].min(axis=1))[:, None]
        return positions


def _about(axis: int, angles: np.ndarray) -> np.ndarray:
    first, second = (axis + 1) % 3, (axis + 2) % 3
    turns = np.zeros((len(angles), 3, 3))
    turns[:, axis, axis] = 1
    turns[:, first, first] = turns[:, second, second] = np.cos(angles)
    turns[:, second, first] = np.sin(angles)
    turns[:, first, second] = -np.sin(angles)
    return turns
