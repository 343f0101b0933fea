"""What a manifest may say of when things happen, in seconds of the motion file."""

import json
import math
from dataclasses import dataclass
from typing import Any

from mocaption.errors import MocaptionError


@dataclass(frozen=True)
class TrueSpan:
    start: float
    end: float
    phrase: str = ""  # as the first caption words it
    action: str = ""  # one word for it, such as "run"


@dataclass(frozen=True)
class TrueEvent:
    phrase: int  # its place among the first caption's phrases, from 0
    at: float


def parse_spans(cell: Any) -> tuple[TrueSpan, ...]:
    try:
        spans = tuple(
            TrueSpan(
                float(s["start"]), float(s["end"]), str(s.get("phrase") or ""), str(s.get("action") or "")
            )
            for s in _decoded(cell) or ()
        )
    except (KeyError, TypeError, ValueError, OverflowError) as error:
        raise MocaptionError("'spans' must be a list of objects, each with a 'start' and an 'end'") from error
    if not all(0 <= span.start < span.end < math.inf for span in spans):
        raise MocaptionError("each of 'spans' must start at 0 or later, and end after it starts")
    return spans


def parse_event(cell: Any) -> TrueEvent | None:
    """None for a field that is no object, since other tables use the name for other things."""
    try:
        event = _decoded(cell)
    except ValueError:
        return None
    if not isinstance(event, dict) or "at" not in event:
        return None
    phrase, at = event.get("phrase"), event["at"]
    if not (isinstance(phrase, int) and phrase >= 0 and isinstance(at, int | float) and 0 <= at < math.inf):
        raise MocaptionError("'event' must give a 'phrase', counted from 0, and a time 'at' in seconds")
    return TrueEvent(phrase, at)


def _decoded(cell: Any) -> Any:
    return json.loads(cell) if cell and isinstance(cell, str) else cell
