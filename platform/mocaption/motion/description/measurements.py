"""What the rules read: a body of standard size, at one frame rate, seen from its own point of view."""

from dataclasses import dataclass, replace

import numpy as np

from mocaption.motion.body import facing_frame, heading, standardised
from mocaption.motion.description.event import SIDES
from mocaption.motion.description.series import FPS, Span, length, rate, unit, without_peaks
from mocaption.motion.motion import Motion
from mocaption.motion.skeleton import BODY_JOINTS, INDEX, PARENTS

LEFT, UP, FORWARD = range(3)  # the axes of the body's own view
OUTWARD = LEFT  # for a limb, the first axis points away from the body's middle

JITTER_PER_BLUR_METRES = 0.012
MAX_BLURS = 3
LONGEST_FLIGHT_SECONDS = 1.2
STRIDE_SECONDS = 1.0  # averaging over this removes the sway of a walk

_PAIRS = {
    name.removeprefix("left_"): slice(INDEX[name], INDEX[name] + 2)
    for name in BODY_JOINTS
    if name.startswith("left_")
}
_LIMB_ENDS = [INDEX[f"{side}_{joint}"] for side in SIDES for joint in ("knee", "ankle", "elbow", "wrist")]
_LIMB_ROOTS = [PARENTS[end] for end in _LIMB_ENDS]
_MEDIAN_CHANGE_PER_DEVIATION = 1.35  # for normal noise at both ends of a bone, in two frames
_OUTWARD_SIGNS = np.array([[1, 1, 1], [-1, 1, 1]])


@dataclass(frozen=True, eq=False)
class Measurements:
    """Arrays over frames, in metres of the standard body. Pairs are frames x (left, right) x 3."""

    joints: np.ndarray  # left of the hips, above the lowest joint, and forward of the hips
    torso: np.ndarray  # unit vector from the hips to the shoulders, on those same axes
    across: np.ndarray  # unit vector from the right side to the left
    chest: np.ndarray  # unit vector out of the chest
    hands: np.ndarray  # each wrist from its shoulder in arm lengths, on axes that lean with the torso
    hand_speeds: np.ndarray  # arm lengths a second, from the hips, so that a turn of the body counts
    feet: np.ndarray  # each ankle from its hip
    heading: np.ndarray  # radians, growing as the body turns left
    path: np.ndarray  # the middle of the hips, in the world
    velocity: np.ndarray  # of the hips over a stride, on the body's axes
    speed: np.ndarray  # the horizontal part of that
    lift: np.ndarray  # upward acceleration of the hips: minus gravity in flight
    ground: np.ndarray  # height of whatever the body stands on
    clearance: np.ndarray  # height of the lowest joint above that
    jitter: float  # the noise in the joints as they came

    def __len__(self) -> int:
        return len(self.joints)

    def pair(self, joint: str) -> np.ndarray:
        return self.joints[:, _PAIRS[joint]]

    @property
    def duration(self) -> float:
        return len(self) / FPS

    @property
    def whole(self) -> Span:
        return Span(0, len(self))

    def distance(self, span: Span) -> float:
        return float(self.speed[span.frames].sum()) / FPS


def measure(motion: Motion) -> Measurements:
    motion = motion.resampled(FPS)
    motion = standardised(replace(motion, positions=motion.positions[:, : len(BODY_JOINTS)]))
    jitter = _jitter(motion.positions)
    motion = replace(motion, positions=_blurred(motion.positions, jitter))
    world = motion.positions.astype(np.float64)
    headings = heading(motion).astype(np.float64)
    path = _middle(world[:, _PAIRS["hip"]])
    lowest = world[..., UP].min(axis=1)
    origin = np.stack([path[:, 0], lowest, path[:, 2]], axis=-1)
    joints = facing_frame(world - origin[:, None], headings)

    hips, shoulders, elbows, wrists, ankles = (
        joints[:, _PAIRS[name]] for name in ("hip", "shoulder", "elbow", "wrist", "ankle")
    )
    torso = unit(_middle(shoulders) - _middle(hips))
    chest = unit(np.cross(shoulders[:, 0] - shoulders[:, 1], torso))
    across = np.cross(torso, chest)
    arm_length = max(float((length(elbows - shoulders) + length(wrists - elbows)).mean()), 1e-9)
    hands = (wrists - shoulders) @ np.stack([across, torso, chest], axis=-1) / arm_length

    velocity = facing_frame(rate(path, STRIDE_SECONDS), headings)
    ground = without_peaks(lowest, LONGEST_FLIGHT_SECONDS)
    return Measurements(
        joints=joints,
        torso=torso,
        across=across,
        chest=chest,
        hands=hands * _OUTWARD_SIGNS,
        hand_speeds=length(rate(world[:, _PAIRS["wrist"]] - path[:, None])) / arm_length,
        feet=(ankles - hips) * _OUTWARD_SIGNS,
        heading=headings,
        path=path,
        velocity=velocity,
        speed=np.hypot(velocity[:, LEFT], velocity[:, FORWARD]),
        lift=rate(rate(path[:, UP])),
        ground=ground,
        clearance=lowest - ground,
        jitter=jitter,
    )


def _middle(pair: np.ndarray) -> np.ndarray:
    return (pair[:, 0] + pair[:, 1]) / 2


def _jitter(positions: np.ndarray) -> float:
    """The standard deviation of the joints' noise. Bones are rigid, so any change of length is noise."""
    bones = length(positions[:, _LIMB_ENDS] - positions[:, _LIMB_ROOTS])
    return float(np.median(np.abs(np.diff(bones, axis=0)))) / _MEDIAN_CHANGE_PER_DEVIATION


def _blurred(positions: np.ndarray, jitter: float) -> np.ndarray:
    blurred = positions.copy()
    for _ in range(min(1 + int(jitter / JITTER_PER_BLUR_METRES), MAX_BLURS)):
        blurred[1:-1] = (blurred[:-2] + blurred[2:]) / 4 + blurred[1:-1] / 2
    return blurred
