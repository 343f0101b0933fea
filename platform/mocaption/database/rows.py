"""The rows of a source that is a table or a list: each with its line number, and with lower-case keys."""

import re
from collections.abc import Iterator
from itertools import product

import pyarrow as pa

from mocaption import tables
from mocaption.database.fetching import MAX_BYTES, check_size
from mocaption.database.terms import is_term, split_definition
from mocaption.errors import MocaptionError

Rows = Iterator[tuple[int, tables.Row]]

# The names that a field may have, the preferred first.
CAPTION = ("caption", "captions", "text")
TERM = ("term", "name", "exercise", "move", "movement", "action")
LOW_LEVEL = ("low_level", "description", "definition", "instructions")
NO_CAPTION_COLUMN = "a column 'caption', or a column 'term' for a glossary"

MAX_PARQUET_ROWS = 10_000_000
LIST_SHARE = 0.8  # of a text's lines, which make it a glossary or a list of terms
LISTED_TERM_WORDS = 3

_HUMANML3D_TAGS = re.compile(r"#[^#/]*/[^#]*#[\w.-]+#[\w.-]+\s*$")  # caption#word/POS ...#start#end
_BULLET = re.compile(r"^(?:[-*\u2022]|\d+[.)])\s+")


def header_columns(text: str, certain: bool) -> tuple[str, ...] | None:
    """The columns that mark a table's header. Unless it is `certain` to be a table, one word is too few.

    A title above the header may be one of the names, so pairs are sought first.
    """
    singles = CAPTION + TERM if certain else CAPTION[:1]
    headers = tables.possible_headers(text)
    candidates = [*product(CAPTION + TERM, LOW_LEVEL), *((name,) for name in singles)]
    return next((names for names in candidates if any(cells >= set(names) for cells in headers)), None)


def parquet_rows(content: bytes) -> Rows:
    from pyarrow import parquet

    try:
        file = parquet.ParquetFile(pa.BufferReader(content))
        keys = {name: tables.key_of(name) for name in file.schema_arrow.names}
        if not set(keys.values()) & {*CAPTION, *TERM}:
            raise MocaptionError(f"expected {NO_CAPTION_COLUMN}")
        if file.metadata.num_rows > MAX_PARQUET_ROWS:
            raise MocaptionError(f"this has more than the limit of {MAX_PARQUET_ROWS:,} rows")
        known = {*CAPTION, *TERM, *LOW_LEVEL, "source", "added", "id"}
        number = size = 0
        for batch in file.iter_batches(1024, columns=[name for name, key in keys.items() if key in known]):
            check_size(size := size + batch.nbytes, MAX_BYTES)
            for row in batch.to_pylist():
                yield (number := number + 1), tables.cleaned(row)
    except (pa.ArrowException, OSError, ValueError, OverflowError) as error:
        raise MocaptionError(f"this Parquet file can't be read: {error}") from error


def text_rows(text: str) -> Rows:
    """A caption on each line. If nearly all lines are "term: description", or terms, they are read so."""
    lines = {
        number: _HUMANML3D_TAGS.sub("", _BULLET.sub("", line))
        for number, raw in enumerate(text.split("\n"), 1)
        if (line := raw.strip()) and not line.startswith("#")
    }
    definitions = {number: pair for number, line in lines.items() if (pair := split_definition(line))}
    terms = {n for n, line in lines.items() if is_term(line) and len(line.split()) <= LISTED_TERM_WORDS}
    is_glossary = len(terms.union(definitions)) >= LIST_SHARE * len(lines) and not _HUMANML3D_TAGS.search(
        text
    )
    for number, line in lines.items():
        if is_glossary and number in definitions:
            yield number, dict(zip(("term", "low_level"), definitions[number], strict=True))
        else:
            yield number, {"term" if is_glossary and is_term(line) else "caption": line}
