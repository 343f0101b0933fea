"""A long take, cut where its action changes. It needs no model."""

import math
from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from mocaption.errors import MocaptionError
from mocaption.motion import Motion
from mocaption.motion.body import facing_frame, heading, standardised
from mocaption.motion.skeleton import INDEX

FPS = 10
SHORTEST_SECONDS = 1.5
SHORTEST_STILL_SECONDS = 2.0
STILL_METRES = 0.04  # how far any joint may stray within a second of stillness
CUT_PRICE = 3.0  # the squared error, in seconds, that a cut must remove
SEAM_DISCOUNT = 0.5  # of that price, where the pose jumps
STRIDE_SECONDS = 0.9  # averaging over this hides the phase of a repeated movement

# What counts as one unit of difference between two moments.
POSE_METRES = 0.35
TRAVEL_METRES_PER_SECOND = 0.8
EFFORT_RATIO = 6.0
RESTING_METRES_PER_SECOND = 0.25

_TIPS = [INDEX[name] for name in ("head", "left_wrist", "right_wrist", "left_ankle", "right_ankle")]


@dataclass(frozen=True)
class Piece:
    start: float  # in seconds of the file
    end: float
    still: bool


def cut_take(motion: Motion, longest: float) -> list[Piece]:
    """Pieces that tile the take. Only a still one lasts more than `longest` seconds."""
    if not longest >= 2 * SHORTEST_SECONDS + 1:
        raise MocaptionError(f"pieces must be allowed at least {2 * SHORTEST_SECONDS + 1:g} s, not {longest}")
    body = standardised(motion.resampled(FPS))
    tips = body.positions[:, [INDEX["pelvis"], *_TIPS]].astype(float)
    traits, prices = _traits(tips, heading(body)), _prices(tips)
    seconds_per_frame = motion.duration / len(body)
    most_frames = int(min(longest / seconds_per_frame, len(body) + 1))

    starts: list[tuple[int, bool]] = []
    for first, stop, still in _stretches(tips):
        cuts = [0] if still else _partition(traits[first:stop], prices[first:stop], most_frames)
        starts += [(first + cut, still) for cut in cuts]
    times = [motion.start + frame * seconds_per_frame for frame, _ in starts] + [motion.end]
    return [Piece(*span, still) for span, (_, still) in zip(pairwise(times), starts, strict=True)]


def _stretches(tips: np.ndarray) -> list[tuple[int, int, bool]]:
    """Stillness and movement by turns: the first frame, the frame after the last, and whether still."""
    frames, shortest = len(tips), round(SHORTEST_SECONDS * FPS)
    if frames < FPS:
        return [(0, frames, False)]
    seconds = np.lib.stride_tricks.sliding_window_view(_averaged(tips, 0.3), FPS, axis=0)
    calm = np.linalg.norm(np.ptp(seconds, axis=-1), axis=-1).max(axis=1) < STILL_METRES
    runs = np.flatnonzero(np.diff(calm, prepend=False, append=False)).reshape(-1, 2) + np.array([0, FPS - 1])

    stretches, done = [], 0
    for first, stop in runs.tolist():
        # A brief movement borrows from the stillness beside it, so that it is neither lost nor a sliver.
        first = max(first, done + shortest) if first else 0
        stop = min(stop, frames - shortest) if stop < frames else frames
        if stop - first >= SHORTEST_STILL_SECONDS * FPS:
            stretches += [(done, first, False), (first, stop, True)]
            done = stop
    return [stretch for stretch in [*stretches, (done, frames, False)] if stretch[0] < stretch[1]]


def _traits(tips: np.ndarray, headings: np.ndarray) -> np.ndarray:
    """For each frame, what stays the same throughout one action: pose, travel, and each limb's effort."""
    pose = facing_frame(tips[:, 1:] - tips[:, :1], headings)
    legs_mean = pose[:, -2:].mean(axis=1, keepdims=True)
    travel = facing_frame(np.gradient(tips[:, 0], axis=0) * FPS, headings)
    speeds = np.column_stack([np.linalg.norm(np.gradient(pose, axis=0), axis=-1) * FPS, np.abs(travel[:, 1])])
    held = np.concatenate([pose[:, :-2], legs_mean], axis=1).reshape(len(tips), -1)
    return np.column_stack(
        [
            _averaged(held, STRIDE_SECONDS) / POSE_METRES,
            np.arcsinh(_averaged(travel, STRIDE_SECONDS) / TRAVEL_METRES_PER_SECOND),
            np.log(_averaged(speeds, STRIDE_SECONDS) + RESTING_METRES_PER_SECOND) / math.log(EFFORT_RATIO),
        ]
    )


def _prices(tips: np.ndarray) -> np.ndarray:
    """The price of a cut before each frame: less where the pose jumps out of all step with its neighbours."""
    steps = np.linalg.norm(np.diff(tips[:, 1:] - tips[:, :1], axis=0), axis=-1).mean(axis=1)
    around = np.lib.stride_tricks.sliding_window_view(np.pad(steps, FPS // 2, mode="edge"), FPS // 2 * 2 + 1)
    suddenness = steps / (np.median(around, axis=1) + RESTING_METRES_PER_SECOND / FPS)
    return CUT_PRICE * np.append(1.0, 1 - SEAM_DISCOUNT * np.clip(suddenness / 2 - 0.5, 0, 1))


def _partition(traits: np.ndarray, prices: np.ndarray, longest: int) -> list[int]:
    """The starts of the pieces with the least squared error about their means, plus the price of the cuts."""
    frames, shortest = len(traits), round(SHORTEST_SECONDS * FPS)
    if frames < 2 * shortest:
        return [0]
    sums = np.vstack([np.zeros(traits.shape[1]), traits.cumsum(axis=0)])
    lengths = np.arange(longest, shortest - 1, -1)
    least, start_of = np.append(0.0, np.full(frames, np.inf)), np.zeros(frames + 1, dtype=int)
    for stop in range(shortest, frames + 1):
        starts = slice(max(stop - longest, 0), stop - shortest + 1)
        totals = sums[stop] - sums[starts]
        # The sum of squares is the same for every partition, so only what the means explain is counted.
        explained = np.einsum("ij,ij->i", totals, totals) / lengths[-len(totals) :]
        costs = least[starts] + prices[starts] - explained / FPS
        best = int(costs.argmin())
        least[stop], start_of[stop] = costs[best], starts.start + best
    cuts = [int(start_of[frames])]
    while cuts[-1]:
        cuts.append(int(start_of[cuts[-1]]))
    return cuts[::-1]


def _averaged(series: np.ndarray, seconds: float) -> np.ndarray:
    reach = int(seconds * FPS / 2)
    padded = np.pad(series, [(reach, reach)] + [(0, 0)] * (series.ndim - 1), mode="reflect")
    return np.lib.stride_tricks.sliding_window_view(padded, 2 * reach + 1, axis=0).mean(axis=-1)
