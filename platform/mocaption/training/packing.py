"""Both passes, and all of a clip's captions, in one row of the decoder's input.

A row is a tree: the motion's tokens are the trunk, and each text is a branch that sees only its
ancestors. The result equals separate passes, and the motion and the prompt are computed once.

    motion ─┬─ low-level description
            └─ prompt ─┬─ caption
                       └─ caption
"""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import zip_longest

import torch
from torch import Tensor

MOTION, LOW_LEVEL, PROMPT, FIRST_CAPTION = range(4)  # branches
PADDING = -1
NO_TARGET = -100

Row = list[tuple[int, int, int, int]]  # the fields of Packed, for each token


@dataclass(frozen=True)
class Text:
    inputs: list[int]
    targets: list[int]  # for each input, the token that should follow it


@dataclass(frozen=True)
class Packed:
    """Each is rows x length."""

    tokens: Tensor
    positions: Tensor
    branches: Tensor
    targets: Tensor

    def visible(self) -> Tensor:
        """Rows x queries x keys."""
        queries, keys = self.branches[:, :, None], self.branches[:, None, :]
        related = (keys == MOTION) | (keys == queries) | ((keys == PROMPT) & (queries >= FIRST_CAPTION))
        return related.tril()


def lay_out(motion_tokens: int, low_level: Text | None, prompt: list[int], captions: list[Text]) -> Row:
    row = _branch(MOTION, 0, [0] * motion_tokens)
    low_level = low_level or Text([], [])
    if prompt[: len(low_level.inputs)] == low_level.inputs:
        # The prompt opens with this very description, so those tokens serve the first pass too.
        row += _branch(PROMPT, motion_tokens, prompt, low_level.targets)
    else:
        row += _branch(LOW_LEVEL, motion_tokens, low_level.inputs, low_level.targets)
        row += _branch(PROMPT, motion_tokens, prompt)
    for number, caption in enumerate(captions, FIRST_CAPTION):
        row += _branch(number, motion_tokens + len(prompt), caption.inputs, caption.targets)
    return row


def pack(rows: Sequence[Row], device: torch.device) -> Packed:
    length = max(map(len, rows))
    padded = [row + [(0, 0, PADDING, NO_TARGET)] * (length - len(row)) for row in rows]
    return Packed(*torch.tensor(padded, device=device).unbind(dim=-1))


def _branch(number: int, start: int, inputs: list[int], targets: Sequence[int] = ()) -> Row:
    pairs = zip_longest(inputs, targets, fillvalue=NO_TARGET)
    return [(token, position, number, target) for position, (token, target) in enumerate(pairs, start)]
