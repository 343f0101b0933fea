"""The joint orders of arrays, which name no joints."""

import re
import tomllib
from dataclasses import dataclass
from importlib.resources import files

from mocaption.errors import MocaptionError
from mocaption.motion.skeleton import BODY_JOINTS, FINGER_JOINTS, JOINTS

UNUSED = "-"


@dataclass(frozen=True)
class Layout:
    name: str
    joints: tuple[str, ...]
    sides_known: bool = True


LAYOUTS = {
    layout.name: layout
    for layout in (
        Layout("smpl22", BODY_JOINTS),
        Layout("smpl24", BODY_JOINTS + (UNUSED,) * 2),
        Layout("smplh52", JOINTS),
        Layout("smplx55", BODY_JOINTS + (UNUSED,) * 3 + FINGER_JOINTS),
        *(
            Layout(name, tuple(entry["joints"].split()), entry.get("sides_known", True))
            for name, entry in tomllib.loads((files(__package__) / "layouts.toml").read_text()).items()
        ),
    )
}


def layout_for(joint_count: int, skeleton: str | None) -> Layout:
    """The layout that the user named, or else the only one with that many joints."""
    fitting = [name for name, layout in LAYOUTS.items() if len(layout.joints) == joint_count]
    if skeleton is not None:
        name = re.sub(r"[-_ ]", "", skeleton.lower())
        name = next((known for known in fitting if name and known.startswith(name)), name)  # "coco" will do
        if name not in LAYOUTS:
            raise MocaptionError(f"unknown skeleton {skeleton!r}; --skeleton takes {', '.join(LAYOUTS)}")
        if name not in fitting:
            raise MocaptionError(
                f"--skeleton {name} has {len(LAYOUTS[name].joints)} joints, not {joint_count}"
            )
        return LAYOUTS[name]
    if len(fitting) > 1:
        raise MocaptionError(f"{joint_count} joints may be {' or '.join(fitting)}; say which with --skeleton")
    if not fitting:
        raise MocaptionError(
            f"no known skeleton has {joint_count} joints ({', '.join(LAYOUTS)}); "
            "give each joint's index with --joint-map"
        )
    return LAYOUTS[fitting[0]]
