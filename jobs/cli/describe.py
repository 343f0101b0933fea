"""mocaption describe: the measured low-level description, with no model."""

from typing import TYPE_CHECKING

from mocaption.results import Description

from .options import Inputs, with_read_options
from .output import Format, FormatOption, print_outcomes

if TYPE_CHECKING:
    from mocaption.motion.readers import ReadOptions


@with_read_options
def describe(inputs: Inputs, options: "ReadOptions", output_format: FormatOption = Format.TEXT) -> None:
    """Say what the body and its limbs do, by rules over the joints. Needs no model."""
    from mocaption.inputs import Loaded, each_motion
    from mocaption.motion import description

    def measure(loaded: Loaded) -> Description:
        return Description(loaded.id, round(loaded.motion.duration, 3), description.describe(loaded.motion))

    print_outcomes(each_motion(measure, inputs, options), Description, output_format)
