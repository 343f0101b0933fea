"""Scores how well a phrase fits each frame of a motion, and how likely a new action starts there."""

from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor, nn

from mocaption.config import AlignerConfig, FeatureConfig
from mocaption.models.motion_encoder import FEATURE_LIMIT
from mocaption.motion.features import channel_count

CHANGE_PRIOR = -4.0  # log odds, as about one frame in fifty starts an action


class Convolution(nn.Module):
    """A residual convolution over three frames. Its caller says which, so clips need no padding."""

    def __init__(self, width: int) -> None:
        super().__init__()
        self.norm = nn.LayerNorm(width)
        self.mix = nn.Sequential(nn.Linear(3 * width, width), nn.GELU())

    def forward(self, states: Tensor, neighbours: Tensor) -> Tensor:
        return states + self.mix(self.norm(states).index_select(0, neighbours).view(len(states), -1))


class Aligner(nn.Module):
    """Each layer reaches twice as far as the last, so four see 15 frames to either side and no further."""

    mean: Tensor
    deviation: Tensor

    def __init__(self, config: AlignerConfig, features: FeatureConfig, phrase_dimension: int) -> None:
        super().__init__()
        channels, width = channel_count(features.fingers), config.width
        self.register_buffer("mean", torch.zeros(channels))
        self.register_buffer("deviation", torch.ones(channels))
        self.embed = nn.Linear(channels, width)
        self.convolutions = nn.ModuleList(Convolution(width) for _ in range(config.layers))
        self.frame_head = nn.Sequential(nn.LayerNorm(width), nn.Linear(width, width + 1))
        self.phrase_head = nn.Sequential(
            nn.LayerNorm(phrase_dimension, elementwise_affine=False),
            nn.Linear(phrase_dimension, width),
            nn.GELU(),
            nn.Linear(width, width),
        )

    def set_statistics(self, mean: np.ndarray, deviation: np.ndarray) -> None:
        self.mean.copy_(torch.from_numpy(mean))
        self.deviation.copy_(torch.from_numpy(deviation))

    def forward(
        self, frames: Tensor, lengths: Sequence[int], phrases: Tensor
    ) -> tuple[Tensor, Tensor, Tensor]:
        """A vector and the log odds of a change for each frame, and a vector for each phrase.

        `frames` holds clips of these `lengths` one after another. A frame's vector times a phrase's is
        their score: the log of how much likelier the phrase is there than anywhere.
        """
        stops = np.cumsum(lengths)
        first, last = np.repeat(stops - lengths, lengths), np.repeat(stops - 1, lengths)
        states = self.embed(((frames - self.mean) / self.deviation).clamp(-FEATURE_LIMIT, FEATURE_LIMIT))
        for depth, convolution in enumerate(self.convolutions):
            wanted = np.arange(len(frames)) + np.array([[-1], [0], [1]]) * 2**depth
            states = convolution(
                states, torch.tensor(wanted.clip(first, last).T.ravel(), device=frames.device)
            )
        output = self.frame_head(states).float()
        vectors, changes = output[:, :-1], output[:, -1] + CHANGE_PRIOR
        return vectors, changes, self.phrase_head(phrases).float() * vectors.shape[1] ** -0.5

    @torch.no_grad()
    def score(self, frames: np.ndarray, phrases: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """For one clip's features and some sentence vectors: scores (phrases x frames) and change odds."""
        vectors, changes, keys = self(
            self.mean.new_tensor(frames), [len(frames)], self.mean.new_tensor(phrases)
        )
        return (keys @ vectors.T).cpu().numpy(), changes.cpu().numpy()
