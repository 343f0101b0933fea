"""Files in, Motions out."""

import io

import numpy as np

from mocaption import storage
from mocaption.errors import MocaptionError
from mocaption.motion.motion import Motion
from mocaption.motion.readers.options import ReadOptions


def read_motions(location: str, options: ReadOptions | None = None) -> list[Motion]:
    """Every animation in a file. Any fault of the file is a MocaptionError that names it."""
    options = options or ReadOptions()
    if options.fps is None:
        raise MocaptionError(f"{location}: an array has no frame rate; give one with --fps")
    return [Motion(np.load(io.BytesIO(storage.read_bytes(location))), options.fps)]
