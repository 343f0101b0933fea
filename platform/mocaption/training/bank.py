"""The caption database during training: the training set's entries, searched by a matrix product."""

from collections import defaultdict
from collections.abc import Sequence
from datetime import UTC, datetime
from functools import cached_property

import numpy as np
import torch

from mocaption.database.entries import TRAINING, Entry, Match
from mocaption.database.ranking import best_matches
from mocaption.models.model import CaptionModel
from mocaption.timing.words import Embed
from mocaption.training.alignment import PhraseTable
from mocaption.training.corpus import Sample

# Training entries carry no real time: equal runs then give equal models, and users' entries win ties.
UNDATED = datetime.fromtimestamp(0, UTC)
SAMPLES_AT_ONCE = 2048


class Bank:
    """Entries whose vectors are fixed."""

    def __init__(
        self, samples: Sequence[Sample], model: CaptionModel, entries: list[Entry], vectors: np.ndarray
    ) -> None:
        self.samples, self.entries, self._vectors, self._model = samples, entries, vectors, model
        self.phrase_table = PhraseTable(samples, model.phrases) if model.aligner else None

    @property
    def vectors(self) -> np.ndarray:
        """One for each entry."""
        return self._vectors

    @cached_property
    def meanings(self) -> np.ndarray:
        return _meanings(self.samples, self._model.phrases)

    def search(self, queries: Sequence[str], k: int) -> list[list[Match]]:
        wording, _ = self._model.views.of_queries(queries, self._model.phrases)
        return self.nearest(wording, k)

    def nearest(self, vectors: np.ndarray, k: int) -> list[list[Match]]:
        return best_matches(self._nearest, vectors.astype(np.float32) @ self.vectors.astype(np.float32).T, k)

    def _nearest(self, scores: np.ndarray, limit: int) -> list[list[Match]]:
        best = torch.from_numpy(scores).topk(min(limit, len(self.entries)))
        return [
            [
                Match(self.entries[i], score)
                for i, score in zip(indices, values, strict=True)
                if score > -np.inf
            ]
            for indices, values in zip(best.indices.tolist(), best.values.tolist(), strict=True)
        ]


class CaptionBank(Bank):
    """Entries that are found by their low-level text, whose vectors change as the text encoder trains."""

    def __init__(self, samples: Sequence[Sample], model: CaptionModel) -> None:
        self.texts = sorted({sample.low_level for sample in samples})
        self._row_of = {text: row for row, text in enumerate(self.texts)}
        index_of: dict[tuple[str, str], int] = {}
        self._entries_of: dict[str, list[int]] = defaultdict(list)
        for sample in samples:
            for caption in sample.captions:
                index = index_of.setdefault((caption, sample.low_level), len(index_of))
                self._entries_of[sample.group].append(index)
        self._rows = np.array([self._row_of[low_level] for _, low_level in index_of])
        entries = [Entry(caption, low_level, TRAINING, UNDATED) for caption, low_level in index_of]
        super().__init__(
            samples, model, entries, np.zeros((len(self.texts), model.text_encoder.dimension), np.float32)
        )

    @property
    def vectors(self) -> np.ndarray:
        return self._vectors[self._rows]

    def refresh(self, vectors: np.ndarray) -> None:
        """Take new vectors, one for each of `texts`."""
        self._vectors[:] = vectors

    def vector(self, text: str) -> np.ndarray:
        return self._vectors[self._row_of[text]]

    def search(self, queries: Sequence[str], k: int, leaving_out: Sequence[str] = ()) -> list[list[Match]]:
        """Ranked as a database ranks. `leaving_out` names, for each query, a group that it must not find."""
        by_text = (
            torch.from_numpy(self._model.text_encoder.embed(queries)) @ torch.from_numpy(self._vectors).T
        )
        scores = by_text.numpy()[:, self._rows]
        for row, group in zip(scores, leaving_out, strict=False):
            row[self._entries_of[group]] = -np.inf
        return best_matches(self._nearest, scores, k)


def _meanings(samples: Sequence[Sample], embed: Embed) -> np.ndarray:
    """For each sample, a unit vector for how its captions differ from the average caption."""
    means = []
    for first in range(0, len(samples), SAMPLES_AT_ONCE):
        captions = [sample.captions for sample in samples[first : first + SAMPLES_AT_ONCE]]
        vectors = embed([caption for own in captions for caption in own])
        means += [own.mean(axis=0) for own in np.split(vectors, np.cumsum(list(map(len, captions)))[:-1])]
    centred = np.stack(means) - np.mean(means, axis=0)
    return centred / np.linalg.norm(centred, axis=1, keepdims=True).clip(min=1e-6)
