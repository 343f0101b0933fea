"""What a user can tell the readers."""

import math
from collections.abc import Mapping
from dataclasses import dataclass

from mocaption import storage, tables
from mocaption.errors import MocaptionError
from mocaption.motion.skeleton import INDEX

METRES_PER_UNIT = {"m": 1.0, "dm": 0.1, "cm": 0.01, "mm": 0.001, "in": 0.0254, "ft": 0.3048}
AXES = ("x", "y", "z", "-x", "-y", "-z")
MIN_FPS, MAX_FPS = 1, 10_000


@dataclass(frozen=True)
class ReadOptions:
    """What a file doesn't say, or says wrongly. Whatever is left as None is found from the file."""

    fps: float | None = None  # for files that state no frame rate
    skeleton: str | None = None  # the joint order of arrays, which name no joints
    force_fps: float | None = None  # in place of the rate that a file states
    units: str | float | None = None  # a key of METRES_PER_UNIT, or the metres in one unit
    up: str | None = None  # one of AXES
    handedness: str | None = None  # of the file's axes: "right" or "left"
    joint_map: tuple[tuple[str, str], ...] = ()  # pairs of a canonical joint and the file's name for it
    animation: str | None = None  # the one to read, of a file that holds several
    lead_in: int | None = None  # how many frames of calibration pose to drop
    max_gap: float = 0.5  # the longest run of missing positions to bridge, in seconds
    max_frames: int = 2_000_000  # in one file; a server would allow fewer

    def __post_init__(self) -> None:
        for rate in (self.fps, self.force_fps):
            if rate is not None:
                check_fps(rate)
        if self.units is not None and not 0 < metres_per_unit(self.units) < math.inf:
            raise MocaptionError(
                f"units must be one of {', '.join(METRES_PER_UNIT)} or the metres in one unit, "
                f"not {self.units!r}"
            )
        for name, choices in (("up", AXES), ("handedness", ("right", "left"))):
            if (value := getattr(self, name)) not in (None, *choices):
                raise MocaptionError(f"{name} must be one of {', '.join(choices)}, not {value!r}")
        if not (self.max_gap >= 0 and (self.lead_in or 0) >= 0):
            raise MocaptionError("max_gap and lead_in can't be negative")
        if unknown := [joint for joint, _ in self.joint_map if joint not in INDEX]:
            raise MocaptionError(
                f"the joint map's key {unknown[0]!r} is not a canonical joint, such as 'left_knee'"
            )

    def select(self, animations: list[str]) -> list[int]:
        """Which of a file's animations to read. One that has no name is always read."""
        chosen = [
            index for index, name in enumerate(animations) if not name or self.animation in (None, name)
        ]
        if not chosen:
            raise MocaptionError(
                f"there is no animation {self.animation!r}; the file has {', '.join(animations)}"
            )
        return chosen


def check_fps(fps: float) -> float:
    if not MIN_FPS <= fps <= MAX_FPS:
        raise MocaptionError(f"the frame rate must be from {MIN_FPS} to {MAX_FPS} a second, not {fps:g}")
    return fps


def metres_per_unit(units: str | float) -> float:
    try:
        return METRES_PER_UNIT.get(str(units)) or float(units)
    except ValueError:
        return math.nan


def read_joint_map(location: str) -> tuple[tuple[str, str], ...]:
    content = storage.read_bytes(location)
    with tables.naming(location):
        return parse_joint_map(tables.decode(content))


def parse_joint_map(text: str) -> tuple[tuple[str, str], ...]:
    """A JSON object that gives, for each canonical joint it lists, the file's name or array index."""
    _, pairs = next(tables.json_values(text), (0, None))
    if not isinstance(pairs, Mapping) or not all(isinstance(name, str | int) for name in pairs.values()):
        raise MocaptionError('a joint map is a JSON object, such as {"left_knee": "Bone.012"}')
    return tuple((joint, str(name)) for joint, name in pairs.items())
