"""The part of a step that has no gradient: write the query, retrieve, and lay out the decoder's rows."""

from collections.abc import Sequence
from difflib import SequenceMatcher

import numpy as np
import torch

from mocaption.config import LossConfig, Method
from mocaption.models.decoder import CAPTION
from mocaption.models.hicam2t import HiCAM2T
from mocaption.models.vocabulary import words_of
from mocaption.training.bank import CaptionBank
from mocaption.training.examples import Example
from mocaption.training.objective import Batch, Triplets
from mocaption.training.packing import Row, Text, pack

NEARLY_EQUAL = 0.9  # the share of matching words above which a text is no negative
# A word that the caption doesn't use is forgotten less often than one that it does. So the decoder learns
# that a new word deserves attention, as it does when a user has taken the trouble to add it.
UNUSED_WORD_SHARE = 0.25
SHORTEST_CONTENT_WORD = 4
COMMON_WORDS = frozenset(
    {
        "person",
        "human",
        "someone",
        "somebody",
        "then",
        "their",
        "with",
        "while",
        "from",
        "that",
        "left",
        "right",
    }
)


@torch.no_grad()
def make_batch(examples: Sequence[Example], model: HiCAM2T, bank: CaptionBank, config: LossConfig) -> Batch:
    """`model` must be in evaluation mode: queries are written as they will be in use."""
    device = model.motion_encoder.mean.device
    motions = [example.patches for example in examples]
    randoms = [np.random.default_rng(example.seed) for example in examples]
    if model.config.method is Method.base:
        rows = [_row(e, None, [], model, config, random) for e, random in zip(examples, randoms, strict=True)]
        return Batch(motions, pack(rows, device), None)

    queries = [example.query for example in examples if example.query is not None]
    queries = queries or model.decoder.describe(model.motion_encoder.each(motions))
    own_groups = [bank.samples[example.sample].group for example in examples]
    found = bank.search(queries, model.config.k + config.extra_candidates, leaving_out=own_groups)
    rows = []
    for example, query, matches, random in zip(examples, queries, found, randoms, strict=True):
        # A prompt drawn from a wider list keeps the decoder from trusting the best matches blindly.
        chosen = sorted(random.permutation(len(matches))[: model.config.k])
        rows.append(_row(example, query, [matches[i].entry.caption for i in chosen], model, config, random))
    triplets = _triplets(examples, queries, bank, randoms, device) if config.contrastive else None
    return Batch(motions, pack(rows, device), triplets if _trains(model.text_encoder) else None)


def _trains(network: torch.nn.Module) -> bool:
    return any(parameter.requires_grad for parameter in network.parameters())


def _row(
    example: Example,
    query: str | None,
    retrieved: list[str],
    model: HiCAM2T,
    config: LossConfig,
    random: np.random.Generator,
) -> Row:
    decoder = model.decoder
    prompt = decoder.prompt(
        query, retrieved, _forgotten(retrieved, example.captions, config.forgetting, random)
    )
    captions = []
    for caption in example.captions:
        inputs = tokens = decoder.caption_tokens(caption, prompt.loans)
        if (unknown := decoder.vocabulary.unknown) is not None:
            inputs = np.where(random.random(len(tokens)) < config.word_dropout, unknown, tokens).tolist()
        captions.append(Text([CAPTION, *inputs], [*tokens, decoder.end]))
    low_level = None
    if query is not None and config.low_level:
        tokens = decoder.low_level_tokens(example.low_level)
        low_level = Text(tokens, [*tokens[1:], decoder.end])
    return Row(model.motion_encoder.token_count(example.patches), low_level, prompt.tokens, captions)


def _forgotten(
    retrieved: list[str], captions: list[str], rate: float, random: np.random.Generator
) -> set[str]:
    used = set(words_of(" ".join(captions)))
    return {
        word
        for word in sorted(set(words_of(" ".join(retrieved))) - COMMON_WORDS)
        if len(word) >= SHORTEST_CONTENT_WORD
        and random.random() < rate * (1 if word in used else UNUSED_WORD_SHARE)
    }


def _triplets(
    examples: Sequence[Example],
    queries: list[str],
    bank: CaptionBank,
    randoms: list[np.random.Generator],
    device: torch.device,
) -> Triplets:
    own = [bank.samples[example.sample] for example in examples]
    others = [bank.samples[random.integers(len(bank.samples))] for random in randoms]
    has_negative = [
        a.group != b.group
        and SequenceMatcher(None, words_of(a.low_level), words_of(b.low_level)).ratio() < NEARLY_EQUAL
        for a, b in zip(own, others, strict=True)
    ]
    positives, negatives = (
        torch.tensor(bank.vectors_of([sample.low_level for sample in samples]), device=device)
        for samples in (own, others)
    )
    return Triplets(queries, positives, negatives, torch.tensor(has_negative, device=device))
