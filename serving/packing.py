"""A motion that has been read already, as the bytes that a client uploads. Nothing is lost or guessed."""

import numpy as np
import safetensors.numpy
from safetensors import SafetensorError

from mocaption.errors import MocaptionError
from mocaption.motion import Motion
from mocaption.motion.readers.options import check_fps

SUFFIX = ".safetensors"
LATEST_START_SECONDS = 1e6
FARTHEST_METRES = 1e8


def pack(motion: Motion) -> bytes:
    times = {"fps": np.array(motion.fps, float), "start": np.array(motion.start, float)}
    return safetensors.numpy.save({"positions": np.ascontiguousarray(motion.positions), **times})


def unpack(content: bytes) -> Motion:
    try:
        arrays = safetensors.numpy.load(content)
        positions, fps, start = (
            arrays["positions"],
            float(arrays["fps"].item()),
            float(arrays["start"].item()),
        )
    except (SafetensorError, KeyError, TypeError, ValueError) as error:
        raise MocaptionError("expected the tensors `positions`, `fps` and `start`") from error
    motion = Motion(positions, check_fps(fps), start)
    if not 0 <= start <= LATEST_START_SECONDS or np.abs(motion.positions).max() > FARTHEST_METRES:
        raise MocaptionError("the start or a position is out of range")
    return motion
