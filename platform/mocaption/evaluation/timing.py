"""Word times against a manifest's true `spans` and `event`s, for given captions and for generated ones."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from statistics import fmean
from typing import TYPE_CHECKING

from mocaption.evaluation.protocols import normalise
from mocaption.results import Result, Word
from mocaption.timing.phrases import bare, split_phrases, telling_words

if TYPE_CHECKING:
    from mocaption.datasets import Clip
    from mocaption.datasets.true_times import TrueSpan

LONGEST_EVENT_SECONDS = 3.0  # or one phrase could hold every event by lasting the whole clip


def score_timing(clips: Sequence["Clip"], results: Mapping[str, Result]) -> dict[str, float]:
    """`iou`, `iop`, `element_of`, `events_found` and `coverage`, each times 100, where there is one to give.

    A clip is covered if its result names each of its actions, in order. The rest are scored on the
    covered clips alone. Clips without true times are passed over, so the answer may be empty.
    """
    tallies: defaultdict[str, list[float]] = defaultdict(list)
    for clip in clips:
        if not (clip.spans or clip.event):
            continue
        segments = results[clip.id].segments if clip.id in results else []
        said = _said(clip, [word for segment in segments for word in segment.words if bare(word.word)])
        covered = len(said) > (clip.event.phrase if clip.event else 0)
        tallies["coverage"].append(covered)
        if not covered:
            continue
        for span, words in zip(clip.spans, said, strict=False):
            for name, value in _overlap(words, span).items():
                tallies[name].append(value)
        if clip.event:
            words = said[clip.event.phrase]
            start, end = words[0].start, words[-1].end
            tallies["events_found"].append(
                start <= clip.event.at <= end and end - start <= LONGEST_EVENT_SECONDS
            )
    return {name: round(100 * fmean(values), 1) for name, values in tallies.items()}


def _overlap(words: Sequence[Word], truth: "TrueSpan") -> dict[str, float]:
    start, end = words[0].start, words[-1].end
    both = max(min(end, truth.end) - max(start, truth.start), 0)
    either = (end - start) + (truth.end - truth.start) - both
    return {
        "iou": both / either,
        "iop": both / (end - start) if both else 0.0,
        "element_of": truth.start <= (start + words[0].end) / 2 < truth.end,
    }


def _said(clip: "Clip", words: list[Word]) -> list[list[Word]]:
    """For each true phrase, the words from its action word up to the next one's. Empty if one is missing."""
    phrases = _true_phrases(clip)
    plain = [bare(word.word) for word in words]
    verbatim = [[[bare(word) for word in phrase.split() if bare(word)]] for phrase in phrases]
    starts = _find_in_order(plain, verbatim)
    if not starts:
        actions = [span.action for span in clip.spans] or [""] * len(phrases)
        names = [
            [[_lemma(word)] for word in telling_words(f"{phrase} {action}")]
            for phrase, action in zip(phrases, actions, strict=True)
        ]
        starts = _find_in_order([_lemma(word) for word in plain], names)
    return [words[start:stop] for start, stop in zip(starts, [*starts[1:], None], strict=False)]


def _true_phrases(clip: "Clip") -> list[str]:
    """As the spans word them, or else the first caption's parts between one "then" and the next."""
    if clip.spans and all(span.phrase for span in clip.spans):
        return [span.phrase for span in clip.spans]
    parts = clip.captions[0].split(", then ") if clip.captions else []
    if parts and (opening := split_phrases(parts[0])):
        parts[0] = " ".join(parts[0].split()[opening[0].first :])
    return parts if len(clip.spans) in (0, len(parts)) else [span.action for span in clip.spans]


def _find_in_order(words: list[str], wanted: list[list[list[str]]]) -> list[int]:
    """Where one of each phrase's wordings first stands after the last phrase. Empty if some has none."""
    starts, free = [], 0
    for wordings in wanted:
        matches = (
            (start, start + len(wording))
            for start in range(free, len(words))
            for wording in wordings
            if wording and words[start : start + len(wording)] == wording
        )
        if (match := next(matches, None)) is None:
            return []
        start, free = match
        starts.append(start)
    return starts


def _lemma(word: str) -> str:
    return normalise(word, "lemmatised")
