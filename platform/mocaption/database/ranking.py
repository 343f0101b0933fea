"""The order of search results, which depends on neither the backend nor the batch."""

from collections.abc import Callable, Iterable

import numpy as np

from mocaption.database.entries import Match

SCORE_DECIMALS = 5  # coarser than the noise of float32 sums
FIRST_FETCH = 32
FETCH_GROWTH = 8


def rank(matches: Iterable[Match]) -> list[Match]:
    """By rounded score, then newest first, then by id. A caption appears once, at its best place."""
    rounded = [Match(match.entry, round(match.score, SCORE_DECIMALS)) for match in matches]
    rounded.sort(key=lambda match: (-match.score, -match.entry.added.timestamp(), match.entry.id))
    by_caption: dict[str, Match] = {}
    for match in rounded:
        by_caption.setdefault(match.entry.caption.casefold(), match)
    return list(by_caption.values())


def best_matches(
    nearest: Callable[[np.ndarray, int], list[list[Match]]], vectors: np.ndarray, k: int
) -> list[list[Match]]:
    """The first k of each vector's ranking, fetching more until nothing unfetched could be among them."""
    settled: dict[int, list[Match]] = {}
    limit = max(FIRST_FETCH, 2 * k)
    while pending := [row for row in range(len(vectors)) if row not in settled]:
        for row, fetched in zip(pending, nearest(vectors[pending], limit), strict=True):
            best = rank(fetched)[:k]
            if len(fetched) < limit or (len(best) == k and best[-1].score > _lowest_score(fetched)):
                settled[row] = best
        limit *= FETCH_GROWTH
    return [settled[row] for row in range(len(vectors))]


def _lowest_score(matches: Iterable[Match]) -> float:
    return round(min(match.score for match in matches), SCORE_DECIMALS)
