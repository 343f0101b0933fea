"""The parameters of every command that uses a model or its database."""

from typing import Annotated

import typer

_MODEL = typer.Option(
    "--model",
    metavar="DIR",
    envvar="MOCAPTION_MODEL",
    help="A trained model's folder. Default: the starter model.",
)

RequiredModel = Annotated[str, _MODEL]
ModelOption = Annotated[str | None, _MODEL]
DatabaseOption = Annotated[
    str | None,
    typer.Option(
        "--db",
        metavar="PATH|URL",
        envvar="MOCAPTION_DB",
        help="A database folder, or a Qdrant server's URL. Default: the model's own, in your data folder.",
    ),
]
