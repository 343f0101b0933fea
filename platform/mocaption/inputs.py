"""Going through whatever a user hands in, so that one bad input never stops the others."""

import os
from collections.abc import Callable, Iterable, Iterator
from typing import TypeVar

from mocaption.datasets import Clip, find_clips
from mocaption.errors import MocaptionError
from mocaption.motion import Motion
from mocaption.motion.readers import ReadOptions
from mocaption.results import Failure

Location = str | os.PathLike[str]
Input = Location | Motion | Clip
Outcome = TypeVar("Outcome")


def each_motion(
    function: Callable[[str, Motion], Outcome],
    inputs: Input | Iterable[Input],
    options: ReadOptions | None = None,
) -> Iterator[Outcome | Failure]:
    """`function` of each motion's id and the motion, in order. What is refused gives a Failure in its place."""
    several = [inputs] if isinstance(inputs, str | os.PathLike | Motion | Clip) else inputs
    for id, motion in _motions(several, options):
        try:
            yield motion if isinstance(motion, Failure) else function(id, motion)
        except MocaptionError as error:
            yield Failure(id, f"{id}: {error}")


def _motions(inputs: Iterable[Input], options: ReadOptions | None) -> Iterator[tuple[str, Motion | Failure]]:
    for number, given in enumerate(inputs):
        if isinstance(given, Motion):
            yield given.name or str(number), given
            continue
        for clip in [given] if isinstance(given, Clip) else find_clips([os.fspath(given)], options):
            try:
                yield from [(clip.id, clip)] if isinstance(clip, Failure) else clip.read().items()
            except MocaptionError as error:
                yield clip.id, Failure(clip.id, str(error))
