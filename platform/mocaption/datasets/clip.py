"""A stretch of a motion file, with what is known about it."""

from dataclasses import dataclass, field, replace
from threading import Lock

from cachetools import LRUCache, cached

from mocaption import storage, tables
from mocaption.datasets.true_times import TrueEvent, TrueSpan
from mocaption.errors import MocaptionError
from mocaption.motion import Motion
from mocaption.motion.readers import Reading, ReadOptions, inspect_file

CACHE_BYTES = 512 << 20


@dataclass(frozen=True)
class Clip:
    id: str
    motion: str  # the file's path or URI
    options: ReadOptions = field(default_factory=ReadOptions)
    start: float | None = None
    end: float | None = None
    captions: tuple[str, ...] = ()
    low_level: str | None = None
    split: str | None = None
    group: str = ""  # clips of one recording share it
    lemmas: tuple[str, ...] = ()  # the captions in base form, where a dataset supplies them
    label: str | None = None  # a terse tag, such as "walk, turn"
    spans: tuple[TrueSpan, ...] = ()  # when each phrase of the first caption happens
    event: TrueEvent | None = None
    rough: bool = field(default=False, repr=False)  # whether it is of `data.rough`

    def read(self) -> dict[str, Motion]:
        """The clip's motion by result id: one, unless the file holds several animations."""
        return {name: reading.motion for name, reading in self.inspect().items()}

    def inspect(self) -> dict[str, Reading]:
        """Like `read`, with what was decided about the file."""
        is_part = (self.start, self.end, self.options.animation) != (None, None, None)
        readings = self._parts() if is_part else inspect_file(self.motion, self.options)
        return {self.id if len(readings) == 1 else f"{self.id}#{each.motion.name}": each for each in readings}

    def _parts(self) -> list[Reading]:
        """Other clips are likely cut from the same file, so it is parsed once and kept."""
        file = storage.info(self.motion)
        version = (file.path, file.size, file.mtime_ns)
        whole = _read_once(self.motion, replace(self.options, animation=None), version)
        if isinstance(whole, str):
            raise MocaptionError(whole)
        with tables.naming(self.motion):
            chosen = [whole[index] for index in self.options.select([each.motion.name for each in whole])]
            return [replace(each, motion=self._cut(each.motion)) for each in chosen]

    def _cut(self, motion: Motion) -> Motion:
        # A start inside a dropped calibration pose means the first frame that is left.
        part = motion.cut(max(self.start or 0, motion.start), self.end)
        return replace(part, positions=part.positions.copy())


def _size(outcome: list[Reading] | str) -> int:
    return 10_000 + (0 if isinstance(outcome, str) else sum(each.motion.positions.nbytes for each in outcome))


@cached(LRUCache(CACHE_BYTES, _size), lock=Lock())
def _read_once(location: str, options: ReadOptions, version: object) -> list[Reading] | str:
    """The file's motions, or what is wrong with it. A new `version` of the file is read afresh."""
    try:
        return inspect_file(location, options)
    except MocaptionError as error:
        return str(error)
