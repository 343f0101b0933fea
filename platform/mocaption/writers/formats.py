"""The formats that are written line by line, so that nothing piles up."""

import csv
import io
import json
from collections.abc import Callable, Iterable, Iterator
from dataclasses import asdict
from typing import TextIO

from mocaption.errors import MocaptionError
from mocaption.results import Description, Failure, Result

Outcome = Description | Result | Failure
Kind = type[Description] | type[Result]

_FORMULA_SIGNS = ("=", "+", "-", "@")
_COLUMNS = {
    Description: ("id", "duration", "low_level", "error"),
    Result: ("id", "start", "end", "caption", "confidence", "low_level", "error"),
}


def text_lines(outcomes: Iterable[Outcome]) -> Iterator[str]:
    """For reading. A failure has no line here: it belongs with the errors."""
    for outcome in outcomes:
        if not isinstance(outcome, Failure):
            words = outcome.caption if isinstance(outcome, Result) else outcome.low_level
            yield printable(f"{outcome.id}: {words}") + "\n"
        if isinstance(outcome, Result) and len(outcome.segments) > 1:
            for segment in outcome.segments:
                yield f"  [{clock(segment.start)} - {clock(segment.end)}] {printable(segment.caption)}\n"


def jsonl_lines(outcomes: Iterable[Outcome]) -> Iterator[str]:
    for outcome in outcomes:
        yield json.dumps(asdict(outcome)) + "\n"


def csv_lines(outcomes: Iterable[Outcome], kind: Kind) -> Iterator[str]:
    """A row for each segment of a result, and one for any other outcome."""
    columns = _COLUMNS[kind]
    yield _csv_line(columns)
    for outcome in outcomes:
        segments = outcome.segments if isinstance(outcome, Result) else []
        for row in [vars(outcome) | vars(segment) for segment in segments] or [vars(outcome)]:
            yield _csv_line(_cell(row.get(column, "")) for column in columns)


FORMATS: dict[str, Callable[[Iterable[Outcome], Kind], Iterable[str]]] = {
    "text": lambda outcomes, _: text_lines(outcomes),
    "jsonl": lambda outcomes, _: jsonl_lines(outcomes),
    "csv": csv_lines,
}


def write(outcomes: Iterable[Outcome], kind: Kind, format_name: str, stream: TextIO) -> None:
    """Write each outcome as soon as it arrives. `kind` is the type of those that are not failures."""
    if format_name not in FORMATS:
        raise MocaptionError(f"there is no line format {format_name!r}; choose from {', '.join(FORMATS)}")
    for line in FORMATS[format_name](outcomes, kind):
        stream.write(line)
        stream.flush()


def clock(seconds: float) -> str:
    """A time for people to read: 1:07.5, or 1:01:07.5 past the hour."""
    minutes, tenths = divmod(int(seconds * 10 + 0.5), 600)
    hours, minutes = divmod(minutes, 60)
    return (f"{hours}:{minutes:02d}" if hours else str(minutes)) + f":{tenths / 10:04.1f}"


def printable(text: str) -> str:
    """One line that any terminal can show: control codes and a file name's undecodable bytes are escaped."""
    return "".join(letter if letter.isprintable() else ascii(letter)[1:-1] for letter in text)


def _cell(value: str | float) -> str | float:
    if not isinstance(value, str):
        return value
    text = printable(value)
    # A leading apostrophe stops a spreadsheet from running the text as a formula.
    return f"'{text}" if text.lstrip().startswith(_FORMULA_SIGNS) else text


def _csv_line(cells: Iterable[str | float]) -> str:
    line = io.StringIO()
    csv.writer(line, lineterminator="\n").writerow(cells)
    return line.getvalue()
