"""mocaption describe: the measured low-level description, with no model."""

from collections.abc import Iterator
from typing import TYPE_CHECKING

from mocaption.errors import MocaptionError
from mocaption.results import Description, Failure

from .options import Inputs, with_read_options
from .output import Format, FormatOption, print_outcomes

if TYPE_CHECKING:
    from mocaption.datasets import Clip
    from mocaption.motion.readers import ReadOptions


@with_read_options
def describe(inputs: Inputs, options: "ReadOptions", output_format: FormatOption = Format.TEXT) -> None:
    """Say what the body and its limbs do, by rules over the joints. Needs no model."""
    from mocaption.datasets import find_clips

    outcomes = (outcome for clip in find_clips(inputs, options) for outcome in _describe_clip(clip))
    print_outcomes(outcomes, Description, output_format)


def _describe_clip(clip: "Clip | Failure") -> Iterator[Description | Failure]:
    from mocaption.motion import description

    if isinstance(clip, Failure):
        yield clip
        return
    try:
        motions = clip.read()
    except MocaptionError as error:
        yield Failure(clip.id, str(error))
        return
    for name, motion in motions.items():
        try:
            yield Description(name, round(motion.duration, 3), description.describe(motion))
        except MocaptionError as error:
            yield Failure(name, f"{clip.motion}: {error}")
