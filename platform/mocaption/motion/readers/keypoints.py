"""Tables of joint positions, as pose estimators export them: a row for each frame, or for each joint."""

import re
import unicodedata
from collections.abc import Iterable
from dataclasses import dataclass
from functools import lru_cache
from typing import Any

import numpy as np

from mocaption import tables
from mocaption.errors import MocaptionError
from mocaption.motion.readers import timeline
from mocaption.motion.readers.options import ReadOptions
from mocaption.motion.readers.recording import Recording, Source, Take, check_size, numbered_joints

MAX_TEXT_BYTES = 256 << 20
FRAME_KEYS = ("frame", "frame_id", "frame_idx", "frame_index", "frame_number", "frame_num", "frame_no")
RATE_KEYS = ("fps", "frame_rate", "framerate")
JOINT_KEYS = (
    "joint",
    "joint_name",
    "keypoint",
    "landmark",
    "name",
    "bodypart",
    "marker",
    "joint_id",
    "landmark_id",
)
PERSON_KEYS = ("person", "person_id", "track_id", "body_id", "tracking_id")
BLANKS = ("", "na", "n/a", "#n/a", "null", "none")

_TIME = re.compile(
    rf"(?:t|time|time_?stamp|elapsed|(?=sec))_?[(\[]?({'|'.join(timeline.SECONDS_PER_UNIT)})?[)\]]?"
)
_UNIT = r"(?:[ _]*[(\[]?(?i:mm|cm|m)[)\]]?)?"
_QUANTITY = r"(?:[\W_]*(?i:world|pos|position|3d))*"
_COORDINATES = [
    re.compile(rf"(?P<joint>.+?){_QUANTITY}(?:[\W_]+|(?=[XYZ])|(?<=\d))(?P<axis>[xyzXYZ]){_QUANTITY}{_UNIT}"),
    re.compile(rf"(?P<axis>[xyzXYZ])(?:[\W_]+|(?=\d))(?P<joint>.+?){_UNIT}"),
]


@dataclass(frozen=True)
class Columns:
    """A table's cells by column, with the line that each row came from."""

    cells: dict[str, tuple[Any, ...]]
    lines: list[int]
    decimal_comma: bool = False
    row_name: str = "line"  # for messages: in one JSON document, `lines` count frames

    def find(self, keys: Iterable[str]) -> str | None:
        names = {tables.key_of(re.sub(r"(?<=[a-z])(?=[A-Z])|#", " ", name)): name for name in self.cells}
        return next((names[key] for key in keys if key in names), None)

    def numbers(self, name: str, required: bool = False) -> np.ndarray:
        try:
            values = np.array(self.cells[name], float).reshape(len(self.lines))
        except (TypeError, ValueError, OverflowError):
            values = np.array(
                [self._number(name, *pair) for pair in zip(self.lines, self.cells[name], strict=True)]
            )
        if required and not np.isfinite(values).all():
            raise MocaptionError(
                f"{self.row_name} {self.lines[np.isfinite(values).argmin()]} has no {name!r}"
            )
        return values

    def _number(self, name: str, line: int, cell: Any) -> float:
        text = unicodedata.normalize("NFKC", str(cell)).strip().replace("\N{MINUS SIGN}", "-")
        try:
            return (
                np.nan
                if text.lower() in BLANKS
                else float(text.replace(",", ".") if self.decimal_comma else text)
            )
        except ValueError as error:
            hint = "; write decimal points and no thousands marks" if "," in text else ""
            raise MocaptionError(
                f"{self.row_name} {line}: {name!r} is {text[:30]!r}, which is not a number{hint}"
            ) from error


class Spellings(dict[str, str]):
    """For each label of a joint, the first that was the same but for case, spaces and punctuation."""

    def __init__(self) -> None:
        self._first: dict[str, str] = {}

    def __missing__(self, label: str) -> str:
        plain = re.sub(r"[\W_]", "", unicodedata.normalize("NFKC", label)).casefold()
        return self.setdefault(label, self._first.setdefault(plain, label.strip()))


def read(source: Source, options: ReadOptions) -> Recording:
    table = tables.Table(
        read_text(source),
        is_header=lambda cells: (
            sum(coordinate(cell) is not None or cell.lower() in set("xyz") for cell in cells) > 1
        ),
        expected="joint columns such as left_hip_x (or, for a manifest, a column 'motion')",
    )
    numbered = list(table.rows())
    rows = [cells + [""] * (len(table.header) - len(cells)) for _, cells in numbered]
    if numbered and len(numbered[-1][1]) < len(numbered[0][1]):
        raise MocaptionError(f"line {numbered[-1][0]} has too few cells; is the file cut off?")
    cells = dict(zip(table.header, zip(*rows, strict=True), strict=False))
    # A comma is a decimal mark only where no point is, and where some comma can't be a thousands mark.
    sample = " ".join(" ".join(column[:200]) for name, column in cells.items() if _is_coordinate(name))
    decimal_comma = "." not in sample and re.search(r"\b0,\d|\d,(?!\d{3}\b)\d", sample) is not None
    return from_columns(Columns(cells, [line for line, _ in numbered], decimal_comma), options)


