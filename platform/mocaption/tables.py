"""Rows of CSV, TSV and JSON Lines files, as people and spreadsheets save them."""

import csv
import io
import json
import re
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from itertools import islice
from typing import Any

from mocaption import storage
from mocaption.errors import MocaptionError

Row = dict[str, Any]

SEPARATORS = ("\t", ",", ";")
HEADER_SEARCH_LINES = 50  # titles and export notes may stand above the header


def read_rows(location: str, required: tuple[str, ...]) -> Iterator[tuple[int, Row]]:
    """Each row with its line number. Keys are lower case, and blank or null values are left out.

    A table's values are text, and JSON's keep their types. Every row yielded has the required keys.
    """
    content = storage.read_bytes(location)
    with naming(location):
        for line, row in parse_rows(content, required):
            if missing := [key for key in required if key not in row]:
                raise MocaptionError(f"line {line} has no {missing[0]!r}")
            yield line, row


@contextmanager
def naming(subject: str) -> Iterator[None]:
    """Put a file's name, or a row's, in front of any error raised inside."""
    try:
        yield
    except MocaptionError as error:
        raise MocaptionError(" ".join(f"{subject}: {error}".splitlines())) from error


def parse_rows(content: bytes, columns: tuple[str, ...]) -> Iterator[tuple[int, Row]]:
    """Like `read_rows`, but the columns only have to be in a table's header, and errors name no file."""
    text = decode(content)
    rows = json_rows(text) if is_json(text) else _table_rows(text, columns)
    for line, row in rows:
        yield line, cleaned(row)


def cleaned(row: Row) -> Row:
    stripped = {name: value.strip() if isinstance(value, str) else value for name, value in row.items()}
    return {key_of(name): value for name, value in stripped.items() if value not in (None, "")}


def possible_headers(text: str) -> list[set[str]]:
    """The keys that each of the first lines would give as a header, under each separator."""
    lines = islice(io.StringIO(text), HEADER_SEARCH_LINES)
    return [set(map(key_of, _cells(line, separator))) for line in lines for separator in SEPARATORS]


def decode(content: bytes) -> str:
    try:
        text = io.TextIOWrapper(io.BytesIO(content), encoding="utf-8-sig").read()
    except UnicodeDecodeError as error:
        raise MocaptionError("this is not UTF-8 text; save it as UTF-8") from error
    if not text or text.isspace():
        raise MocaptionError("the file is empty")
    return text


def key_of(name: str) -> str:
    return "_".join(name.lower().replace("-", " ").split())


def is_json(text: str) -> bool:
    return re.match(r"(\s*(```|//).*\n)*\s*(\{|\[\s*[\[{\]])", text) is not None


def json_values(text: str) -> Iterator[tuple[int, Any]]:
    """The top-level values of JSON or JSON Lines, each with the line that it starts on."""
    decoder, content = json.JSONDecoder(), re.compile(r"\S")
    line, counted, end = 1, 0, 0
    while found := content.search(text, end):
        line += text.count("\n", counted, found.start())
        counted = found.start()
        try:
            value, end = decoder.raw_decode(text, counted)
        except json.JSONDecodeError as error:
            at = error.lineno if text.startswith(("[", "{\n"), counted) else line
            raise MocaptionError(f"line {at} is not valid JSON: {error.msg}") from error
        except (RecursionError, ValueError) as error:
            raise MocaptionError(f"line {line} is nested too deeply or holds too long a number") from error
        yield line, value


def json_rows(text: str) -> Iterator[tuple[int, Row]]:
    """One object a line. The objects of an array are numbered by their place in it instead."""
    for line, value in json_values(text):
        for number, row in enumerate(value, line) if isinstance(value, list) else [(line, value)]:
            if not isinstance(row, dict):
                raise MocaptionError(f"line {number} is not a JSON object")
            yield number, row


class Table:
    """Delimited text. The header is the first line that `is_header` accepts under some separator."""

    def __init__(self, text: str, is_header: Callable[[list[str]], bool], expected: str) -> None:
        self._lines = io.StringIO(text)
        for number, line in enumerate(islice(self._lines, HEADER_SEARCH_LINES), 1):
            splits = {separator: _cells(line, separator) for separator in SEPARATORS}
            if fitting := [separator for separator, cells in splits.items() if is_header(cells)]:
                self.separator = max(fitting, key=lambda separator: len(splits[separator]))
                self.header, self._header_line = splits[self.separator], number
                break
        else:
            raise MocaptionError(f"no header row with {expected}")
        counts = Counter(key_of(name) for name in self.header if name)
        if repeated := [name for name, count in counts.items() if count > 1]:
            raise MocaptionError(f"the header has the column {repeated[0]!r} more than once")

    def rows(self) -> Iterator[tuple[int, list[str]]]:
        """The rows that aren't blank, each as wide as the header or narrower."""
        reader = csv.reader(self._lines, delimiter=self.separator, skipinitialspace=True, strict=True)
        width = max(column for column, name in enumerate(self.header, 1) if name)
        line = self._header_line + 1
        try:
            for cells in reader:
                if "".join(cells[width:]).strip():
                    raise MocaptionError(
                        f"line {line} has {len(cells)} cells but the header has {width}; "
                        f"put quotes around a value that contains {self.separator!r}"
                    )
                if any(map(str.strip, cells)):
                    yield line, cells[:width]
                line = self._header_line + reader.line_num + 1
        except csv.Error as error:
            raise MocaptionError(f"line {line} has a stray quote or too long a cell: {error}") from error


def _cells(line: str, separator: str) -> list[str]:
    try:
        return [cell.strip() for cell in next(csv.reader([line], delimiter=separator, skipinitialspace=True))]
    except csv.Error:
        return []


def _table_rows(text: str, columns: tuple[str, ...]) -> Iterator[tuple[int, Row]]:
    table = Table(
        text,
        is_header=lambda cells: any(cells) and set(columns) <= set(map(key_of, cells)),
        expected=" and ".join(f"a column {name!r}" for name in columns),
    )
    for line, cells in table.rows():
        yield line, dict(zip(table.header, cells, strict=False))
