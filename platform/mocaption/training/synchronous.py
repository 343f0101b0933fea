"""The Synchronous Transformer's losses: the caption, where its first word looks, and its words' order."""

from collections.abc import Sequence

import torch
from torch import Tensor, nn
from torch.nn import functional

from mocaption.config import LossConfig
from mocaption.models.model import CaptionModel
from mocaption.models.vocabulary import MAX_CAPTION_TOKENS
from mocaption.training.bank import CaptionBank
from mocaption.training.examples import Example
from mocaption.training.objective import with_total

ORDER_MARGIN_FRAMES = 1.0


class SynchronousObjective(nn.Module):
    def __init__(self, model: CaptionModel, config: LossConfig) -> None:
        super().__init__()
        self.model, self.config = model, config

    def batches(
        self, examples: Sequence[Example], model: CaptionModel, bank: CaptionBank, count: int
    ) -> list[Sequence[Example]]:
        by_length, size = sorted(examples, key=lambda example: len(example.patches)), len(examples) // count
        return [by_length[first : first + size] for first in range(0, len(examples), size)]

    def forward(self, examples: Sequence[Example]) -> dict[str, Tensor]:
        decoder = self.model.decoder
        motions = self.model.motion_encoder.each([example.patches for example in examples])
        captions = [
            decoder.vocabulary.encode(example.captions[0])[:MAX_CAPTION_TOKENS] for example in examples
        ]
        tokens = decoder.opened(captions)
        logits, centres = decoder(motions, tokens)

        lengths = tokens.new_tensor([len(caption) + 1 for caption in captions])  # with the end token
        real = torch.arange(tokens.shape[1], device=tokens.device) < lengths[:, None]
        by_token = functional.cross_entropy(
            logits.float().mT,
            tokens.roll(-1, dims=1),
            reduction="none",
            label_smoothing=self.config.label_smoothing,
        )
        frames = centres.new_tensor([len(motion) for motion in motions])
        losses = {
            "caption": ((by_token * real).sum(dim=1) / lengths).mean(),
            "start": centres[:, 0].mean(),
            "order": order_loss(centres, real, frames),
        }
        return with_total(losses, self.config)


def order_loss(centres: Tensor, real: Tensor, frames: Tensor) -> Tensor:
    """Each word must look later than the one before. Scaled as in the authors' released code."""
    shortfall = (centres[:, :-1] + ORDER_MARGIN_FRAMES - centres[:, 1:]).clamp(min=0) * real[:, 1:]
    return (shortfall.square().sum(dim=1) / frames.square() / real.sum(dim=1)).mean()
