"""What the HTTP interface asks of the service. Each request is answered by one model from start to end."""

import asyncio
from collections.abc import Awaitable, Callable, Sequence
from functools import partial
from typing import TypeVar

from mocaption.database import Draft, ImportReport, Match, Page
from mocaption.database.catalogue import batches
from mocaption.errors import MocaptionError
from mocaption.results import Failure, Result

from .deployed import DeployedModel
from .errors import Superseded, Unavailable
from .uploads import Order

ENTRIES_AT_ONCE = 128  # captions pass between the parts of a large addition

T = TypeVar("T")


class Gateway:
    def __init__(self) -> None:
        self.models: list[DeployedModel] = []  # the one that is served, and then those that stand by
        self.writing = asyncio.Lock()  # whoever holds it sees a database that this gateway isn't changing

    @property
    def model(self) -> DeployedModel:
        if not self.models:
            raise Unavailable("no model is running")
        return self.models[0]

    async def answer(self, order: Order, content: bytes) -> tuple[list[Result | Failure], bytes | None]:
        return await self._on_a_model(lambda model: model.answer(order, content))

    async def add(self, drafts: Sequence[Draft]) -> ImportReport:
        parts = batches(drafts, ENTRIES_AT_ONCE)
        return ImportReport.total([await self._write(partial(_add, part)) for part in parts])

    async def search(self, query: str, k: int) -> list[Match]:
        return await self._on_a_model(lambda it: _retrieving(it).call("retrieve", query, k, method="search"))

    async def page(self, source: str | None, cursor: str | None, limit: int) -> Page:
        return await self._on_a_model(lambda it: it.with_catalogue(lambda db: db.page(source, cursor, limit)))

    async def remove(self, source: str | None = None, ids: Sequence[str] = ()) -> int:
        return await self._write(lambda it: it.with_catalogue(lambda db: db.remove(source=source, ids=ids)))

    async def check_ready(self) -> None:
        """What it raises names no model or place, since asking takes no key."""
        model = self.model
        if missing := [stage for stage, count in (await model.replicas()).items() if not count]:
            raise Unavailable(f"no replica is running for: {', '.join(missing)}")
        try:
            generation = await model.generation()
        except Unavailable:
            raise Unavailable("the database does not answer") from None
        if not any(each.fits(generation) for each in self.models):
            raise Unavailable("the database belongs to a model that is not running")

    async def _write(self, action: Callable[[DeployedModel], Awaitable[T]]) -> T:
        async with self.writing:
            return await self._on_a_model(action)

    async def _on_a_model(self, action: Callable[[DeployedModel], Awaitable[T]]) -> T:
        """If the database moves to another model meanwhile, the request starts again on that one."""
        model, tried = self.model, []
        while True:
            tried.append(model)
            model.requests_in_hand += 1
            try:
                return await action(model)
            except Superseded:
                if not (others := [each for each in self.models if each not in tried]):
                    raise
            finally:
                model.requests_in_hand -= 1
            model = others[0]


async def _add(drafts: list[Draft], model: DeployedModel) -> ImportReport:
    return await _retrieving(model).call("retrieve", drafts, method="add")


def _retrieving(model: DeployedModel) -> DeployedModel:
    if not model.edition.config.retrieves:
        raise MocaptionError(f"this model's method is {model.edition.config.method}, which uses no database")
    return model
