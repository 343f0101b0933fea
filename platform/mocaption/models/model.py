"""A captioner's networks, and which of their weights train."""

from collections.abc import Sequence
from typing import Any

from torch import nn

from mocaption.config import Method, ModelConfig
from mocaption.errors import MocaptionError
from mocaption.models.decoder import TextDecoder
from mocaption.models.motion_encoder import MotionEncoder
from mocaption.models.pretrained import fetch
from mocaption.models.synchronous import SynchronousDecoder
from mocaption.models.text_encoder import TextEncoder
from mocaption.models.vocabulary import MAX_CAPTION_TOKENS, MAX_LOW_LEVEL_TOKENS, Vocabulary


class CaptionModel(nn.Module):
    decoder: Any  # a SynchronousDecoder under the `sync` method, and otherwise a TextDecoder

    def __init__(self, config: ModelConfig, texts: Sequence[str]) -> None:
        """A model to train. A decoder that isn't pretrained takes its vocabulary from `texts`."""
        super().__init__()
        self.config = config
        if config.method is Method.sync:
            self.decoder = SynchronousDecoder(Vocabulary.from_texts(texts), config.decoder)
            self.decoder.requires_grad_(not config.decoder.frozen)
        else:
            self.decoder = TextDecoder.create(config.decoder, texts)
            self.decoder.language_model.requires_grad_(not config.decoder.frozen)
        self.motion_encoder = MotionEncoder(config.motion_encoder, config.features, self.decoder.width)
        self.motion_encoder.requires_grad_(not config.motion_encoder.frozen)
        self.text_encoder = TextEncoder(fetch(config.text_encoder.pretrained), config.text_encoder.tuned)
        self.text_encoder.requires_grad_(config.retrieves)
        if isinstance(self.decoder, TextDecoder):
            self._check_context()

    def _check_context(self) -> None:
        text = MAX_LOW_LEVEL_TOKENS + 1 + (self.config.k + 1) * (MAX_CAPTION_TOKENS + 1)
        motion = len(self.motion_encoder.positions)
        context = self.decoder.language_model.config.max_position_embeddings
        if motion + text > context:
            raise MocaptionError(
                f"{motion} motion tokens and up to {text} of text exceed the decoder's {context} positions: "
                "lower model.features.max_patches or model.k"
            )
