"""One model's running stages, as a gateway calls them."""

import asyncio
import logging
from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import cached_property
from itertools import islice
from threading import Lock
from typing import Any, TypeVar

from cachetools import TTLCache, cached
from ray import serve
from ray.exceptions import RayActorError, RayError
from ray.serve.exceptions import RayServeException

from mocaption import takes
from mocaption.database import Catalogue, Generation
from mocaption.database.catalogue import batches
from mocaption.errors import MocaptionError
from mocaption.results import Failure, Result
from mocaption.stages import BATCH_SIZE, Work, route
from mocaption.takes import Take

from . import metrics
from .config import READ
from .edition import Edition
from .errors import Unavailable
from .uploads import Format, Order

# However long a take is, no more than one batch of it is ahead of the next request.
PARCEL_SIZE, PARCELS_AT_ONCE = BATCH_SIZE // 2, 2
ATTEMPTS = 2  # no more, in case it is this very call that kills replicas

T = TypeVar("T")

log = logging.getLogger("mocaption")


class DeployedModel:
    def __init__(
        self, edition: Edition, application: str, handles: Mapping[str, Any], timeout: float
    ) -> None:
        self.edition, self.application = edition, application
        self.requests_in_hand = 0
        self._handles, self._timeout = handles, timeout

    @classmethod
    def find(cls, edition: Edition, application: str, timeout: float) -> "DeployedModel":
        handles = {
            stage: serve.get_deployment_handle(edition.deployment(stage), application)
            for stage in edition.stages
        }
        return cls(edition, application, handles, timeout)

    async def answer(self, order: Order, content: bytes) -> tuple[list[Result | Failure], bytes | None]:
        """Each motion's outcome, and all of them in the order's format unless that is JSON."""
        plans, motions = await self.call(READ, order, content)
        works = [work for plan in plans if isinstance(plan, Take) for work in plan.works]
        finished = await self._finish(works)
        if len(works) > BATCH_SIZE:
            outcomes = await asyncio.to_thread(_assemble, plans, iter(finished))
        else:
            outcomes = _assemble(plans, iter(finished))
        if order.format is Format.JSON or not motions:
            return outcomes, None
        return outcomes, await self.call(READ, outcomes, motions, order.format, method="render")

    async def call(self, stage: str, *arguments: Any, method: str | None = None) -> Any:
        """Any call may be repeated, so one whose replica dies goes to another."""
        handle = getattr(self._handles[stage], method) if method else self._handles[stage]
        with (
            metrics.STAGE_CALLS_IN_HAND.labels(stage).track_inprogress(),
            metrics.STAGE_SECONDS.labels(stage).time(),
        ):
            for _ in range(ATTEMPTS):
                try:
                    with metrics.STAGE_FAILURES.labels(stage).count_exceptions():
                        return await self._call_once(stage, handle, arguments)
                except RayActorError:
                    log.warning("a replica of the %s stage was lost", stage)
        raise Unavailable(f"the {stage} stage lost a replica; try again")

    async def with_catalogue(self, action: Callable[[Catalogue], T]) -> T:
        """What needs no text encoder goes straight to the database."""
        try:
            return await asyncio.to_thread(lambda: action(self._catalogue))
        except MocaptionError as error:
            raise Unavailable(str(error)) from error

    async def generation(self) -> Generation | None:
        return await self.with_catalogue(lambda catalogue: catalogue.store.current())

    def fits(self, generation: Generation | None) -> bool:
        return not self.edition.config.retrieves or (
            generation is not None and generation.fingerprint == self.edition.fingerprint
        )

    async def replicas(self) -> dict[str, int]:
        """How many of each stage are running."""
        application = (await asyncio.to_thread(applications)).get(self.application)
        deployments = application.deployments if application else {}
        found = {stage: deployments.get(self.edition.deployment(stage)) for stage in self.edition.stages}
        return {stage: each.replica_states.get("RUNNING", 0) if each else 0 for stage, each in found.items()}

    @cached_property
    def _catalogue(self) -> Catalogue:
        return Catalogue(self.edition.database.store())

    async def _call_once(self, stage: str, handle: Any, arguments: Sequence[Any]) -> Any:
        response = handle.remote(*arguments)
        try:
            async with asyncio.timeout(self._timeout):
                answer = await response
        except TimeoutError:
            response.cancel()
            raise Unavailable(f"the {stage} stage gave no answer in {self._timeout:g} s") from None
        except RayActorError:
            raise
        except (RayError, RayServeException) as error:
            log.error("the %s stage failed: %s", stage, error)
            raise Unavailable(f"the {stage} stage failed; try again") from error
        if isinstance(answer, Unavailable):
            raise answer
        return answer

    async def _finish(self, works: Sequence[Work]) -> list[Work]:
        """Works that need the same stages travel together."""
        by_route: dict[tuple[str, ...], list[int]] = {}
        for index, work in enumerate(works):
            by_route.setdefault(tuple(route(work, self.edition.config)), []).append(index)
        parcels = [(way, some) for way, all_of in by_route.items() for some in batches(all_of, PARCEL_SIZE)]
        finished = list(works)

        async def carry() -> None:
            while parcels:
                way, indices = parcels.pop()
                parcel = [works[index] for index in indices]
                for stage in way:
                    parcel = await self.call(stage, parcel)
                for index, work in zip(indices, parcel, strict=True):
                    finished[index] = work

        try:
            await asyncio.gather(*(carry() for _ in range(PARCELS_AT_ONCE)))
        finally:
            parcels.clear()  # after a failure, the other carriers stop
        return finished


@cached(TTLCache(1, ttl=1), lock=Lock())
def applications() -> dict[str, Any]:
    """Serve's applications by name. It is cached, as anyone may ask whether the service is ready."""
    try:
        return serve.status().applications
    except (RayError, RayServeException) as error:
        raise Unavailable("Ray Serve's controller does not answer") from error


def _assemble(plans: Sequence[Take | Failure], finished: Iterator[Work]) -> list[Result | Failure]:
    return [
        plan if isinstance(plan, Failure) else takes.assemble(plan, list(islice(finished, len(plan.works))))
        for plan in plans
    ]
