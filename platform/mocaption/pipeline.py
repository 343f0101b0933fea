"""Captioning from Python."""

import os
from collections.abc import Iterable, Iterator
from functools import partial
from itertools import islice

from mocaption import stages
from mocaption.database import CaptionDatabase, open_database
from mocaption.inputs import Input, Location, each_motion
from mocaption.models.folder import ModelFolder
from mocaption.motion.readers import ReadOptions
from mocaption.results import Failure, Result


class Captioner:
    def __init__(self, model: ModelFolder, database: CaptionDatabase) -> None:
        self.model, self.database = model, database

    @classmethod
    def load(cls, model: Location, db: Location | None = None, device: str | None = None) -> "Captioner":
        """Open a model folder with a database: a folder, a Qdrant URL, or the model's default one."""
        folder = ModelFolder(os.fspath(model), device)
        return cls(folder, open_database(None if db is None else os.fspath(db), folder))

    def caption(
        self, inputs: Input | Iterable[Input], options: ReadOptions | None = None
    ) -> list[Result | Failure]:
        """Caption motion files, folders, manifests or Motions. A bad input gives a Failure in its place."""
        return list(self.stream(inputs, options))

    def stream(
        self, inputs: Input | Iterable[Input], options: ReadOptions | None = None
    ) -> Iterator[Result | Failure]:
        """The same results, a batch at a time, so that memory stays flat."""
        prepared = each_motion(partial(stages.prepare, config=self.model.config), inputs, options)
        while batch := list(islice(prepared, stages.BATCH_SIZE)):
            good = [work for work in batch if isinstance(work, stages.Work)]
            results = iter(stages.run(good, self.model, self.database))
            yield from (work if isinstance(work, Failure) else next(results) for work in batch)

    def __enter__(self) -> "Captioner":
        return self

    def __exit__(self, *_: object) -> None:
        self.database.store.close()
