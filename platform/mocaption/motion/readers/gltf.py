"""glTF 2.0 and GLB. Only nodes and animations are read; meshes and images are never touched."""

import base64
import struct
from collections.abc import Callable
from typing import Any
from urllib.parse import unquote

import numpy as np

from mocaption import tables
from mocaption.errors import MocaptionError
from mocaption.motion.readers import scene
from mocaption.motion.readers.options import ReadOptions
from mocaption.motion.readers.recording import MAX_POSITIONS, Recording, Source

_COMPONENTS = {5120: "i1", 5121: "u1", 5122: "<i2", 5123: "<u2", 5126: "<f4"}
_WIDTHS = {"SCALAR": 1, "VEC3": 3, "VEC4": 4}
_ROWS_PER_KEY = {"LINEAR": 1, "STEP": 1, "CUBICSPLINE": 3}


def read(source: Source, options: ReadOptions) -> Recording:
    content = source.stream.read()
    try:
        text, binary = _chunks(content) if content.startswith(b"glTF") else (content, b"")
        _, document = next(tables.json_values(tables.decode(text)))
        if not str(document["asset"]["version"]).startswith("2"):
            raise MocaptionError("only glTF 2 is read; export the file again")
        accessors = _Accessors(document, binary, source.read_neighbour)
        nodes = _nodes(document.get("nodes", []))
        animations = [_animation(each, accessors) for each in document.get("animations", [])]
        skinned = {range(len(nodes))[joint] for skin in document.get("skins", []) for joint in skin["joints"]}
        return scene.record("glTF", nodes, skinned or set(range(len(nodes))), animations, options)
    except (LookupError, TypeError, ValueError, AttributeError, OverflowError, struct.error) as error:
        raise MocaptionError(f"this is not valid glTF ({type(error).__name__}: {error})") from error


def _chunks(content: bytes) -> tuple[bytes, bytes]:
    """A GLB's JSON and its binary buffer."""
    total, text_length = struct.unpack_from("<II", content, 8)
    if total > len(content):
        raise MocaptionError(f"the file is cut off: it has {len(content):,} of {total:,} bytes")
    return content[20 : 20 + text_length], content[28 + text_length : total]


class _Accessors:
    def __init__(self, document: Any, binary: bytes, read_neighbour: Callable[[str], bytes]) -> None:
        self._document, self._read_neighbour = document, read_neighbour
        self._buffers: dict[str | None, bytes] = {None: binary}
        self._arrays: dict[int, np.ndarray] = {}
        self._rows = 0

    def __getitem__(self, index: int) -> np.ndarray:
        if index not in self._arrays:
            self._arrays[index] = self._decode(self._document["accessors"][index])
        return self._arrays[index]

    def _decode(self, accessor: Any) -> np.ndarray:
        view = self._document["bufferViews"][accessor["bufferView"]] if "bufferView" in accessor else None
        if view is None or "sparse" in accessor or view.get("extensions"):
            raise MocaptionError("the animation is compressed or sparse; export it without compression")
        self._rows += accessor["count"]
        if self._rows > MAX_POSITIONS:
            raise MocaptionError(f"the animations have more than the limit of {MAX_POSITIONS:,} keys")
        component, width = np.dtype(_COMPONENTS[accessor["componentType"]]), _WIDTHS[accessor["type"]]
        stride = view.get("byteStride") or width * component.itemsize
        offset = view.get("byteOffset", 0) + accessor.get("byteOffset", 0)
        buffer = self._buffer(self._document["buffers"][view["buffer"]].get("uri"))
        if (
            stride < 0
            or not 0 <= offset <= len(buffer) - stride * (accessor["count"] - 1) - width * component.itemsize
        ):
            raise MocaptionError("an animation's keys lie outside their buffer; is the file cut off?")
        values = np.ndarray(
            (accessor["count"], width), component, buffer, offset, (stride, component.itemsize)
        )
        return (
            np.maximum(values / np.iinfo(component).max, -1)
            if accessor.get("normalized")
            else values.astype(float)
        )

    def _buffer(self, uri: str | None) -> bytes:
        if uri is not None and uri not in self._buffers:
            embedded = uri.startswith("data:")
            self._buffers[uri] = (
                base64.b64decode(uri.partition(",")[2]) if embedded else self._read_neighbour(unquote(uri))
            )
        return self._buffers[uri]


def _nodes(entries: list[Any]) -> list[scene.Node]:
    parents = {child: parent for parent, entry in enumerate(entries) for child in entry.get("children", [])}
    return [
        scene.Node(str(entry.get("name", index)), parents.get(index, -1), *_transform(entry))
        for index, entry in enumerate(entries)
    ]


def _transform(entry: Any) -> list[np.ndarray]:
    if "matrix" not in entry:
        return [
            np.array(entry.get(path, rest), float).reshape(len(rest)) for path, rest in scene.REST.items()
        ]
    from scipy.spatial.transform import Rotation  # slow to import, and few files need it

    matrix = np.array(entry["matrix"], float).reshape(4, 4).T
    axes = matrix[:3, :3]
    scale = np.linalg.norm(axes, axis=0) * np.sign(np.linalg.det(axes))
    return [matrix[:3, 3], Rotation.from_matrix(axes / scale if scale.all() else np.eye(3)).as_quat(), scale]


def _animation(entry: Any, accessors: _Accessors) -> scene.Animation:
    tracks = {}
    for channel in entry["channels"]:
        target, sampler = channel["target"], entry["samplers"][channel["sampler"]]
        if target["path"] in scene.REST and "node" in target:
            times, values = accessors[sampler["input"]][:, 0], accessors[sampler["output"]]
            interpolation = sampler.get("interpolation", "LINEAR")
            if values.shape != (len(times) * _ROWS_PER_KEY[interpolation], len(scene.REST[target["path"]])):
                raise MocaptionError("an animation's key times and values don't match")
            if not (times[1:] >= times[:-1]).all():
                raise MocaptionError("an animation's key times don't increase")
            tracks[target["node"], target["path"]] = scene.Track(times, values, interpolation)
    return scene.Animation(str(entry.get("name", "")), tracks)
