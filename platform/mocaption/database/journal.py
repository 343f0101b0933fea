"""What users have added to, and removed from, the default databases.

Each model has a default database of its own. They share this journal, and each replays it when it is
opened. That is how an entry, or its removal, reaches the next model.
"""

import json
import sqlite3
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager
from dataclasses import dataclass
from pathlib import Path

from mocaption.database.entries import Entry
from mocaption.errors import MocaptionError

CHANGES_AT_ONCE = 16_384

# A row is an entry's latest change. `entry` is its JSON, or NULL once it has been removed.
_SCHEMA = """CREATE TABLE IF NOT EXISTS changes (
    position INTEGER PRIMARY KEY AUTOINCREMENT, id TEXT NOT NULL UNIQUE, entry TEXT
)"""


@dataclass(frozen=True)
class Changes:
    added: list[Entry]
    removed: list[str]
    position: int  # of the last of them


@dataclass(frozen=True)
class Step:
    """The journal's position before and after one write."""

    before: int
    after: int


class Journal:
    def __init__(self, path: Path) -> None:
        self._path = path

    def create(self) -> None:
        with self._transaction():
            pass

    def record_added(self, entries: Sequence[Entry]) -> Step:
        return self._record(
            "REPLACE INTO changes (id, entry) SELECT ?1, ?2 "
            "WHERE NOT EXISTS (SELECT 1 FROM changes WHERE id = ?1 AND entry IS NOT NULL)",
            [(entry.id, json.dumps(entry.as_json())) for entry in entries],
        )

    def record_removed(self, ids: Sequence[str]) -> Step:
        """Ids that the journal has never held, such as those of training entries, are passed over."""
        statement = "REPLACE INTO changes (id) SELECT id FROM changes WHERE id = ?"
        return self._record(statement, [(each,) for each in ids])

    def removed(self, ids: Sequence[str]) -> set[str]:
        query = "SELECT 1 FROM changes WHERE id = ? AND entry IS NULL"
        with self._transaction() as journal:
            return {each for each in ids if journal.execute(query, (each,)).fetchone()}

    def since(self, position: int) -> Iterator[Changes]:
        query = "SELECT position, id, entry FROM changes WHERE position > ? ORDER BY position LIMIT ?"
        while self._path.exists():
            with self._transaction() as journal:
                rows = journal.execute(query, (position, CHANGES_AT_ONCE)).fetchall()
            if not rows:
                return
            position = rows[-1][0]
            yield Changes(
                added=[Entry.from_json(json.loads(entry)) for _, _, entry in rows if entry],
                removed=[key for _, key, entry in rows if not entry],
                position=position,
            )

    def _record(self, statement: str, rows: Sequence[tuple[str, ...]]) -> Step:
        last = "SELECT coalesce(max(position), 0) FROM changes"
        with self._transaction() as journal:
            journal.execute("BEGIN IMMEDIATE")
            [before] = journal.execute(last).fetchone()
            journal.executemany(statement, rows)
            return Step(before, *journal.execute(last).fetchone())

    @contextmanager
    def _transaction(self) -> Iterator[sqlite3.Connection]:
        try:
            self._path.parent.mkdir(parents=True, exist_ok=True)
            with closing(sqlite3.connect(self._path, timeout=60)) as connection, connection:
                connection.execute(_SCHEMA)
                yield connection
        except (OSError, sqlite3.Error) as error:
            raise MocaptionError(f"{self._path}: {error}") from error
