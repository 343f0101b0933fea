"""Joint positions in JSON or JSON Lines. Each frame is flattened into a row of a keypoint table."""

from collections.abc import Iterator
from typing import Any

from mocaption import tables
from mocaption.errors import MocaptionError
from mocaption.motion.readers import keypoints
from mocaption.motion.readers.options import ReadOptions
from mocaption.motion.readers.recording import Recording, Source, check_size

JOINTS_KEYS = (
    "world_landmarks", "pose_world_landmarks", "keypoints_3d", "keypoints3d", "joints_3d", "joints3d",
    "positions", "keypoints", "landmarks", "pose_landmarks", "joints", "pose", "skeleton",
)  # fmt: skip
FRAMES_KEYS = ("frames", "data", "motion", "poses", *JOINTS_KEYS)
NAMES_KEYS = ("joint_names", "keypoint_names", "landmark_names", "names", "joints", "keypoints", "landmarks")


def read(source: Source, options: ReadOptions) -> Recording:
    lines, values = map(list, zip(*tables.json_values(keypoints.read_text(source)), strict=True))
    facts: dict[str, Any] = {}
    if is_document := len(values) == 1:
        document = _fields(values[0])
        facts = _fields(document.get("meta") or document.get("metadata")) | document
        values = _frames(values[0])
        lines = list(range(1, len(values) + 1))
    names = next((facts[key] for key in NAMES_KEYS if _is_list_of(facts.get(key), str)), None)
    fps = next((facts[key] for key in keypoints.RATE_KEYS if facts.get(key) is not None), None)

    spellings = keypoints.Spellings()
    rows = [_row(frame, names, spellings) for frame in values]
    header = dict.fromkeys(column for row in rows for column in row)
    check_size(len(rows), len(header) // 3, options)
    cells = {column: tuple(row.get(column) for row in rows) for column in header}
    if fps is not None:
        cells["fps"] = (fps,) * len(rows)
    columns = keypoints.Columns(cells, lines, row_name="entry" if is_document else "line")
    return keypoints.from_columns(columns, options)


def _fields(value: Any) -> dict[str, Any]:
    return {tables.key_of(key): item for key, item in value.items()} if isinstance(value, dict) else {}


def _is_list_of(value: Any, kind: Any) -> bool:
    return isinstance(value, list) and any(isinstance(item, kind) for item in value[:1] + value[-1:])


def _frames(document: Any) -> list[Any]:
    """A list of frames, from such a list or from each joint's path."""
    fields = _fields(document)
    holder = next(
        (
            fields[key]
            for key in FRAMES_KEYS
            if isinstance(fields.get(key), dict) or _is_list_of(fields.get(key), list | dict)
        ),
        document,
    )
    if isinstance(holder, list):
        return holder
    if (
        isinstance(holder, dict)
        and holder
        and all(map(str.isdecimal, holder))
        and not _is_list_of(next(iter(holder.values())), list)
    ):
        return [{"frame": number, "joints": joints} for number, joints in holder.items()]
    paths = (
        {name: path for name, path in holder.items() if isinstance(path, list)}
        if isinstance(holder, dict)
        else {}
    )
    if not paths:
        raise MocaptionError("found no list of 'frames' (nor, as a manifest has, a 'motion')")
    if len(set(map(len, paths.values()))) > 1:
        raise MocaptionError("found no list of 'frames', and the lists that there are differ in length")
    return [dict(zip(paths, points, strict=True)) for points in zip(*paths.values(), strict=True)]


def _row(frame: Any, names: list[Any] | None, spellings: keypoints.Spellings) -> dict[str, Any]:
    fields = _fields(frame)
    joints = next((fields[key] for key in JOINTS_KEYS if isinstance(fields.get(key), list | dict)), frame)
    row = {key: value for key, value in frame.items() if not isinstance(value, list | dict)} if fields else {}
    for name, point in _points(joints, names):
        if isinstance(point, dict):
            point = _fields(point)
            point = point.get("position", point)
        coordinates = [_fields(point).get(axis) for axis in "xyz"] if isinstance(point, dict) else point
        if isinstance(coordinates, list):
            row |= {
                f"{spellings[str(name)]}_{axis}": value
                for axis, value in zip("xyz", coordinates, strict=False)
            }
    return row


def _points(joints: Any, names: list[Any] | None) -> Iterator[tuple[Any, Any]]:
    if isinstance(joints, dict):
        yield from joints.items()
    elif isinstance(joints, list) and joints:
        if _is_list_of(joints, int | float):  # x, y, z, x, y, z, ...
            joints = [joints[at : at + 3] for at in range(0, len(joints), 3)]
        if names and len(names) != len(joints):
            raise MocaptionError(f"there are {len(names)} joint names, but a frame has {len(joints)} joints")
        for index, point in enumerate(joints):
            own = [_fields(point)[key] for key in (*keypoints.JOINT_KEYS, "id") if key in _fields(point)]
            yield names[index] if names else own[0] if own else index, point
