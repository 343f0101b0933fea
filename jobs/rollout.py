"""Starting a model's stages on Ray, and putting another model in their place while requests go on."""

import asyncio
import logging
import time
from typing import Any

import ray
from ray import serve

from mocaption import storage
from mocaption.database import CaptionDatabase, default_location, open_database, open_store
from mocaption.errors import MocaptionError
from mocaption.models.folder import INDEX, ModelFolder
from mocaption.serving import application
from mocaption.serving.config import ServingConfig
from mocaption.serving.deployed import DeployedModel
from mocaption.serving.edition import Edition
from mocaption.serving.gateway import Gateway
from mocaption.serving.owner import SharedDatabase, this_node

from .resources import require_shared

START_SECONDS = 15 * 60  # enough to download a pretrained model
POLL_SECONDS = 0.5

log = logging.getLogger("mocaption")


class Rollout:
    """Each model is a Serve application, named after the service and the model."""

    def __init__(self, service: str, db: str | None, config: ServingConfig) -> None:
        self.gateway = Gateway()
        self.swapping = asyncio.Lock()
        self._prefix, self._db, self._config = f"{service}-", db, config

    def delete_stages(self) -> None:
        """Also those that an earlier run left on a cluster when it was killed."""
        for name in serve.status().applications:
            if name.startswith(self._prefix):
                serve.delete(name)

    async def start(self, edition: Edition) -> None:
        self.gateway.models = [await self._deploy(edition)]

    async def swap(self, location: str | None) -> str:
        """Serve another model, and return its id. If this fails, the old model serves on."""
        async with self.swapping:
            old, folder = self.gateway.model, await asyncio.to_thread(ModelFolder, location)
            if folder.id == old.edition.id:
                return folder.id
            log.info("starting the stages of model %s", folder.id)
            mover = ray.remote(_Mover).options(num_cpus=0, scheduling_strategy=this_node()).remote(folder)
            database = old.edition.database if self._db else SharedDatabase.at(default_location(folder.id))
            new = Edition.of(location, folder, database)
            try:
                await (self._reindex(new, mover) if self._db else self._change_default_database(new, mover))
            finally:
                ray.kill(mover)
                await self._retire(new if self.gateway.model is old else old.edition)
            log.info("serving model %s", new.id)
            return new.id

    async def _reindex(self, edition: Edition, mover: Any) -> None:
        old, new = self.gateway.model, await self._deploy(edition)
        self.gateway.models = [old, new]  # requests turn to it in the instant that the database does
        try:
            await _done(mover.reindex.remote(edition.database.location))
        except MocaptionError:
            generation = await new.generation()
            if not generation or generation.model != edition.id:
                raise
        self.gateway.models = [new, old]

    async def _change_default_database(self, edition: Edition, mover: Any) -> None:
        """Opening a default database brings in what was added under other models."""
        location = edition.database.location
        await _done(mover.open.remote(location))
        new = await self._deploy(edition)
        await _done(mover.open.remote(location))  # so that writers wait only for the little that is left
        async with self.gateway.writing:
            await _done(mover.open.remote(location))
            self.gateway.models = [new, self.gateway.model]

    async def _deploy(self, edition: Edition) -> DeployedModel:
        name = self._prefix + edition.id
        await asyncio.to_thread(self._submit, edition, name)
        deadline = time.monotonic() + START_SECONDS
        while (status := (await asyncio.to_thread(serve.status)).applications[name]).status != "RUNNING":
            if status.status == "DEPLOY_FAILED" or time.monotonic() > deadline:
                raise MocaptionError(f"the stages did not start: {_cause(status)}")
            await asyncio.sleep(POLL_SECONDS)
        return await asyncio.to_thread(DeployedModel.find, edition, name, self._config.stage_timeout_seconds)

    def _submit(self, edition: Edition, name: str) -> None:
        application.require_room(edition, self._config)
        if edition.location:
            require_shared({edition.location: storage.join(edition.location, INDEX)})
        target = serve.RunTarget(application.build(edition, self._config), name, route_prefix=None)
        serve.run_many([target], wait_for_applications_running=False)

    async def _retire(self, edition: Edition) -> None:
        """Stop a model that is not the served one, once it has finished what it has in hand."""
        served, *others = self.gateway.models
        self.gateway.models = [served]
        while any(model.requests_in_hand for model in others):
            await asyncio.sleep(POLL_SECONDS)
        await asyncio.to_thread(serve.delete, self._prefix + edition.id)
        if edition.database is not served.edition.database:
            edition.database.dismiss_owner()


class _Mover:
    """It may have to load the text encoder, which the gateway's process must be spared."""

    def __init__(self, model: ModelFolder) -> None:
        self._model = model

    def open(self, location: str) -> None:
        open_database(location, self._model).close()

    def reindex(self, location: str) -> None:
        with CaptionDatabase(open_store(location), self._model.embedder) as database:
            database.reindex(self._model)


async def _done(call: Any) -> None:
    try:
        await call
    except ray.exceptions.RayError as error:
        raise MocaptionError(f"the database was not moved: {getattr(error, 'cause', error)}") from error


def _cause(status: Any) -> str:
    """A message of Serve's ends with the last line of the replica's traceback."""
    failed = (each.message for each in status.deployments.values() if each.status != "HEALTHY")
    message = max(failed, key=len, default="") or status.message or f"{START_SECONDS} s have passed"
    return message.strip().splitlines()[-1].removeprefix(f"{MocaptionError.__module__}.MocaptionError: ")
