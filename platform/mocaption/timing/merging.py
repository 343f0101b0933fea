"""Neighbouring segments that say the same, made one."""

from collections.abc import Sequence
from itertools import groupby, pairwise

from mocaption.results import Segment, Word
from mocaption.timing.phrases import ARTICLES, split_phrases
from mocaption.timing.words import TIME_DECIMALS


def merge_alike(segments: Sequence[Segment]) -> list[Segment]:
    """A run whose captions differ only in subject, articles, case or punctuation becomes one segment.

    It has the first one's caption, with that caption's word times stretched over the whole run.
    """
    return [_merged(list(run)) for _, run in groupby(segments, lambda segment: _meaning(segment.caption))]


def _meaning(caption: str) -> list[str]:
    return [
        word for phrase in split_phrases(caption) for word in phrase.action.split() if word not in ARTICLES
    ]


def _merged(run: list[Segment]) -> Segment:
    first, end = run[0], run[-1].end
    if len(run) == 1:
        return first
    stretch = (end - first.start) / (first.end - first.start) if first.end > first.start else 0.0
    inner = [
        round(first.start + (word.start - first.start) * stretch, TIME_DECIMALS) for word in first.words[1:]
    ]
    times = [first.start, *(min(max(time, first.start), end) for time in inner), end]
    words = [Word(word.word, *at) for word, at in zip(first.words, pairwise(times), strict=False)]
    return Segment(first.start, end, first.caption, words)
