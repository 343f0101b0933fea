"""mocaption caption and align: motion in, timed words out."""

import os
from typing import TYPE_CHECKING, Annotated

import typer

from mocaption.errors import MocaptionError
from mocaption.results import Detail

from .model_options import DatabaseOption, ModelOption
from .options import Inputs, with_read_options
from .output import OutputOption, ResultFormat, ResultFormatOption, print_results

if TYPE_CHECKING:
    from mocaption.motion.readers import ReadOptions
    from mocaption.pipeline import Captioner

    from ..client import Client

DetailOption = Annotated[
    Detail | None,
    typer.Option(help="One caption, one for each action, or what the limbs do. Default: actions past 20 s."),
]
ServerOption = Annotated[
    str | None,
    typer.Option(
        metavar="URL", help="Use a running service, with the key in MOCAPTION_API_KEY if it needs one."
    ),
]


@with_read_options
def caption(
    inputs: Inputs,
    options: "ReadOptions",
    model: ModelOption = None,
    db: DatabaseOption = None,
    detail: DetailOption = None,
    output_format: ResultFormatOption = ResultFormat.TEXT,
    output: OutputOption = None,
    server: ServerOption = None,
) -> None:
    """Caption motion files, folders or manifests."""
    with _captioner(model, db, server) as captioner:
        print_results(captioner.captions_with_motions(inputs, options, detail), output_format, output)


@with_read_options
def align(
    inputs: Inputs,
    options: "ReadOptions",
    model: ModelOption = None,
    text: Annotated[str | None, typer.Option(help="The caption. Default: each manifest row's first.")] = None,
    output_format: ResultFormatOption = ResultFormat.TEXT,
    output: OutputOption = None,
    server: ServerOption = None,
) -> None:
    """Give each word of your own caption a start and an end."""
    with _captioner(model, None, server) as captioner:
        print_results(captioner.alignments_with_motions(inputs, text, options), output_format, output)


def _captioner(model: str | None, db: str | None, server: str | None) -> "Captioner | Client":
    if server is None:
        from mocaption.pipeline import Captioner

        return Captioner.load(model, db)
    # A default in the environment is no contradiction.
    if model not in (None, os.getenv("MOCAPTION_MODEL")) or db not in (None, os.getenv("MOCAPTION_DB")):
        raise MocaptionError(
            "a service uses its own model and database, so --server takes no --model or --db"
        )
    from ..client import Client

    return Client(server)
