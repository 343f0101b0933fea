"""HiCAM2T's losses. Each is a mean over clips, so the update doesn't depend on how a batch is shared out."""

from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from mocaption.config import LossConfig
from mocaption.models.model import CaptionModel
from mocaption.training.alignment import alignment_loss
from mocaption.training.bank import CaptionBank
from mocaption.training.batches import Batch, Triplet, make_batches
from mocaption.training.examples import Example
from mocaption.training.packing import FIRST_CAPTION, MOTION, NO_TARGET, Packed


class Objective(nn.Module):
    def __init__(self, model: CaptionModel, config: LossConfig) -> None:
        super().__init__()
        self.model, self.config = model, config
        if not config.contrastive:
            model.text_encoder.requires_grad_(False)

    def batches(
        self, examples: Sequence[Example], model: CaptionModel, bank: CaptionBank, count: int
    ) -> list[Batch]:
        """A step's micro-batches. `model` is this one's, or an unsharded copy of it."""
        return make_batches(examples, model, bank, self.config, count)

    def forward(self, batch: Batch) -> dict[str, Tensor]:
        """The paper's L1 as `low_level`, L2 as `contrastive` and L3 as `caption`, ours, and their `total`."""
        embeddings = self._embeddings(batch.motions, batch.packed)
        losses = self._language_losses(embeddings, batch.packed)
        if batch.meanings is not None and self.model.summary_head:
            guesses = self.model.summary_head(embeddings[:, 0]).float()
            losses["summary"] = (
                1 - functional.cosine_similarity(guesses, guesses.new_tensor(batch.meanings)).mean()
            )
        if batch.triplets:
            queries = self.model.text_encoder([triplet.query for triplet in batch.triplets])
            losses["contrastive"] = contrastive_loss(queries, batch.triplets, self.config.margin)
        if batch.alignment and self.model.aligner:
            losses["alignment"] = alignment_loss(self.model.aligner, batch.alignment)
        return with_total(losses, self.config)

    def _embeddings(self, motions: list[np.ndarray], packed: Packed) -> Tensor:
        embeddings = self.model.decoder.embed(packed.tokens)
        motion_tokens = self.model.motion_encoder(motions).to(embeddings.dtype)
        return embeddings.masked_scatter((packed.branches == MOTION)[..., None], motion_tokens)

    def _language_losses(self, embeddings: Tensor, packed: Packed) -> dict[str, Tensor]:
        wanted = packed.targets != NO_TARGET
        logits = self.model.decoder(embeddings, packed.visible(), packed.positions, wanted)
        by_token = functional.cross_entropy(
            logits.float(),
            packed.targets[wanted],
            reduction="none",
            label_smoothing=self.config.label_smoothing,
        )
        by_place = by_token.new_zeros(wanted.shape).masked_scatter(wanted, by_token)

        def mean_over_clips(counted: Tensor) -> Tensor:
            return ((by_place * counted).sum(dim=1) / counted.sum(dim=1).clamp(min=1)).mean()

        in_caption = packed.branches >= FIRST_CAPTION
        return {
            "low_level": mean_over_clips(wanted & ~in_caption),
            "caption": mean_over_clips(wanted & in_caption),
        }


def with_total(losses: dict[str, Tensor], weights: LossConfig) -> dict[str, Tensor]:
    weighted = [getattr(weights, name) * loss for name, loss in losses.items()]
    return losses | {"total": torch.stack(weighted).sum()}


def contrastive_loss(queries: Tensor, triplets: list[Triplet], margin: float) -> Tensor:
    """The paper's equation 6, with its hinge turned round so that it pushes the negative away."""
    positives = queries.new_tensor(np.stack([t.positive for t in triplets]))
    negatives = queries.new_tensor(
        np.stack([0 * t.positive if t.negative is None else t.negative for t in triplets])
    )
    pull = 1 - (queries * positives).sum(dim=-1)
    push = ((queries * negatives).sum(dim=-1) - margin).clamp(min=0)
    return (pull + push).mean()
