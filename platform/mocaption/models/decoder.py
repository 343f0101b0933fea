"""One Hugging Face causal language model that writes both the low-level description and the caption."""

import math
from collections.abc import Callable, Sequence
from contextlib import nullcontext
from dataclasses import dataclass, field
from typing import Any

import torch
from torch import Tensor, nn
from transformers import AutoConfig, AutoModelForCausalLM, GPTNeoXConfig
from transformers.initialization import no_init_weights

from mocaption.config import DecoderConfig
from mocaption.database.entries import Entry
from mocaption.errors import MocaptionError
from mocaption.models.drafts import Habits
from mocaption.models.linear import FastLinears
from mocaption.models.runner import LARGE_WIDTH
from mocaption.models.shortcuts import Shortcuts, TrainingText
from mocaption.models.steering import Lead, Rules
from mocaption.models.vocabulary import (
    END,
    MAX_CAPTION_TOKENS,
    MAX_LOW_LEVEL_TOKENS,
    Loans,
    Vocabulary,
    Written,
)
from mocaption.models.writer import Request, Writer
from mocaption.pretrained import fetch, without_progress_bars
from mocaption.results import Retrieved

# Markers have negative ids and embeddings of their own, so a pretrained vocabulary is never resized.
DESCRIBE, RETRIEVED, CAPTION = MARKERS = -1, -2, -3
NEVER_REPEATED_TOKENS = 4  # a caption holds no run of this many twice


@dataclass(frozen=True)
class Prompt:
    """What follows the motion's tokens."""

    tokens: list[int]
    loans: Loans = field(default_factory=dict)


