"""The service as applications in a Ray Serve config, which is how a RayService runs it.

Each model is an application, `model-NAME`. The gateway is another, and serves the model that the database
was last indexed for. So a new model is added to the config, the database is reindexed, and the old one goes.
"""

import asyncio
import logging
from typing import Any

from fastapi import FastAPI
from ray import serve
from starlette.middleware import Middleware
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from mocaption.config import build
from mocaption.database import open_store
from mocaption.database.generations import seed
from mocaption.errors import MocaptionError
from mocaption.models.folder import ModelFolder

from . import application
from .api import build_api
from .config import ServingConfig
from .deployed import DeployedModel, applications
from .edition import Edition
from .errors import Unavailable
from .gateway import Gateway
from .guards import Access, problem
from .keys import Keys
from .owner import SharedDatabase

MODEL_PREFIX = "model-"
FOLLOW_SECONDS = 2
SPARE_PLACES = 64  # so that it is the gateway that refuses an overload, and not a queue in Ray's proxy

log = logging.getLogger("ray.serve")


def model(args: dict[str, Any]) -> Any:
    """`args` are `db`, and optionally `model` and `stages`."""
    settings = dict(args)
    location, db = settings.pop("model", None), settings.pop("db", None)
    config = build(ServingConfig, settings)
    if not db:
        raise MocaptionError("args.db is required: the URL of a Qdrant server")
    folder, store = ModelFolder(location), open_store(db)
    try:
        seed(store, folder)
    finally:
        store.close()
    return application.build(Edition.of(location, folder, SharedDatabase(store.location, None)), config)


def gateway(args: dict[str, Any]) -> Any:
    """`args` are the limits of a ServingConfig."""
    config = build(ServingConfig, args)
    return serve.deployment(
        serve.ingress()(_Ingress),
        name="gateway",
        max_ongoing_requests=config.max_requests + SPARE_PLACES,
        graceful_shutdown_timeout_s=config.stage_timeout_seconds,
        **application.REPLICA_OPTIONS,
    ).bind(config)


def proxy_middleware() -> list[Middleware]:
    """For RAY_SERVE_HTTP_PROXY_CALLBACK_IMPORT_PATH, since Ray's proxy gives some answers itself."""
    return [Middleware(Access, keys=Keys.from_environment(required=True)), Middleware(_Retryable)]


class _Ingress:
    async def __init__(self, config: ServingConfig) -> None:  # type: ignore[misc]
        # Which address Ray's proxy listens on is not known here, so keys are always needed.
        self._keys, self._config = Keys.from_environment(required=True), config
        self._gateway = Gateway()
        self._met: dict[str, DeployedModel] = {}  # by application
        self._deployed_at: dict[str, float] = {}
        self._has_a_model = asyncio.Event()
        self._following = asyncio.create_task(self._follow())
        await self._has_a_model.wait()  # KubeRay sends traffic to a cluster once its applications run

    def __serve_build_asgi_app__(self) -> FastAPI:
        return build_api(self._gateway, self._config, self._keys)

    async def _follow(self) -> None:
        while True:
            try:
                await self._look()
            except Exception as error:  # whatever it was, the gateway must go on following
                log.warning("could not tell which model to serve: %r", error)
            await asyncio.sleep(FOLLOW_SECONDS)

    async def _look(self) -> None:
        statuses = await asyncio.to_thread(applications)
        for name, status in statuses.items():
            is_new = self._deployed_at.get(name) != status.last_deployed_time_s
            if name.startswith(MODEL_PREFIX) and status.status == "RUNNING" and is_new:
                self._met[name], self._deployed_at[name] = await self._meet(name), status.last_deployed_time_s
        self._met = {name: each for name, each in self._met.items() if name in statuses}
        models = list(self._met.values())
        if not models:
            return
        generation = await models[0].generation()
        indexed_for = generation and generation.model
        models.sort(key=lambda each: (each.edition.id != indexed_for, not each.fits(generation)))
        self._gateway.models = models
        if not models[0].fits(generation):
            raise Unavailable("the database fits none of the models; run `mocaption db reindex`")
        self._has_a_model.set()

    async def _meet(self, name: str) -> DeployedModel:
        timeout = self._config.stage_timeout_seconds
        reader = await asyncio.to_thread(serve.get_app_handle, name)
        edition = await asyncio.wait_for(reader.edition.remote(), timeout)
        return await asyncio.to_thread(DeployedModel.find, edition, name, timeout)


class _Retryable:
    """When a gateway dies, the proxy gives no answer, and its web server would send a bare 500."""

    def __init__(self, app: ASGIApp) -> None:
        self._app = app

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        answered = False

        async def noted(message: Message) -> None:
            nonlocal answered
            answered = True
            await send(message)

        await self._app(scope, receive, noted)
        if scope["type"] == "http" and not answered:
            await problem(503, "the gateway was lost; try again")(scope, receive, send)
