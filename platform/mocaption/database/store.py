"""The interface to Qdrant, embedded or on a server.

A database is a series of generations. Each is one Qdrant collection, embedded by one encoder. One is
current; seeding and reindexing fill the next out of sight and then publish it in a single step.
"""

from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass
from hashlib import sha256
from typing import Any, Protocol

import numpy as np

from mocaption.database.entries import Entry, Match
from mocaption.errors import MocaptionError

FORMAT = 1
VECTOR = "low_level"

Where = tuple[str, Sequence[str]]  # a field of the entries, and the values that it may have


@dataclass(frozen=True)
class Generation:
    number: int
    model: str  # the id of the model that supplied the training entries
    fingerprint: str  # of the embedder that made the vectors
    dimension: int
    sealed: bool = False  # about to be replaced, so a write to it no longer counts

    @property
    def name(self) -> str:
        """The same for every attempt to build it, so that racing and interrupted builds share their work."""
        return f"{self.number}-{sha256(f'{self.model} {self.fingerprint}'.encode()).hexdigest()[:12]}"

    def supersedes(self, name: str) -> bool:
        number, _, digest = name.partition("-")
        return number.isdecimal() and len(digest) == 12 and int(number) < self.number

    def as_json(self) -> dict[str, Any]:
        return {"format": FORMAT, **asdict(self)}

    @classmethod
    def from_json(cls, record: Mapping[str, Any], location: str) -> "Generation":
        """Unknown keys are passed over, so a release can add one without raising the format."""
        try:
            if record["format"] > FORMAT:
                raise MocaptionError(
                    f"{location}: the database has format {record['format']}, and this release reads "
                    f"up to format {FORMAT}; upgrade mocaption"
                )
            return cls(*(record[key] for key in ("number", "model", "fingerprint", "dimension", "sealed")))
        except (KeyError, TypeError) as error:
            raise MocaptionError(f"{location}: the record of the database's format is damaged") from error


class Store(Protocol):
    """Thread-safe. Arguments and results are plain values, so a proxy can stand in for a store.

    A write is durable when it returns. Repeating a call does no harm. Every fault is a MocaptionError.
    """

    @property
    def location(self) -> str: ...

    def current(self) -> Generation | None:
        """The published generation, if the database has been created."""

    def prepare(self, generation: Generation) -> None:
        """Make room for a generation, unless that was done before."""

    def publish(self, generation: Generation, replacing: Generation | None) -> bool:
        """Make it current and drop earlier numbers, provided that `replacing` is still current."""

    def known(self, generation: Generation, ids: Sequence[str]) -> set[str]:
        """Those of the ids that are stored."""

    def insert(self, generation: Generation, entries: Sequence[Entry], vectors: np.ndarray) -> int:
        """Store the distinct entries whose ids are new, and count them."""

    def delete(self, generation: Generation, ids: Sequence[str]) -> int:
        """Delete the entries, and count those that were there."""

    def nearest(self, generation: Generation, vectors: np.ndarray, limit: int) -> list[list[Match]]:
        """The exact best matches of each vector. Ties come in any order."""

    def page(
        self, generation: Generation, start: str | None, limit: int, where: Where | None = None
    ) -> tuple[list[Entry], str | None]:
        """Entries in order of id from `start` on, and the start of the next page if there is one."""

    def close(self) -> None:
        """Let go of files and connections."""
