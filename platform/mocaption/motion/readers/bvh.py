"""BVH. Frames are read a block at a time, so that a long take never lies in memory as text."""

import io
import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import islice

import numpy as np

from mocaption.errors import MocaptionError
from mocaption.motion.readers.options import ReadOptions
from mocaption.motion.readers.recording import (
    MAX_DEPTH,
    MAX_JOINTS,
    Recording,
    Source,
    Take,
    check_size,
    rate_of,
)

BLOCK_FRAMES = 4096
MAX_HEADER_LINES = 20 * MAX_JOINTS
_STATEMENT = re.compile(
    r"\s*(?:(?P<brace>[{}])|(?P<keyword>ROOT|JOINT|End\s+Site|OFFSET|CHANNELS|Frames\s*:|Frame\s+Time\s*:"
    r"|HIERARCHY|MOTION)(?P<rest>[^{}]*?)(?=[{}]|$|\s(?:OFFSET|CHANNELS|JOINT|End\s+Site)\s))",
    re.IGNORECASE,
)
_CHANNEL = re.compile(r"([xyz])(position|rotation|scale)")

Lines = Iterator[tuple[int, str]]


@dataclass
class _Joint:
    name: str
    parent: int
    offset: list[float] | None = None
    channels: list[tuple[str, int, int]] = field(default_factory=list)  # kind, axis and column


@dataclass
class _Header:
    joints: list[_Joint] = field(default_factory=list)
    open_joints: list[int] = field(default_factory=list)
    columns: int = 0
    frames: int | None = None
    frame_time: float | None = None

    def take(self, keyword: str, rest: str) -> None:
        match keyword:
            case "root" | "joint" | "endsite":
                parent = self.open_joints[-1] if self.open_joints else -1
                name = f"{self.joints[parent].name} end" if keyword == "endsite" else rest
                self.joints.append(_Joint(name, parent))
            case "{":
                self.open_joints.append(len(self.joints) - 1)
            case "}":
                self.open_joints.pop()
            case "offset":
                x, y, z = map(float, rest.split())
                self.joints[self.open_joints[-1]].offset = [x, y, z]
            case "channels":
                count, *channels = rest.lower().split()
                if int(count) != len(channels) or not all(map(_CHANNEL.fullmatch, channels)):
                    raise ValueError(rest)
                self.joints[self.open_joints[-1]].channels = [
                    (channel[1:], "xyz".index(channel[0]), column)
                    for column, channel in enumerate(channels, self.columns)
                ]
                self.columns += len(channels)
            case "frames:":
                self.frames = int(rest)
            case "frametime:":
                self.frame_time = float(rest)


def read(source: Source, options: ReadOptions) -> Recording:
    # Only joints' names can be other than ASCII, and a garbled name does no harm.
    text = io.TextIOWrapper(source.stream, encoding="utf-8-sig", errors="replace")
    lines = ((number, line) for number, line in enumerate(text, 1) if not line.isspace())
    header = _read_header(lines)
    if header.frames is None or header.frame_time is None:
        raise MocaptionError("the header is cut off, or has no 'Frames:' and 'Frame Time:' lines")
    check_size(header.frames, len(header.joints), options)

    room = header.frames + 1  # exporters often miscount by one
    positions = np.empty((room, len(header.joints), 3), np.float32)
    done, adds = 0, None
    while block := list(islice(lines, min(BLOCK_FRAMES, room - done))):
        values = _numbers(block, header.columns)
        adds = _positions_are_relative(header.joints, values[:, 0]) if adds is None else adds
        _pose(header.joints, values, adds, out=positions[done : done + len(block)])
        done += len(block)
    found = done + sum(1 for _ in lines)
    miscount = f"the header says {header.frames:,} frames but there are {found:,}"
    if abs(found - header.frames) > 1:
        cause = "the file is cut off" if found < header.frames else "correct the 'Frames:' line"
        raise MocaptionError(f"{miscount}; {cause}")

    take = Take(positions[:found], None if options.force_fps else rate_of(header.frame_time))
    names, parents = zip(*((joint.name, joint.parent) for joint in header.joints), strict=True)
    return Recording("BVH", [take], names, parents, notes=() if found == header.frames else (miscount,))


