"""The caption database: a store, and the embedder that fills and searches it."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import chain

import numpy as np

from mocaption.database import generations
from mocaption.database.catalogue import Catalogue, batches
from mocaption.database.embedding import checked, embedded_batches
from mocaption.database.entries import Entry, Match, tidy
from mocaption.database.model import Embedder, Model
from mocaption.database.ranking import best_matches, rank
from mocaption.database.store import Generation, Store
from mocaption.errors import MocaptionError

MAX_K = 10_000


@dataclass(frozen=True)
class AddReport:
    added: int
    duplicates: int


class CaptionDatabase(Catalogue):
    """Thread-safe. It caches nothing, so it sees every other process's writes at once."""

    def __init__(self, store: Store, embedder: Embedder) -> None:
        super().__init__(store)
        self.embedder = embedder

    def add(self, entries: Iterable[Entry]) -> AddReport:
        """Store what is new. A duplicate leaves the stored entry, with its source and time, as it is."""
        offered = list(entries)
        distinct: dict[str, Entry] = {}
        for entry in offered:
            entry.check()
            distinct.setdefault(entry.id, entry)
        self.check_embedder()
        for ids in batches(list(distinct)):
            for stored in self._read(partial(self.store.known, ids=ids)):
                del distinct[stored]
        added = sum(
            self._write(partial(self._insert, batch, vectors))
            for batch, vectors in embedded_batches(self.embedder, distinct.values())
        )
        return AddReport(added, len(offered) - added)

    def search(self, queries: Sequence[str], k: int) -> list[list[Match]]:
        """For each low-level text, the k best entries with distinct captions, or all if there are fewer."""
        if not 1 <= k <= MAX_K:
            raise MocaptionError(f"k must be from 1 to {MAX_K:,}, not {k}")
        if isinstance(queries, str):
            raise TypeError("search takes a list of queries, not one string")
        texts = [tidy(query) for query in queries]
        found: dict[str, list[Match]] = {}
        for batch in batches(dict.fromkeys(texts)):
            ways = (self.nearest(vectors, k) for vectors in self.embedder.embed_queries(batch))
            found |= {text: rank(chain(*each))[:k] for text, *each in zip(batch, *ways, strict=True)}
        return [list(found[text]) for text in texts]

    def nearest(self, vectors: np.ndarray, k: int) -> list[list[Match]]:
        """As `search`, for queries that the model has embedded itself."""
        return self._read(partial(self._search, checked(vectors, len(vectors), self.embedder.dimension), k))

    def reindex(self, model: Model) -> None:
        """Move to a model: replace the training entries by its own, and embed the users' entries anew."""
        generations.reindex(self.store, model)
        self.embedder = model.embedder

    def check_embedder(self) -> None:
        """Refuse a database whose vectors can't be compared with the embedder's."""
        self._check(self._current())

    def _check(self, generation: Generation) -> None:
        if generation.fingerprint != self.embedder.fingerprint:
            raise MocaptionError(
                f"{self.store.location}: the database was embedded by encoder {generation.fingerprint[:12]}, "
                f"but this model's is {self.embedder.fingerprint[:12]}; "
                "run `mocaption db reindex` with this model, which keeps the entries that were added"
            )

    def _insert(self, entries: Sequence[Entry], vectors: np.ndarray, generation: Generation) -> int:
        self._check(generation)
        return self.store.insert(generation, entries, vectors)

    def _search(self, vectors: np.ndarray, k: int, generation: Generation) -> list[list[Match]]:
        self._check(generation)
        return best_matches(partial(self.store.nearest, generation), vectors, k)
