"""A vision transformer that reads a motion as a one-channel image of time by feature."""

from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from mocaption.config import FeatureConfig, MotionEncoderConfig
from mocaption.models.blocks import Attention, feed_forward
from mocaption.motion.features import channel_count

# In standard deviations. A tracking glitch or a cartwheel's heading flip must not swamp its patch.
FEATURE_LIMIT = 8.0


class Layer(nn.Module):
    def __init__(self, config: MotionEncoderConfig) -> None:
        super().__init__()
        self.attention, self.feed_forward = Attention(config), feed_forward(config)

    def forward(self, tokens: Tensor, visible: Tensor) -> Tensor:
        tokens = tokens + self.attention(tokens, visible)
        return tokens + self.feed_forward(tokens)


class MotionEncoder(nn.Module):
    mean: Tensor
    deviation: Tensor

    def __init__(self, config: MotionEncoderConfig, features: FeatureConfig, output_width: int) -> None:
        super().__init__()
        channels = channel_count(features.fingers)
        self.patch_channels = min(config.patch_channels or channels, channels)
        self.window = config.window
        self.bands = -(-channels // self.patch_channels)
        self.register_buffer("mean", torch.zeros(channels))
        self.register_buffer("deviation", torch.ones(channels))
        self.embed = nn.Linear(features.patch_frames * self.patch_channels, config.width)
        self.positions = nn.Parameter(0.02 * torch.randn(features.max_patches * self.bands, config.width))
        self.summarise = nn.Linear(4 * channels, config.width) if config.summary_token else None
        self.dropout = nn.Dropout(config.dropout)
        self.layers = nn.ModuleList(Layer(config) for _ in range(config.layers))
        self.output = nn.Sequential(nn.LayerNorm(config.width), nn.Linear(config.width, output_width))

    def set_statistics(self, mean: np.ndarray, deviation: np.ndarray) -> None:
        self.mean.copy_(torch.from_numpy(mean))
        self.deviation.copy_(torch.from_numpy(deviation))

    def token_count(self, patches: np.ndarray) -> int:
        return len(patches) * self.bands + bool(self.summarise)

    def forward(self, motions: Sequence[np.ndarray]) -> Tensor:
        """Every motion's tokens, one motion after another. A motion is patches x frames x channels."""
        device = self.mean.device
        scaled = [self._scaled(patches) for patches in motions]
        padded = nn.utils.rnn.pad_sequence(scaled, batch_first=True)
        padded = functional.pad(padded, (0, -padded.shape[-1] % self.patch_channels))
        cells = padded.unflatten(-1, (self.bands, -1)).transpose(2, 3).flatten(3).flatten(1, 2)
        tokens = self.embed(cells) + self.positions[: cells.shape[1]]
        if self.summarise:
            summaries = self.summarise(torch.stack([_statistics(patches) for patches in scaled]))
            tokens = torch.cat([summaries[:, None], tokens], dim=1)
        tokens = self.dropout(tokens)

        counts = torch.tensor([self.token_count(patches) for patches in motions], device=device)
        real = torch.arange(tokens.shape[1], device=device) < counts[:, None]
        visible = real[:, None, None]
        if self.window is not None:
            times = torch.arange(tokens.shape[1], device=device) // self.bands
            # Padding sees everything, as a row that saw nothing would have no softmax.
            visible = visible & (((times[:, None] - times).abs() <= self.window) | ~real[:, None, :, None])
        for layer in self.layers:
            tokens = layer(tokens, visible)
        return self.output(tokens[real])

    def each(self, motions: Sequence[np.ndarray]) -> list[Tensor]:
        """Tokens x width, for each motion."""
        return list(self(motions).split([self.token_count(patches) for patches in motions]))

    def _scaled(self, patches: np.ndarray) -> Tensor:
        scaled = (torch.tensor(patches, device=self.mean.device) - self.mean) / self.deviation
        return scaled.clamp(-FEATURE_LIMIT, FEATURE_LIMIT)


def _statistics(patches: Tensor) -> Tensor:
    """Each channel's mean, spread and extremes. From little data, attention can't learn to pool so well."""
    frames = patches.flatten(0, 1)
    return torch.cat([frames.mean(0), frames.std(0, correction=0), frames.amin(0) / 2, frames.amax(0) / 2])
