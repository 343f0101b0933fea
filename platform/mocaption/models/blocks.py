"""The two halves of a pre-norm transformer layer. The caller adds each to its input."""

from torch import Tensor, nn
from torch.nn import functional

from mocaption.config import TransformerConfig
from mocaption.models.linear import Linear


class Attention(nn.Module):
    def __init__(self, config: TransformerConfig) -> None:
        super().__init__()
        self.heads = config.heads
        self.project = nn.Sequential(nn.LayerNorm(config.width), Linear(config.width, 3 * config.width))
        self.merge = nn.Sequential(Linear(config.width, config.width), nn.Dropout(config.dropout))

    def forward(self, tokens: Tensor, visible: Tensor) -> Tensor:
        query, key, value = self.project(tokens).unflatten(-1, (3, self.heads, -1)).permute(2, 0, 3, 1, 4)
        attended = functional.scaled_dot_product_attention(query, key, value, visible)
        return self.merge(attended.transpose(1, 2).flatten(2))


def feed_forward(config: TransformerConfig) -> nn.Module:
    return nn.Sequential(
        nn.LayerNorm(config.width),
        Linear(config.width, config.expansion * config.width),
        nn.GELU(),
        Linear(config.expansion * config.width, config.width),
        nn.Dropout(config.dropout),
    )
