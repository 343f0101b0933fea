"""From an upload to Work, and from its results to the answer's bytes. This is what the `read` stage does."""

import json
from collections.abc import Sequence
from dataclasses import asdict, dataclass
from enum import StrEnum, auto

from mocaption import tables, takes, writers
from mocaption.config import ModelConfig
from mocaption.errors import MocaptionError
from mocaption.inputs import Loaded, each_motion
from mocaption.motion import Motion
from mocaption.motion.readers import ReadOptions, read_upload
from mocaption.motion.readers.files import suffix_of
from mocaption.results import Detail, Failure, Result
from mocaption.takes import Take
from mocaption.writers.formats import printable

from . import packing

MAX_FRAMES = 500_000  # over an hour at 120 a second
MAX_HOURS = 8  # few frames at a low rate are as much work as many at a high one


class Format(StrEnum):
    JSON = auto()
    TEXT = auto()
    JSONL = auto()
    CSV = auto()
    SRT = auto()
    VTT = auto()
    HTML = auto()
    PNG = auto()
    VIEWER = auto()


MEDIA_TYPES = {
    Format.JSON: "application/json",
    Format.TEXT: "text/plain",
    Format.JSONL: "application/x-ndjson",
    Format.CSV: "text/csv",
    Format.SRT: "application/x-subrip",
    Format.VTT: "text/vtt",
    Format.HTML: "text/html",
    Format.PNG: "image/png",
    Format.VIEWER: "application/json",
}
_ONE_RESULT = (Format.SRT, Format.VTT, Format.PNG)


@dataclass(frozen=True)
class Order:
    """What is asked of an upload: to time `text` if there is one, and otherwise to caption it."""

    name: str
    options: ReadOptions
    start: float | None = None
    end: float | None = None
    detail: Detail | None = None
    text: str | None = None
    format: Format = Format.JSON


def read(order: Order, content: bytes) -> list[Loaded]:
    """The upload's motions. A name gives only the format and the id: nothing is opened."""
    if suffix_of(order.name) == packing.SUFFIX:
        with tables.naming(order.name):
            motions = [packing.unpack(content)]
    else:
        motions = read_upload(order.name, content, order.options)
    with tables.naming(order.name):
        if len(motions) > 1 and order.format in _ONE_RESULT:
            names = ", ".join(motion.name for motion in motions)
            raise MocaptionError(f"{order.format} holds one result; set `animation` to one of {names}")
        if (order.start, order.end) != (None, None):
            motions = [motion.cut(max(order.start or 0, motion.start), order.end) for motion in motions]
        if max(map(len, motions)) > MAX_FRAMES or sum(each.duration for each in motions) > MAX_HOURS * 3600:
            raise MocaptionError(f"the limits are {MAX_FRAMES:,} frames and {MAX_HOURS} hours")
    return [Loaded(order.name if len(motions) == 1 else f"{order.name}#{m.name}", m) for m in motions]


def plan(order: Order, motions: Sequence[Loaded], config: ModelConfig) -> list[Take | Failure]:
    def one(loaded: Loaded) -> Take:
        if order.text is None:
            return takes.plan(loaded.id, loaded.motion, config, order.detail)
        return takes.plan_alignment(loaded.id, loaded.motion, config, order.text)

    return list(each_motion(one, motions))


def render(outcomes: Sequence[Result | Failure], motions: Sequence[Motion], form: Format) -> bytes:
    captioned = [
        outcome if isinstance(outcome, Failure) else (outcome, motion)
        for outcome, motion in zip(outcomes, motions, strict=True)
    ]
    if form is Format.VIEWER:
        return json.dumps({"takes": list(map(_for_viewer, captioned))}).encode()
    content = writers.render(captioned, str(form)) or b""
    if form is Format.TEXT:  # it has no line for a failure, which a command prints to standard error
        failures = (outcome for outcome in outcomes if isinstance(outcome, Failure))
        content += "".join(f"error: {printable(failure.error)}\n" for failure in failures).encode()
    return content


def _for_viewer(outcome: writers.Captioned) -> dict[str, object]:
    if isinstance(outcome, Failure):
        return asdict(outcome)
    return {"result": asdict(outcome[0]), "viewer": writers.viewer_data(*outcome)}
