"""The default databases: one for each model in the user's data folder, with the users' entries in common."""

import logging
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from mocaption import storage
from mocaption.database.database import CaptionDatabase
from mocaption.database.edge import EdgeStore
from mocaption.database.entries import TRAINING, Entry
from mocaption.database.home import default_location
from mocaption.database.journal import Journal
from mocaption.database.model import Embedder
from mocaption.database.store import Generation

JOURNAL = "mocaption-journal.sqlite"
POSITION = "journal-position"

log = logging.getLogger(__name__)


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
        if generation == self.current():
            self._journal.record_added([entry for entry in entries if entry.source != TRAINING])
        return super().insert(generation, entries, vectors)

    def delete(self, generation: Generation, ids: Sequence[str]) -> int:
        if generation == self.current():
            self._journal.record_removed(ids)
        return super().delete(generation, ids)

    def catch_up(self, embedder: Embedder) -> None:
        """Replay the changes made since the last time, under this model or any other."""
        position = self._replayed()
        with CaptionDatabase(EdgeStore(self.folder), embedder) as unjournalled:
            while changes := self._journal.since(position):
                removed = unjournalled.remove(ids=changes.removed)
                added = unjournalled.add(changes.added).added
                if added or removed:
                    log.info(
                        "carried over from other models' databases: %d added, %d removed", added, removed
                    )
                position = changes.position
                storage.write_bytes(str(self.folder / POSITION), str(position).encode())

    def _replayed(self) -> int:
        try:
            return int((self.folder / POSITION).read_bytes())
        except (OSError, ValueError):
            return 0  # Replaying from the start is always safe.
