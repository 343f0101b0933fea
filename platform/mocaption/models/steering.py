"""What the decoder may write next, and what it is drawn to. Each is a transformers logits processor."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor

# The share of each next token's probability that goes to a lead, by the score of the match it came from.
LEAD_SCORES, LEAD_SHARES = (0.85, 1.0), (0.0, 0.8)


@dataclass(frozen=True)
class Lead:
    """A retrieved caption that holds new words. A decoder can't judge those, so the match's score does."""

    tokens: list[int]
    score: float


class FollowLeads:
    """Mixes a lead's next token into the decoder's guess, for as long as a beam has followed that lead."""

    def __init__(self, leads: Sequence[Lead | None]) -> None:
        self._leads = leads

    def __call__(self, written: Tensor, scores: Tensor) -> Tensor:
        beams, length = len(written) // len(self._leads), written.shape[1]
        for row, tokens in enumerate(written.tolist()):
            lead = self._leads[row // beams]
            if lead is None or length >= len(lead.tokens) or tokens != lead.tokens[:length]:
                continue
            share, following = float(np.interp(lead.score, LEAD_SCORES, LEAD_SHARES)), lead.tokens[length]
            scores[row] = scores[row].log_softmax(dim=-1) + math.log1p(-share)
            scores[row, following] = (scores[row, following].exp() + share).log()
        return scores


class BanTokens:
    """Keeps each row from writing the tokens that stand for no word in its prompt."""

    def __init__(self, unwritable: Sequence[list[int]], vocabulary_size: int, device: torch.device) -> None:
        self._banned = torch.zeros(len(unwritable), 1, vocabulary_size, dtype=torch.bool, device=device)
        for row, tokens in zip(self._banned, unwritable, strict=True):
            row[:, tokens] = True

    def __call__(self, _: Tensor, scores: Tensor) -> Tensor:
        return (
            scores.unflatten(0, (len(self._banned), -1)).masked_fill(self._banned, -torch.inf).flatten(0, 1)
        )
