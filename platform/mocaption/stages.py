"""The pipeline's stages, batch in and batch out. Python calls them in a row; Ray Serve deploys each.

    encode ─> describe ─> retrieve ─> caption ─> align

`takes` turns a motion into the Work that goes in, and what comes out into a Result.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING, Any, Protocol

import numpy as np

from mocaption import timing
from mocaption.choice import leads
from mocaption.choice.candidates import acceptable, best_ranked
from mocaption.choice.consensus import most_agreed
from mocaption.choice.judge import Judge
from mocaption.choice.leads import Leads, as_retrieved
from mocaption.config import Method, ModelConfig
from mocaption.motion.description import Event
from mocaption.results import Retrieved, Word

if TYPE_CHECKING:
    from torch import Tensor

    from mocaption.database.entries import Match
    from mocaption.models.recogniser import Recogniser
    from mocaption.models.views import Views
    from mocaption.models.vocabulary import Written

NAMES = ("encode", "describe", "retrieve", "caption", "align")
BATCH_SIZE = 16


class Model(Protocol):
    """A model folder, or a model in training."""

    config: ModelConfig

    @property
    def motion_encoder(self) -> Any: ...
    @property
    def recogniser(self) -> "Recogniser": ...
    @property
    def views(self) -> "Views": ...
    @property
    def decoder(self) -> Any: ...
    @property
    def aligner(self) -> Any: ...
    @property
    def phrases(self) -> Callable[[Sequence[str]], np.ndarray]: ...


class Database(Protocol):
    def search(self, queries: Sequence[str], k: int) -> list[list["Match"]]: ...
    def nearest(self, vectors: np.ndarray, k: int) -> list[list["Match"]]: ...


@dataclass(frozen=True)
class Work:
    """One stretch of motion on its way through the stages. What is given already, no stage replaces."""

    start: float
    end: float
    motion: np.ndarray  # patches of features or a signature, until `encode` makes it what the decoder reads
    frames: np.ndarray | None  # the features of every frame, if the words are to be timed
    events: tuple[Event, ...] = ()  # those behind a measured `low_level`
    low_level: str | None = None
    handover: Any = None  # in a service, where the first pass left its reading of the motion
    retrieved: tuple[Retrieved, ...] = ()
    leads: Leads = field(default_factory=Leads)
    caption: str | None = None
    confidence: float = 1.0
    words: tuple[Word, ...] = ()


@dataclass(frozen=True)
class Stages:
    model: Model
    database: Database

    def encode(self, batch: Sequence[Work]) -> list[Work]:
        if self.model.config.method is Method.ranked:
            return [
                replace(work, motion=self.model.recogniser.code(work.motion, work.events)) for work in batch
            ]
        import torch

        # One at a time: padding changes the last bits, and an int8 decoder could turn that into a word.
        with torch.no_grad():
            return [replace(w, motion=self.model.motion_encoder([w.motion]).cpu().numpy()) for w in batch]

    def describe(self, batch: Sequence[Work]) -> list[Work]:
        written = self.model.decoder.describe(_motion_tokens(batch))
        return [replace(work, low_level=text) for work, text in zip(batch, written, strict=True)]

    def retrieve(self, batch: Sequence[Work]) -> list[Work]:
        if self.model.config.method is Method.ranked:
            return self._retrieve_by_views(batch)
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
            written = list(self._ranked(batch) if config.method is Method.ranked else self._agreed(batch))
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
        ranked = config.method is Method.ranked
        chooser = ["recogniser"] if ranked else ["phrases"] if config.decoder.beams > 1 else []
        networks = {
            "encode": ["recogniser" if ranked else "motion_encoder"],
            "describe": ["decoder"],
            "caption": ["decoder", *chooser],
            "align": ["aligner", "phrases"] if config.aligner else ["decoder"],
        }
        for network in networks.get(name, []):
            getattr(self.model, network)
        return getattr(self, name)

    def _retrieve_by_views(self, batch: Sequence[Work]) -> list[Work]:
        views, k = self.model.views, self.model.config.k
        wording, _ = views.of_queries([str(work.low_level) for work in batch], self.model.phrases)
        found = (
            self.database.nearest(wording, k),
            self.database.nearest(np.stack([views.of_events(w.events) for w in batch]), leads.BY_MOVEMENT),
            self.database.nearest(np.stack([views.of_code(w.motion) for w in batch]), leads.BY_MEANING),
        )
        fused = (leads.fuse(str(work.low_level), k, *own) for work, *own in zip(batch, *found, strict=True))
        return [
            replace(w, retrieved=shown, leads=rest) for w, (shown, rest) in zip(batch, fused, strict=True)
        ]

    def _ranked(self, batch: Sequence[Work]) -> list["Written"]:
        written = self.model.decoder.write([work.motion for work in batch])
        judges = (Judge(self.model.recogniser, work.motion, work.leads.voters, work.events) for work in batch)
        return [
            best_ranked(own, work.leads, work.events, judge)
            for own, work, judge in zip(written, batch, judges, strict=True)
        ]

    def _agreed(self, batch: Sequence[Work]) -> list["Written"]:
        queries = [work.low_level if self.model.config.retrieves else None for work in batch]
        retrieved = [work.retrieved for work in batch]
        candidates = self.model.decoder.caption(_motion_tokens(batch), queries, retrieved)
        if self.model.config.method is Method.complete and not self.model.config.writes_query:
            candidates = [acceptable(own, w.events) for own, w in zip(candidates, batch, strict=True)]
        texts = [[candidate.text for candidate in own] for own in candidates]
        chosen = most_agreed(texts, retrieved, lambda some: self.model.phrases(some))
        return [own[index] for own, index in zip(candidates, chosen, strict=True)]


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
