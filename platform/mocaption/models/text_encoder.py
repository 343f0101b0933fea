"""Sentence-BERT, which turns a low-level description into the vector that retrieval compares."""

import hashlib
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
import torch
from cachetools import LRUCache
from sentence_transformers import SentenceTransformer
from torch import Tensor, nn
from torch.nn import functional

from mocaption.config import Tuned
from mocaption.models.pretrained import without_progress_bars

CACHED_TEXTS = 50_000
BATCH_TEXTS = 16


class FrozenSentences:
    """A sentence encoder that never trains, and so can remember its answers.

    It is no Module: DeepSpeed must not shard it, since workers call it unequally often.
    """

    def __init__(self, model: Any) -> None:
        self.model = model.eval().requires_grad_(False)
        self.cache: LRUCache[str, np.ndarray] = LRUCache(CACHED_TEXTS)

    def __call__(self, texts: Sequence[str], device: torch.device) -> Tensor:
        known = {text: self.cache[text] for text in texts if text in self.cache}
        if new := sorted(set(texts) - known.keys()):
            with torch.autocast(device.type, enabled=False):
                vectors = self.model.encode(
                    new, batch_size=BATCH_TEXTS, device=device, show_progress_bar=False
                )
            known.update(zip(new, vectors, strict=True))
            self.cache.update(known)
        return torch.tensor(np.stack([known[text] for text in texts]), device=device)

    def __deepcopy__(self, _: object) -> "FrozenSentences":
        return self


class TextEncoder(nn.Module):
    anchor: Tensor

    def __init__(self, folder: Path, tuned: Tuned) -> None:
        super().__init__()
        with without_progress_bars():
            model = SentenceTransformer(str(folder), device="cpu", model_kwargs={"use_safetensors": True})
        model.float()
        self.dimension: int = model.get_embedding_dimension()
        self.sentences: Any = model if tuned is Tuned.all else FrozenSentences(model)
        self.register_buffer("anchor", torch.empty(0), persistent=False)  # follows the module's device
        self.head = nn.Linear(self.dimension, self.dimension, bias=False) if tuned is Tuned.head else None
        if self.head:
            nn.init.zeros_(self.head.weight)

    def forward(self, texts: Sequence[str]) -> Tensor:
        """Unit vectors, texts x dimension."""
        device = self.anchor.device
        if isinstance(self.sentences, FrozenSentences):
            vectors = self.sentences(texts, device)
        else:
            inputs = self.sentences.preprocess(list(texts)).items()
            on_device = {name: v.to(device) if isinstance(v, Tensor) else v for name, v in inputs}
            vectors = self.sentences(on_device)["sentence_embedding"]
        if self.head:
            vectors = vectors + self.head(vectors)
        return functional.normalize(vectors.float(), dim=-1)

    @torch.no_grad()
    def embed(self, texts: Sequence[str]) -> np.ndarray:
        vectors = np.empty((len(texts), self.dimension), dtype=np.float32)
        by_length = sorted(range(len(texts)), key=lambda index: len(texts[index]))
        for first in range(0, len(texts), BATCH_TEXTS):
            rows = by_length[first : first + BATCH_TEXTS]
            vectors[rows] = self([texts[row] for row in rows]).cpu().numpy()
        return vectors

    def fingerprint(self) -> str:
        """Equal for two encoders only when their vectors can be compared."""
        weights = list(self.parameters())
        if isinstance(self.sentences, FrozenSentences):
            weights += self.sentences.model.parameters()
        digest = hashlib.sha256()
        for weight in weights:
            digest.update(weight.detach().cpu().contiguous().numpy())
        return digest.hexdigest()[:16]
