"""Linear layers in the forms that a CPU multiplies fastest.

torch multiplies 32-bit floats with MKL. On AMD's processors oneDNN, which torch also holds, is twice as fast.
"""

import torch
from torch import Tensor, nn
from torch.nn import functional

INT8_LIMIT = 127
LARGE_WEIGHT = 2**18  # below this many elements, a call to oneDNN costs what it saves


def cpu_has(feature: str) -> bool:
    return torch.backends.mkldnn.is_available() and bool(torch.cpu.get_capabilities().get(feature))


class Linear(nn.Linear):
    """Goes through oneDNN while no gradient is wanted."""

    def forward(self, rows: Tensor) -> Tensor:
        plain = rows.is_cpu and not torch.is_grad_enabled() and not torch.is_autocast_enabled("cpu")
        if plain and self.weight.numel() >= LARGE_WEIGHT and cpu_has("avx2"):
            return _one_dnn(rows, self.weight, self.bias)
        return functional.linear(rows, self.weight, self.bias)


class PackedLinear(nn.Module):
    """A copy of the weights, laid out for oneDNN once and not at every call."""

    def __init__(self, weight: Tensor, bias: Tensor, dtype: torch.dtype = torch.float32) -> None:
        super().__init__()
        self.packed = torch.ops.mkldnn._reorder_linear_weight(weight.to(dtype).contiguous())
        self.bias = bias.to(dtype)

    def forward(self, rows: Tensor) -> Tensor:
        return _one_dnn(rows.to(self.bias.dtype), self.packed, self.bias)


class Int8Linear(nn.Module):
    """For a CPU with `avx512_vnni`. Each row has its own scale and sums are exact, so rows never interact."""

    def __init__(self, weight: Tensor, bias: Tensor) -> None:
        super().__init__()
        integers, scales = _quantised(weight)
        self.integers, self.scales, self.bias = integers.contiguous().T, scales.flatten(), bias

    def forward(self, rows: Tensor) -> Tensor:
        integers, scales = _quantised(rows.flatten(0, -2))
        sums = torch._int_mm(integers, self.integers).float().mul_(scales)
        return torch.addcmul(self.bias, sums, self.scales, out=sums).view(*rows.shape[:-1], -1)


def _quantised(rows: Tensor) -> tuple[Tensor, Tensor]:
    scales = rows.abs().amax(dim=1, keepdim=True).clamp_(min=1e-12).div_(INT8_LIMIT)
    return (rows / scales).round_().to(torch.int8), scales


def _one_dnn(rows: Tensor, weight: Tensor, bias: Tensor | None) -> Tensor:
    return torch.ops.mkldnn._linear_pointwise(rows, weight, bias, "none", [], "")
