"""The three ways in which a `ranked` model finds an entry, side by side in one stored vector.

    wording    its low-level text reads like the measured description
    movement   its text, in anyone's words, tells of the events that were measured
    meaning    its caption fits the motion itself

Each is a unit vector. A query fills one view and leaves the others zero, so its score is a cosine.
"""

import hashlib
import re
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from mocaption.database.entries import Entry
from mocaption.models.arrays import Fitted
from mocaption.models.recogniser import event_features
from mocaption.motion.description import Event
from mocaption.timing.words import Embed

WORDING, MOVEMENT, MEANING = range(3)
SHARPNESS = 3.0
CLAUSE_DECAY = 0.8  # what a description says first matters most
MAX_CLAUSES = 16

_BETWEEN_CLAUSES = re.compile(r",? (?:and|then|while|as) (?=\w+(?:s|ing)\b)|[,;.] ")


@dataclass(eq=False)
class Views(Fitted):
    wording: np.ndarray  # sentence vector x view
    events: list[str]
    anchors: np.ndarray  # the sentence vectors of phrases whose events are known
    bridge: np.ndarray  # anchors x events
    event_rarity: np.ndarray
    caption_head: np.ndarray  # with a last row for the bias
    motion_head: np.ndarray

    @property
    def sizes(self) -> tuple[int, int, int]:
        return self.wording.shape[1], len(self.events), self.motion_head.shape[1]

    def fingerprint(self, text_encoder: str) -> str:
        return hashlib.sha256(text_encoder.encode() + self.to_bytes()).hexdigest()[:16]

    def of_entries(self, entries: Sequence[Entry], embed: Embed) -> np.ndarray:
        captions = embed([entry.caption for entry in entries])
        wording, movement = self._of_texts([entry.low_level for entry in entries], embed)
        movement = unit(movement) + unit(self._events_in(captions))
        return np.hstack([unit(wording), unit(movement), unit(affine(captions, self.caption_head))])

    def of_queries(self, texts: Sequence[str], embed: Embed) -> list[np.ndarray]:
        wording, movement = self._of_texts(texts, embed)
        return [self._alone(WORDING, wording), self._alone(MOVEMENT, movement * self.event_rarity)]

    def of_events(self, events: Sequence[Event]) -> np.ndarray:
        salience, share, count, _ = event_features(events, self.events)
        return self._alone(
            MOVEMENT, salience * np.sqrt(np.minimum(share**2 + 1.4 * count, 1.5)) * self.event_rarity
        )

    def of_code(self, code: np.ndarray) -> np.ndarray:
        return self._alone(MEANING, affine(code, self.motion_head))

    def without(self, view: int, vectors: np.ndarray) -> np.ndarray:
        return vectors * (np.repeat(range(len(self.sizes)), self.sizes) != view)

    def _of_texts(self, texts: Sequence[str], embed: Embed) -> tuple[np.ndarray, np.ndarray]:
        """Clause by clause: measured clauses recur, so the sentence encoder has mostly seen them."""
        clauses = [_BETWEEN_CLAUSES.split(text.lower().rstrip(". "), MAX_CLAUSES) for text in texts]
        rows = {clause: row for row, clause in enumerate({c: None for own in clauses for c in own})}
        vectors = embed(list(rows))
        wording, events = vectors @ self.wording, self._events_in(vectors)
        own_rows = [[rows[clause] for clause in own] for own in clauses]
        decay = CLAUSE_DECAY ** np.arange(MAX_CLAUSES + 1, dtype=np.float32)
        return (
            np.stack([decay[: len(own)] ** 0.25 @ wording[own] for own in own_rows]),
            np.stack([(decay[: len(own), None] * events[own]).max(axis=0) for own in own_rows]),
        )

    def _events_in(self, vectors: np.ndarray) -> np.ndarray:
        return np.maximum(nearness(vectors, self.anchors) @ self.bridge, 0)

    def _alone(self, view: int, vectors: np.ndarray) -> np.ndarray:
        around = sum(self.sizes[:view]), sum(self.sizes[view + 1 :])
        return np.pad(unit(vectors), [(0, 0)] * (vectors.ndim - 1) + [around])


def nearness(some: np.ndarray, others: np.ndarray) -> np.ndarray:
    return np.exp(SHARPNESS * (some @ others.T - 1))


def affine(vectors: np.ndarray, head: np.ndarray) -> np.ndarray:
    return vectors @ head[:-1] + head[-1]


def unit(vectors: np.ndarray) -> np.ndarray:
    return vectors / np.linalg.norm(vectors, axis=-1, keepdims=True).clip(min=1e-9)
