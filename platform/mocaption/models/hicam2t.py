"""HiCAM2T's three networks, and which of their weights train."""

from collections.abc import Sequence

from torch import nn

from mocaption.config import Method, ModelConfig
from mocaption.errors import MocaptionError
from mocaption.models.decoder import MAX_CAPTION_TOKENS, MAX_LOW_LEVEL_TOKENS, TextDecoder
from mocaption.models.motion_encoder import MotionEncoder
from mocaption.models.pretrained import fetch
from mocaption.models.text_encoder import TextEncoder


class HiCAM2T(nn.Module):
    def __init__(self, config: ModelConfig, texts: Sequence[str]) -> None:
        """A model to train. A decoder that isn't pretrained takes its vocabulary from `texts`."""
        super().__init__()
        self.config = config
        self.decoder = TextDecoder.create(config.decoder, texts)
        self.motion_encoder = MotionEncoder(config.motion_encoder, config.features, self.decoder.width)
        self.text_encoder = TextEncoder(fetch(config.text_encoder.pretrained), config.text_encoder.tuned)

        self.motion_encoder.requires_grad_(not config.motion_encoder.frozen)
        self.decoder.language_model.requires_grad_(not config.decoder.frozen)
        self.text_encoder.requires_grad_(config.method is not Method.base)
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
