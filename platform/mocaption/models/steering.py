"""What the decoder may write next, and what it is drawn to."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

# The share of each next token's probability that goes to a lead, by the score of the match it came from.
LEAD_SCORES, LEAD_SHARES = (0.85, 1.0), (0.0, 0.8)


@dataclass(frozen=True)
class Lead:
    """A retrieved caption that holds new words. A decoder can't judge those, so the match's score does."""

    tokens: tuple[int, ...]
    score: float


@dataclass(frozen=True)
class Rules:
    """For one text."""

    end: int  # the token that ends it
    lengths: range  # in tokens, without the end
    unwritable: Sequence[int] = ()
    never_repeated: int | None = None  # it holds no run of this many tokens twice
    lead: Lead | None = None

    def steer(self, written: tuple[int, ...], scores: np.ndarray, columns: Mapping[int, int]) -> None:
        """Change the next token's log-probabilities in place. `columns` gives each token's place in them."""
        banned = [*self.unwritable, *self._repeats(written)]
        if len(written) < self.lengths.start:
            banned.append(self.end)
        if banned:
            scores[[columns[token] for token in banned]] = -np.inf
        lead = self.lead
        if lead and len(written) < len(lead.tokens) and written == lead.tokens[: len(written)]:
            share = float(np.interp(lead.score, LEAD_SCORES, LEAD_SHARES))
            scores += math.log1p(-share) - np.logaddexp.reduce(scores)
            if share:
                following = columns[lead.tokens[len(written)]]
                scores[following] = np.logaddexp(scores[following], math.log(share))

    def _repeats(self, written: tuple[int, ...]) -> list[int]:
        if self.never_repeated is None:
            return []
        span = self.never_repeated - 1
        last = written[-span:]
        return [written[n + span] for n in range(len(written) - span) if written[n : n + span] == last]
