"""What can be done to a database without a model: listing, counting and removing its entries."""

import json
import time
import uuid
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import islice
from typing import Self, TypeVar

from mocaption.database.entries import TRAINING, Entry, tidy
from mocaption.database.store import FORMAT, Generation, Store, Where
from mocaption.errors import MocaptionError

BATCH = 512  # entries in one call to a store, which is as long as it keeps others waiting
CAPTIONS_SOUGHT = 20_000  # in one pass over the entries
MAX_PAGE = 10_000
SEAL_WAIT_SECONDS = 60.0

T = TypeVar("T")


@dataclass(frozen=True)
class Stats:
    location: str
    entries: int
    sources: dict[str, int]
    model: str
    fingerprint: str
    dimension: int
    format: int = FORMAT


@dataclass(frozen=True)
class Page:
    entries: list[Entry]
    cursor: str | None  # of the next page, if there is one


class Catalogue:
    def __init__(self, store: Store) -> None:
        self.store = store

    def entries(self, source: str | None = None) -> Iterator[Entry]:
        """Every entry, or those of one source, in order of id."""
        return self._matching(_of_source(source))

    def page(self, source: str | None = None, cursor: str | None = None, limit: int = 100) -> Page:
        """Some of `entries`. A walk from cursor to cursor meets each entry that stays, exactly once."""
        if not 1 <= limit <= MAX_PAGE:
            raise MocaptionError(f"a page holds from 1 to {MAX_PAGE:,} entries, not {limit}")
        start = None if cursor is None else _parse_id(cursor)
        return Page(*self._read(partial(self.store.page, start=start, limit=limit, where=_of_source(source))))

    def held_ids(self, ids: Sequence[str]) -> set[str]:
        """Those of the ids that are stored."""
        return {key for batch in batches(ids) for key in self._read(partial(self.store.known, ids=batch))}

    def held_captions(self, captions: Sequence[str]) -> set[str]:
        """Those of the captions that a user's entry has."""
        found = {
            entry.id: entry.caption
            for batch in batches(captions, CAPTIONS_SOUGHT)
            for entry in self._matching(("caption", batch))
            if entry.source != TRAINING
        }
        return {found[key] for key in self.held_ids(list(found))}  # less any whose removal is pending

    def export(self, source: str | None = None) -> Iterator[str]:
        """Lines of JSON, from which `read_source` makes the same entries."""
        for entry in self.entries(source):
            yield json.dumps({"id": entry.id, **entry.as_json()}) + "\n"

    def stats(self) -> Stats:
        generation = self._current()
        sources = Counter(entry.source for entry in self.entries())
        return Stats(
            location=self.store.location,
            entries=sources.total(),
            sources=dict(sorted(sources.items())),
            model=generation.model,
            fingerprint=generation.fingerprint,
            dimension=generation.dimension,
        )

    def remove(self, *, source: str | None = None, ids: Iterable[str] = ()) -> int:
        """Remove the entries of a source and those with the given ids, and count them."""
        doomed = [_parse_id(text) for text in ids]
        if source is not None:
            doomed += [entry.id for entry in self.entries(source)]
        return sum(self._write(partial(self.store.delete, ids=batch)) for batch in batches(doomed))

    def close(self) -> None:
        self.store.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def _matching(self, where: Where | None) -> Iterator[Entry]:
        start: str | None = None
        while True:
            page, start = self._read(partial(self.store.page, start=start, limit=BATCH, where=where))
            yield from page
            if start is None:
                return

    def _current(self) -> Generation:
        if generation := self.store.current():
            return generation
        raise MocaptionError(f"{self.store.location}: there is no database here")

    def _read(self, action: Callable[[Generation], T]) -> T:
        """Act on the current generation, or on its successor if a reindex drops it meanwhile."""
        while True:
            generation = self._current()
            try:
                return action(generation)
            except MocaptionError:
                if self._current() == generation:
                    raise

    def _write(self, action: Callable[[Generation], int]) -> int:
        """A reindex seals a generation before its last copy, so a write counts if no seal follows it."""
        deadline = time.monotonic() + SEAL_WAIT_SECONDS
        changed = 0
        while time.monotonic() < deadline:
            if self._current().sealed:
                time.sleep(0.05)
                continue
            written_to, count = self._read(lambda generation: (generation, action(generation)))
            changed = max(changed, count)
            if not written_to.sealed and self._current() == written_to:
                return changed
        raise MocaptionError(
            f"{self.store.location}: a reindex has closed the database to writes; "
            "if it was killed, run `mocaption db reindex` again"
        )


def batches(items: Iterable[T], size: int = BATCH) -> Iterator[list[T]]:
    remaining = iter(items)
    while batch := list(islice(remaining, size)):
        yield batch


def _of_source(source: str | None) -> Where | None:
    return None if source is None else ("source", [tidy(source)])


def _parse_id(text: str) -> str:
    try:
        return str(uuid.UUID(text))
    except ValueError as error:
        raise MocaptionError(f"{text!r} is not an entry's id; `mocaption db search` shows ids") from error
