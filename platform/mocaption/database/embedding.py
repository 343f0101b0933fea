"""Turning entries into stored vectors. No store is held while the embedder works."""

from collections.abc import Iterable, Iterator

import numpy as np

from mocaption.database.catalogue import batches
from mocaption.database.entries import Entry
from mocaption.database.model import Embedder
from mocaption.errors import MocaptionError


def embedded_batches(
    embedder: Embedder, entries: Iterable[Entry]
) -> Iterator[tuple[list[Entry], np.ndarray]]:
    """Batches of entries with their vectors. Entries that share a low-level text come together."""
    for batch in batches(sorted(entries, key=lambda entry: entry.low_level)):
        yield batch, checked(embedder.embed_entries(batch), len(batch), embedder.dimension)


def checked(vectors: np.ndarray, count: int, dimension: int) -> np.ndarray:
    """One bad vector would spoil the ranking of every later search."""
    if vectors.shape != (count, dimension):
        raise MocaptionError(f"the model gave vectors of shape {vectors.shape}, not {(count, dimension)}")
    vectors = vectors.astype(np.float32, copy=False)
    parts = np.einsum("ij,ij->i", vectors, vectors)
    if not np.allclose(parts, parts.round().clip(min=1), atol=0.04):
        raise MocaptionError("the model gave vectors that are not of unit length; its weights may be damaged")
    return vectors
