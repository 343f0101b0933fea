"""The losses of a `ranked` model's networks: its decoder's captions, and its aligner."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from mocaption.config import LossConfig
from mocaption.models.model import CaptionModel
from mocaption.models.vocabulary import MAX_CAPTION_TOKENS
from mocaption.training.alignment import AlignmentBatch, alignment_loss
from mocaption.training.bank import Bank
from mocaption.training.examples import Example
from mocaption.training.objective import with_total
from mocaption.training.packing import NO_TARGET

ROUGH_WEIGHT = 0.3


@dataclass(frozen=True)
class Batch:
    """A row for each caption."""

    codes: Tensor
    rough: Tensor
    weights: Tensor  # such that the loss is a mean over clips
    targets: Tensor
    alignment: AlignmentBatch | None


class RecurrentObjective(nn.Module):
    def __init__(self, model: CaptionModel, config: LossConfig) -> None:
        super().__init__()
        self.model, self.config = model, config

    def batches(
        self, examples: Sequence[Example], model: CaptionModel, bank: Bank, count: int
    ) -> list[Batch]:
        size = len(examples) // count
        return [
            _batch(examples[first : first + size], model, bank) for first in range(0, len(examples), size)
        ]

    def forward(self, batch: Batch) -> dict[str, Tensor]:
        decoder, wanted = self.model.decoder, batch.targets != NO_TARGET
        tokens = functional.pad(batch.targets[:, :-1].clamp(min=0), (1, 0), value=decoder.end)
        by_token = functional.cross_entropy(
            decoder(batch.codes, batch.rough, tokens, wanted).float(),
            batch.targets[wanted],
            reduction="none",
            label_smoothing=self.config.label_smoothing,
        )
        shares = (batch.weights / wanted.sum(dim=1))[:, None].expand_as(wanted)
        losses = {"caption": by_token @ shares[wanted]}
        if batch.alignment and self.model.aligner:
            losses["alignment"] = alignment_loss(self.model.aligner, batch.alignment)
        return with_total(losses, self.config)


def _batch(examples: Sequence[Example], model: CaptionModel, bank: Bank) -> Batch:
    decoder, device = model.decoder, model.device
    rows = [(example, caption) for example in examples for caption in example.captions]
    targets = [
        torch.tensor([*decoder.vocabulary.encode(caption)[:MAX_CAPTION_TOKENS], decoder.end])
        for _, caption in rows
    ]
    rough = np.array([bank.samples[example.sample].rough for example, _ in rows])
    weights = np.where(rough, ROUGH_WEIGHT, 1) / [
        len(examples) * len(example.captions) for example, _ in rows
    ]
    timings = [example.timing for example in examples if example.timing]
    return Batch(
        codes=torch.tensor(np.stack([example.patches for example, _ in rows]), device=device),
        rough=torch.tensor(rough, dtype=torch.long, device=device),
        weights=torch.tensor(weights, dtype=torch.float32, device=device),
        targets=nn.utils.rnn.pad_sequence(targets, True, NO_TARGET).to(device),
        alignment=bank.phrase_table.batch(timings) if bank.phrase_table else None,
    )
