"""Entries from files of caption and low-level pairs."""

import posixpath
from datetime import UTC, datetime

from mocaption import storage, tables
from mocaption.database.drafts import Rejection
from mocaption.database.entries import MAX_CHARACTERS, TRAINING, Entry, tidy
from mocaption.errors import MocaptionError

_TEXTS = ("caption", "low_level")
_RESERVED = f"the source {TRAINING!r} is kept for a model's own entries; choose another with --source"


def read_entries(location: str, source: str | None = None) -> tuple[list[Entry], list[Rejection]]:
    """The entries of a CSV or JSON Lines file, and the rows that can't be entries.

    An entry's source is the one given here, or else its row's, or else the file's name.
    """
    if source is not None and tidy(source) == TRAINING:
        raise MocaptionError(_RESERVED)
    defaults = {"source": posixpath.basename(location), "added": datetime.now(UTC).isoformat()}
    overrides = {} if source is None else {"source": source}
    content = storage.read_bytes(location)
    entries, rejections = [], []
    with tables.naming(location):
        for line, row in tables.parse_rows(content, _TEXTS):
            try:
                entries.append(_entry(defaults | row | overrides))
            except MocaptionError as error:
                rejections.append(Rejection(f"{location}: line {line}", str(error)))
        if not entries and not rejections:
            raise MocaptionError("the file has no rows")
    return entries, rejections


def _entry(row: tables.Row) -> Entry:
    for name in MAX_CHARACTERS:
        if name not in row:
            raise MocaptionError(f"{name} is missing")
        if not isinstance(row[name], str):
            raise MocaptionError(f"{name} must be text")
    try:
        entry = Entry.from_json(row)
    except (TypeError, ValueError, OverflowError) as error:
        raise MocaptionError(f"added is {row['added']!r}, not a time like 2030-01-31T12:00:00Z") from error
    entry.check()
    # A reindex drops training entries, so only an export's rows, known by their ids, may claim to be one.
    if entry.source == TRAINING and row.get("id") != entry.id:
        raise MocaptionError(_RESERVED)
    return entry
