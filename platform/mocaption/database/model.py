"""What the database asks of a model."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import Protocol

import numpy as np

from mocaption.database.entries import Entry


class Embedder(Protocol):
    @property
    def fingerprint(self) -> str:
        """Equal for two embedders only if their vectors can be compared."""

    @property
    def dimension(self) -> int: ...

    def embed_entries(self, entries: Sequence[Entry]) -> np.ndarray:
        """One row for each entry: a unit vector, or several side by side."""

    def embed_queries(self, texts: Sequence[str]) -> list[np.ndarray]:
        """For each way to search by a low-level text, one unit vector for each text."""


class LowLevelEmbedder(ABC):
    """One that finds an entry by its low-level text alone."""

    @abstractmethod
    def embed(self, texts: Sequence[str]) -> np.ndarray: ...

    def embed_entries(self, entries: Sequence[Entry]) -> np.ndarray:
        rows = {text: row for row, text in enumerate({entry.low_level: None for entry in entries})}
        return self.embed(list(rows))[[rows[entry.low_level] for entry in entries]]

    def embed_queries(self, texts: Sequence[str]) -> list[np.ndarray]:
        return [self.embed(texts)]


class Model(Protocol):
    @property
    def id(self) -> str:
        """A hash of the whole model."""

    @property
    def embedder(self) -> Embedder: ...

    def seed(self) -> tuple[list[Entry], np.ndarray]:
        """The training entries, with their vectors."""
