"""mocaption caption and align: motion in, timed words out."""

from typing import TYPE_CHECKING, Annotated

import typer

from mocaption.results import Detail

from .model_options import DatabaseOption, ModelOption
from .options import Inputs, with_read_options
from .output import OutputOption, ResultFormat, ResultFormatOption, print_results

if TYPE_CHECKING:
    from mocaption.motion.readers import ReadOptions

DetailOption = Annotated[
    Detail | None,
    typer.Option(help="One caption, one for each action, or what the limbs do. Default: actions past 20 s."),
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
) -> None:
    """Caption motion files, folders or manifests."""
    from mocaption.pipeline import Captioner

    with Captioner.load(model, db) as captioner:
        print_results(captioner.captions_with_motions(inputs, options, detail), output_format, output)


@with_read_options
def align(
    inputs: Inputs,
    options: "ReadOptions",
    model: ModelOption = None,
    text: Annotated[str | None, typer.Option(help="The caption. Default: each manifest row's first.")] = None,
    output_format: ResultFormatOption = ResultFormat.TEXT,
    output: OutputOption = None,
) -> None:
    """Give each word of your own caption a start and an end."""
    from mocaption.pipeline import Captioner

    with Captioner.load(model) as captioner:
        print_results(captioner.alignments_with_motions(inputs, text, options), output_format, output)
