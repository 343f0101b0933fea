"""A pretrained sentence encoder."""

from collections import ChainMap
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
import torch
from cachetools import LRUCache
from torch import Tensor, nn

from mocaption.models.bert import PackedBert
from mocaption.pretrained import without_progress_bars

CACHED_TEXTS = 50_000
BATCH_TEXTS = 64
CPU_BATCH_TEXTS = 8  # there, padding costs more than small batches do


def load_sentences(folder: Path) -> Any:
    from sentence_transformers import SentenceTransformer  # seconds, which most models never need

    with without_progress_bars():
        return SentenceTransformer(str(folder), device="cpu", model_kwargs={"use_safetensors": True}).float()


class _AnySentences(nn.Module):
    """Whatever sentence-transformers can open, behind PackedBert's interface."""

    def __init__(self, folder: Path) -> None:
        super().__init__()
        self.model = load_sentences(folder).eval().requires_grad_(False)
        self.dimension: int = self.model.get_embedding_dimension()

    def forward(self, texts: Sequence[str]) -> np.ndarray:
        size = CPU_BATCH_TEXTS if self.model.device.type == "cpu" else BATCH_TEXTS
        return self.model.encode(texts, batch_size=size, normalize_embeddings=True, show_progress_bar=False)


class FrozenSentences:
    """A sentence encoder that never trains, and so can remember its answers.

    It is no Module: DeepSpeed must not shard it, since workers call it unequally often.
    """

    def __init__(self, folder: Path) -> None:
        self.model = PackedBert.open(folder) or _AnySentences(folder)
        self.dimension: int = self.model.dimension
        self._pinned: dict[str, np.ndarray] = {}
        self._recent: LRUCache[str, np.ndarray] = LRUCache(CACHED_TEXTS)

    def __call__(self, texts: Sequence[str]) -> np.ndarray:
        """Unit vectors, texts x dimension."""
        remembered = ChainMap(self._recent, self._pinned)
        known = {text: remembered[text] for text in texts if text in remembered}
        if new := sorted(set(texts) - known.keys()):
            with torch.autocast(self.device.type, enabled=False):
                vectors = self.model(new)
            known.update(zip(new, vectors, strict=True))
            self._recent.update(zip(new, vectors, strict=True))
        return np.stack([known[text] for text in texts])

    def to(self, device: str | torch.device) -> "FrozenSentences":
        self.model.to(device)
        return self

    @property
    def device(self) -> torch.device:
        return next(self.model.parameters()).device

    def weights(self) -> list[Tensor]:
        """As published, in a fixed order. Stored models and databases depend on their digest."""
        return list(self.model.parameters())

    def pin(self) -> None:
        """Keep for good what has been embedded so far."""
        self._pinned.update(self._recent)

    def forget(self) -> None:
        """Drop the rest. A vector's last bits may depend on its batch, and so on what was remembered."""
        self._recent.clear()

    def __deepcopy__(self, _: object) -> "FrozenSentences":
        return self
