"""Going through whatever a user hands in, so that one bad input never stops the others."""

import os
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from typing import TypeVar

from mocaption.datasets import Clip, find_clips
from mocaption.errors import MocaptionError
from mocaption.motion import Motion
from mocaption.motion.readers import ReadOptions
from mocaption.results import Failure

Location = str | os.PathLike[str]
Outcome = TypeVar("Outcome")


@dataclass(frozen=True)
class Loaded:
    id: str
    motion: Motion
    captions: tuple[str, ...] = ()  # from its manifest


Input = Location | Motion | Clip | Loaded
Inputs = Input | Iterable[Input]


def each_motion(
    function: Callable[[Loaded], Outcome], inputs: Inputs, options: ReadOptions | None = None
) -> Iterator[Outcome | Failure]:
    """`function` of each motion, in order. Whatever is refused gives a Failure in its place."""
    several = [inputs] if isinstance(inputs, str | os.PathLike | Motion | Clip | Loaded) else inputs
    for loaded in _load(several, options):
        try:
            yield loaded if isinstance(loaded, Failure) else function(loaded)
        except MocaptionError as error:
            yield Failure(loaded.id, f"{loaded.id}: {error}")


def _load(inputs: Iterable[Input], options: ReadOptions | None) -> Iterator[Loaded | Failure]:
    for number, given in enumerate(inputs):
        if isinstance(given, Loaded):
            yield given
        elif isinstance(given, Motion):
            yield Loaded(given.name or str(number), given)
        else:
            for clip in [given] if isinstance(given, Clip) else find_clips([os.fspath(given)], options):
                yield from [clip] if isinstance(clip, Failure) else _read(clip)


def _read(clip: Clip) -> list[Loaded | Failure]:
    try:
        return [Loaded(id, motion, clip.captions) for id, motion in clip.read().items()]
    except MocaptionError as error:
        return [Failure(clip.id, str(error))]
