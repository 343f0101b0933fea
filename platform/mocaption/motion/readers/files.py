"""Opening a motion file or an upload, and handing it to its format's parser."""

import io
import logging
import os
import posixpath
import re

import numpy as np

from mocaption import storage, tables
from mocaption.errors import MocaptionError
from mocaption.motion.motion import Motion
from mocaption.motion.readers import arrays, bvh, fbx, gltf, keypoints, keypoints_json
from mocaption.motion.readers.conversion import Reading, convert
from mocaption.motion.readers.options import ReadOptions
from mocaption.motion.readers.recording import Source

log = logging.getLogger(__name__)

PARSERS = {
    ".bvh": bvh.read,
    ".fbx": fbx.read,
    ".glb": gltf.read,
    ".gltf": gltf.read,
    ".npy": arrays.read,
    ".npz": arrays.read,
    ".csv": keypoints.read,
    ".tsv": keypoints.read,
    ".json": keypoints_json.read,
    ".jsonl": keypoints_json.read,
}
PICKLE_SUFFIXES = (".pkl", ".pickle", ".pt", ".pth")


def suffix_of(name: str) -> str:
    return posixpath.splitext(name)[1].lower()


def read_motions(location: str, options: ReadOptions | None = None) -> list[Motion]:
    """Every animation in a file, at its own frame rate. Any fault is a MocaptionError that names the file."""
    return [reading.motion for reading in inspect_file(location, options)]


def read_upload(name: str, content: bytes, options: ReadOptions | None = None) -> list[Motion]:
    """Like `read_motions`, for bytes from a stranger. The name only gives the format: nothing is opened."""

    def refuse(relative: str) -> bytes:
        raise MocaptionError(
            f"it needs the separate file {relative!r}; upload a .glb, which holds everything"
        )

    with tables.naming(name):
        return [reading.motion for reading in _read(Source(name, io.BytesIO(content), refuse), options)]


def inspect_file(location: str, options: ReadOptions | None = None) -> list[Reading]:
    """Every animation in a file, with what was decided about it."""
    found = storage.info(location)
    if not found.is_file:
        raise MocaptionError(f"{location}: {'not a file' if storage.exists(location) else 'no such file'}")
    with storage.local_file(location) as path, tables.naming(location):
        try:
            with path.open("rb") as stream:
                folder = storage.parent(storage.absolute(location))
                source = Source(location, stream, lambda name: _read_within(folder, name))
                return _read(source, options)
        except OSError as error:
            raise MocaptionError(error.strerror or str(error)) from error


def _read(source: Source, options: ReadOptions | None) -> list[Reading]:
    suffix = suffix_of(source.name)
    if suffix in PICKLE_SUFFIXES:
        raise MocaptionError("a pickle can run code, and is never loaded; save its arrays as .npz")
    if suffix not in PARSERS:
        raise MocaptionError(f"not a kind of motion file that is read ({', '.join(PARSERS)})")
    if not source.stream.read(1):
        raise MocaptionError("the file is empty")
    source.stream.seek(0)
    options = options or ReadOptions()
    with np.errstate(all="ignore"):  # a number that overflows becomes a gap, and is reported as one
        readings = convert(PARSERS[suffix](source, options), options)
    for note in dict.fromkeys(note for reading in readings for note in reading.notes):
        log.info("%r: %s", source.name, note)
    return readings


def _read_within(folder: str, relative: str) -> bytes:
    """A file that another refers to. It must lie in or below the same folder, links and all."""
    location = storage.join(folder, relative)
    escapes = re.search(r"^/|[:\\\0]|(^|/)\.\.(/|$)", relative) is not None
    if not escapes and not storage.is_remote(folder):
        escapes = not os.path.realpath(location).startswith(os.path.join(os.path.realpath(folder), ""))
    if escapes:
        raise MocaptionError(f"it refers to {relative[:80]!r}, which is outside its folder")
    if not storage.info(location).is_file:
        raise MocaptionError(f"it needs the file {relative[:80]!r}, which is not beside it")
    return storage.read_bytes(location)
