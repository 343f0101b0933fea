"""What the database asks of a model."""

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

    def embed(self, texts: Sequence[str]) -> np.ndarray:
        """One float32 row of unit length for each text."""


class Model(Protocol):
    @property
    def id(self) -> str:
        """A hash of the whole model."""

    @property
    def embedder(self) -> Embedder: ...

    def seed(self) -> tuple[list[Entry], np.ndarray]:
        """The training entries, with their vectors."""
