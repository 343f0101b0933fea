"""Running the service until it is told to stop: the gateway in this process, and the stages on Ray.

Ray Serve's HTTP proxy is left out. It takes in a whole upload before anything can refuse it, and adds a hop.
"""

import asyncio
import logging
import os
import signal
import socket
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import TYPE_CHECKING, Any
from unittest import mock

import uvicorn

from mocaption.database import open_database
from mocaption.errors import MocaptionError
from mocaption.models.folder import ModelFolder
from mocaption.serving.config import ServingConfig
from mocaption.serving.guards import is_loopback
from mocaption.serving.keys import Keys

from .cluster import connect, handling
from .control import control_socket, service_name, take_swaps

if TYPE_CHECKING:
    from mocaption.serving.edition import Edition

    from .rollout import Rollout

BACKLOG = 2048
KEEP_ALIVE_SECONDS = 90  # longer than clients and load balancers keep a connection, so that they close it
RAY_SETTINGS = {
    "RAY_worker_niceness": "0",  # by default they give way to every other process, while a request waits
    "RAY_ENABLE_AUTO_CONNECT": "0",  # or a thread of Serve's starts a new Ray after this one has ended
}
# The stages keep heavy work off their event loops, so a thread of Serve's would only add to each hop.
_SERVE_SETTINGS = {
    "RAY_SERVE_RUN_USER_CODE_IN_SEPARATE_THREAD": "0",
    "RAY_SERVE_METRICS_EXPORT_INTERVAL_MS": "5000",
}

log = logging.getLogger("mocaption")


def serve_until_stopped(
    model: str | None, db: str | None, host: str, port: int, address: str | None, config: ServingConfig
) -> None:
    """Whatever is wrong with the keys, the port, the model or the database is refused before Ray starts."""
    keys = Keys.from_environment(required=not is_loopback(host))
    folder = ModelFolder(model)
    with (
        _listen(host, port) as listener,
        control_socket(port) as control,
        open_database(db, folder) as database,
        mock.patch.dict(os.environ, RAY_SETTINGS | _SERVE_SETTINGS),
        connect(address),
        suppress(KeyboardInterrupt),
        _rollout(service_name(port), db, config, on_a_cluster=bool(address)) as rollout,
    ):
        from mocaption.serving.api import build_api
        from mocaption.serving.edition import Edition
        from mocaption.serving.owner import SharedDatabase

        edition = Edition.of(model, folder, SharedDatabase.of(database))
        asyncio.run(_serve(rollout, edition, build_api(rollout.gateway, config, keys), listener, control))


async def _serve(
    rollout: "Rollout", edition: "Edition", api: Any, listener: socket.socket, control: socket.socket
) -> None:
    log.info("starting the stages")
    await rollout.start(edition)
    swaps = await take_swaps(control, rollout.swap)
    settings = uvicorn.Config(
        api,
        ws="none",
        lifespan="off",
        log_config=None,
        access_log=False,
        proxy_headers=False,
        server_header=False,
        backlog=BACKLOG,
        timeout_keep_alive=KEEP_ALIVE_SECONDS,
    )
    host, port = listener.getsockname()[:2]
    log.info("serving on http://%s:%d; Ctrl-C stops it", f"[{host}]" if ":" in host else host, port)
    # On a signal uvicorn stops listening, finishes the requests in hand, and then raises it again.
    with handling(signal.default_int_handler, signal.SIGINT), suppress(KeyboardInterrupt):
        await uvicorn.Server(settings).serve([listener])
    swaps.close()
    async with rollout.swapping:  # one that was cut short could leave the database closed to writes
        log.info("stopping")


@contextmanager
def _rollout(service: str, db: str | None, config: ServingConfig, on_a_cluster: bool) -> Iterator["Rollout"]:
    from ray import serve

    from .rollout import Rollout

    logging.getLogger("ray.serve").setLevel(logging.ERROR)
    serve.start(proxy_location="Disabled")
    rollout = Rollout(service, db, config)
    rollout.delete_stages()
    try:
        yield rollout
    finally:
        logging.getLogger("ray.serve").disabled = True  # its routers would complain that Ray has gone
        if on_a_cluster:  # a local Ray ends with all that runs on it
            rollout.delete_stages()
            if not (left := serve.status()).applications and not left.proxies:
                serve.shutdown()


def _listen(host: str, port: int) -> socket.socket:
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    try:
        listener = socket.create_server((host, port), family=family, backlog=BACKLOG)
    except OSError as error:
        raise MocaptionError(
            f"cannot listen on {host}, port {port}: {error.strerror}; choose another --host or --port"
        ) from error
    # Connections inherit this. Without it, an answer's body waits 40 ms for its headers to be acknowledged.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener
