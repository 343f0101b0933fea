"""mocaption serve and swap: the pipeline behind HTTP, and a change of its model."""

import logging
from typing import Annotated

import typer

from .model_options import DatabaseOption, ModelOption

log = logging.getLogger(__name__)

Port = Annotated[int, typer.Option(metavar="N", min=1, max=65535, help="The service's port.")]


def serve(
    overrides: Annotated[
        list[str] | None,
        typer.Argument(metavar="[KEY=VALUE]...", help="Settings, such as stages.caption.max_replicas=4."),
    ] = None,
    model: ModelOption = None,
    db: DatabaseOption = None,
    host: Annotated[
        str, typer.Option(metavar="IP", help="Where to listen. Anywhere but loopback needs API keys.")
    ] = "127.0.0.1",
    port: Port = 8000,
    address: Annotated[
        str | None,
        typer.Option(
            metavar="auto|HOST:PORT", help="Run the stages on the Ray cluster that this node is in."
        ),
    ] = None,
    config: Annotated[str | None, typer.Option(metavar="FILE", help="Settings, as YAML.")] = None,
) -> None:
    """Serve captions over HTTP until Ctrl-C or SIGTERM."""
    from mocaption.serving.config import load_serving_config

    from ..serve import serve_until_stopped

    serve_until_stopped(model, db, host, port, address, load_serving_config(config, overrides or ()))


def swap(model: ModelOption = None, port: Port = 8000) -> None:
    """Move this machine's running service to another model, without dropping a request."""
    from mocaption import storage

    from ..control import request_swap

    log.info("serving model %s", request_swap(port, storage.absolute(model) if model else None))
