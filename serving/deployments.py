"""The pipeline's stages as Ray Serve deployments. Each loads only its own networks.

A fault is returned, not raised: Ray would wrap it in a traceback, and fail the rest of the batch with it.
"""

import asyncio
import logging
import os
import time
from collections.abc import Callable, Sequence
from concurrent.futures import Executor, ThreadPoolExecutor
from contextlib import suppress
from functools import partial
from itertools import islice
from typing import Any, TypeVar

from ray import serve

from mocaption.database import Draft, ImportReport, Match, add_captions
from mocaption.errors import MocaptionError
from mocaption.motion import Motion
from mocaption.results import Failure, Result
from mocaption.stages import BATCH_SIZE, Stages, Work
from mocaption.takes import Take

from . import uploads
from .edition import Edition
from .errors import Superseded, Unavailable
from .uploads import Format, Order

QUICK_READS = 2
LARGE_BYTES = 2 * 2**20
LONG_SECONDS = 60
MAX_DEFAULT_THREADS = 4
CROWD = BATCH_SIZE // 2  # parcels
WAIT_SHARE, LONGEST_WAIT_SECONDS = 0.5, 0.2  # the share is of the time that the last batch took

T = TypeVar("T")

log = logging.getLogger("ray.serve")


class Reader:
    """Each upload is read alone, so a bad one reaches no batch. Long ones have a queue of their own."""

    def __init__(self, edition: Edition, *_stages: Any) -> None:
        self._edition = edition
        self._quick, self._slow = ThreadPoolExecutor(QUICK_READS), ThreadPoolExecutor(1)
        self._drawing = ThreadPoolExecutor(1)  # matplotlib is not thread-safe

    async def edition(self) -> Edition:
        return self._edition

    async def __call__(self, order: Order, content: bytes) -> tuple[list[Take | Failure], list[Motion]]:
        """The plans, and their motions if the format will need them."""
        try:
            loaded = await _in(self._queue(len(content) > LARGE_BYTES), uploads.read, order, content)
            motions = [each.motion for each in loaded]
            plans = await _in(
                self._queue(_last_long(motions)), uploads.plan, order, loaded, self._edition.config
            )
        except MocaptionError as error:
            return [Failure(order.name, str(error))], []
        except Exception as error:  # nothing but the upload went in, so trying again would not help
            log.exception("reading %r failed", order.name)
            return [Failure(order.name, f"{order.name}: it can't be read ({type(error).__name__})")], []
        return plans, [] if order.format is Format.JSON else motions

    async def render(self, outcomes: list[Result | Failure], motions: list[Motion], form: Format) -> bytes:
        queue = self._drawing if form is Format.PNG else self._queue(_last_long(motions))
        return await _in(queue, uploads.render, outcomes, motions, form)

    def _queue(self, is_long: bool) -> Executor:
        return self._slow if is_long else self._quick


def _count_works(parcels: list[list[Work]]) -> int:
    return sum(map(len, parcels))


class Stage:
    """It takes parcels, each of some Works of one request, and runs several parcels as one batch."""

    def __init__(self, name: str, edition: Edition, device: str, threads: int | None) -> None:
        import torch

        from .handover import in_a_replica

        self._name, self._folder = name, edition.folder(device)
        self._database = edition.database.open(self._folder)
        stages = Stages(self._folder, self._database)
        with suppress(Superseded):  # the next model starts before the database has moved to it
            self._checked(stages.loaded, name)
        self._stage = in_a_replica(stages, name)
        threads = threads or min(max((os.cpu_count() or 1) // 2, 1), MAX_DEFAULT_THREADS)
        # One thread runs the networks, which are not safe to share, and leaves the event loop free.
        self._thread = ThreadPoolExecutor(1, initializer=partial(torch.set_num_threads, threads))

    @serve.batch(max_batch_size=BATCH_SIZE, batch_wait_timeout_s=0, batch_size_fn=_count_works)
    async def __call__(self, parcels: list[list[Work]]) -> list[list[Work] | Unavailable]:
        began, stage = time.monotonic(), partial(self._checked, self._stage)
        finished = await _in(self._thread, run_together, self._name, stage, parcels)
        # A batch's parcels reach the next stage one by one, and the first would run alone. So a stage
        # that has just seen a crowd waits for the next, while one that serves a few clients never waits.
        wait = min(WAIT_SHARE * (time.monotonic() - began), LONGEST_WAIT_SECONDS)
        self.__call__.set_batch_wait_timeout_s(wait if len(parcels) >= CROWD else 0)
        return finished

    def _checked(self, function: Callable[..., T], *arguments: Any) -> T:
        """Tell a fault of the database, which is every request's, from others."""
        try:
            return function(*arguments)
        except MocaptionError as error:
            try:
                generation = self._database.store.current()
            except MocaptionError:
                raise Unavailable(str(error)) from error
            if generation and generation.fingerprint != self._folder.embedder.fingerprint:
                raise Superseded(str(error)) from error
            raise


class Retriever(Stage):
    """It has the text encoder, so it also serves the database's own requests."""

    async def add(self, drafts: list[Draft]) -> ImportReport | Unavailable:
        return await self._ask(add_captions, self._database, self._folder, drafts)

    async def search(self, query: str, k: int) -> list[Match] | Unavailable:
        return await self._ask(lambda: self._database.search([query], k)[0])

    async def _ask(self, function: Callable[..., T], *arguments: Any) -> T | Unavailable:
        try:
            return await _in(self._thread, self._checked, function, *arguments)
        except MocaptionError as error:
            return error if isinstance(error, Unavailable) else Unavailable(str(error))


def run_together(
    name: str, stage: Callable[[Sequence[Work]], list[Work]], parcels: list[list[Work]]
) -> list[list[Work] | Unavailable]:
    """Each parcel's finished Works. If the batch fails, each runs alone, and only the one at fault fails."""
    try:
        finished = iter(stage([work for parcel in parcels for work in parcel]))
    except Unavailable as error:
        return [error] * len(parcels)
    except Exception as error:
        if len(parcels) > 1:
            return [run_together(name, stage, [parcel])[0] for parcel in parcels]
        log.exception("the %s stage failed", name)
        cause = error if isinstance(error, MocaptionError) else type(error).__name__
        return [Unavailable(f"the {name} stage failed: {cause}")]
    return [list(islice(finished, len(parcel))) for parcel in parcels]


def _last_long(motions: Sequence[Motion]) -> bool:
    return sum(motion.duration for motion in motions) > LONG_SECONDS


async def _in(threads: Executor, function: Callable[..., T], *arguments: Any) -> T:
    return await asyncio.wrap_future(threads.submit(function, *arguments))
