"""A start and an end for every word of a caption."""

from collections.abc import Callable, Sequence
from itertools import pairwise
from typing import Protocol

import numpy as np

from mocaption.results import Word
from mocaption.timing.monotonic import boundaries
from mocaption.timing.phrases import Phrase, is_small, split_phrases

Embed = Callable[[Sequence[str]], np.ndarray]

TIME_DECIMALS = 3
MAX_PHRASES = 200  # more are aligned in groups, so that memory stays linear in the frames
SHORTEST_PHRASE_SECONDS = 0.8
# Neighbouring frames repeat one another's evidence, so a second of them counts as this many.
EVIDENCE_PER_SECOND = 2.0
# Each phrase is known to happen somewhere, so one that the aligner doubts everywhere is partly forgiven.
FORGIVEN_SHARE = 0.75
WORST_SCORE = -4.0  # against a frame's best phrase, so that a few odd frames can't outweigh the rest
CHANGE_WEIGHT = 8.0
UNLIKELY_CHANGE = -1.0  # log odds below which one frame is as poor a boundary as another

# How a phrase's time is shared among its words.
VERB_SHARE, WORD_SHARE, SMALL_WORD_SHARE, LINK_SHARE = 2.0, 1.0, 0.25, 0.1
LONGEST_LINK_SECONDS = 0.04  # for a word outside the action, such as "a", "person" or "then"


class Scorer(Protocol):
    def score(self, frames: np.ndarray, phrases: np.ndarray) -> tuple[np.ndarray, np.ndarray]: ...


def align(
    frames: Sequence[np.ndarray],
    texts: Sequence[str],
    spans: Sequence[tuple[float, float]],
    aligner: Scorer,
    embed: Embed,
) -> list[list[Word]]:
    """For each clip, the words of `text.split()` in order, end to end from its start to its end.

    `frames` are a clip's features at the aligner's rate, and `spans` its start and end in seconds.
    """
    return [_align(*clip, aligner, embed) for clip in zip(frames, texts, spans, strict=True)]


def _align(
    frames: np.ndarray, text: str, span: tuple[float, float], aligner: Scorer, embed: Embed
) -> list[Word]:
    start, end = span
    phrases = split_phrases(text)
    if not phrases:
        return []
    size = -(-len(phrases) // MAX_PHRASES)
    groups = [phrases[first : first + size] for first in range(0, len(phrases), size)]
    shares = np.array([0.0, 1.0])
    if len(groups) > 1 and end > start:
        actions = [" ".join(phrase.action for phrase in group) for group in groups]
        shares = _divide(*aligner.score(frames, embed(actions)), seconds=end - start)
    else:
        groups = [phrases]
    edges = start + (end - start) * shares
    starts = np.concatenate([_word_starts(g, *at) for g, at in zip(groups, pairwise(edges), strict=True)])
    times = np.clip([start, *starts[1:].round(TIME_DECIMALS), end], start, end).tolist()
    return [Word(word, *at) for word, at in zip(text.split(), pairwise(times), strict=True)]


def _divide(scores: np.ndarray, change_odds: np.ndarray, seconds: float) -> np.ndarray:
    """The phrases' edges as shares of the clip, from 0 to 1."""
    count = len(scores)
    if (repeats := -(-count // len(change_odds))) > 1:
        scores, change_odds = scores.repeat(repeats, axis=1), change_odds.repeat(repeats)
    frames = len(change_odds)
    scores = scores - FORGIVEN_SHARE * scores.max(axis=1, keepdims=True)
    evidence = np.maximum(scores - scores.max(axis=0), WORST_SCORE) * (EVIDENCE_PER_SECOND * seconds / frames)
    changes = CHANGE_WEIGHT * np.logaddexp(change_odds - UNLIKELY_CHANGE, 0)
    shortest = max(min(round(SHORTEST_PHRASE_SECONDS * frames / seconds), frames // (2 * count)), 1)
    return boundaries(evidence, changes, shortest) / frames


def _word_starts(phrases: Sequence[Phrase], start: float, end: float) -> np.ndarray:
    shares = np.concatenate([_shares(phrase) for phrase in phrases])
    is_link = shares == LINK_SHARE
    seconds = shares * (end - start) / shares.sum()
    seconds[is_link] = np.minimum(seconds[is_link], LONGEST_LINK_SECONDS)
    seconds[~is_link] = shares[~is_link] * (end - start - seconds[is_link].sum()) / shares[~is_link].sum()
    return np.minimum(start + np.append(0.0, seconds[:-1].cumsum()), end)


def _shares(phrase: Phrase) -> np.ndarray:
    action = [
        SMALL_WORD_SHARE if is_small(w) else WORD_SHARE for w in phrase.words[phrase.first : phrase.stop]
    ]
    action[int(np.argmax(action))] = VERB_SHARE
    return np.array([LINK_SHARE] * phrase.first + action + [LINK_SHARE] * (len(phrase.words) - phrase.stop))
