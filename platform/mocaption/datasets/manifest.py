"""Manifests: a row of CSV or JSON Lines for each clip."""

import ast
import json
import math
import posixpath
import re
import unicodedata
from contextlib import suppress
from dataclasses import replace
from typing import Any

from mocaption import storage, tables
from mocaption.datasets.clip import Clip
from mocaption.datasets.dataset import SPLITS
from mocaption.datasets.true_times import parse_event, parse_spans
from mocaption.errors import MocaptionError
from mocaption.motion.readers import ReadOptions
from mocaption.results import Failure

SUFFIXES = (".jsonl", ".json", ".csv", ".tsv")
PEEK_BYTES = 1 << 16
_SPLIT_NAMES = {"training": "train", "valid": "val", "validation": "val", "dev": "val", "testing": "test"}
_MOTION_FIELD = re.compile(  # as a JSON key that has a file name, or as a column's name
    rb'"motion"\s*:\s*"[^"]*\.|(^|[\r,;\t]|\xbf) *"?motion *"? *([\r,;\t]|$)', re.IGNORECASE | re.MULTILINE
)
_CAPTION_KEY = re.compile(r"captions?_?(\d{0,4})")


def is_manifest(location: str) -> bool:
    """Whether a table lists motion files, rather than holding joint positions itself."""
    with storage.local_file(location) as path, suppress(OSError), path.open("rb") as file:
        return _MOTION_FIELD.search(file.read(PEEK_BYTES)) is not None
    return False  # the motion reader will say what is wrong with it


def read_manifest(location: str, options: ReadOptions) -> list[Clip | Failure]:
    """A clip or a failure for each row, in order. Rows that differ only in their captions are one clip."""
    content = storage.read_bytes(location)
    with tables.naming(location):
        rows = list(tables.parse_rows(content, ("motion",)))
        if not rows:
            raise MocaptionError("the manifest has no rows")

    outcomes: list[Clip | Failure] = []
    places: dict[str, int] = {}
    for line, row in rows:
        try:
            with tables.naming(f"{location}: line {line}"):
                clip = _clip(row, storage.parent(location), options)
                place = places.setdefault(clip.id, len(outcomes))
                if place < len(outcomes):
                    outcomes[place] = _merged(outcomes[place], clip)
                else:
                    outcomes.append(clip)
        except MocaptionError as error:
            outcomes.append(Failure(str(row.get("id", row.get("motion", f"{location}:{line}"))), str(error)))
    return outcomes


def _merged(first: Clip | Failure, second: Clip) -> Clip:
    """The same clip again, for another caption. Fields that a later row leaves blank stay as they were."""
    if isinstance(first, Clip):
        blanks = {
            name: getattr(first, name)
            for name in ("split", "low_level", "label", "spans", "event")
            if not getattr(second, name)
        }
        if replace(second, captions=first.captions, **blanks) == first:
            return replace(first, captions=first.captions + second.captions)
    raise MocaptionError(
        f"an earlier row has the id {second.id!r} too, with other fields; give each its own 'id'"
    )


def _clip(row: tables.Row, folder: str, options: ReadOptions) -> Clip:
    if not isinstance(path := row.get("motion"), str):
        raise MocaptionError("'motion' must be the path of a motion file")
    start, end = _number(row, "start"), _number(row, "end")
    if (start or 0) < 0 or (end is not None and end <= (start or 0)):
        raise MocaptionError(f"start={start} and end={end} are not a stretch of time")

    rates = {key: rate for key in ("fps", "force_fps") if (rate := _number(row, key)) is not None}
    keywords = {
        key: word for key in ("skeleton", "units", "up", "handedness") if (word := _keyword(row, key))
    }
    animation = _text(row, "animation")
    own: dict[str, Any] = rates | keywords | ({"animation": animation} if animation else {})

    split = _keyword(row, "split")
    if split is not None and (split := _SPLIT_NAMES.get(split, split)) not in SPLITS:
        raise MocaptionError(f"'split' is {row['split']!r}, not one of {', '.join(SPLITS)}")

    slashed = path.replace("\\", "/")
    file = slashed if "://" in slashed else storage.join(folder, posixpath.normpath(slashed))
    cut = (
        "" if start is None and end is None else f"@{start or 0:.10g}-{'' if end is None else f'{end:.10g}'}"
    )
    take = f"#{animation}" if animation else ""
    return Clip(
        id=_text(row, "id") or path + take + cut,
        motion=file,
        options=replace(options, **own),
        start=start,
        end=end,
        captions=_captions(row),
        low_level=_text(row, "low_level"),
        split=split,
        group=_text(row, "group") or posixpath.normpath(slashed) + take,
        label=_text(row, "label"),
        spans=parse_spans(row.get("spans")),
        event=parse_event(row.get("event")),
    )


def _text(row: tables.Row, key: str) -> str | None:
    if isinstance(value := row.get(key), list | dict):
        raise MocaptionError(f"{key!r} must be one value, not a list or an object")
    return None if value is None else unicodedata.normalize("NFC", str(value))


def _keyword(row: tables.Row, key: str) -> str | None:
    return (text := _text(row, key)) and unicodedata.normalize("NFKC", text).lower()


def _number(row: tables.Row, key: str) -> float | None:
    if (text := _keyword(row, key)) is None or text == "nan":  # pandas writes a blank as NaN
        return None
    # 1,5 can only be a decimal, but 1,500 might be thousands.
    with suppress(ValueError):
        if math.isfinite(number := float(re.sub(r"^(\d+),(?!\d{3}$)(\d+)$", r"\1.\2", text))):
            return number
    raise MocaptionError(f"{key!r} is {row[key]!r}, which is not a plain number such as 1.5")


def _captions(row: tables.Row) -> tuple[str, ...]:
    """From `captions`, `caption`, or `caption_1` and so on. Each holds one text or a list."""
    keys = sorted((int(found[1] or 0), key) for key in row if (found := _CAPTION_KEY.fullmatch(key)))
    captions = []
    for _, key in keys:
        value = row[key]
        if isinstance(value, str) and re.match(r"\[\s*[\"'\]]", value):
            value = _listed(value)
        captions += value if isinstance(value, list) else [value]
    if not all(isinstance(caption, str) for caption in captions):
        raise MocaptionError("'captions' must be a text or a list of texts")
    return tuple(unicodedata.normalize("NFC", " ".join(text.split())) for text in captions if text.strip())


def _listed(cell: str) -> Any:
    """A list in a table's cell, as JSON or as pandas writes it."""
    for parse in (json.loads, ast.literal_eval):
        with suppress(ValueError, SyntaxError, TypeError, RecursionError, MemoryError):
            return parse(cell)
    raise MocaptionError(f"the captions start like a list but are not one: {cell[:40]!r}")
