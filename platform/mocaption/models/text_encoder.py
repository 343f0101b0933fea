"""Sentence-BERT, which turns a low-level description into the vector that retrieval compares."""

import hashlib
from collections.abc import Sequence
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from mocaption.models.sentences import BATCH_TEXTS, FrozenSentences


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
            vectors = torch.tensor(self.sentences(texts), device=self.sentences.device)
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
            weights += self.sentences.weights()
        digest = hashlib.sha256()
        for weight in weights:
            digest.update(weight.detach().cpu().contiguous().numpy().data)
        return digest.hexdigest()[:16]
