"""The decoder of a `ranked` model: a GRU that sees the recogniser's code at every word.

On a few thousand captions it wrote better candidates than a transformer, in a tenth of the training time.
"""

import math
from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor, nn

from mocaption.config import ModelConfig
from mocaption.models.beams import Beams
from mocaption.models.steering import Rules
from mocaption.models.vocabulary import END, Vocabulary, Written

LENGTHS = range(3, 25)  # of a caption that it writes, in tokens
# These bring a code and a word's vector to the spread that the GRU learns best from.
CODE_SCALE, WORD_SCALE = 4.0, 5.0


class RecurrentDecoder(nn.Module):
    def __init__(self, vocabulary: Vocabulary, config: ModelConfig) -> None:
        super().__init__()
        self.vocabulary, self.beams, self.width = vocabulary, config.decoder.beams, config.decoder.width
        self.end: int = vocabulary.tokenizer.get_vocab()[END]
        size, width = vocabulary.tokenizer.get_vocab_size(), self.width
        self.dropout = nn.Dropout(config.decoder.dropout)
        self.motion = nn.Linear(config.recogniser.code, width)
        self.style = nn.Embedding(2, width)  # marks rough captions, so that their wording isn't imitated
        self.words = nn.Embedding(size, width)
        self.recurrence = nn.GRU(width, width, config.decoder.layers, batch_first=True)
        self.merge = nn.Linear(2 * width, width)
        self.output = nn.Linear(width, size)
        self.output.weight = nn.init.normal_(self.words.weight, std=0.05)
        nn.init.normal_(self.style.weight, std=0.05)

    def forward(self, codes: Tensor, rough: Tensor, tokens: Tensor, wanted: Tensor) -> Tensor:
        """Next-token logits, where `wanted`. Each row of `tokens` opens with the end token."""
        states, _ = self._states(self._context(codes, rough), tokens, None)
        return self._logits(states[wanted])

    @torch.inference_mode()
    def write(self, codes: Sequence[np.ndarray]) -> list[list[Written]]:
        """Each motion's candidates, likeliest first."""
        tensor = self.words.weight.new_tensor
        contexts = self._context(tensor(np.stack(codes)), tensor([0] * len(codes), dtype=torch.long))
        tokens = range(len(self.words.weight))
        rules = Rules(self.end, LENGTHS, self.vocabulary.unwritable({}))
        searches = [Beams(self.beams, rules, tokens, tokens) for _ in codes]  # type: ignore[arg-type]
        hidden, rows = None, {}
        while growing := [(n, each.tokens) for n, search in enumerate(searches) for each in search.growing]:
            if hidden is not None:
                hidden = hidden[:, [rows[clip, written[:-1]] for clip, written in growing]]
            last = tensor([written[-1:] or (self.end,) for _, written in growing], dtype=torch.long)
            states, hidden = self._states(contexts[[clip for clip, _ in growing]], last, hidden)
            scores = self._logits(states[:, 0]).log_softmax(dim=-1).cpu().numpy()
            rows = {branch: row for row, branch in enumerate(growing)}
            shares = np.split(scores, np.cumsum([len(search.growing) for search in searches]))
            for search, own in zip(searches, shares, strict=False):
                if len(own):
                    search.advance(own)
        return [
            [Written(self.vocabulary.decode(list(c.tokens), {}), math.exp(c.score)) for c in search.ended]
            for search in searches
        ]

    def _context(self, codes: Tensor, rough: Tensor) -> Tensor:
        return (self.motion(self.dropout(CODE_SCALE * codes)) + self.style(rough))[:, None]

    def _states(self, contexts: Tensor, tokens: Tensor, hidden: Tensor | None) -> tuple[Tensor, Tensor]:
        states, hidden = self.recurrence(self.dropout(WORD_SCALE * self.words(tokens) + contexts), hidden)
        return torch.cat([states, contexts.expand_as(states)], dim=-1), hidden

    def _logits(self, states: Tensor) -> Tensor:
        return self.output(self.dropout(self.merge(states)))
