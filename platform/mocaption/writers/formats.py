"""The formats that give each clip one line."""

import csv
import io
import json
from collections.abc import Iterable, Iterator
from dataclasses import asdict, fields

from mocaption.results import Description, Failure, Result

Outcome = Description | Result | Failure
Kind = type[Description] | type[Result]

_FORMULA_SIGNS = ("=", "+", "-", "@")


def text_lines(outcomes: Iterable[Outcome]) -> Iterator[str]:
    """For reading. A failure has no line here: it belongs with the errors."""
    for outcome in outcomes:
        if not isinstance(outcome, Failure):
            words = outcome.caption if isinstance(outcome, Result) else outcome.low_level
            yield printable(f"{outcome.id}: {words}") + "\n"


def jsonl_lines(outcomes: Iterable[Outcome]) -> Iterator[str]:
    for outcome in outcomes:
        yield json.dumps(asdict(outcome)) + "\n"


def csv_lines(outcomes: Iterable[Outcome], kind: Kind) -> Iterator[str]:
    """A column for each field that isn't a list, and one for a failure's error."""
    columns = [field.name for field in fields(kind) if field.type in (str, float)] + ["error"]
    yield _csv_line(columns)
    for outcome in outcomes:
        yield _csv_line(_cell(getattr(outcome, column, "")) for column in columns)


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
