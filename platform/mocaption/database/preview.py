"""What a database would hold once it was opened, found without creating or changing anything."""

from collections.abc import Sequence
from contextlib import closing

from mocaption.database.database import CaptionDatabase
from mocaption.database.default import DefaultStore
from mocaption.database.drafts import Draft, ImportReport
from mocaption.database.entries import TRAINING, Entry
from mocaption.database.home import default_location
from mocaption.database.importing import sift
from mocaption.database.model import Model
from mocaption.database.opening import open_store


def preview(location: str | None, model: Model, drafts: Sequence[Draft]) -> tuple[list[Draft], ImportReport]:
    """What `sift` would give on the opened database."""
    with closing(open_store(location or default_location(model.id))) as store:
        database = CaptionDatabase(store, model.embedder) if store.current() else None
        if database:
            database.check_embedder()
        coming = [] if database else model.seed()[0]
        if isinstance(store, DefaultStore):
            coming = coming + [entry for changes in store.pending() for entry in changes.added]
        return sift(drafts, _Unopened(database, coming))


class _Unopened:
    def __init__(self, database: CaptionDatabase | None, coming: list[Entry]) -> None:
        self._database, self._coming = database, coming

    def held_ids(self, ids: Sequence[str]) -> set[str]:
        stored = self._database.held_ids(ids) if self._database else set()
        return stored | {entry.id for entry in self._coming}.intersection(ids)

    def held_captions(self, captions: Sequence[str]) -> set[str]:
        stored = self._database.held_captions(captions) if self._database else set()
        coming = {entry.caption for entry in self._coming if entry.source != TRAINING}
        return stored | coming.intersection(captions)
