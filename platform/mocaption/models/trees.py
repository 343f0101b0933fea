"""What a language model remembers of one clip while it writes, and the attention that reads it.

A clip's text is a tree: the motion and the prompt are the trunk, and beams and drafts branch from it. Each
token is computed once, and sees only its ancestors. Clips pass through the model laid end to end, and each
attends by itself, so nothing is padded and no clip's numbers depend on another's.
"""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

Branch = tuple[int, ...]  # the tokens from the trunk's end to a node
Memory = dict[int, np.ndarray]  # the keys and values of a trunk, by layer
SPARE_PLACES = 96


class Growth(NamedTuple):
    """Tokens that a tree is about to take in."""

    tree: "Tree"
    first: int  # their place in its memory
    positions: Sequence[int]
    bias: Tensor  # 1 x 1 x these tokens x all of the tree's: zero where one sees another


class Tree:
    def __init__(self, device: torch.device) -> None:
        self.device = device
        self.memory: dict[Any, Any] = {}  # keys and values, by layer
        self.cut_to(0)

    def cut_to(self, length: int) -> None:
        """Forget all but the start of the trunk."""
        self.trunk = self._size = length
        self._places: dict[Branch, list[int]] = {(): []}

    def lengthen(self, count: int) -> Growth:
        """Add to a trunk that has no branches yet."""
        first = self.trunk
        self.cut_to(first + count)
        bias = torch.full((1, 1, count, self.trunk), -torch.inf, device=self.device).triu_(first + 1)
        return Growth(self, first, range(first, self.trunk), bias)

    def sprout(self, branches: Sequence[Branch]) -> Growth:
        """Add the last token of each branch. Its parent is in the tree already, or earlier in the list."""
        first, self._size = self._size, self._size + len(branches)
        bias = np.zeros((len(branches), self._size), dtype=np.float32)
        bias[:, self.trunk :] = -np.inf
        for place, (branch, row) in enumerate(zip(branches, bias, strict=True), first):
            self._places[branch] = [*self._places[branch[:-1]], place]
            row[self._places[branch]] = 0
        positions = [self.trunk + len(branch) - 1 for branch in branches]
        return Growth(self, first, positions, torch.from_numpy(bias[None, None]).to(self.device))

    def remember(self, layer: int, first: int, new: Tensor) -> Tensor:
        """Store a layer's keys and values, 1 x heads x tokens x width. Returns all of them so far."""
        end, stored = first + new.shape[2], self.memory.get(layer)
        if stored is None or stored.shape[2] < end:
            larger = new.new_empty(1, new.shape[1], end + max(SPARE_PLACES, first // 2), new.shape[3])
            if stored is not None:
                larger[:, :, :first] = stored[:, :, :first]
            self.memory[layer] = stored = larger
        stored.narrow(2, first, end - first).copy_(new)
        return stored.narrow(2, 0, end)


def attend(
    layer: Any,
    query: Tensor,
    key: Tensor,
    value: Tensor,
    attention_mask: object,
    *,
    growths: Sequence[Growth],
    scaling: float | None = None,
    **_: object,
) -> tuple[Tensor, None]:
    """An attention function for transformers' AttentionInterface."""
    sizes, widths = [len(growth.positions) for growth in growths], [key.shape[3], value.shape[3]]
    queries, pairs = query.split_with_sizes(sizes, 2), torch.cat([key, value], 3).split_with_sizes(sizes, 2)
    grouped, attended = query.shape[1] != key.shape[1], []
    for (tree, first, _positions, bias), own, new in zip(growths, queries, pairs, strict=True):
        keys, values = tree.remember(layer.layer_idx, first, new).split_with_sizes(widths, 3)
        result = functional.scaled_dot_product_attention(
            own, keys, values, bias, scale=scaling, enable_gqa=grouped
        )
        attended.append(result.transpose(1, 2))
    return torch.cat(attended, dim=1), None
