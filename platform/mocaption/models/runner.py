"""A Hugging Face language model's own modules, set up to write quickly."""

import copy
from collections.abc import Sequence
from itertools import chain
from typing import Any

import torch
from torch import Tensor, nn
from transformers import AttentionInterface, DynamicCache
from transformers.activations import NewGELUActivation
from transformers.pytorch_utils import Conv1D

from mocaption.models.linear import Int8Linear, PackedLinear, cpu_has
from mocaption.models.trees import Growth, attend

LARGE_WIDTH = 512  # a narrower model spends its time between multiplications, not in them
TREE_ATTENTION = "mocaption_trees"
AttentionInterface.register(TREE_ATTENTION, attend)


class Runner:
    """Runs a twin of the model, so the original can go on training. Some of its weights are copies."""

    def __init__(self, language_model: Any, int8: bool) -> None:
        model = language_model.base_model
        fast = model.config.hidden_size >= LARGE_WIDTH and model.device.type == "cpu" and cpu_has("avx2")
        linear = (Int8Linear if int8 else PackedLinear) if fast else None
        # deepcopy takes whatever it finds in its memo as already copied.
        memo: dict[int, Any] = {id(tensor): tensor for tensor in chain(model.parameters(), model.buffers())}
        for module in model.modules():
            if isinstance(module, NewGELUActivation):
                memo[id(module)] = nn.GELU(approximate="tanh")  # the same function, in one step for eight
            elif linear and type(module) in (nn.Linear, Conv1D):
                weight = (module.weight.T if isinstance(module, Conv1D) else module.weight).detach()
                bias = weight.new_zeros(len(weight)) if module.bias is None else module.bias.detach()
                memo[id(module)] = linear(weight, bias)
        self._model = copy.deepcopy(model, memo).eval()
        self.uses_trees = model.is_backend_compatible() and model.config._attn_implementation == "sdpa"
        if self.uses_trees:
            self._model.config._attn_implementation = TREE_ATTENTION

    def __call__(self, growths: Sequence[Growth], embeddings: Tensor) -> Tensor:
        """The last hidden state of each new token. Both tensors are tokens x width."""
        if self.uses_trees:
            return self._hidden(embeddings, growths, growths=growths, use_cache=False)
        parts = embeddings.split([len(growth.positions) for growth in growths])
        return torch.cat([self._alone(*each) for each in zip(growths, parts, strict=True)])

    def _alone(self, growth: Growth, embeddings: Tensor) -> Tensor:
        """For an architecture whose attention can't be replaced: one clip at a time, in its own cache."""
        cache = growth.tree.memory.setdefault(DynamicCache, DynamicCache())
        return self._hidden(embeddings, [growth], attention_mask=growth.bias, cache=cache, use_cache=True)

    def _hidden(self, embeddings: Tensor, parts: Sequence[Growth], **options: Any) -> Tensor:
        positions = torch.tensor([[n for part in parts for n in part.positions]], device=embeddings.device)
        output = self._model(inputs_embeds=embeddings[None], position_ids=positions, **options)
        return output.last_hidden_state[0]
