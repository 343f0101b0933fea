"""Rows stamped with frame numbers or times, put on an even grid of frames."""

import numpy as np

from mocaption.errors import MocaptionError
from mocaption.motion.readers.options import ReadOptions
from mocaption.motion.readers.recording import check_size, rate_of

MAX_ABSENT_FRAMES = 50_000
SECONDS_PER_UNIT = {"s": 1.0, "sec": 1.0, "seconds": 1.0, "ms": 1e-3, "msec": 1e-3, "us": 1e-6, "ns": 1e-9}


def on_grid(
    positions: np.ndarray,
    numbers: np.ndarray | None,
    times: np.ndarray | None,
    time_unit: str,
    options: ReadOptions,
) -> tuple[np.ndarray, float | None]:
    """The positions at every frame, with NaN for frames that have no row, and the rate if times give one."""
    clock = numbers if numbers is not None else times
    if clock is None:
        return positions, None
    order = np.argsort(clock, kind="stable")
    positions, clock = positions[order], clock[order] - clock[order[0]]
    steps = np.diff(clock)
    if not steps.all():
        repeated = order[np.argmin(steps) + 1]
        raise MocaptionError(
            f"data row {repeated + 1} repeats the frame or time of another; is it a second person?"
        )

    usual_step = np.percentile(steps, 50, method="lower")
    frames = np.concatenate([[0], np.cumsum(np.maximum(np.rint(steps / usual_step), 1))])
    check_size(frames[-1] + 1, positions.shape[1], options)
    if frames[-1] > len(frames) + MAX_ABSENT_FRAMES:
        raise MocaptionError(f"the frame or time jumps far ahead at data row {order[steps.argmax() + 1] + 1}")
    grid = np.full((int(frames[-1]) + 1, *positions.shape[1:]), np.nan, np.float32)
    grid[frames.astype(int)] = positions
    if times is None:
        return grid, None

    times = times[order] - times[order[0]]
    if (np.diff(times) < 0).any():
        raise MocaptionError(f"time runs backwards at data row {order[np.argmin(np.diff(times)) + 1] + 1}")
    step = times[-1] / frames[-1]
    if not time_unit and step == 1:  # these count frames
        return grid, None
    if np.abs(times - frames * step).max() > step / 2 and np.diff(times).all():
        grid = _retimed(grid, np.interp(np.arange(len(grid)) * step, times, frames))
    # No motion is captured at under one frame a second, so a longer step is in milliseconds.
    return grid, rate_of(step * SECONDS_PER_UNIT[time_unit or ("ms" if step > 1 else "s")])


def _retimed(positions: np.ndarray, frames: np.ndarray) -> np.ndarray:
    before = np.minimum(frames.astype(int), len(positions) - 2)
    share = (frames - before).astype(np.float32)[:, None, None]
    return positions[before] * (1 - share) + positions[before + 1] * share
