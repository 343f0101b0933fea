"""On Ray, one restartable actor holds an embedded database, and replicas and jobs call it."""

from dataclasses import dataclass
from functools import partial
from typing import Any, cast

import ray
from ray.exceptions import RayActorError
from ray.util.scheduling_strategies import NodeAffinitySchedulingStrategy

from mocaption.database import CaptionDatabase, Store, is_server, open_store
from mocaption.errors import MocaptionError
from mocaption.models.folder import ModelFolder


@dataclass(frozen=True)
class SharedDatabase:
    """A picklable way to a database from any node. An owner lives as long as the driver that made it."""

    location: str
    owner: Any  # an actor's handle, or None if each process opens the database itself

    @classmethod
    def of(cls, database: CaptionDatabase) -> "SharedDatabase":
        """Hand over a database that this process has opened, and so seeded and checked."""
        database.store.close()
        return cls.at(database.store.location)

    @classmethod
    def at(cls, location: str) -> "SharedDatabase":
        if is_server(location):
            return cls(location, None)
        actor = ray.remote(_Owner).options(
            num_cpus=0, max_restarts=-1, max_task_retries=3, scheduling_strategy=this_node()
        )
        return cls(location, actor.remote(location))

    def store(self) -> Store:
        return open_store(self.location) if self.owner is None else cast(Store, _OwnedStore(self))

    def open(self, model: ModelFolder) -> CaptionDatabase:
        return CaptionDatabase(self.store(), model.embedder)

    def dismiss_owner(self) -> None:
        if self.owner is not None:
            ray.kill(self.owner)


def this_node() -> Any:
    """Where an actor must run, and restart, if it opens a folder on this node's disk."""
    return NodeAffinitySchedulingStrategy(ray.get_runtime_context().get_node_id(), soft=False)


class _Owner:
    def __init__(self, location: str) -> None:
        self._store = open_store(location)

    def call(self, method: str, *args: Any, **kwargs: Any) -> Any:
        try:
            return getattr(self._store, method)(*args, **kwargs)
        except MocaptionError as error:
            return error  # raised, it would reach the user wrapped in Ray's traceback


class _OwnedStore:
    """A Store whose every method runs in the owner. Repeating a call is harmless, so Ray may retry."""

    def __init__(self, shared: SharedDatabase) -> None:
        self.location, self._owner = shared.location, shared.owner

    def __getattr__(self, method: str) -> Any:
        return partial(self._call, method)

    def _call(self, method: str, *args: Any, **kwargs: Any) -> Any:
        try:
            answer = ray.get(self._owner.call.remote(method, *args, **kwargs))
        except RayActorError as error:
            raise MocaptionError(f"{self.location}: the process that holds the database is down") from error
        if isinstance(answer, MocaptionError):
            raise answer
        return answer
