"""Drafts from a file, a folder or a URL."""

import logging
import re
from collections.abc import Iterator
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

from mocaption import storage, tables
from mocaption.database import rows
from mocaption.database.drafts import Draft, Rejection
from mocaption.database.entries import TRAINING, tidy
from mocaption.database.fetching import File, check_size, fetch, is_web, name_of, shown, suffix_of
from mocaption.database.terms import caption_for
from mocaption.errors import MocaptionError

GLOSSARY = str(Path(__file__).with_name("glossary.jsonl"))
MAX_DOCUMENT_BYTES = 32 << 20

_TEXT, _TABLE, _JSON = (".txt", ".text"), (".csv", ".tsv"), (".jsonl", ".ndjson", ".json")
_MARKDOWN, _HTML = (".md", ".markdown"), (".html", ".htm", ".xhtml")
SUFFIXES = (*_TEXT, *_TABLE, *_JSON, ".parquet", *_MARKDOWN, *_HTML)

_HTML_START = re.compile(rb"(?:\xef\xbb\xbf)?\s*<(?:!doctype html|html)", re.IGNORECASE)
_CODE_FENCE = re.compile(r"^```\w*[ \t]*$", re.MULTILINE)  # around what was copied from a chat
_RESERVED = f"the source {TRAINING!r} is kept for a model's own entries; choose another with --source"

log = logging.getLogger(__name__)


def read_source(location: str, source: str | None = None) -> tuple[list[Draft], list[Rejection]]:
    """What a file, folder or URL offers, and the rows and a folder's files that can't be used.

    A draft's source is the one given here, or else its row's, or else the name of the file or folder.
    """
    if source is not None and tidy(source) == TRAINING:
        raise MocaptionError(_RESERVED)
    defaults = {"source": name_of(location), "added": datetime.now(UTC)}
    overrides = {} if source is None else {"source": source}
    is_folder = not is_web(location) and storage.is_folder(location)
    outcomes: list[Draft | Rejection] = []
    for file in _files_in(location) if is_folder else [location]:
        try:
            outcomes += _read_file(file, defaults, overrides)
        except MocaptionError as error:
            if not is_folder:
                raise
            outcomes.append(Rejection(file, str(error).removeprefix(f"{file}: ")))
    drafts = [outcome for outcome in outcomes if isinstance(outcome, Draft)]
    return drafts, [outcome for outcome in outcomes if isinstance(outcome, Rejection)]


def _files_in(folder: str) -> list[str]:
    """Of a HumanML3D or KIT-ML folder only `texts/`, since the lists beside it hold no captions."""
    texts = storage.join(folder, "texts")
    if storage.is_folder(texts) and any(
        storage.exists(storage.join(folder, n)) for n in ("train.txt", "all.txt")
    ):
        folder = texts
    visible = [name for name in storage.list_files(folder) if "/." not in f"/{name}"]
    readable = [name for name in visible if suffix_of(name) in SUFFIXES]
    if not readable:
        raise MocaptionError(f"{folder}: the folder has no files of text ({', '.join(SUFFIXES)})")
    if others := sorted(set(visible) - set(readable)):
        log.info("%s: passed over %d other file(s), such as %r", folder, len(others), others[0])
    return [storage.join(folder, name) for name in readable]


def _read_file(location: str, defaults: tables.Row, overrides: tables.Row) -> list[Draft | Rejection]:
    file, name = fetch(location), shown(location)
    unit = "row" if _is_parquet(file) else "line"
    outcomes: list[Draft | Rejection] = []
    with tables.naming(name):
        for number, row in _rows(file):
            origin = f"{name}: {unit} {number}"
            try:
                if isinstance(row, str):
                    raise MocaptionError(row)
                outcomes += _drafts(defaults | row | overrides, origin)
            except MocaptionError as error:
                outcomes.append(Rejection(origin, str(error)))
        if not outcomes:
            raise MocaptionError("the file has no rows, and no terms with descriptions")
    return outcomes


def _is_parquet(file: File) -> bool:
    return file.suffix == ".parquet" or file.content[:4] == file.content[-4:] == b"PAR1"


def _rows(file: File) -> Iterator[tuple[int, tables.Row | str]]:
    """Each row, or why it can't be used."""
    if _is_parquet(file):
        return rows.parquet_rows(file.content)
    if file.suffix in _MARKDOWN + _HTML or _HTML_START.match(file.content):
        return _document_rows(file)
    text = _CODE_FENCE.sub("", tables.decode(file.content))
    if file.suffix in _JSON or tables.is_json(text):
        return ((line, tables.cleaned(row)) for line, row in tables.json_rows(text))
    if columns := rows.header_columns(text, certain=file.suffix in _TABLE):
        return tables.parse_rows(text.encode(), columns)
    if file.suffix in _TABLE:
        raise MocaptionError(f"no header row with {rows.NO_CAPTION_COLUMN}")
    if file.suffix not in (*_TEXT, ""):
        raise MocaptionError(f"{file.suffix} is not a format of text; these are: {', '.join(SUFFIXES)}")
    return rows.text_rows(text)


def _document_rows(file: File) -> Iterator[tuple[int, tables.Row | str]]:
    from mocaption.database.blocks import html_blocks, markdown_blocks
    from mocaption.database.documents import definitions

    check_size(len(file.content), MAX_DOCUMENT_BYTES)
    is_markdown = file.suffix in _MARKDOWN
    blocks = markdown_blocks(tables.decode(file.content)) if is_markdown else html_blocks(file.content)
    for each in definitions(blocks):
        yield each.line, each.fault or {"term": each.term, "low_level": each.description}


def _drafts(row: tables.Row, origin: str) -> list[Draft]:
    source, added, low_level = _text(row, ("source",)), _time(row["added"]), _text(row, rows.LOW_LEVEL)
    drafts = [Draft(caption, low_level, source or "", added, origin) for caption in _captions(row)]
    for draft in drafts:
        entry = draft.entry()
        entry.check()
        # A reindex drops training entries, so only an export's rows, known by their ids, may claim to be one.
        if entry.source == TRAINING and (row.get("id") != entry.id or not draft.low_level):
            raise MocaptionError(_RESERVED)
    return drafts


def _captions(row: tables.Row) -> list[str]:
    if "caption" not in row and (listed := row.get("captions")) is not None:
        if isinstance(listed, list) and listed and all(isinstance(each, str) for each in listed):
            return listed
        if not isinstance(listed, str) or listed.startswith("["):
            raise MocaptionError("captions must be one text, or in JSON and Parquet a list of texts")
    if caption := _text(row, rows.CAPTION):
        return [caption]
    if term := _text(row, rows.TERM):
        return [caption_for(term)]
    raise MocaptionError("caption is missing")


def _text(row: tables.Row, names: tuple[str, ...]) -> str | None:
    name = next((name for name in names if name in row), None)
    if name and not isinstance(row[name], str):
        raise MocaptionError(f"{name} must be text")
    return name and row[name]


def _time(value: Any) -> datetime:
    try:
        time = value if isinstance(value, datetime) else datetime.fromisoformat(value)
        return time.astimezone(UTC) if time.tzinfo else time
    except (TypeError, ValueError, OverflowError) as error:
        raise MocaptionError(f"added is {value!r}, not a time like 2030-01-31T12:00:00Z") from error
