"""A motion of any length as one vector of statistics, which is what a recogniser compares.

It reads the directions of the limbs and the trunk, and not the places of joints, so that rigs of other
proportions, or with another spine, give nearly the same vector. Stored recognisers depend on its layout.
"""

import numpy as np

from mocaption.motion.body import facing_frame
from mocaption.motion.description.measurements import FORWARD, LEFT, UP, Measurements, measure
from mocaption.motion.description.series import FPS, length, rate, smooth, unit
from mocaption.motion.motion import Motion
from mocaption.motion.skeleton import INDEX

BAND_SECONDS = (0.3, 1.0, 3.0)  # smoothing over these parts fast movement from slow
EDGE_FRAMES = 6
LEAST_SPREAD = 0.03
LEAST_VARIANCE = 0.05

_CORE, _ALL = 34, 78  # channels
# Each part's size, and its share of the distance between two motions.
PARTS = {
    "levels": (4 * _ALL, 1.0),
    "rhythm": (4 * _ALL, 1.0),
    "coordination": (_CORE * (_CORE + 1) // 2, 2.0),
    "order": (5 * _ALL, 0.4),
    "path": (18, 0.8),
}


def signature(motion: Motion) -> np.ndarray:
    body = measure(motion)
    channels = _channels(body)
    parts = _levels(channels), _rhythm(channels), _coordination(channels), _order(channels), _path(body)
    return np.concatenate(parts, dtype=np.float32)


def _channels(body: Measurements) -> np.ndarray:
    """Frames x channels. The factors bring each to about unit spread, and arcsinh tames the extremes."""
    bones = (("shoulder", "elbow"), ("elbow", "wrist"), ("hip", "knee"), ("knee", "ankle"))
    upper_arms, forearms, thighs, shins = (unit(body.pair(end) - body.pair(root)) for root, end in bones)
    arms, legs = (upper_arms + forearms) / 2, (thighs + shins) / 2
    hips, wrists, ankles = body.pair("hip"), body.pair("wrist"), body.pair("ankle")
    core = [
        2.5 * arms,
        4 * legs,
        rate(arms),
        1.5 * rate(legs),
        5 * body.torso[:, [LEFT, FORWARD]],
        7 * body.across[:, UP],
        7 * unit(hips[:, 0] - hips[:, 1])[:, FORWARD],
        6 * hips[..., UP].mean(axis=1) - 4.8,
        facing_frame(rate(body.path), body.heading) * [4, 4, 2],
        rate(body.heading),
        2 * body.speed,
    ]
    others = [
        2.5 * upper_arms,
        2 * forearms,
        3 * thighs,
        3 * shins,
        3 * body.chest[:, UP],
        4 * body.torso[:, UP],
        7 * length(arms) - 6,
        10 * length(legs) - 9,
        5 * length(wrists[:, 0] - wrists[:, 1]) - 2,
        6 * length(ankles[:, 0] - ankles[:, 1]) - 2,
        5 * length(wrists - body.joints[:, INDEX["head"], None]) - 3,
        4 * wrists[..., UP] - 4,
        7 * (ankles[:, 0, UP] - ankles[:, 1, UP]),
        20 * body.clearance,
        10 * rate(body.ground),
        0.4 * body.lift,
        length(rate(arms)),
        length(rate(legs)),
    ]
    return np.arcsinh(np.hstack([column.reshape(len(body), -1) for column in core + others]))


def _levels(channels: np.ndarray) -> np.ndarray:
    return np.concatenate(
        [channels.mean(0), 1.5 * channels.std(0), 0.6 * channels.min(0), 0.6 * channels.max(0)]
    )


def _rhythm(channels: np.ndarray) -> np.ndarray:
    smoothed = [channels, *(smooth(channels, seconds) for seconds in BAND_SECONDS), np.zeros_like(channels)]
    return np.log(np.diff(smoothed, axis=0).std(axis=1) + LEAST_SPREAD).ravel()


def _coordination(channels: np.ndarray) -> np.ndarray:
    """The logarithm of the covariance matrix: which limbs move together, and which in turn."""
    covariance = np.cov(channels[:, :_CORE].T, bias=True) + LEAST_VARIANCE * np.eye(_CORE)
    values, vectors = np.linalg.eigh(covariance)
    return ((vectors * np.log(values)) @ vectors.T)[np.triu_indices(_CORE)]


def _order(channels: np.ndarray) -> np.ndarray:
    """How the start, each third and the end differ from the whole."""
    thirds = np.array_split(channels.repeat(1 + (len(channels) < 3), axis=0), 3)
    stretches = channels[:EDGE_FRAMES], *thirds, channels[-EDGE_FRAMES:]
    return (np.stack([stretch.mean(axis=0) for stretch in stretches]) - channels.mean(axis=0)).ravel()


def _path(body: Measurements) -> np.ndarray:
    turned, heights = body.heading - body.heading[0], body.path[:, UP]
    away, travelled = length((body.path - body.path[0])[:, [0, 2]]), body.distance(body.whole)
    leftward, _, forward = body.velocity.T / FPS
    travel = travelled, away[-1], away.max(), 3 * away[-1] / (travelled + 0.3), 3 * travelled / body.duration
    turning = turned[-1], abs(turned[-1]), np.ptp(turned), np.abs(np.diff(smooth(turned, 1.5))).sum()
    sideways = leftward.sum(), abs(leftward.sum()), np.abs(leftward).sum()
    onward = forward.sum(), 2 * np.minimum(forward, 0).sum()
    rising = 5 * (heights[-1] - heights[0]), 5 * np.ptp(heights), 8 * np.ptp(body.ground)
    return np.arcsinh([np.log(body.duration), *travel, *turning, *sideways, *onward, *rising])
