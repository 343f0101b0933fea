"""A stretch of a motion file, with what is known about it."""

from dataclasses import dataclass, field

from mocaption.motion import Motion
from mocaption.motion.readers import ReadOptions, read_motions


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

    def read(self) -> dict[str, Motion]:
        """The clip's motion by result id: one, unless the file holds several animations."""
        motions = read_motions(self.motion, self.options)
        return {
            self.id if len(motions) == 1 else f"{self.id}#{motion.name}": motion.cut(self.start, self.end)
            for motion in motions
        }
