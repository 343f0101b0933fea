"""The pipeline's stages as Ray Serve deployments. Each batches requests, and loads only its network."""

import asyncio
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from typing import Any

from ray import serve

from mocaption import takes
from mocaption.database import AddReport, Entry, Match
from mocaption.errors import MocaptionError
from mocaption.inputs import Loaded, each_motion
from mocaption.models.folder import ModelFolder
from mocaption.motion.readers import ReadOptions, read_upload
from mocaption.results import Detail, Failure
from mocaption.stages import BATCH_SIZE, Stages, Work
from mocaption.takes import Take

from .owner import SharedDatabase

# Under load a batch fills while the last one runs, so a longer wait would only delay a lone request.
BATCH_WAIT_SECONDS = 0.002


class Reader:
    """Bytes to Work. Each upload is read alone, so a bad one reaches no batch."""

    def __init__(self, model: str) -> None:
        self._config = ModelFolder(model).config

    async def __call__(self, *upload: Any) -> list[Take | Failure]:
        return await asyncio.to_thread(self._read, *upload)

    def _read(
        self, name: str, content: bytes, options: ReadOptions, detail: Detail | None, text: str | None
    ) -> list[Take | Failure]:
        def plan(loaded: Loaded) -> Take:
            if text is None:
                return takes.plan(loaded.id, loaded.motion, self._config, detail)
            return takes.plan_alignment(loaded.id, loaded.motion, self._config, text)

        try:
            motions = read_upload(name, content, options)
        except MocaptionError as error:
            return [Failure(name, str(error))]
        ids = [name] if len(motions) == 1 else [f"{name}#{motion.name}" for motion in motions]
        return list(each_motion(plan, map(Loaded, ids, motions)))


class Stage:
    def __init__(self, name: str, model: str, database: SharedDatabase, threads: int) -> None:
        import torch

        folder = ModelFolder(model)
        self._database = database.open(folder)
        self._stage = Stages(folder, self._database).loaded(name)
        # One thread runs the networks, which are not safe to share, and leaves the event loop free.
        self._thread = ThreadPoolExecutor(1, initializer=partial(torch.set_num_threads, threads))

    @serve.batch(max_batch_size=BATCH_SIZE, batch_wait_timeout_s=BATCH_WAIT_SECONDS)
    async def __call__(self, batch: list[Work]) -> list[Work]:
        return await asyncio.wrap_future(self._thread.submit(self._stage, batch))


class Retriever(Stage):
    """It has the text encoder, so it also serves the database's own requests."""

    async def add(self, entries: list[Entry]) -> AddReport:
        return await asyncio.wrap_future(self._thread.submit(self._database.add, entries))

    async def search(self, query: str, k: int) -> list[Match]:
        return (await asyncio.wrap_future(self._thread.submit(self._database.search, [query], k)))[0]
