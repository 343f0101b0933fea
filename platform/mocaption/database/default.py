"""The default databases: one for each model in the user's data folder, with the users' entries in common."""

import logging
import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import TypeVar

import numpy as np

from mocaption import storage
from mocaption.database.database import CaptionDatabase
from mocaption.database.edge import EdgeStore
from mocaption.database.entries import TRAINING, Entry
from mocaption.database.home import default_location
from mocaption.database.journal import Changes, Journal, Step
from mocaption.database.model import Embedder
from mocaption.database.store import Generation

JOURNAL = "mocaption-journal.sqlite"
POSITION = "journal-position"

T = TypeVar("T")

log = logging.getLogger(__name__)
_marking = threading.Lock()  # The threads of a process stage a file under the same name.


def is_default(folder: Path) -> bool:
    """Also when it is named by its path, or by a process that has another home."""
    return (folder.parent / JOURNAL).exists() or folder == Path(default_location(folder.name)).resolve()


class DefaultStore(EdgeStore):
    """Enters each change by a user in the journal, before it is made."""

    def __init__(self, folder: Path) -> None:
        super().__init__(folder)
        self._journal = Journal(folder.parent / JOURNAL)

    def known(self, generation: Generation, ids: Sequence[str]) -> set[str]:
        # An entry whose removal has yet to be replayed is no duplicate: adding it must cancel the removal.
        return super().known(generation, ids) - self._journal.removed(ids)

    def insert(self, generation: Generation, entries: Sequence[Entry], vectors: np.ndarray) -> int:
        by_users = [entry for entry in entries if entry.source != TRAINING]
        with self._journalled(generation, self._journal.record_added, by_users):
            return super().insert(generation, entries, vectors)

    def delete(self, generation: Generation, ids: Sequence[str]) -> int:
        with self._journalled(generation, self._journal.record_removed, ids):
            return super().delete(generation, ids)

    def pending(self) -> Iterator[Changes]:
        """The changes that other models' databases have had, and this one has not."""
        return self._journal.since(self._replayed())

    def catch_up(self, embedder: Embedder) -> None:
        self._journal.create()  # which marks the folders beside it as default databases
        with CaptionDatabase(EdgeStore(self.folder), embedder) as unjournalled:
            for changes in self.pending():
                removed = unjournalled.remove(ids=changes.removed)
                added = unjournalled.add(changes.added).added
                if added or removed:
                    log.info(
                        "carried over from other models' databases: %d added, %d removed", added, removed
                    )
                self._mark(changes.position)

    @contextmanager
    def _journalled(self, generation: Generation, record: Callable[[T], Step], change: T) -> Iterator[None]:
        """A change made here needs no replay, which after a large import would slow the next opening."""
        step = record(change) if generation == self.current() else None
        yield
        if step and self._replayed() == step.before != step.after and generation == self.current():
            self._mark(step.after)

    def _mark(self, position: int) -> None:
        with _marking:
            storage.write_bytes(str(self.folder / POSITION), str(position).encode())

    def _replayed(self) -> int:
        try:
            return int((self.folder / POSITION).read_bytes())
        except (OSError, ValueError):
            return 0  # Replaying from the start is always safe.
