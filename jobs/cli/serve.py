"""mocaption serve: the pipeline behind HTTP."""

from typing import Annotated

import typer

from .model_options import DatabaseOption, ModelOption


def serve(
    model: ModelOption = None,
    db: DatabaseOption = None,
    port: Annotated[int, typer.Option(min=1, max=65535, help="The port, on 127.0.0.1.")] = 8000,
) -> None:
    """Serve captions over HTTP until Ctrl-C or SIGTERM."""
    from ..serve import serve_until_stopped

    serve_until_stopped(model, db, port)
