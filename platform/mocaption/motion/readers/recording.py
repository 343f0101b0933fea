"""What each format's parser is given, and what it returns."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import BinaryIO

import numpy as np

from mocaption.errors import MocaptionError
from mocaption.motion.motion import MIN_FRAMES
from mocaption.motion.readers.options import ReadOptions
from mocaption.motion.rigs.layouts import Layout, layout_for

MAX_JOINTS = 5_000
MAX_DEPTH = 200
MAX_POSITIONS = 60_000_000  # frames times joints: an hour of 138 joints at 120 frames a second


@dataclass(frozen=True)
class Source:
    name: str  # a path, a URI or an upload's file name
    stream: BinaryIO
    read_neighbour: Callable[[str], bytes]  # a file in the same folder, by its relative path


@dataclass(frozen=True, eq=False)
class Take:
    positions: np.ndarray  # frames x joints x 3, in the file's units and axes; NaN where unknown
    fps: float | None = None  # as the file states it
    name: str = ""


@dataclass(frozen=True)
class Recording:
    """A file's animations on its own joints."""

    format: str
    takes: list[Take]
    names: tuple[str, ...]
    parents: tuple[int, ...] | None = None  # a parent comes before its children
    layout: Layout | None = None  # for joints that have numbers and no names
    usual_fps: float | None = None  # the rate of the dataset that the format comes from
    usual_up: str = "y"  # believed unless the body shows otherwise
    notes: tuple[str, ...] = ()


def numbered_joints(count: int, options: ReadOptions) -> tuple[tuple[str, ...], Layout | None]:
    """Names for joints that have none, and their layout unless a joint map takes its place."""
    mapped = options.joint_map and options.skeleton is None
    return tuple(map(str, range(count))), None if mapped else layout_for(count, options.skeleton)


def check_size(frames: float, joints: int, options: ReadOptions) -> None:
    """Refuse, before anything is allocated, a motion that is too short or too large."""
    if frames < MIN_FRAMES:
        raise MocaptionError(f"a motion needs at least {MIN_FRAMES} frames; this has {frames:.0f}")
    if joints > MAX_JOINTS:
        raise MocaptionError(f"{joints:,} joints are more than the limit of {MAX_JOINTS:,}")
    limit = min(options.max_frames, MAX_POSITIONS // max(joints, 1))
    if not frames <= limit:
        raise MocaptionError(f"{frames:,.0f} frames are more than the limit of {limit:,} for {joints} joints")


def rate_of(step: float) -> float:
    """Frames a second, from a frame time that was rounded, such as 0.008333."""
    if not 1e-9 < step < np.inf:
        raise MocaptionError(f"the time between frames must be positive, not {step:g}")
    rate = 1 / step
    return float(round(rate)) if abs(rate - round(rate)) < 5e-4 * rate else round(rate, 4)
