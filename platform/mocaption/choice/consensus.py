"""Choosing among the decoder's candidates, for a model that has no recogniser.

The likeliest sentence is often the vaguest. The one closest in meaning to the other candidates and to the
retrieved captions names the right action more often.
"""

from collections.abc import Callable, Sequence

import numpy as np

from mocaption.results import Retrieved

# A retrieved caption's vote falls by a factor of e for each this much that its score trails the best.
SCORE_SCALE = 0.1


def most_agreed(
    candidates: Sequence[Sequence[str]],
    retrieved: Sequence[Sequence[Retrieved]],
    embed: Callable[[Sequence[str]], np.ndarray],
) -> list[int]:
    """For each clip, the index of its best candidate."""
    if all(len(own) == 1 for own in candidates):
        return [0] * len(candidates)
    voters = [[*own, *(r.caption for r in found)] for own, found in zip(candidates, retrieved, strict=True)]
    vectors = np.split(embed([text for texts in voters for text in texts]), np.cumsum(list(map(len, voters))))
    return [_choose(*clip) for clip in zip(vectors, retrieved, strict=False)]


def _choose(vectors: np.ndarray, retrieved: Sequence[Retrieved]) -> int:
    """The candidates together have one vote, and so have the retrieved captions."""
    candidates, found = np.split(vectors, [len(vectors) - len(retrieved)])
    agreed = candidates.mean(axis=0)
    if retrieved:
        scores = np.array([entry.score for entry in retrieved])
        agreed = agreed + np.average(found, axis=0, weights=np.exp((scores - scores.max()) / SCORE_SCALE))
    return int(np.argmax(candidates @ agreed))
