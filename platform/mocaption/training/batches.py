"""The part of a step that has no gradient: write the query, retrieve, and lay out the decoder's rows."""

from collections.abc import Sequence
from dataclasses import dataclass
from difflib import SequenceMatcher

import numpy as np
import torch

from mocaption.config import LossConfig, Positive
from mocaption.models.decoder import CAPTION
from mocaption.models.model import CaptionModel
from mocaption.models.vocabulary import words_of
from mocaption.training.alignment import AlignmentBatch
from mocaption.training.bank import CaptionBank
from mocaption.training.examples import Example
from mocaption.training.packing import Packed, Row, Text, lay_out, pack

NEARLY_EQUAL = 0.9  # the share of matching words above which a text is no negative


@dataclass(frozen=True)
class Triplet:
    query: str
    positive: np.ndarray
    negative: np.ndarray | None


@dataclass(frozen=True)
class Batch:
    motions: list[np.ndarray]
    packed: Packed
    triplets: list[Triplet]  # none when the text encoder doesn't train
    meanings: np.ndarray | None  # of each clip's captions, for a model with a summary token
    alignment: AlignmentBatch | None


@torch.no_grad()
def make_batches(
    examples: Sequence[Example], model: CaptionModel, bank: CaptionBank, config: LossConfig, count: int = 1
) -> list[Batch]:
    """`count` equal micro-batches, each of rows of like length so that little of it is padding.

    `model` must be in evaluation mode: queries are written as they will be in use.
    """
    device = model.motion_encoder.mean.device
    randoms = [np.random.default_rng(example.seed) for example in examples]
    queries, retrieved = _retrieve(examples, model, bank, config, randoms)
    rows = [_row(*each, model, config) for each in zip(examples, queries, retrieved, randoms, strict=True)]
    contrasted = any(parameter.requires_grad for parameter in model.text_encoder.parameters())

    def batch(chosen: np.ndarray) -> Batch:
        triplets = [
            _triplet(examples[i], str(queries[i]), bank, config.positive, randoms[i])
            for i in chosen
            if contrasted
        ]
        timings = [timing for i in chosen if (timing := examples[i].timing)]
        return Batch(
            motions=[examples[i].patches for i in chosen],
            packed=pack([rows[i] for i in chosen], device),
            triplets=triplets,
            meanings=bank.meanings[[examples[i].sample for i in chosen]] if model.summary_head else None,
            alignment=bank.phrase_table.batch(timings) if bank.phrase_table else None,
        )

    return [batch(part) for part in np.split(np.argsort([len(row) for row in rows], kind="stable"), count)]


def _retrieve(
    examples: Sequence[Example],
    model: CaptionModel,
    bank: CaptionBank,
    config: LossConfig,
    randoms: list[np.random.Generator],
) -> tuple[Sequence[str | None], list[list[str]]]:
    if not model.config.retrieves:
        return [None] * len(examples), [[] for _ in examples]
    queries = [example.query for example in examples if example.query is not None]
    queries = queries or model.decoder.describe(model.motion_encoder.each([e.patches for e in examples]))
    own_groups = [bank.samples[example.sample].group for example in examples]
    found = bank.search(queries, model.config.k + config.extra_candidates, leaving_out=own_groups)
    # A prompt drawn from a wider list keeps the decoder from trusting the best matches blindly.
    return queries, [
        [matches[i].entry.caption for i in sorted(random.permutation(len(matches))[: model.config.k])]
        for matches, random in zip(found, randoms, strict=True)
    ]


def _row(
    example: Example,
    query: str | None,
    retrieved: list[str],
    random: np.random.Generator,
    model: CaptionModel,
    config: LossConfig,
) -> Row:
    decoder = model.decoder
    prompt, captions = decoder.prompt(query, retrieved), []
    for caption in example.captions:
        inputs = tokens = decoder.caption_tokens(caption, prompt.loans)
        if stand_ins := decoder.vocabulary.unwritable({}):
            # Hiding words also teaches the decoder to read on past a slot, as past any word it doesn't know.
            hidden = random.random(len(tokens)) < config.word_dropout
            inputs = np.where(hidden, random.choice(stand_ins, len(tokens)), tokens).tolist()
        captions.append(Text([CAPTION, *inputs], [*tokens, decoder.end]))
    low_level = None
    if query is not None and config.low_level:
        tokens = decoder.low_level_tokens(example.low_level)
        low_level = Text(tokens, [*tokens[1:], decoder.end])
    return lay_out(model.motion_encoder.token_count(example.patches), low_level, prompt.tokens, captions)


def _triplet(
    example: Example, query: str, bank: CaptionBank, positive: Positive, random: np.random.Generator
) -> Triplet:
    indices = [example.sample, int(random.integers(len(bank.samples)))]
    own, other = (bank.samples[index] for index in indices)
    if positive is Positive.caption:
        vectors, texts = bank.meanings[indices], (own.captions[0], other.captions[0])
    else:
        texts = own.low_level, other.low_level
        vectors = np.stack([bank.vector(text) for text in texts])
    likeness = SequenceMatcher(None, words_of(texts[0]), words_of(texts[1])).ratio()
    return Triplet(
        query, vectors[0], vectors[1] if own.group != other.group and likeness < NEARLY_EQUAL else None
    )
