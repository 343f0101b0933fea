"""mocaption caption: motion in, words out."""

from typing import TYPE_CHECKING

from mocaption.results import Result

from .model_options import DatabaseOption, RequiredModel
from .options import Inputs, with_read_options
from .output import Format, FormatOption, print_outcomes

if TYPE_CHECKING:
    from mocaption.motion.readers import ReadOptions


@with_read_options
def caption(
    inputs: Inputs,
    options: "ReadOptions",
    model: RequiredModel,
    db: DatabaseOption = None,
    output_format: FormatOption = Format.TEXT,
) -> None:
    """Caption motion files, folders or manifests."""
    from mocaption.pipeline import Captioner

    print_outcomes(Captioner.load(model, db).stream(inputs, options), Result, output_format)
