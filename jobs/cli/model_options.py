"""The parameters of every command that uses a model or its database."""

from typing import Annotated

import typer

ModelOption = Annotated[
    str | None,
    typer.Option(
        "--model",
        metavar="DIR",
        envvar="MOCAPTION_MODEL",
        help="A trained model's folder. Default: the starter.",
    ),
]
DatabaseOption = Annotated[
    str | None,
    typer.Option(
        "--db",
        metavar="PATH|URL",
        envvar="MOCAPTION_DB",
        help="A database folder, or a Qdrant server's URL. Default: the model's own, in your data folder.",
    ),
]
