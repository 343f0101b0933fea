"""Both passes, and all of a clip's captions, in one row of the decoder's input.

A row is a tree: the motion's tokens are the trunk, and each text is a branch that sees only its
ancestors. The result equals separate passes, and the motion and the prompt are computed once.

    motion ─┬─ low-level description
            └─ prompt ─┬─ caption
                       └─ caption
"""

from collections.abc import Sequence
from dataclasses import dataclass, fields

import torch
from torch import Tensor, nn

MOTION, LOW_LEVEL, PROMPT, FIRST_CAPTION = range(4)  # branches
PADDING = -1
NO_TARGET = -100


@dataclass(frozen=True)
class Text:
    inputs: list[int]
    targets: list[int]  # for each input, the token that should follow it


@dataclass(frozen=True)
class Row:
    motion_tokens: int
    low_level: Text | None
    prompt: list[int]
    captions: list[Text]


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


def pack(rows: Sequence[Row], device: torch.device) -> Packed:
    columns = [torch.tensor(_cells(row)) for row in rows]
    padding = {"tokens": 0, "positions": 0, "branches": PADDING, "targets": NO_TARGET}
    return Packed(
        *(
            nn.utils.rnn.pad_sequence([c[:, index] for c in columns], True, padding[field.name]).to(device)
            for index, field in enumerate(fields(Packed))
        )
    )


def _cells(row: Row) -> list[tuple[int, int, int, int]]:
    def branch(
        number: int, start: int, inputs: list[int], targets: list[int]
    ) -> list[tuple[int, int, int, int]]:
        targets = targets + [NO_TARGET] * (len(inputs) - len(targets))
        return [(token, start + at, number, targets[at]) for at, token in enumerate(inputs)]

    trunk = row.motion_tokens
    cells = branch(MOTION, 0, [0] * trunk, [])
    low_level = row.low_level or Text([], [])
    if row.prompt[: len(low_level.inputs)] == low_level.inputs:
        # The prompt opens with this very description, so those tokens serve the first pass too.
        cells += branch(PROMPT, trunk, row.prompt, low_level.targets)
    else:
        cells += branch(LOW_LEVEL, trunk, low_level.inputs, low_level.targets)
        cells += branch(PROMPT, trunk, row.prompt, [])
    for number, caption in enumerate(row.captions, FIRST_CAPTION):
        cells += branch(number, trunk + len(row.prompt), caption.inputs, caption.targets)
    return cells
