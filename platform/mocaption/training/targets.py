"""The terms that a recogniser learns, and their values in a clip's captions."""

from collections import Counter, defaultdict
from collections.abc import Sequence

import numpy as np

from mocaption.models.recogniser import Recogniser, weighted_runs
from mocaption.training.corpus import Sample
from mocaption.wording.terms import ACTION, DETAIL, LENGTH, terms_of

MAX_NEW_TERMS = 8000
LEAST_RECORDINGS = 4  # fewer say no more of how rare a term is
LENGTHS = np.arange(1, 41)
LENGTH_SPREAD = 6.0  # CIDEr's


def rows_by_group(samples: Sequence[Sample]) -> list[np.ndarray]:
    rows = defaultdict(list)
    for row, sample in enumerate(samples):
        rows[sample.group].append(row)
    return [np.array(own) for own in rows.values()]


def is_word(terms: Sequence[str]) -> np.ndarray:
    """Actions and details say what happens. Runs and lengths say how it is worded."""
    return np.array([term[0] in (ACTION, DETAIL) for term in terms])


def choose_terms(
    samples: Sequence[Sample], base: Recogniser | None
) -> tuple[list[str], np.ndarray, np.ndarray]:
    """The base's terms, every action, and what several recordings use; with their counts and rarity."""
    counts: Counter[str] = Counter()
    for rows in rows_by_group(samples):
        counts.update({term for row in rows for term in _terms(samples[row])})
    known = base.terms if base else [f"{LENGTH}{length}" for length in LENGTHS]
    new = [term for term in counts.keys() - set(known) if counts[term] > 1 or term[0] == ACTION]
    terms = known + sorted(new, key=lambda term: (term[0] != ACTION, -counts[term], term))[:MAX_NEW_TERMS]
    recordings = np.array([counts[term] for term in terms], np.float32)
    total = float(len({sample.group for sample in samples if not sample.rough}))
    if base:
        recordings[: len(known)] += base.recordings
        total += LEAST_RECORDINGS * np.exp(base.rarity[-1])
    rarity = np.log((total + LEAST_RECORDINGS) / np.append(recordings, 0).clip(min=LEAST_RECORDINGS))
    return terms, recordings, rarity.clip(min=0).astype(np.float32)


def values(captions: Sequence[str], columns: dict[str, int], rarity: np.ndarray) -> np.ndarray:
    """A word counts half if any caption has it, and wholly if half of them do."""
    row = np.zeros(len(columns), np.float32)
    found = [terms_of(caption) for caption in captions]
    for terms in found:
        row[: len(LENGTHS)] += np.exp(-0.5 * ((LENGTHS - terms.length) / LENGTH_SPREAD) ** 2)
        for column, weight in weighted_runs(terms, columns, rarity).items():
            row[column] += weight
    row /= len(found)
    for term, count in Counter(term for terms in found for term in terms.actions | terms.details).items():
        if term in columns:
            row[columns[term]] = 1 if 2 * count >= len(found) else 0.5
    return row


def _terms(sample: Sample) -> set[str]:
    found = map(terms_of, sample.captions)
    return {
        t
        for each in found
        for kind in (each.actions, each.details, *each.runs * (not sample.rough))
        for t in kind
    }
