"""The one type that every reader returns."""

from dataclasses import dataclass, replace

import numpy as np

from mocaption.errors import MocaptionError
from mocaption.motion.skeleton import BODY_JOINTS, INDEX, JOINTS, MIRRORED

MIN_FRAMES = 2


@dataclass(frozen=True, eq=False)
class Motion:
    """Joint positions on the canonical body, in metres. Y is up; facing +Z, the body's left is +X."""

    positions: np.ndarray  # frames x joints x 3, with 22 joints, or 52 with fingers
    fps: float
    start: float = 0.0  # when the first frame falls, in seconds of the file
    name: str = ""  # which animation this is, in a file that holds several

    def __post_init__(self) -> None:
        positions = np.asarray(self.positions, dtype=np.float32)
        object.__setattr__(self, "positions", positions)
        if positions.shape[1:] not in ((len(BODY_JOINTS), 3), (len(JOINTS), 3)):
            raise MocaptionError(f"a motion is frames x 22 (or 52) joints x 3, not {positions.shape}")
        if len(positions) < MIN_FRAMES:
            raise MocaptionError(f"a motion needs at least {MIN_FRAMES} frames; this has {len(positions)}")
        if not np.isfinite(positions).all():
            raise MocaptionError("some joint positions are not finite numbers")
        if not 0 < self.fps < np.inf:
            raise MocaptionError(f"the frame rate must be a positive number, not {self.fps}")

    def __len__(self) -> int:
        return len(self.positions)

    def __getitem__(self, joint: str) -> np.ndarray:
        """One joint's path, frames x 3."""
        return self.positions[:, INDEX[joint]]

    @property
    def joints(self) -> tuple[str, ...]:
        return JOINTS[: self.positions.shape[1]]

    @property
    def duration(self) -> float:
        return len(self) / self.fps

    @property
    def end(self) -> float:
        return self.start + self.duration

    def cut(self, start: float | None = None, end: float | None = None) -> "Motion":
        """The part between two times, in seconds of the file. An end past the last frame means the last."""
        first = 0 if start is None else round((start - self.start) * self.fps)
        last = len(self) if end is None else min(round((end - self.start) * self.fps), len(self))
        if first < 0 or last - first < MIN_FRAMES:
            raise MocaptionError(
                f"start={start} and end={end} select under {MIN_FRAMES} frames "
                f"of a motion that runs from {self.start:g} to {self.end:g} s"
            )
        return replace(self, positions=self.positions[first:last], start=self.start + first / self.fps)

    def resampled(self, fps: float) -> "Motion":
        if fps == self.fps:
            return self
        count = max(round(self.duration * fps), MIN_FRAMES)
        at = np.minimum(np.arange(count) * (self.fps / fps), len(self) - 1)
        before = np.minimum(at.astype(int), len(self) - 2)
        weight = (at - before).astype(np.float32)[:, None, None]
        positions = self.positions[before] * (1 - weight) + self.positions[before + 1] * weight
        return replace(self, positions=positions, fps=fps)

    def mirrored(self) -> "Motion":
        """The same movement with left and right exchanged."""
        swapped = self.positions[:, MIRRORED[: len(self.joints)]]
        return replace(self, positions=swapped * np.array([-1, 1, 1], np.float32))
