"""Tools for signals sampled at the description's one frame rate. Time is always the first axis."""

from itertools import pairwise
from typing import NamedTuple

import numpy as np

FPS = 20


class Span(NamedTuple):
    """Frames from `first` up to, but without, `stop`."""

    first: int
    stop: int

    @property
    def frames(self) -> slice:
        return slice(self.first, self.stop)

    @property
    def last(self) -> int:
        return self.stop - 1

    @property
    def seconds(self) -> float:
        return (self.stop - self.first) / FPS

    def widened(self, seconds: float, frame_count: int) -> "Span":
        margin = round(seconds * FPS)
        return Span(max(self.first - margin, 0), min(self.stop + margin, frame_count))


def length(vectors: np.ndarray) -> np.ndarray:
    return np.sqrt(np.einsum("...i,...i->...", vectors, vectors))


def unit(vectors: np.ndarray) -> np.ndarray:
    return vectors / np.maximum(length(vectors), 1e-9)[..., None]


def mostly(mask: np.ndarray, span: Span) -> bool:
    return 2 * int(np.count_nonzero(mask[span.frames])) > span.stop - span.first


def _windows(values: np.ndarray, seconds: float) -> tuple[np.ndarray, np.ndarray]:
    """The first and last frame of a window around each frame. Windows shrink at the ends."""
    reach = max(round(seconds * FPS / 2), 1)
    frames = np.arange(len(values))
    return np.maximum(frames - reach, 0), np.minimum(frames + reach, len(values) - 1)


def smooth(values: np.ndarray, seconds: float) -> np.ndarray:
    first, last = _windows(values, seconds)
    totals = np.cumsum(values, axis=0)
    return ((totals[last] - totals[first] + values[first]).T / (last - first + 1)).T


def rate(values: np.ndarray, seconds: float = 2 / FPS) -> np.ndarray:
    """Change per second, across a window around each frame."""
    first, last = _windows(values, seconds)
    return ((values[last] - values[first]).T * (FPS / (last - first))).T


def without_peaks(values: np.ndarray, seconds: float) -> np.ndarray:
    """The signal with every peak narrower than `seconds` cut off. Slopes and steps stay."""
    reach = round(seconds * FPS / 2)
    window = np.clip(np.arange(-reach, reach + 1)[:, None] + np.arange(len(values)), 0, len(values) - 1)
    return values[window].min(axis=0)[window].max(axis=0)


def spans(mask: np.ndarray, min_seconds: float = 0, bridge_seconds: float = 0) -> list[Span]:
    """The stretches where a mask holds, joined across short gaps, without those that are too brief."""
    if not mask.any():
        return []
    padded = np.concatenate(([False], mask, [False]))
    edges = (padded[1:] != padded[:-1]).nonzero()[0].tolist()
    found: list[Span] = []
    for first, stop in zip(edges[::2], edges[1::2], strict=True):
        if found and first - found[-1].stop <= bridge_seconds * FPS:
            first = found.pop().first
        found.append(Span(first, stop))
    return [span for span in found if span.seconds >= min_seconds]


def labelled_spans(labels: np.ndarray, min_seconds: float) -> list[tuple[int, Span]]:
    """The stretches of equal labels. A brief one counts as more of the one before it."""
    edges = [0, *((labels[1:] != labels[:-1]).nonzero()[0] + 1).tolist(), len(labels)]
    found: list[tuple[int, Span]] = []
    for span in map(Span, edges, edges[1:]):
        label, brief = int(labels[span.first]), span.seconds < min_seconds
        if found and (brief or label == found[-1][0]):
            found[-1] = (found[-1][0], Span(found[-1][1].first, span.stop))
        elif not brief:
            found.append((label, span if found else Span(0, span.stop)))
    return found or [(int(labels[len(labels) // 2]), Span(0, len(labels)))]


def swings(values: np.ndarray, min_size: float) -> list[Span]:
    """Each rise or fall of at least `min_size`, however it wavers on the way, less any rest at its ends."""
    rising = values[1:] > values[:-1]
    bends = [*((rising[1:] != rising[:-1]).nonzero()[0] + 1).tolist(), len(values) - 1]
    level = values.tolist()
    extremes: list[int] = []
    low = high = direction = 0
    for frame in bends:
        low = frame if level[frame] < level[low] else low
        high = frame if level[frame] > level[high] else high
        if direction <= 0 and level[frame] - level[low] >= min_size:
            extremes.append(low)
            direction, high = 1, frame
        elif direction >= 0 and level[high] - level[frame] >= min_size:
            extremes.append(high)
            direction, low = -1, frame
    extremes.append(high if direction > 0 else low)
    return [_trimmed(level, first, last) for first, last in pairwise(extremes)]


def _trimmed(level: list[float], first: int, last: int, share: float = 0.07) -> Span:
    """On a plateau only noise decides where the extreme falls, so keep just the part that moves."""
    before, after = level[first], level[last]
    slack = share * abs(after - before)
    while abs(level[first + 1] - before) < slack:
        first += 1
    while abs(level[last - 1] - after) < slack:
        last -= 1
    return Span(first, last + 1)


def bouts(moves: list[Span], min_count: int, max_seconds: float) -> list[tuple[Span, int]]:
    """The stretches in which moves end at most `max_seconds` apart, each with its number of moves."""
    found: list[tuple[Span, int]] = []
    for move in moves:
        if found and move.stop - found[-1][0].stop <= max_seconds * FPS:
            found[-1] = (Span(found[-1][0].first, move.stop), found[-1][1] + 1)
        elif move.seconds <= max_seconds:
            found.append((move, 1))
    return [(span, count) for span, count in found if count >= min_count]