class TextDecoder(nn.Module):
    shortcuts = Shortcuts()
    low_level_lengths = range(1, MAX_LOW_LEVEL_TOKENS + 1)
    caption_lengths = range(1, MAX_CAPTION_TOKENS + 1)

    def __init__(
        self, language_model: Any, vocabulary: Vocabulary, config: DecoderConfig, texts: Sequence[str] = ()
    ) -> None:
        """`texts` is what it is trained on."""
        super().__init__()
        self.language_model, self.vocabulary, self.config = language_model, vocabulary, config
        self.width: int = language_model.config.hidden_size
        end = language_model.config.eos_token_id
        self.end: int = end[0] if isinstance(end, list) else end
        self.markers = nn.Embedding(len(MARKERS), self.width)
        nn.init.normal_(self.markers.weight, std=0.02)
        self._known = TrainingText(texts, vocabulary, self.end)
        self.lasting_writer: Writer | None = None

    @classmethod
    def create(cls, config: DecoderConfig, texts: Sequence[str]) -> "TextDecoder":
        """A decoder to train: the pretrained one that the config names, or a new one over these texts."""
        if config.pretrained:
            folder = fetch(config.pretrained)
            if not (folder / "tokenizer.json").exists():
                raise MocaptionError(f"{config.pretrained}: a decoder needs a tokenizer.json")
            with without_progress_bars():
                pretrained = AutoModelForCausalLM.from_pretrained(
                    folder, use_safetensors=True, dtype="float32"
                )
            vocabulary = Vocabulary.from_json((folder / "tokenizer.json").read_text("utf-8"))
            return cls(pretrained, vocabulary, config, texts)
        vocabulary = Vocabulary.from_texts(texts)
        architecture = GPTNeoXConfig(
            vocab_size=vocabulary.tokenizer.get_vocab_size(),
            hidden_size=config.width,
            intermediate_size=config.expansion * config.width,
            num_hidden_layers=config.layers,
            num_attention_heads=config.heads,
            hidden_dropout=config.dropout,
            use_parallel_residual=False,
            tie_word_embeddings=True,
            bos_token_id=None,
            eos_token_id=vocabulary.tokenizer.token_to_id(END),
        )
        return cls(AutoModelForCausalLM.from_config(architecture), vocabulary, config, texts)

    @classmethod
    def from_architecture(
        cls, architecture: dict[str, Any], vocabulary: Vocabulary, config: DecoderConfig
    ) -> "TextDecoder":
        """A decoder that awaits its saved weights."""
        with no_init_weights():
            model = AutoModelForCausalLM.from_config(
                AutoConfig.for_model(**architecture), trust_remote_code=False
            )
        model.tie_weights()
        return cls(model, vocabulary, config)

    def for_inference(self, entries: Callable[[], Sequence[Entry]]) -> "TextDecoder":
        """This decoder, once it will train no more. `entries` gives the text that it was trained on."""
        if not self.vocabulary.whole_words or self.config.beams == 1:  # else it has little use for them
            texts = [text for entry in entries() for text in (entry.caption, entry.low_level)]
            self._known = TrainingText(texts, self.vocabulary, self.end)
        self.lasting_writer = self.requires_grad_(False)._writer()
        return self

    def low_level_tokens(self, text: str) -> list[int]:
        return [DESCRIBE, *self.vocabulary.encode(text)[:MAX_LOW_LEVEL_TOKENS]]

    def caption_tokens(self, text: str, loans: Loans) -> list[int]:
        return self.vocabulary.encode(text, loans)[:MAX_CAPTION_TOKENS]

    def prompt(self, query: str | None, retrieved: Sequence[str]) -> Prompt:
        """The second pass's prompt. The best match comes last, nearest to the caption."""
        loans: Loans = {}
        for caption in retrieved:
            self.vocabulary.lend(caption, loans)
        tokens = self.low_level_tokens(query) if query is not None and self.config.reads_query else []
        for caption in reversed(retrieved):
            tokens += [RETRIEVED, *self.caption_tokens(caption, loans)]
        return Prompt(tokens, loans)

    def embed(self, tokens: Tensor) -> Tensor:
        words = self.language_model.get_input_embeddings()(tokens.clamp(min=0))
        return torch.where(tokens[..., None] < 0, self.markers((-tokens - 1).clamp(min=0)), words)

    def forward(self, embeddings: Tensor, visible: Tensor, positions: Tensor, wanted: Tensor) -> Tensor:
        """Next-token logits, only where `wanted`: the output layer is nearly half of a small GPT-2."""
        bias = torch.zeros_like(visible, dtype=embeddings.dtype).masked_fill_(~visible, -torch.inf)
        with FastLinears() if self.width >= LARGE_WIDTH else nullcontext():
            hidden = self.language_model.base_model(
                inputs_embeds=embeddings,
                attention_mask=bias[:, None],
                position_ids=positions,
                use_cache=False,
            ).last_hidden_state
            return self.language_model.get_output_embeddings()(hidden[wanted])

    @torch.inference_mode()
    def describe(self, motions: Sequence[Tensor]) -> list[str]:
        """The first pass."""
        rules = Rules(self.end, self.low_level_lengths, self.vocabulary.unwritable({}))
        habits = [self._known.habits] if self.shortcuts.drafts else []
        requests = [Request(motion, [DESCRIBE], rules, habits=habits) for motion in motions]
        written = (self.lasting_writer or self._writer()).write(requests, beams=1, keep=True)
        return [self.vocabulary.decode(list(best.tokens), {}) for (best,) in written]

    @torch.inference_mode()
    def caption(
        self,
        motions: Sequence[Tensor],
        queries: Sequence[str | None],
        retrieved: Sequence[Sequence[Retrieved]],
    ) -> list[list[Written]]:
        """The second pass. Each beam gives a candidate."""
        prompts = [
            self.prompt(q, [r.caption for r in found]) for q, found in zip(queries, retrieved, strict=True)
        ]
        requests = [self._request(*each) for each in zip(motions, prompts, retrieved, strict=True)]
        written = (self.lasting_writer or self._writer()).write(requests, self.config.beams)
        return [
            [Written(self.vocabulary.decode(list(c.tokens), prompt.loans), math.exp(c.score)) for c in own]
            for prompt, own in zip(prompts, written, strict=True)
        ]

    def _request(self, motion: Tensor, prompt: Prompt, retrieved: Sequence[Retrieved]) -> Request:
        unwritable, lead = self.vocabulary.unwritable(prompt.loans), self._lead(retrieved, prompt)
        rules = Rules(self.end, self.caption_lengths, unwritable, NEVER_REPEATED_TOKENS, lead)
        captions, habits = [found.caption for found in retrieved], []
        if self.shortcuts.drafts and self.config.beams == 1:
            own = Habits([*self.caption_tokens(caption, prompt.loans), self.end] for caption in captions)
            habits = [own, self._known.habits]
        extra = self.vocabulary.spelling(captions if self._known.shortlist else [])
        return Request(motion, [*prompt.tokens, CAPTION], rules, extra, habits)

    def _writer(self) -> Writer:
        shortlist = self._known.shortlist if self.shortcuts.shortlist else None
        tokens = shortlist or range(self.language_model.config.vocab_size)
        return Writer(self.language_model, self.embed, tokens, self.shortcuts.int8)

    def _lead(self, retrieved: Sequence[Retrieved], prompt: Prompt) -> Lead | None:
        tokens = self.caption_tokens(retrieved[0].caption, prompt.loans) if retrieved else []
        if set(tokens).isdisjoint(prompt.loans.values()):
            return None
        return Lead(
            (*(token for token in tokens if token != self.vocabulary.unknown), self.end), retrieved[0].score
        )
