"""The geometry of the frozen-in-time picture: which poses stand for a phrase, and where they stand."""

from dataclasses import dataclass

import numpy as np

from mocaption.motion import Motion
from mocaption.motion.body import facing_frame, heading
from mocaption.motion.skeleton import BODY_JOINTS
from mocaption.writers.phrases import Phrase

_FLOOR_TILT = 0.3  # how far up the picture a metre of depth goes
_THREE_QUARTERS = np.radians(55)  # between the way that a body faces and the camera
_ALMOST_SIDE_ON = np.radians(76)  # between the way that a path leads and the camera
_ON_THE_SPOT_METRES = 1.2
_MAX_PATH_METRES = 4.5  # a longer path is drawn shortened
_POSE_GAP_METRES = 0.75
_SPREAD_GAP_METRES = 0.22
_SPREAD_POSES = 4


@dataclass(frozen=True)
class Tableau:
    """One phrase, flattened for drawing. Metres, with x rightward from 0 and y upward from the floor."""

    phrase: Phrase
    poses: np.ndarray  # poses x joints x 2, in order of time
    shadows: np.ndarray  # poses x 2: the floor below each pelvis
    path: np.ndarray | None  # frames x 2; None where poses on one spot were set side by side

    @property
    def extent(self) -> np.ndarray:
        """Width, lowest point and highest point."""
        points = np.concatenate([self.poses.reshape(-1, 2), self.shadows if self.path is None else self.path])
        return np.array([points[:, 0].max(), points[:, 1].min(), points[:, 1].max()])


def stage(phrase: Phrase, motion: Motion) -> Tableau:
    """`motion` is standardised: of the usual size, with its floor at height 0."""
    first = int(np.clip(round((phrase.start - motion.start) * motion.fps), 0, len(motion) - 2))
    last = max(round((phrase.end - motion.start) * motion.fps), first + 2)
    part = Motion(motion.positions[first:last, : len(BODY_JOINTS)], motion.fps)
    ground = part["pelvis"] * (1, 0, 1)
    bodies = part.positions - ground[:, None]
    # An upper storey is drawn on the picture's floor.
    bodies[..., 1] -= bodies[..., 1].min()
    ground -= ground[0]
    reach = np.linalg.norm(ground, axis=1)
    if reach.max() < _ON_THE_SPOT_METRES:
        return _side_by_side(phrase, _flattened(bodies, heading(part)[0] - _THREE_QUARTERS))

    x, _, z = ground[reach.argmax()]
    camera = np.arctan2(x, z) - _ALMOST_SIDE_ON
    path = _flattened(ground * min(1, _MAX_PATH_METRES / reach.max()), camera)
    path[:, 1] -= path[:, 1].min()
    frames = _spaced_along(path, bodies)
    poses = _flattened(bodies[frames], camera) + path[frames, None]
    margin = (min(poses[..., 0].min(), path[:, 0].min()), 0)
    return Tableau(phrase, poses - margin, path[frames] - margin, path - margin)


def _flattened(points: np.ndarray, camera_heading: float) -> np.ndarray:
    right, up, near = np.moveaxis(facing_frame(points, np.full(len(points), camera_heading)), -1, 0)
    return np.stack([right, up - _FLOOR_TILT * near], axis=-1)


def _spaced_along(path: np.ndarray, bodies: np.ndarray) -> list[int]:
    """The most striking frame near each of some even stops. Exact stops can fall in step with a gait."""
    x = path[:, 0]
    striking = np.square(bodies - bodies.mean(axis=0)).sum(axis=(1, 2))
    frames = set()
    for stop in np.linspace(x.min(), x.max(), 1 + round(np.ptp(x) / _POSE_GAP_METRES)):
        distance = np.abs(x - stop)
        near = np.flatnonzero(distance <= distance.min() + _POSE_GAP_METRES / 5)
        frames.add(int(near[striking[near].argmax()]))
    return sorted(frames)


def _side_by_side(phrase: Phrase, bodies: np.ndarray) -> Tableau:
    poses = bodies[_most_unlike(bodies)]
    lefts, widths = poses[..., 0].min(axis=1), np.ptp(poses[..., 0], axis=1)
    starts = np.cumsum(widths + _SPREAD_GAP_METRES) - widths - _SPREAD_GAP_METRES
    shadows = np.stack([starts - lefts, np.zeros(len(poses))], axis=-1)
    return Tableau(phrase, poses + shadows[:, None], shadows, None)


def _most_unlike(bodies: np.ndarray) -> list[int]:
    """The first and last frames and those least like them: even steps in time would miss a kick's top."""
    frames = {0, len(bodies) - 1}
    for _ in range(_SPREAD_POSES - len(frames)):
        unlike = np.min([np.square(bodies - bodies[frame]).sum(axis=(1, 2)) for frame in frames], axis=0)
        frames.add(int(unlike.argmax()))
    return sorted(frames)
