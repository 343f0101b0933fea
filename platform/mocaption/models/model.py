"""A captioner's networks, and which of their weights train."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import torch
from torch import nn

from mocaption.config import Method, ModelConfig, Tuned
from mocaption.errors import MocaptionError
from mocaption.models.aligner import Aligner
from mocaption.models.decoder import TextDecoder
from mocaption.models.motion_encoder import MotionEncoder
from mocaption.models.recogniser import Recogniser
from mocaption.models.recurrent import RecurrentDecoder
from mocaption.models.sentences import FrozenSentences, load_sentences
from mocaption.models.synchronous import SynchronousDecoder
from mocaption.models.text_encoder import TextEncoder
from mocaption.models.views import Views
from mocaption.models.vocabulary import MAX_CAPTION_TOKENS, MAX_LOW_LEVEL_TOKENS, Vocabulary
from mocaption.pretrained import fetch


class CaptionModel(nn.Module):
    decoder: Any  # a TextDecoder, or the `sync` or `ranked` method's own
    recogniser: Recogniser  # these two are fitted, and take the motion encoder's place in a `ranked` model
    views: Views

    def __init__(self, config: ModelConfig, texts: Sequence[str]) -> None:
        """A model to train. A decoder that isn't pretrained takes its vocabulary from `texts`."""
        super().__init__()
        self.config, self.ranked = config, config.method is Method.ranked
        if self.ranked:
            self.decoder = RecurrentDecoder(Vocabulary.from_texts(texts), config)
        elif config.method is Method.sync:
            self.decoder = SynchronousDecoder(Vocabulary.from_texts(texts), config.decoder)
        else:
            self.decoder = TextDecoder.create(config.decoder, texts)
        getattr(self.decoder, "language_model", self.decoder).requires_grad_(not config.decoder.frozen)
        if not self.ranked:
            self.motion_encoder = MotionEncoder(config.motion_encoder, config.features, self.decoder.width)
            self.motion_encoder.requires_grad_(not config.motion_encoder.frozen)
        folder, tuned = fetch(config.text_encoder.pretrained), config.text_encoder.tuned
        self.phrases = FrozenSentences(folder)
        sentences = load_sentences(folder) if tuned is Tuned.all else self.phrases
        self.text_encoder = TextEncoder(sentences, with_head=tuned is Tuned.head)
        self.text_encoder.requires_grad_(config.learns_to_query)
        # For training only: from the summary token to the meaning of the clip's captions.
        self.summary_head: nn.Linear | None = None
        if config.motion_encoder.summary_token and not self.ranked:
            self.summary_head = nn.Linear(self.decoder.width, self.phrases.dimension)
        self.aligner: Aligner | None = None
        if config.aligner:
            self.aligner = Aligner(config.aligner, config.features, self.phrases.dimension)
        if isinstance(self.decoder, TextDecoder):
            self._check_context()

    @property
    def device(self) -> torch.device:
        return next(self.decoder.parameters()).device

    def set_statistics(self, mean: np.ndarray, deviation: np.ndarray) -> None:
        """Of the training set's features."""
        for network in self.children():
            if isinstance(network, MotionEncoder | Aligner):
                network.set_statistics(mean, deviation)

    def place(self, device: torch.device) -> "CaptionModel":
        """Move to a device, with the frozen sentence encoder, which is no submodule."""
        self.phrases.to(device)
        return self.to(device)

    def _check_context(self) -> None:
        text = MAX_LOW_LEVEL_TOKENS + 1 + (self.config.k + 1) * (MAX_CAPTION_TOKENS + 1)
        motion = len(self.motion_encoder.positions) + 1
        context = self.decoder.language_model.config.max_position_embeddings
        if motion + text > context:
            raise MocaptionError(
                f"{motion} motion tokens and up to {text} of text exceed the decoder's {context} positions: "
                "lower model.features.max_patches or model.k"
            )
