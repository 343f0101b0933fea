"""Turn 3D human motion into words: `Captioner.load(folder).caption(files)`."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from mocaption.errors import MocaptionError
    from mocaption.motion import Motion
    from mocaption.motion.readers import ReadOptions
    from mocaption.pipeline import Captioner
    from mocaption.results import Failure, Result

__all__ = ["Captioner", "Failure", "MocaptionError", "Motion", "ReadOptions", "Result"]

_HOMES = {
    "Captioner": "pipeline",
    "Failure": "results",
    "MocaptionError": "errors",
    "Motion": "motion",
    "ReadOptions": "motion.readers",
    "Result": "results",
}


def __getattr__(name: str) -> Any:
    # Imported on first use, so that a command pays only for what it runs.
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_HOMES[name]}"), name)
