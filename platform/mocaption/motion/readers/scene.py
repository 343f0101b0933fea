"""Trees of nodes with keyframed transforms, as glTF and FBX hold them, sampled into positions."""

from dataclasses import dataclass

import numpy as np

from mocaption.errors import MocaptionError
from mocaption.motion.motion import MIN_FRAMES
from mocaption.motion.readers.options import ReadOptions
from mocaption.motion.readers.recording import MAX_DEPTH, Recording, Take, check_size, rate_of

BLOCK_FRAMES = 4096
SPARSE_KEYS_FPS = 30.0  # for keys that were set by hand, at no one rate
REST = {"translation": (0.0, 0.0, 0.0), "rotation": (0.0, 0.0, 0.0, 1.0), "scale": (1.0, 1.0, 1.0)}


@dataclass(frozen=True, eq=False)
class Node:
    name: str
    parent: int
    translation: np.ndarray
    rotation: np.ndarray  # a quaternion: x, y, z, w
    scale: np.ndarray


@dataclass(frozen=True, eq=False)
class Track:
    times: np.ndarray
    values: np.ndarray  # one row a key; with CUBICSPLINE three: in-tangent, value, out-tangent
    interpolation: str = "LINEAR"

    def at(self, times: np.ndarray) -> np.ndarray:
        """The value at each time, or one row if it never changes. Quaternions may need normalising."""
        cubic = self.interpolation == "CUBICSPLINE"
        values = self.values[1::3] if cubic else self.values
        if len(values) == 1 or (not cubic and (values == values[0]).all()):
            return values[:1]
        # Key times are single precision, so a frame that falls on a key may seem to come just before it.
        key = np.clip(np.searchsorted(self.times, times + 1e-5) - 1, 0, len(values) - 1)
        if self.interpolation == "STEP":
            return values[key]
        key = np.minimum(key, len(values) - 2)
        step = np.maximum(self.times[key + 1] - self.times[key], 1e-9)[:, None]
        t = np.clip((times - self.times[key])[:, None] / step, 0, 1)
        before, after = values[key], values[key + 1]
        if cubic:
            leaving, arriving = step * self.values[3 * key + 2], step * self.values[3 * key + 3]
            ease = t * t * (3 - 2 * t)
            return before + ease * (after - before) + t * (1 - t) * ((1 - t) * leaving - t * arriving)
        if values.shape[1] == 3:
            return before + t * (after - before)
        cosine = np.sum(before * after, axis=1, keepdims=True)
        angle = np.maximum(np.arccos(np.minimum(np.abs(cosine), 1)), 1e-6)
        return before * np.sin((1 - t) * angle) + np.copysign(np.sin(t * angle), cosine) * after


@dataclass(frozen=True)
class Animation:
    name: str
    tracks: dict[tuple[int, str], Track]  # by node, and key of REST
    span: tuple[float, float] | None = None  # in seconds; by default, that of the keys
    fps: float | None = None


def record(
    format: str, nodes: list[Node], bones: set[int], animations: list[Animation], options: ReadOptions
) -> Recording:
    """Sample every animation that moves the bones."""
    order = _rig_order(nodes, bones)
    index = {node: place for place, node in enumerate(order)} | {-1: -1}
    moving = [
        Animation(each.name, tracks, each.span, each.fps)
        for each in animations
        if (tracks := {key: track for key, track in each.tracks.items() if key[0] in index})
    ]
    if not moving:
        raise MocaptionError("the file has no animation of a skeleton")

    # A library of animations may hold single poses too. Each is kept as the shortest motion.
    clocks = [_clock(each, shortest=MIN_FRAMES if len(moving) > 1 else 1) for each in moving]
    check_size(sum(count for _, _, count in clocks), len(order), options)
    takes = []
    for animation, (begin, fps, count) in zip(moving, clocks, strict=True):
        times = begin + np.arange(int(count)) / fps
        blocks = np.split(times, range(BLOCK_FRAMES, len(times), BLOCK_FRAMES))
        positions = np.concatenate([_pose(nodes, order, animation, block) for block in blocks])
        takes.append(Take(positions, fps, animation.name))

    idle = len(animations) - len(moving)
    return Recording(
        format,
        takes,
        names=tuple(nodes[node].name for node in order),
        parents=tuple(index[nodes[node].parent] for node in order),
        notes=(f"left out {idle} animation(s) that move no bone",) if idle else (),
    )


def _rotation_matrices(quaternions: np.ndarray) -> np.ndarray:
    x, y, z, w = (quaternions / np.linalg.norm(quaternions, axis=-1, keepdims=True)).T
    rows = (
        (0.5 - y * y - z * z, x * y - z * w, x * z + y * w),
        (x * y + z * w, 0.5 - x * x - z * z, y * z - x * w),
        (x * z - y * w, y * z + x * w, 0.5 - x * x - y * y),
    )
    return 2 * np.array(rows).transpose(2, 0, 1)


def _rig_order(nodes: list[Node], bones: set[int]) -> list[int]:
    """The bones and all that they hang from, parents first."""
    depths: dict[int, int] = {}
    for bone in bones:
        line = [bone]
        while nodes[line[-1]].parent >= 0:
            line.append(nodes[line[-1]].parent)
            if len(line) > MAX_DEPTH:
                raise MocaptionError(f"the nodes form a loop, or nest over {MAX_DEPTH} deep")
        depths |= {node: depth for depth, node in enumerate(reversed(line))}
    return sorted(depths, key=lambda node: (depths[node], node))


def _clock(animation: Animation, shortest: int) -> tuple[float, float, float]:
    """The first frame's time, the rate, and the number of frames."""
    keys = [track.times for track in animation.tracks.values()]
    begin, end = animation.span or (min(times[0] for times in keys), max(times[-1] for times in keys))
    fps = animation.fps
    if fps is None:
        steps = np.diff(max(keys, key=len))
        regular = len(steps) > 1 and 1e-3 <= steps.min() <= steps.max() < min(1.1 * steps.min(), 0.11)
        fps = rate_of(float(steps.mean())) if regular else SPARSE_KEYS_FPS
    return float(begin), fps, max(np.rint((float(end) - float(begin)) * fps) + 1, shortest)


def _pose(nodes: list[Node], order: list[int], animation: Animation, times: np.ndarray) -> np.ndarray:
    positions = np.empty((len(times), len(order), 3), np.float32)
    world = {-1: (np.zeros((1, 3)), np.eye(3)[None])}
    for place, node in enumerate(order):
        translation, rotation, scale = (
            track.at(times)
            if (track := animation.tracks.get((node, path)))
            else getattr(nodes[node], path)[None]
            for path in REST
        )
        origin, axes = world[nodes[node].parent]
        position = origin + (axes @ translation[..., None])[..., 0]
        world[node] = position, axes @ (_rotation_matrices(rotation) * scale[:, None])
        positions[:, place] = position
    return positions
