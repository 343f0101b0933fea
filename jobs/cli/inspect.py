"""mocaption inspect: what was decided in reading each file."""

import json
import sys
from collections.abc import Iterator
from enum import StrEnum
from typing import TYPE_CHECKING, Annotated, Any

import typer

from mocaption.errors import MocaptionError
from mocaption.results import Failure
from mocaption.writers.formats import printable

from .options import Inputs, with_read_options

if TYPE_CHECKING:
    from mocaption.datasets import Clip
    from mocaption.motion.readers import Reading, ReadOptions


class Format(StrEnum):
    TEXT = "text"
    JSONL = "jsonl"


@with_read_options
def inspect(
    inputs: Inputs,
    options: "ReadOptions",
    output_format: Annotated[
        Format, typer.Option("--format", help="How to write the results.")
    ] = Format.TEXT,
) -> None:
    """Show what was read: the rig, its joint map, the frame rate, the units and the up axis."""
    from mocaption.datasets import find_clips

    failed = False
    for report in (report for clip in find_clips(inputs, options) for report in _reports(clip)):
        if "error" in report:
            failed = True
            print(f"error: {printable(report['error'])}", file=sys.stderr)
        if output_format is Format.JSONL:
            print(json.dumps(report))
        elif "error" not in report:
            print("\n".join(map(printable, _lines(report))), end="\n\n")
    if failed:
        raise typer.Exit(1)


def _reports(clip: "Clip | Failure") -> Iterator[dict[str, Any]]:
    if isinstance(clip, Failure):
        yield {"id": clip.id, "error": clip.error}
        return
    try:
        yield from (_report(name, reading) for name, reading in clip.inspect().items())
    except MocaptionError as error:
        yield {"id": clip.id, "error": str(error)}


def _report(name: str, reading: "Reading") -> dict[str, Any]:
    motion = reading.motion
    return {
        "id": name,
        "format": reading.format,
        "rig": reading.rig,
        "frames": len(motion),
        "fps": motion.fps,
        "start": round(motion.start, 3),
        "duration": round(motion.duration, 3),
        "units": reading.units,
        "metres_per_unit": float(f"{reading.metres_per_unit:.4g}"),
        "up": reading.up,
        "handedness": reading.handedness,
        "joint_map": {joint: source for joint, source in reading.joint_map.items() if source is not None},
        "filled_in": [joint for joint, source in reading.joint_map.items() if source is None],
        "notes": reading.notes,
    }


def _lines(report: dict[str, Any]) -> Iterator[str]:
    yield report["id"]
    yield "  format      {format}".format_map(report)
    yield "  rig         {rig}".format_map(report)
    yield "  frames      {frames} at {fps:g} fps: {duration:g} s, from {start:g} s".format_map(report)
    yield "  units       {units} ({metres_per_unit:g} m)".format_map(report)
    yield "  up axis     {up}, {handedness}-handed".format_map(report)
    yield f"  filled in   {', '.join(report['filled_in']) or 'nothing'}"
    yield from (f"  note        {note}" for note in report["notes"])
    yield "  joint map"
    yield from (f"    {joint:<16}{source}" for joint, source in report["joint_map"].items())