def read_text(source: Source) -> str:
    content = source.stream.read(MAX_TEXT_BYTES + 1)
    if len(content) > MAX_TEXT_BYTES:
        raise MocaptionError(f"a table may hold {MAX_TEXT_BYTES >> 20} MB; save a longer motion as .npz")
    return tables.decode(content)


@lru_cache(maxsize=4096)
def coordinate(column: str) -> tuple[str, int] | None:
    """The joint and axis of a column such as left_hip_x, "LeftHip.X (mm)" or x23."""
    name = unicodedata.normalize("NFKC", column)
    found = (
        next(filter(None, (pattern.fullmatch(name) for pattern in _COORDINATES)), None)
        if len(name) < 200
        else None
    )
    return found and (found["joint"], "xyz".index(found["axis"].lower()))


def _is_coordinate(column: str) -> bool:
    return column.lower() in set("xyz") or coordinate(column) is not None


def from_columns(columns: Columns, options: ReadOptions) -> Recording:
    check_size(len(columns.lines), 1, options)
    frame = columns.find(FRAME_KEYS)
    time, unit = next(
        ((name, found[1] or "") for name in columns.cells if (found := _TIME.fullmatch(tables.key_of(name)))),
        (None, ""),
    )
    numbers, times = (columns.numbers(name, required=True) if name else None for name in (frame, time))
    fps = float(columns.numbers(rate)[0]) if (rate := columns.find(RATE_KEYS)) else None
    person = columns.find(PERSON_KEYS)
    people = np.array(
        [str(cell).strip() for cell in columns.cells[person]] if person else [""] * len(columns.lines)
    )

    if all(columns.find([axis]) for axis in "xy"):
        names, positions, rows = _by_joint(
            columns, numbers if numbers is not None else times, people, options
        )
    else:
        (names, positions), rows = _by_frame(columns), np.arange(len(columns.lines))

    takes = []
    for name in dict.fromkeys(people.tolist()):
        theirs = people[rows] == name
        check_size(theirs.sum(), len(names), options)
        stamps = [None if values is None else values[rows[theirs]] for values in (numbers, times)]
        grid, measured = timeline.on_grid(positions[theirs], stamps[0], stamps[1], unit, options)
        takes.append(Take(grid, measured or fps, name))
        check_size(sum(len(take.positions) for take in takes), len(names), options)

    indices = [re.fullmatch(r"(\D*)(\d{1,9})", name) for name in names]
    if not all(indices) or len({index[1] for index in indices if index}) > 1:
        return Recording("keypoint table", takes, names)
    order = np.argsort([int(index[2]) for index in indices if index])
    names, layout = numbered_joints(len(names), options)
    takes = [Take(take.positions[:, order], take.fps, take.name) for take in takes]
    return Recording("keypoint table", takes, names, layout=layout)


def _by_frame(columns: Columns) -> tuple[tuple[str, ...], np.ndarray]:
    joints: dict[str, dict[int, str]] = {}
    # Where a joint has both image and world coordinates, the world's come last and win.
    for column in sorted(columns.cells, key=lambda name: "world" in name.lower()):
        if found := coordinate(column):
            joints.setdefault(found[0], {})[found[1]] = column
    if not any(len(axes) == 3 for axes in joints.values()):
        raise MocaptionError(
            "there are no z columns; 2D keypoints must be lifted to 3D first"
            if joints
            else "found no joint positions (nor, as a manifest has, a 'motion')"
        )
    whole = {joint: axes for joint, axes in joints.items() if len(axes) == 3}
    values = np.array(
        [[columns.numbers(axes[axis]) for axis in range(3)] for axes in whole.values()], np.float32
    )
    return tuple(whole), values.transpose(2, 0, 1)


def _by_joint(
    columns: Columns, clock: np.ndarray | None, people: np.ndarray, options: ReadOptions
) -> tuple[tuple[str, ...], np.ndarray, np.ndarray]:
    """Gather rows of one joint each into frames. Also gives the first row of each frame."""
    joint, axes = columns.find(JOINT_KEYS), [name for axis in "xyz" if (name := columns.find([axis]))]
    if len(axes) < 3:
        raise MocaptionError("there is no z column; 2D keypoints must be lifted to 3D first")
    if joint is None or clock is None:
        raise MocaptionError("a table of x, y and z also needs a 'joint' column, and a 'frame' or 'time' one")
    spellings = Spellings()
    labels = [spellings[str(cell)] for cell in columns.cells[joint]]
    names, joint_of = np.unique(labels, return_inverse=True)
    moments = np.column_stack([np.unique(people, return_inverse=True)[1], clock])
    _, rows, frame_of = np.unique(moments, axis=0, return_index=True, return_inverse=True)
    check_size(len(rows), len(names), options)
    _, firsts = np.unique(frame_of * len(names) + joint_of, return_index=True)
    if len(repeats := np.setdiff1d(np.arange(len(labels)), firsts)):
        raise MocaptionError(
            f"{columns.row_name} {columns.lines[repeats[0]]} gives {labels[repeats[0]]!r} twice in one frame"
        )
    positions = np.full((len(rows), len(names), 3), np.nan, np.float32)
    positions[frame_of, joint_of] = np.column_stack([columns.numbers(axis) for axis in axes])
    return tuple(names.tolist()), positions, rows
