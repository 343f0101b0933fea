"""A long take, cut where its action changes. It needs no model."""

import math
from dataclasses import dataclass
from itertools import pairwise

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from mocaption.errors import MocaptionError
from mocaption.motion import Motion
from mocaption.motion.body import facing_frame, heading, standardised
from mocaption.motion.skeleton import INDEX

FPS = 10
SHORTEST_FRAMES = 15
SHORTEST_STILL_FRAMES = 20
LEAST_LIMIT_SECONDS = 4.0  # with less, some lengths could not be divided without a sliver
STILL_METRES = 0.04  # how far a joint strays in a typical second of stillness
FIDGET_METRES = 0.08  # and in its least still second
CUT_PRICE = 25.0  # by how much a cut must lower the pieces' spread, in log variance times seconds
SEAM_DISCOUNT = 0.9  # of that price, where the pose jumps

# Variation below these is no sign of a new action.
POSE_METRES = 0.15
TRAVEL_METRES_PER_SECOND = 0.25
SPEED_RATIO = 4.0
RESTING_METRES_PER_SECOND = 0.25

_TIPS = [INDEX[name] for name in ("head", "left_wrist", "right_wrist", "left_ankle", "right_ankle")]


@dataclass(frozen=True)
class Piece:
    start: float  # in seconds of the file
    end: float
    still: bool


def cut_take(motion: Motion, longest: float) -> list[Piece]:
    """Pieces that tile the take. Only a still one lasts more than `longest` seconds."""
    if not longest >= LEAST_LIMIT_SECONDS:
        raise MocaptionError(f"pieces must be allowed at least {LEAST_LIMIT_SECONDS:g} s, not {longest}")
    body = standardised(motion.resampled(FPS))
    headings, pelvis = heading(body), body["pelvis"].astype(float)
    pose = facing_frame(body.positions[:, _TIPS] - pelvis[:, None], headings)
    traits, prices = _traits(pose, facing_frame(np.gradient(pelvis, axis=0) * FPS, headings)), _prices(pose)
    seconds_per_frame = motion.duration / len(body)
    most_frames = int(min(longest / seconds_per_frame, len(body)))

    starts: list[tuple[int, bool]] = []
    for first, stop, still in _stretches(body.positions):
        cuts = [0] if still else _partition(traits[first:stop], prices[first:stop], most_frames)
        starts += [(first + cut, still) for cut in cuts]
    times = [motion.start + frame * seconds_per_frame for frame, _ in starts] + [motion.end]
    return [Piece(*span, still) for span, (_, still) in zip(pairwise(times), starts, strict=True)]


def _stretches(positions: np.ndarray) -> list[tuple[int, int, bool]]:
    """Stillness and movement by turns: the first frame, the frame after the last, and whether still."""
    frames = len(positions)
    if frames < SHORTEST_STILL_FRAMES:
        return [(0, frames, False)]
    steadied = _neighbourhoods(positions, 1).mean(axis=-1)  # so that a tracker's jitter isn't movement
    strays = np.linalg.norm(np.ptp(sliding_window_view(steadied, FPS, axis=0), axis=-1), axis=-1).max(axis=1)
    quiet = np.flatnonzero(np.diff(strays < FIDGET_METRES, prepend=False, append=False)).reshape(-1, 2)

    stretches, done = [], 0
    for first, stop in quiet.tolist():
        if np.median(strays[first:stop]) > STILL_METRES:
            continue
        stop += FPS - 1  # the end of the last quiet second
        # A brief movement borrows from the stillness beside it, so that it is neither lost nor a sliver.
        first = max(first, done + SHORTEST_FRAMES) if first else 0
        stop = min(stop, frames - SHORTEST_FRAMES) if stop < frames else frames
        if stop - first >= SHORTEST_STILL_FRAMES:
            stretches += [(done, first, False), (first, stop, True)]
            done = stop
    return [
        (first, stop, still) for first, stop, still in [*stretches, (done, frames, False)] if first < stop
    ]


def _traits(pose: np.ndarray, travel: np.ndarray) -> np.ndarray:
    """For each frame, what keeps to one range throughout an action: pose, travel and the limbs' speeds."""
    speeds = np.column_stack([np.linalg.norm(np.gradient(pose, axis=0), axis=-1) * FPS, np.abs(travel[:, 1])])
    return np.column_stack(
        [
            pose.reshape(len(pose), -1) / POSE_METRES,
            travel / TRAVEL_METRES_PER_SECOND,
            np.log(speeds + RESTING_METRES_PER_SECOND) / math.log(SPEED_RATIO),
        ]
    )


def _prices(pose: np.ndarray) -> np.ndarray:
    """The price of a cut before each frame: less where the pose jumps, fully so at four times its pace."""
    steps = np.linalg.norm(np.diff(pose, axis=0), axis=-1).mean(axis=1)
    pace = np.median(_neighbourhoods(steps, FPS // 2), axis=1) + RESTING_METRES_PER_SECOND / FPS
    return CUT_PRICE * np.append(1.0, 1 - np.interp(steps / pace, [1, 4], [0, SEAM_DISCOUNT]))


def _partition(traits: np.ndarray, prices: np.ndarray, longest: int) -> list[int]:
    """The starts of the pieces whose spread, plus the price of their cuts, is least.

    Spread is the log of each trait's variance, as if each piece were a Gaussian of its own. So a lively,
    repeating action stays whole, where squared error would cut it at every swing.
    """
    frames = len(traits)
    if frames < 2 * SHORTEST_FRAMES:
        return [0]
    sums, squares = (np.pad((traits**power).cumsum(axis=0), [(1, 0), (0, 0)]) for power in (1, 2))
    lengths = np.arange(longest, SHORTEST_FRAMES - 1, -1.0)[:, None]
    least, start_of = np.append(0.0, np.full(frames, np.inf)), np.zeros(frames + 1, dtype=int)
    for stop in range(SHORTEST_FRAMES, frames + 1):
        starts = slice(max(stop - longest, 0), stop - SHORTEST_FRAMES + 1)
        counts = lengths[starts.start - starts.stop :]
        variances = (squares[stop] - squares[starts]) / counts - ((sums[stop] - sums[starts]) / counts) ** 2
        spreads = np.log1p(np.abs(variances)).sum(axis=1) * counts[:, 0] / FPS
        costs = least[starts] + prices[starts] + spreads
        best = int(costs.argmin())
        least[stop], start_of[stop] = costs[best], starts.start + best
    cuts = [int(start_of[frames])]
    while cuts[-1]:
        cuts.append(int(start_of[cuts[-1]]))
    return cuts[::-1]


def _neighbourhoods(series: np.ndarray, reach: int) -> np.ndarray:
    """Each frame with `reach` frames to either side, along a new last axis."""
    padded = np.pad(series, [(reach, reach)] + [(0, 0)] * (series.ndim - 1), mode="edge")
    return sliding_window_view(padded, 2 * reach + 1, axis=0)
