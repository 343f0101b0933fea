"""Linear layers in the forms that a CPU multiplies fastest.

torch multiplies 32-bit floats with MKL. On AMD's processors oneDNN, which torch also holds, is twice as fast.
"""

from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional
from torch.overrides import TorchFunctionMode

INT8_LIMIT, UINT8_ZERO = 127, 128
USUAL_ROWS = 16
LARGE_WEIGHT = 2**18  # below this many elements, a call to oneDNN costs what it saves

# The arguments of oneDNN's int8 operators.
_INPUT = 1.0, UINT8_ZERO  # scale and zero
_POINTWISE = [1, 1], [0, 0], [1, 1], 1  # stride, padding, dilation and groups
_OUTPUT: tuple[Any, ...] = 1.0, 0, torch.float32, "none", [], ""  # plain floats


def cpu_has(feature: str) -> bool:
    return torch.backends.mkldnn.is_available() and bool(torch.cpu.get_capabilities().get(feature))


class Linear(nn.Linear):
    def forward(self, rows: Tensor) -> Tensor:
        return linear(rows, self.weight, self.bias)


def linear(rows: Tensor, weight: Tensor, bias: Tensor | None = None) -> Tensor:
    """torch's own, but through oneDNN where that pays."""
    plain = rows.is_cpu and not torch.is_autocast_enabled("cpu")
    if not (plain and weight.numel() >= LARGE_WEIGHT and cpu_has("avx2")):
        return functional.linear(rows, weight, bias)
    if not torch.is_grad_enabled():
        return _one_dnn(rows, weight, bias)
    if not cpu_has("avx512_f"):  # without it, the convolution's gradient is slower than MKL's
        return functional.linear(rows, weight, bias)
    # Only as a convolution does oneDNN's product have a gradient.
    return _as_convolution(lambda image: functional.conv2d(image, weight[:, :, None, None], bias), rows)


class FastLinears(TorchFunctionMode):
    """Within it, the layers of someone else's model use `linear`."""

    def __torch_function__(self, function: Any, _: Any, args: Any = (), kwargs: Any = None) -> Any:
        if function is functional.linear and not kwargs:
            return linear(*args)
        if function is torch.addmm and not kwargs and args[0].ndim == 1:  # as GPT-2's layers call it
            return linear(args[1], args[2].T, args[0])
        return function(*args, **(kwargs or {}))


class PackedLinear(nn.Module):
    """A copy of the weights, laid out for oneDNN once and not at every call."""

    def __init__(self, weight: Tensor, bias: Tensor, dtype: torch.dtype = torch.float32) -> None:
        super().__init__()
        self.packed = torch.ops.mkldnn._reorder_linear_weight(weight.to(dtype).contiguous())
        self.bias = bias.to(dtype)

    def forward(self, rows: Tensor) -> Tensor:
        return _one_dnn(rows.to(self.bias.dtype), self.packed, self.bias)


class Int8Linear(nn.Module):
    """For a CPU with `avx2`. Each row has its own scale and sums are exact, so rows never interact.

    Without VNNI, pairs of products are summed in 16 bits, so the weights get only 7. There oneDNN's
    convolution is also much quicker than its product, for few rows.
    """

    def __init__(self, weight: Tensor, bias: Tensor) -> None:
        super().__init__()
        self.vnni, width = cpu_has("avx512_vnni"), weight.shape[1]
        scales = _scales(weight, INT8_LIMIT if self.vnni else INT8_LIMIT // 2)
        integers, scales = (weight / scales).round_().to(torch.int8).contiguous(), scales.flatten()
        if self.vnni:
            packed = torch.ops.onednn.qlinear_prepack(integers, [USUAL_ROWS, width])
        else:
            packed = torch.ops.onednn.qconv_prepack(
                integers[:, :, None, None], scales, *_INPUT, *_POINTWISE, [1, width, USUAL_ROWS, 1]
            )
        self.weights = packed, scales, torch.zeros(len(weight), dtype=torch.long), None
        self.bias, self.offset = bias, torch.tensor(UINT8_ZERO + 0.5)  # the half makes truncation round

    def forward(self, rows: Tensor) -> Tensor:
        scales = _scales(rows, INT8_LIMIT)
        integers = torch.addcdiv(self.offset, rows, scales).to(torch.int32).to(torch.uint8)
        sums = self._product(integers) if self.vnni else _as_convolution(self._convolution, integers)
        return torch.addcmul(self.bias, sums, scales, out=sums)

    def _product(self, rows: Tensor) -> Tensor:
        return torch.ops.onednn.qlinear_pointwise.default(rows, *_INPUT, *self.weights, *_OUTPUT)

    def _convolution(self, image: Tensor) -> Tensor:
        return torch.ops.onednn.qconv_pointwise.default(image, *_INPUT, *self.weights, *_POINTWISE, *_OUTPUT)


def _scales(rows: Tensor, limit: int) -> Tensor:
    return rows.abs().amax(dim=-1, keepdim=True).clamp_(min=1e-12).div_(limit)


def _as_convolution(convolve: Callable[[Tensor], Tensor], rows: Tensor) -> Tensor:
    """Each row is a pixel."""
    image = rows.reshape(1, -1, 1, rows.shape[-1]).permute(0, 3, 1, 2)
    product = convolve(image).permute(0, 2, 3, 1)
    return product.reshape(*rows.shape[:-1], product.shape[-1])


def _one_dnn(rows: Tensor, weight: Tensor, bias: Tensor | None) -> Tensor:
    return torch.ops.mkldnn._linear_pointwise(rows, weight, bias, "none", [], "")
