"""Beam search for one text, with the results of transformers' `generate`. One beam makes it greedy."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np

from mocaption.models.steering import Rules


class Candidate(NamedTuple):
    tokens: tuple[int, ...]
    score: float  # of log-probabilities: their sum while it grows, and their mean once it has ended


class Beams:
    def __init__(self, width: int, rules: Rules, tokens: Sequence[int], columns: Mapping[int, int]) -> None:
        """`tokens` names each column of the scores to come, and `columns` is its inverse."""
        self._width, self._rules, self._tokens, self._columns = width, rules, tokens, columns
        self.growing = [Candidate((), 0.0)]
        self.ended: list[Candidate] = []  # best first

    def advance(self, scores: np.ndarray) -> None:
        """Take the next token's log-probabilities, a row for each growing candidate, and overwrite them."""
        for candidate, row in zip(self.growing, scores, strict=True):
            self._rules.steer(candidate.tokens, row, self._columns)
            row += candidate.score
        parents, self.growing = self.growing, []
        length = len(parents[0].tokens) + 1
        for rank, (index, score) in enumerate(_best(scores.ravel(), 2 * self._width)):
            written, token = parents[index // scores.shape[1]].tokens, self._tokens[index % scores.shape[1]]
            if token != self._rules.end and length < self._rules.lengths[-1]:
                if len(self.growing) < self._width:
                    self.growing.append(Candidate((*written, token), score))
            elif rank < self._width:
                whole = written if token == self._rules.end else (*written, token)
                self.ended.append(Candidate(whole, score / length))
        self.ended = sorted(self.ended, key=lambda candidate: -candidate.score)[: self._width]
        full = len(self.ended) == self._width
        if full and self.growing and self.growing[0].score / length <= self.ended[-1].score:
            self.growing = []


def _best(scores: np.ndarray, count: int) -> list[tuple[int, float]]:
    """The indices and values of the highest scores, highest first, leaving out what is banned."""
    count = min(count, len(scores))
    indices = np.flatnonzero(scores >= np.partition(scores, -count)[-count])
    indices = indices[np.argsort(-scores[indices], kind="stable")[:count]]
    return [
        pair for pair in zip(indices.tolist(), scores[indices].tolist(), strict=True) if pair[1] != -np.inf
    ]
