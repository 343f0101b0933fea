"""Linear layers for weights that will change no more, in the forms that a CPU multiplies fastest."""

import torch
from torch import Tensor, nn


def cpu_has(feature: str) -> bool:
    return torch.backends.mkldnn.is_available() and bool(torch.cpu.get_capabilities().get(feature))


class Bf16Linear(nn.Module):
    """For a CPU with `avx512_bf16`. The weights are laid out for oneDNN once, and not at every call."""

    def __init__(self, weight: Tensor, bias: Tensor) -> None:
        super().__init__()
        self.packed, self.bias = torch.ops.mkldnn._reorder_linear_weight(weight.bfloat16()), bias.bfloat16()

    def forward(self, rows: Tensor) -> Tensor:
        return torch.ops.mkldnn._linear_pointwise(rows.bfloat16(), self.packed, self.bias, "none", [], "")
