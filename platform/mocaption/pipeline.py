"""Captioning from Python."""

import os
from collections.abc import Callable, Iterable, Iterator
from functools import partial

from mocaption import takes
from mocaption.database import CaptionDatabase, open_database
from mocaption.errors import MocaptionError
from mocaption.inputs import Inputs, Loaded, Location, each_motion
from mocaption.models.folder import ModelFolder
from mocaption.motion import Motion
from mocaption.motion.readers import ReadOptions
from mocaption.results import Detail, Failure, Result
from mocaption.stages import BATCH_SIZE, Stages
from mocaption.takes import Take
from mocaption.threads import one_numpy_thread

Planned = tuple[Take, Motion] | Failure
Captioned = tuple[Result, Motion] | Failure


class Captioner:
    """Inputs are motion files, folders, manifests or Motions. A bad one gives a Failure in its place."""

    def __init__(self, model: ModelFolder, database: CaptionDatabase) -> None:
        self.model, self.database = model, database
        self._stages = Stages(model, database)

    @classmethod
    def load(
        cls, model: Location | None = None, db: Location | None = None, device: str | None = None
    ) -> "Captioner":
        """Open a model, or the starter, with a database: a folder, a Qdrant URL, or its default one."""
        folder = ModelFolder(None if model is None else os.fspath(model), device)
        return cls(folder, open_database(None if db is None else os.fspath(db), folder))

    def caption(
        self, inputs: Inputs, options: ReadOptions | None = None, detail: Detail | None = None
    ) -> list[Result | Failure]:
        return list(self.stream(inputs, options, detail))

    def stream(
        self, inputs: Inputs, options: ReadOptions | None = None, detail: Detail | None = None
    ) -> Iterator[Result | Failure]:
        """The same results as they come, so that memory stays flat."""
        return map(_without_motion, self.captions_with_motions(inputs, options, detail))

    def align(
        self, inputs: Inputs, text: str | None = None, options: ReadOptions | None = None
    ) -> list[Result | Failure]:
        """Time the words of `text`, or else of each manifest row's first caption."""
        return list(map(_without_motion, self.alignments_with_motions(inputs, text, options)))

    def captions_with_motions(
        self, inputs: Inputs, options: ReadOptions | None = None, detail: Detail | None = None
    ) -> Iterator[Captioned]:
        """Each result with its motion, which a page or a picture needs."""
        return self._run(lambda it: takes.plan(it.id, it.motion, self.model.config, detail), inputs, options)

    def alignments_with_motions(
        self, inputs: Inputs, text: str | None = None, options: ReadOptions | None = None
    ) -> Iterator[Captioned]:
        return self._run(partial(self._plan_alignment, text), inputs, options)

    def _plan_alignment(self, text: str | None, loaded: Loaded) -> Take:
        if text is None and not loaded.captions:
            raise MocaptionError("there is no caption to align: give one with --text")
        text = loaded.captions[0] if text is None else text
        return takes.plan_alignment(loaded.id, loaded.motion, self.model.config, text)

    def _run(
        self, plan: Callable[[Loaded], Take], inputs: Inputs, options: ReadOptions | None
    ) -> Iterator[Captioned]:
        def planned(loaded: Loaded) -> tuple[Take, Motion]:
            with one_numpy_thread():
                return plan(loaded), loaded.motion

        for batch in _batches(each_motion(planned, inputs, options)):
            plans = [item[0] for item in batch if not isinstance(item, Failure)]
            with one_numpy_thread():
                results = iter(takes.finish(plans, self._stages))
            yield from (item if isinstance(item, Failure) else (next(results), item[1]) for item in batch)

    def __enter__(self) -> "Captioner":
        return self

    def __exit__(self, *_: object) -> None:
        self.database.store.close()


def _batches(planned: Iterable[Planned]) -> Iterator[list[Planned]]:
    """A few batches' worth of Work at a time: enough to sort by length, and never many long takes."""
    batch: list[Planned] = []
    works = 0
    for item in planned:
        batch.append(item)
        works += 1 if isinstance(item, Failure) else len(item[0].works)
        if works >= 4 * BATCH_SIZE:
            yield batch
            batch, works = [], 0
    yield batch


def _without_motion(outcome: Captioned) -> Result | Failure:
    return outcome if isinstance(outcome, Failure) else outcome[0]
