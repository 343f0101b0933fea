"""A model for tests, whose vectors are sums of hashed words."""

import zlib
from datetime import UTC, datetime

import numpy as np

from mocaption.database import TRAINING, Entry
from mocaption.database.model import LowLevelEmbedder

LONG_AGO = datetime(2020, 1, 1, tzinfo=UTC)


class HashingEmbedder(LowLevelEmbedder):
    def __init__(self, fingerprint, dimension):
        self.fingerprint, self.dimension = fingerprint, dimension
        self.embedded = []
        self.before_embedding = lambda: None

    def embed(self, texts):
        self.before_embedding()
        self.embedded += texts
        sums = np.array([sum(map(self._word, text.split())) for text in texts], dtype=np.float32)
        return sums / np.linalg.norm(sums, axis=1, keepdims=True)

    def _word(self, word):
        seed = zlib.crc32(f"{self.fingerprint} {word}".encode())
        return np.random.default_rng(seed).normal(size=self.dimension)


class HashingModel:
    def __init__(self, name="first", dimension=32):
        self.id = name
        self.embedder = HashingEmbedder(f"{name}-encoder", dimension)
        self.training = [
            Entry(f"{name} walks", "legs step forward", TRAINING, LONG_AGO),
            Entry(f"{name} waves", "right arm swings overhead", TRAINING, LONG_AGO),
        ]

    def seed(self):
        embedder = HashingEmbedder(self.embedder.fingerprint, self.embedder.dimension)
        return self.training, embedder.embed([entry.low_level for entry in self.training])


def entry(caption, low_level=None, source="mine"):
    return Entry(caption, low_level or f"limbs {caption}", source)


def captions(database, source=None):
    return sorted(each.caption for each in database.entries(source))
