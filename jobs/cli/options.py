"""The parameters of every command that reads motion.

@with_read_options
def describe(inputs: Inputs, options: "ReadOptions") -> None: ...
"""

import functools
import inspect
from collections.abc import Callable
from typing import Annotated, Any

import typer

Inputs = Annotated[
    list[str],
    typer.Argument(metavar="INPUT...", help="Motion files, folders or manifests, as paths or URIs."),
]

# Each is a field of ReadOptions: its type here, its placeholder and its help.
_READ_OPTIONS = {
    "fps": (float, "RATE", "Frames a second, for files that state no rate."),
    "skeleton": (str, "NAME", "Joint order of arrays, such as smpl22, coco17 or h36m17."),
    "force_fps": (float, "RATE", "Frames a second, in place of the rate that a file states."),
    "units": (str, "UNIT", "m, cm, mm, in, or the metres in one unit. Default: from the body's size."),
    "up": (str, "AXIS", "x, y, z, -x, -y or -z. Default: from the body and its motion."),
    "handedness": (str, "SIDE", "right or left: the file's axes. Default: from how the knees bend."),
    "joint_map": (str, "FILE", 'JSON that names joints, such as {"left_knee": "Bone.012"}.'),
    "animation": (str, "NAME", "Read only this one of a file's animations."),
    "lead_in": (int, "FRAMES", "Frames to drop from the start. Default: those of a leading T-pose."),
    "max_gap": (float, "SECONDS", "The longest run of missing positions to bridge. Default: 0.5."),
}


def with_read_options(command: Callable[..., None]) -> Callable[..., None]:
    """Give a command the reading flags. It receives them as one ReadOptions, in its parameter `options`."""

    @functools.wraps(command)
    def run(**arguments: Any) -> None:
        from mocaption.motion.readers.options import ReadOptions, read_joint_map

        given = {name: value for name in _READ_OPTIONS if (value := arguments.pop(name, None)) is not None}
        if "joint_map" in given:
            given["joint_map"] = read_joint_map(given["joint_map"])
        command(**arguments, options=ReadOptions(**given))

    own = [value for name, value in inspect.signature(command).parameters.items() if name != "options"]
    flags = [
        inspect.Parameter(
            name,
            inspect.Parameter.KEYWORD_ONLY,
            default=None,
            annotation=Annotated[kind | None, typer.Option(metavar=placeholder, help=text)],
        )
        for name, (kind, placeholder, text) in _READ_OPTIONS.items()
    ]
    run.__dict__["__signature__"] = inspect.Signature(own + flags)
    run.__annotations__ = {parameter.name: parameter.annotation for parameter in own + flags}
    return run
