"""The pipeline's stages, batch in and batch out. Python calls them in a row; Ray Serve deploys each.

prepare ─> encode ─> describe ─> retrieve ─> caption
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Protocol

import numpy as np

from mocaption.config import Method, ModelConfig, Query
from mocaption.models.inputs import motion_patches
from mocaption.motion import Motion, description
from mocaption.results import Result, Retrieved, Segment

if TYPE_CHECKING:
    from torch import Tensor

    from mocaption.database.entries import Match
    from mocaption.models.decoder import TextDecoder
    from mocaption.models.motion_encoder import MotionEncoder

BATCH_SIZE = 16
TIME_DECIMALS = 3
SCORE_DECIMALS = 3


class Model(Protocol):
    """A model folder, or a model in training."""

    config: ModelConfig

    @property
    def motion_encoder(self) -> "MotionEncoder": ...
    @property
    def decoder(self) -> "TextDecoder": ...


class Database(Protocol):
    def search(self, queries: Sequence[str], k: int) -> list[list["Match"]]: ...


@dataclass(frozen=True)
class Work:
    """One motion on its way through the stages."""

    id: str
    start: float
    end: float
    motion: np.ndarray  # patches of features, until `encode` makes them the decoder's tokens
    low_level: str | None  # measured at the start, or else written by `describe`
    retrieved: tuple[Retrieved, ...] = ()


def writes_query(config: ModelConfig) -> bool:
    """Whether `describe` has anything to do for this model."""
    return config.writes_query


def prepare(id: str, motion: Motion, config: ModelConfig) -> Work:
    """The one stage that can refuse a motion. It takes one at a time, so a bad one never fails a batch."""
    low_level = None if writes_query(config) else description.describe(motion)
    return Work(id, motion.start, motion.end, motion_patches(motion, config.features), low_level)


def encode(batch: Sequence[Work], model: Model) -> list[Work]:
    import torch

    with torch.no_grad():
        encoded = model.motion_encoder.each([work.motion for work in batch])
    return [replace(work, motion=tokens.cpu().numpy()) for work, tokens in zip(batch, encoded, strict=True)]


def describe(batch: Sequence[Work], model: Model) -> list[Work]:
    if not writes_query(model.config):
        return list(batch)
    written = model.decoder.describe(_motion_tokens(batch))
    return [replace(work, low_level=text) for work, text in zip(batch, written, strict=True)]


def retrieve(batch: Sequence[Work], model: Model, database: Database) -> list[Work]:
    if not model.config.retrieves:
        return list(batch)
    found = database.search([str(work.low_level) for work in batch], model.config.k)
    return [
        replace(work, retrieved=tuple(map(_retrieved, matches)))
        for work, matches in zip(batch, found, strict=True)
    ]


def caption(batch: Sequence[Work], model: Model) -> list[Result]:
    method = model.config.method
    if method is Method.top1:
        best = [work.retrieved[0] if work.retrieved else Retrieved("", 0.0, "") for work in batch]
        return [_result(work, top.caption, max(top.score, 0)) for work, top in zip(batch, best, strict=True)]
    written = model.decoder.caption(
        _motion_tokens(batch),
        [w.low_level if model.config.retrieves else None for w in batch],
        [[f.caption for f in w.retrieved] for w in batch],
    )
    return [_result(work, w.text, w.probability) for work, w in zip(batch, written, strict=True)]


def run(batch: Sequence[Work], model: Model, database: Database) -> list[Result]:
    """Every stage after `prepare`."""
    return caption(retrieve(describe(encode(batch, model), model), model, database), model) if batch else []


def _motion_tokens(batch: Sequence[Work]) -> list["Tensor"]:
    import torch

    return [torch.tensor(work.motion) for work in batch]


def _retrieved(match: "Match") -> Retrieved:
    return Retrieved(match.entry.caption, round(match.score, SCORE_DECIMALS), match.entry.source)


def _result(work: Work, text: str, confidence: float) -> Result:
    start, end = round(work.start, TIME_DECIMALS), round(work.end, TIME_DECIMALS)
    return Result(
        id=work.id,
        duration=round(work.end - work.start, TIME_DECIMALS),
        caption=text,
        confidence=round(confidence, SCORE_DECIMALS),
        low_level=str(work.low_level),
        retrieved=list(work.retrieved),
        segments=[Segment(start, end, text, words=[])],
    )
