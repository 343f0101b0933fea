"""What speed.py compares with: the paper as one would first write it, and CTranslate2."""

from collections.abc import Sequence
from pathlib import Path

import ctranslate2
import torch
from speed_setting import CAPTION_TOKENS, LOW_LEVEL_TOKENS
from torch import Tensor
from torch.nn import functional
from torch.nn.utils.rnn import pad_sequence

from mocaption.config import Config
from mocaption.models.decoder import CAPTION, DESCRIBE, TextDecoder
from mocaption.models.model import CaptionModel
from mocaption.models.vocabulary import Written
from mocaption.pretrained import fetch, without_progress_bars
from mocaption.results import Retrieved
from mocaption.training.bank import CaptionBank
from mocaption.training.examples import Example

IGNORED = -100


class DirectDecoder:
    """A decoder's own weights through transformers' `generate`, in fp32 and in two separate passes."""

    def __init__(self, decoder: TextDecoder) -> None:
        self.decoder = decoder

    def describe(self, motions: Sequence[Tensor]) -> list[str]:
        return self._generate([self._joined(motion, [DESCRIBE]) for motion in motions], LOW_LEVEL_TOKENS)

    def caption(
        self, motions: Sequence[Tensor], queries: Sequence[str], retrieved: Sequence[Sequence[Retrieved]]
    ) -> list[list[Written]]:
        rows = [
            self._joined(motion, self.prompt(query, [each.caption for each in found]))
            for motion, query, found in zip(motions, queries, retrieved, strict=True)
        ]
        return [[Written(text, 1.0)] for text in self._generate(rows, CAPTION_TOKENS)]

    def prompt(self, query: str, retrieved: Sequence[str]) -> list[int]:
        return [*self.decoder.prompt(query, retrieved).tokens, CAPTION]

    def loss(self, rows: Sequence[tuple[Tensor, list[int], str]]) -> Tensor:
        """Of each text, after its motion and its prompt."""
        inputs, labels = [], []
        for motion, prompt, text in rows:
            answer = [*self.decoder.vocabulary.encode(text), self.decoder.end]
            inputs.append(self._joined(motion, prompt + answer))
            labels.append(torch.tensor([IGNORED] * (len(motion) + len(prompt)) + answer))
        return self.decoder.language_model(
            inputs_embeds=pad_sequence(inputs, True), labels=pad_sequence(labels, True, IGNORED)
        ).loss

    def _joined(self, motion: Tensor, tokens: list[int]) -> Tensor:
        return torch.cat([motion, self.decoder.embed(torch.tensor(tokens))])

    @torch.no_grad()
    def _generate(self, rows: list[Tensor], tokens: int) -> list[str]:
        real = [torch.ones(len(row), dtype=torch.long) for row in rows]
        written = self.decoder.language_model.generate(
            inputs_embeds=pad_sequence(rows, True, padding_side="left"),
            attention_mask=pad_sequence(real, True, padding_side="left"),
            min_new_tokens=tokens,
            max_new_tokens=tokens,
            pad_token_id=self.decoder.end,
        )
        return [self.decoder.vocabulary.decode(row, {}) for row in written.tolist()]


class DirectTrainer:
    """The paper's Algorithm 1, line by line, for a batch at a time."""

    def __init__(self, model: CaptionModel, bank: CaptionBank, config: Config) -> None:
        self.model, self.bank, self.config = model, bank, config
        self.decoder = DirectDecoder(model.decoder)
        self.adam = torch.optim.AdamW(model.parameters(), config.train.learning_rate)

    def step(self, examples: Sequence[Example]) -> None:
        motions = self.model.train().motion_encoder.each([example.patches for example in examples])
        self.model.eval()
        queries = self.decoder.describe(motions)
        found = self.bank.search(queries, self.config.model.k)
        self.model.train()
        low_level = self.decoder.loss(
            [(m, [DESCRIBE], e.low_level) for m, e in zip(motions, examples, strict=True)]
        )

        vectors = self.model.text_encoder(queries)
        stored = [self.bank.vector(self.bank.samples[example.sample].low_level) for example in examples]
        positives = torch.stack([torch.from_numpy(vector) for vector in stored])
        push = functional.cosine_similarity(vectors, positives.roll(1, 0)) - self.config.loss.margin
        contrastive = (1 - functional.cosine_similarity(vectors, positives) + push.clamp(min=0)).mean()

        rows = [
            (motion, self.decoder.prompt(query, [match.entry.caption for match in matches]), caption)
            for motion, query, matches, example in zip(motions, queries, found, examples, strict=True)
            for caption in example.captions
        ]
        self.adam.zero_grad()
        (low_level + contrastive + self.decoder.loss(rows)).backward()
        self.adam.step()


class Engine:
    """CTranslate2 in int8. It takes no embeddings, so it is given as many tokens in their place."""

    def __init__(self, pretrained: str, scratch: Path) -> None:
        with without_progress_bars():
            converter = ctranslate2.converters.TransformersConverter(str(fetch(pretrained)))
            folder = converter.convert(str(scratch / "engine"), quantization="int8", force=True)
        self._generator = ctranslate2.Generator(folder, intra_threads=torch.get_num_threads())

    def both_passes(self, clips: int, motion_tokens: int, prompt_tokens: int) -> None:
        for given, written in ((1, LOW_LEVEL_TOKENS), (prompt_tokens, CAPTION_TOKENS)):
            results = self._generator.generate_batch(
                [["a"] * (motion_tokens + given)] * clips,
                min_length=written,
                max_length=written,
                include_prompt_in_result=False,
            )
            assert {len(result.sequences_ids[0]) for result in results} == {written}
