"""Turning entries into stored vectors. No store is held while the embedder works."""

from collections.abc import Iterable, Iterator, Sequence

import numpy as np

from mocaption.database.catalogue import batches
from mocaption.database.entries import Entry
from mocaption.database.model import Embedder
from mocaption.errors import MocaptionError


def embed(embedder: Embedder, texts: Sequence[str]) -> np.ndarray:
    return checked(embedder.embed(texts), len(texts), embedder.dimension)


def embedded_batches(
    embedder: Embedder, entries: Iterable[Entry]
) -> Iterator[tuple[list[Entry], np.ndarray]]:
    """Batches of entries with their vectors. Entries that share a low-level text share one embedding."""
    by_text: dict[str, list[Entry]] = {}
    for entry in entries:
        by_text.setdefault(entry.low_level, []).append(entry)
    for texts in batches(by_text):
        vector_of = dict(zip(texts, embed(embedder, texts), strict=True))
        for batch in batches(entry for text in texts for entry in by_text[text]):
            yield batch, np.stack([vector_of[entry.low_level] for entry in batch])


def checked(vectors: np.ndarray, count: int, dimension: int) -> np.ndarray:
    """One bad vector would spoil the ranking of every later search."""
    if vectors.shape != (count, dimension):
        raise MocaptionError(f"the model gave vectors of shape {vectors.shape}, not {(count, dimension)}")
    if not np.allclose(np.linalg.norm(vectors, axis=1), 1, atol=0.02):
        raise MocaptionError("the model gave vectors that are not of unit length; its weights may be damaged")
    return vectors.astype(np.float32, copy=False)