def _read_header(lines: Lines) -> _Header:
    header = _Header()
    for number, line in islice(lines, MAX_HEADER_LINES):
        statements, at = line.strip(), 0
        while at < len(statements) and not statements.startswith(("#", "//")):
            try:
                if not (found := _STATEMENT.match(statements, at)):
                    raise ValueError(statements)
                keyword = "".join((found["brace"] or found["keyword"]).lower().split())
                header.take(keyword, (found["rest"] or "").strip())
            except (ValueError, IndexError) as error:
                if "\0" in line:
                    raise MocaptionError("this is not UTF-8 text; save it as UTF-8") from error
                raise MocaptionError(f"line {number} is not BVH: {statements[:60]!r}") from error
            at = found.end()
            if len(header.joints) > MAX_JOINTS or len(header.open_joints) > MAX_DEPTH:
                raise MocaptionError(f"the rig has over {MAX_JOINTS:,} joints or {MAX_DEPTH} levels")
        if header.frame_time is not None:
            if header.open_joints or not header.columns or any(j.offset is None for j in header.joints):
                raise MocaptionError("the hierarchy lacks a closing brace, an OFFSET or any CHANNELS")
            break
    return header


def _numbers(block: list[tuple[int, str]], columns: int) -> np.ndarray:
    """Columns x frames."""
    try:
        values = np.loadtxt([line for _, line in block], dtype=np.float32, comments=None, ndmin=2)
        if values.shape[1] == columns:
            return np.ascontiguousarray(values.T)
    except ValueError:
        pass
    if len(block) > 1:  # halve the block until the faulty line is alone
        halves = block[: len(block) // 2], block[len(block) // 2 :]
        return np.hstack([_numbers(half, columns) for half in halves])
    number, line = block[0]
    if len(words := line.split()) != columns:
        raise MocaptionError(f"line {number} has {len(words)} values, not {columns}; is the file cut off?")
    odd = next((word for word in words if not re.fullmatch(r"[-+.0-9eE]+", word)), line.strip())
    raise MocaptionError(f"line {number} holds {odd[:30]!r}, which is not a number")


def _positions_are_relative(joints: list[_Joint], frame: np.ndarray) -> bool:
    """Position channels normally replace the offset, but some exporters write zeros to be added to it."""
    at_zero = [
        np.abs(frame[columns]).max() < 0.1 * np.abs(joint.offset or 0).max()
        for joint in joints
        if joint.parent >= 0 and (columns := [at for kind, _, at in joint.channels if kind == "position"])
    ]
    return len(at_zero) > 4 and sum(at_zero) > len(at_zero) / 2


def _pose(joints: list[_Joint], values: np.ndarray, adds: bool, out: np.ndarray) -> None:
    """Forward kinematics. A joint's rotation is kept as its three axes, each 3 x frames."""
    identity = list(np.eye(3, dtype=np.float32)[:, :, None])
    frames: dict[int, tuple[np.ndarray, list[np.ndarray]]] = {-1: (np.zeros((3, 1), np.float32), identity)}
    for index, joint in enumerate(joints):
        origin, parent_axes = frames[joint.parent]
        offset, axes = list(np.array(joint.offset, np.float32)), list(parent_axes)
        for kind, axis, column in joint.channels:
            if kind == "position":
                offset[axis] = values[column] + (offset[axis] if adds and joint.parent >= 0 else 0)
            elif kind == "rotation":
                angle = np.radians(values[column])
                cos, sin, a, b = np.cos(angle), np.sin(angle), (axis + 1) % 3, (axis + 2) % 3
                axes[a], axes[b] = axes[a] * cos + axes[b] * sin, axes[b] * cos - axes[a] * sin
        position = origin + sum(axis * step for axis, step in zip(parent_axes, offset, strict=True))
        frames[index] = position, axes
        out[:, index] = position.T
