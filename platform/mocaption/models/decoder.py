"""One Hugging Face causal language model that writes both the low-level description and the caption."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Any

import torch
from torch import Tensor, nn
from transformers import (
    AutoConfig,
    AutoModelForCausalLM,
    GenerationConfig,
    GPTNeoXConfig,
    NoRepeatNGramLogitsProcessor,
)

from mocaption.config import DecoderConfig
from mocaption.database.entries import Entry
from mocaption.errors import MocaptionError
from mocaption.models.pretrained import fetch, without_progress_bars
from mocaption.models.steering import BanTokens, FollowLeads, Lead
from mocaption.models.vocabulary import (
    END,
    MAX_CAPTION_TOKENS,
    MAX_LOW_LEVEL_TOKENS,
    Loans,
    Vocabulary,
    Written,
)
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
    def __init__(self, language_model: Any, vocabulary: Vocabulary, config: DecoderConfig) -> None:
        super().__init__()
        self.language_model, self.vocabulary, self.config = language_model, vocabulary, config
        self.width: int = language_model.config.hidden_size
        end = language_model.config.eos_token_id
        self.end: int = end[0] if isinstance(end, list) else end
        self.markers = nn.Embedding(len(MARKERS), self.width)
        nn.init.normal_(self.markers.weight, std=0.02)
        language_model.generation_config = GenerationConfig(eos_token_id=self.end, pad_token_id=self.end)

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
            return cls(
                pretrained, Vocabulary.from_json((folder / "tokenizer.json").read_text("utf-8")), config
            )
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
        return cls(AutoModelForCausalLM.from_config(architecture), vocabulary, config)

    @classmethod
    def from_architecture(
        cls, architecture: dict[str, Any], vocabulary: Vocabulary, config: DecoderConfig
    ) -> "TextDecoder":
        """A decoder that awaits its saved weights."""
        model = AutoModelForCausalLM.from_config(
            AutoConfig.for_model(**architecture), trust_remote_code=False
        )
        return cls(model, vocabulary, config)

    def for_inference(self, entries: Callable[[], Sequence[Entry]]) -> "TextDecoder":
        """This decoder, once it will train no more. `entries` gives the text that it was trained on."""
        return self.requires_grad_(False)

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
        hidden = self.language_model.base_model(
            inputs_embeds=embeddings, attention_mask=bias[:, None], position_ids=positions, use_cache=False
        ).last_hidden_state
        return self.language_model.get_output_embeddings()(hidden[wanted])

    def describe(self, motions: Sequence[Tensor]) -> list[str]:
        """The first pass."""
        prompts = [Prompt([])] * len(motions)
        output = self._generate(motions, prompts, DESCRIBE, [], max_new_tokens=MAX_LOW_LEVEL_TOKENS)
        return [self.vocabulary.decode(self._until_end(row), {}) for row in output.sequences]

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
        leads = [self._lead(*each) for each in zip(retrieved, prompts, strict=True)]
        output = self._generate(
            motions,
            prompts,
            CAPTION,
            [NoRepeatNGramLogitsProcessor(NEVER_REPEATED_TOKENS), FollowLeads(leads)],
            max_new_tokens=MAX_CAPTION_TOKENS,
            num_beams=self.config.beams,
            num_return_sequences=self.config.beams,
            output_scores=True,
        )
        beams = output.get("beam_indices")
        scores = self.language_model.compute_transition_scores(
            output.sequences, output.scores, beams, normalize_logits=beams is None
        )
        written: list[list[Written]] = [[] for _ in prompts]
        for index, (row, row_scores) in enumerate(zip(output.sequences, scores, strict=True)):
            clip, tokens = index // self.config.beams, self._until_end(row)
            probability = row_scores[: len(tokens) + 1].mean().exp().item()
            written[clip].append(Written(self.vocabulary.decode(tokens, prompts[clip].loans), probability))
        return written

    @torch.no_grad()
    def _generate(
        self,
        motions: Sequence[Tensor],
        prompts: Sequence[Prompt],
        marker: int,
        rules: list[Any],
        **search: Any,
    ) -> Any:
        device = self.markers.weight.device
        rows = [
            torch.cat([motion.to(device), self.embed(torch.tensor([*prompt.tokens, marker], device=device))])
            for motion, prompt in zip(motions, prompts, strict=True)
        ]
        unwritable = [self.vocabulary.unwritable(prompt.loans) for prompt in prompts]
        ban = BanTokens(unwritable, self.language_model.config.vocab_size, device)
        return self.language_model.generate(
            inputs_embeds=_pad_left(rows),
            attention_mask=_pad_left([torch.ones(len(row), dtype=torch.long, device=device) for row in rows]),
            logits_processor=[ban, *rules],
            min_new_tokens=1,
            return_dict_in_generate=True,
            **search,
        )

    def _lead(self, retrieved: Sequence[Retrieved], prompt: Prompt) -> Lead | None:
        tokens = self.caption_tokens(retrieved[0].caption, prompt.loans) if retrieved else []
        if set(tokens).isdisjoint(prompt.loans.values()):
            return None
        return Lead(
            [*(token for token in tokens if token != self.vocabulary.unknown), self.end], retrieved[0].score
        )

    def _until_end(self, row: Tensor) -> list[int]:
        tokens = [*row.tolist(), self.end]
        return tokens[: tokens.index(self.end)]


def _pad_left(rows: list[Tensor]) -> Tensor:
    return nn.utils.rnn.pad_sequence(rows, batch_first=True, padding_side="left")
