"""The pipeline's stages, batch in and batch out. Python calls them in a row; Ray Serve deploys each.

    encode ─> describe ─> retrieve ─> caption ─> align

`takes` turns a motion into the Work that goes in, and what comes out into a Result.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any, Protocol

import numpy as np

from mocaption import timing
from mocaption.config import Method, ModelConfig
from mocaption.consensus import most_agreed, on_measured_side
from mocaption.results import Retrieved, Word

if TYPE_CHECKING:
    from torch import Tensor

    from mocaption.database.entries import Match
    from mocaption.models.motion_encoder import MotionEncoder

NAMES = ("encode", "describe", "retrieve", "caption", "align")
BATCH_SIZE = 16
SCORE_DECIMALS = 3


class Model(Protocol):
    """A model folder, or a model in training."""

    config: ModelConfig

    @property
    def motion_encoder(self) -> "MotionEncoder": ...
    @property
    def decoder(self) -> Any: ...
    @property
    def aligner(self) -> Any: ...
    @property
    def phrases(self) -> Callable[[Sequence[str]], np.ndarray]: ...


class Database(Protocol):
    def search(self, queries: Sequence[str], k: int) -> list[list["Match"]]: ...


@dataclass(frozen=True)
class Work:
    """One stretch of motion on its way through the stages. What is given already, no stage replaces."""

    start: float
    end: float
    motion: np.ndarray  # patches of features, until `encode` makes them the decoder's tokens
    frames: np.ndarray | None  # the features of every frame, if the words are to be timed
    low_level: str | None = None
    retrieved: tuple[Retrieved, ...] = ()
    caption: str | None = None
    confidence: float = 1.0
    words: tuple[Word, ...] = ()


@dataclass(frozen=True)
class Stages:
    model: Model
    database: Database

    def encode(self, batch: Sequence[Work]) -> list[Work]:
        import torch

        with torch.no_grad():
            encoded = self.model.motion_encoder.each([work.motion for work in batch])
        return [
            replace(work, motion=tokens.cpu().numpy()) for work, tokens in zip(batch, encoded, strict=True)
        ]

    def describe(self, batch: Sequence[Work]) -> list[Work]:
        written = self.model.decoder.describe(_motion_tokens(batch))
        return [replace(work, low_level=text) for work, text in zip(batch, written, strict=True)]

    def retrieve(self, batch: Sequence[Work]) -> list[Work]:
        found = self.database.search([str(work.low_level) for work in batch], self.model.config.k)
        return [
            replace(work, retrieved=tuple(map(as_retrieved, matches)))
            for work, matches in zip(batch, found, strict=True)
        ]

    def caption(self, batch: Sequence[Work]) -> list[Work]:
        config = self.model.config
        if config.method is Method.top1:
            best = [work.retrieved[0] if work.retrieved else Retrieved("", 0.0, "") for work in batch]
            written = [(top.caption, max(top.score, 0.0)) for top in best]
        else:
            queries = [work.low_level if config.retrieves else None for work in batch]
            retrieved = [work.retrieved for work in batch]
            candidates = self.model.decoder.caption(_motion_tokens(batch), queries, retrieved)
            texts = [[candidate.text for candidate in own] for own in candidates]
            chosen = most_agreed(texts, retrieved, lambda some: self.model.phrases(some))
            written = [own[index] for own, index in zip(candidates, chosen, strict=True)]
        if config.method is Method.complete and not config.writes_query:
            written = [
                (on_measured_side(text, str(w.low_level)), p)
                for w, (text, p) in zip(batch, written, strict=True)
            ]
        return [
            replace(work, caption=text, confidence=confidence)
            for work, (text, confidence) in zip(batch, written, strict=True)
        ]

    def align(self, batch: Sequence[Work]) -> list[Work]:
        texts, spans = [str(work.caption) for work in batch], [(work.start, work.end) for work in batch]
        if self.model.config.aligner:
            frames = [np.asarray(work.frames) for work in batch]
            timed = timing.align(frames, texts, spans, self.model.aligner, self.model.phrases)
        else:
            timed = self.model.decoder.align(_motion_tokens(batch), texts, spans)
        return [replace(work, words=tuple(words)) for work, words in zip(batch, timed, strict=True)]

    def run(self, works: Sequence[Work]) -> list[Work]:
        """Take each Work through the stages that it needs, in batches of like length."""
        done = list(works)
        by_length = sorted(range(len(done)), key=lambda index: len(done[index].motion))
        for first in range(0, len(done), BATCH_SIZE):
            batch = by_length[first : first + BATCH_SIZE]
            routes = {index: route(done[index], self.model.config) for index in batch}
            for name in NAMES:
                if waiting := [index for index in batch if name in routes[index]]:
                    for index, work in zip(
                        waiting, getattr(self, name)([done[i] for i in waiting]), strict=True
                    ):
                        done[index] = work
        return done

    def loaded(self, name: str) -> Callable[[Sequence[Work]], list[Work]]:
        """One stage, with its networks loaded now and not on its first batch."""
        if name == "retrieve":
            self.database.search(["stands"], 1)
        config = self.model.config
        networks = {
            "encode": ["motion_encoder"],
            "describe": ["decoder"],
            "caption": ["decoder", "phrases"] if config.decoder.beams > 1 else ["decoder"],
            "align": ["aligner", "phrases"] if config.aligner else ["decoder"],
        }
        for network in networks.get(name, []):
            getattr(self.model, network)
        return getattr(self, name)


def used_by(config: ModelConfig) -> list[str]:
    """The stages that a model has work for."""
    optional = {"describe": config.writes_query, "retrieve": config.retrieves, "align": config.times_words}
    return [name for name in NAMES if optional.get(name, True)]


def route(work: Work, config: ModelConfig) -> list[str]:
    """The stages that a new Work needs, in order."""
    needed = {
        "encode": work.caption is None or (work.frames is not None and config.aligner is None),
        "describe": work.low_level is None,
        "retrieve": work.caption is None and config.retrieves,
        "caption": work.caption is None,
        "align": work.frames is not None,
    }
    return [name for name in NAMES if needed[name]]


def _motion_tokens(batch: Sequence[Work]) -> list["Tensor"]:
    import torch

    return [torch.tensor(work.motion) for work in batch]


def as_retrieved(match: "Match") -> Retrieved:
    return Retrieved(match.entry.caption, round(match.score, SCORE_DECIMALS), match.entry.source)
