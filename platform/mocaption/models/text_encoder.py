"""Sentence-BERT, which turns a low-level description into the vector that retrieval compares."""

import hashlib
from collections import ChainMap
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
import torch
from cachetools import LRUCache
from sentence_transformers import SentenceTransformer
from torch import Tensor, nn
from torch.nn import functional

from mocaption.models.pretrained import without_progress_bars

CACHED_TEXTS = 50_000
BATCH_TEXTS = 64
CPU_BATCH_TEXTS = 8  # there, padding costs more than small batches do


def load_sentences(folder: Path) -> Any:
    with without_progress_bars():
        return SentenceTransformer(str(folder), device="cpu", model_kwargs={"use_safetensors": True}).float()


class FrozenSentences:
    """A sentence encoder that never trains, and so can remember its answers.

    It is no Module: DeepSpeed must not shard it, since workers call it unequally often.
    """

    def __init__(self, folder: Path) -> None:
        self.model = load_sentences(folder).eval().requires_grad_(False)
        self.dimension: int = self.model.get_embedding_dimension()
        self._pinned: dict[str, np.ndarray] = {}
        self._recent: LRUCache[str, np.ndarray] = LRUCache(CACHED_TEXTS)

    def __call__(self, texts: Sequence[str]) -> np.ndarray:
        """Unit vectors, texts x dimension."""
        remembered = ChainMap(self._recent, self._pinned)
        known = {text: remembered[text] for text in texts if text in remembered}
        if new := sorted(set(texts) - known.keys()):
            size = CPU_BATCH_TEXTS if self.model.device.type == "cpu" else BATCH_TEXTS
            with torch.autocast(self.model.device.type, enabled=False):
                vectors = self.model.encode(
                    new, batch_size=size, normalize_embeddings=True, show_progress_bar=False
                )
            known.update(zip(new, vectors, strict=True))
            self._recent.update(zip(new, vectors, strict=True))
        return np.stack([known[text] for text in texts])

    def pin(self) -> None:
        """Keep for good what has been embedded so far."""
        self._pinned.update(self._recent)

    def forget(self) -> None:
        """Drop the rest. A vector's last bits depend on its batch, and so on what was remembered."""
        self._recent.clear()

    def __deepcopy__(self, _: object) -> "FrozenSentences":
        return self


class TextEncoder(nn.Module):
    def __init__(self, sentences: Any, with_head: bool = False) -> None:
        """`sentences` is FrozenSentences, or a SentenceTransformer that is to train."""
        super().__init__()
        self.sentences = sentences
        self.frozen = isinstance(sentences, FrozenSentences)
        self.dimension: int = sentences.dimension if self.frozen else sentences.get_embedding_dimension()
        self.head = nn.Linear(self.dimension, self.dimension) if with_head else None
        if self.head:
            nn.init.zeros_(self.head.weight)
            nn.init.zeros_(self.head.bias)

    def forward(self, texts: Sequence[str]) -> Tensor:
        """Unit vectors, texts x dimension."""
        if self.frozen:
            vectors = torch.tensor(self.sentences(texts), device=self.sentences.model.device)
        else:
            inputs = self.sentences.preprocess(list(texts)).items()
            on_device = {
                name: v.to(self.sentences.device) if isinstance(v, Tensor) else v for name, v in inputs
            }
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
        if self.frozen:
            weights += self.sentences.model.parameters()
        digest = hashlib.sha256()
        for weight in weights:
            digest.update(weight.detach().cpu().contiguous().numpy().data)
        return digest.hexdigest()[:16]
