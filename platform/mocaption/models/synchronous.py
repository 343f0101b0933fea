"""The Synchronous Transformer's decoder. Its cross-attention is a window that moves along the motion."""

from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor, nn

from mocaption.config import DecoderConfig
from mocaption.models.blocks import Attention, feed_forward
from mocaption.models.vocabulary import END, MAX_CAPTION_TOKENS, Vocabulary, Written
from mocaption.results import Word

UNMASKED_REACH = 10  # frames to either side of a word, for a decoder that has no window


class MovingAttention(nn.Module):
    """One head, which finds the frame that a word expects and then attends only near it."""

    def __init__(self, width: int, window: int | None, dropout: float) -> None:
        super().__init__()
        self.window = window
        self.query = nn.Sequential(nn.LayerNorm(width), nn.Linear(width, width))
        self.key_value = nn.Linear(width, 2 * width)
        self.merge = nn.Sequential(nn.Linear(width, width), nn.Dropout(dropout))

    def forward(self, words: Tensor, frames: Tensor, real: Tensor) -> tuple[Tensor, Tensor]:
        """What each word reads, and its expected frame: m_t in the poster."""
        keys, values = self.key_value(frames).chunk(2, dim=-1)
        scores = (self.query(words) @ keys.mT).float() / keys.shape[-1] ** 0.5
        scores = scores.masked_fill(~real[:, None], -torch.inf)
        numbers = torch.arange(frames.shape[1], device=frames.device)
        centres = (scores.softmax(dim=-1) * numbers).sum(dim=-1)
        if self.window is not None:
            scores = scores.masked_fill(
                (numbers - centres.round()[..., None]).abs() > self.window, -torch.inf
            )
        return self.merge(scores.softmax(dim=-1).to(values.dtype) @ values), centres


class Layer(nn.Module):
    def __init__(self, config: DecoderConfig) -> None:
        super().__init__()
        self.attention = Attention(config)
        self.moving_attention = MovingAttention(config.width, config.window, config.dropout)
        self.feed_forward = feed_forward(config)

    def forward(self, words: Tensor, frames: Tensor, real: Tensor) -> tuple[Tensor, Tensor]:
        earlier = torch.ones(words.shape[1], words.shape[1], dtype=torch.bool, device=words.device).tril()
        words = words + self.attention(words, earlier)
        read, centres = self.moving_attention(words, frames, real)
        words = words + read
        return words + self.feed_forward(words), centres


class SynchronousDecoder(nn.Module):
    def __init__(self, vocabulary: Vocabulary, config: DecoderConfig) -> None:
        super().__init__()
        self.vocabulary, self.config, self.width = vocabulary, config, config.width
        self.end = vocabulary.tokenizer.get_vocab()[END]  # it opens a caption too
        size = vocabulary.tokenizer.get_vocab_size()
        self.embed = nn.Embedding(size, config.width)
        self.positions = nn.Embedding(MAX_CAPTION_TOKENS + 1, config.width)
        self.dropout = nn.Dropout(config.dropout)
        self.layers = nn.ModuleList(Layer(config) for _ in range(config.layers))
        self.output = nn.Sequential(nn.LayerNorm(config.width), nn.Linear(config.width, size))

    def forward(self, motions: Sequence[Tensor], tokens: Tensor) -> tuple[Tensor, Tensor]:
        """For each token, the logits of the next, and the frame that the next is read from."""
        device = tokens.device
        frames = nn.utils.rnn.pad_sequence(list(motions), batch_first=True).to(device)
        counts = torch.tensor([len(motion) for motion in motions], device=device)
        real = torch.arange(frames.shape[1], device=device) < counts[:, None]
        words = self.dropout(
            self.embed(tokens) + self.positions(torch.arange(tokens.shape[1], device=device))
        )
        for layer in self.layers:
            words, centres = layer(words, frames, real)
        return self.output(words), centres

    def opened(self, captions: Sequence[Sequence[int]]) -> Tensor:
        """Captions as padded input rows."""
        rows = [torch.tensor([self.end, *tokens[:MAX_CAPTION_TOKENS]]) for tokens in captions]
        return nn.utils.rnn.pad_sequence(rows, True, self.end).to(self.embed.weight.device)

    @torch.no_grad()
    def caption(self, motions: Sequence[Tensor], *_: object) -> list[list[Written]]:
        """One candidate for each motion, by greedy decoding."""
        tokens = self.opened([[]] * len(motions))
        writing = torch.ones(len(motions), dtype=torch.bool, device=tokens.device)
        total, length = torch.zeros_like(writing, dtype=torch.float), writing.long() * 0
        while writing.any() and tokens.shape[1] <= MAX_CAPTION_TOKENS:
            scores = self(motions, tokens)[0][:, -1].log_softmax(dim=-1)
            scores[:, self.vocabulary.unwritable({}) + [self.end] * (tokens.shape[1] == 1)] = -torch.inf
            score, chosen = scores.max(dim=-1)
            total, length = total + score * writing, length + writing
            writing &= chosen != self.end
            tokens = torch.cat([tokens, chosen.where(writing, self.end)[:, None]], dim=1)
        texts = [self.vocabulary.decode([t for t in row if t != self.end], {}) for row in tokens.tolist()]
        return [[Written(*each)] for each in zip(texts, (total / length).exp().tolist(), strict=True)]

    @torch.no_grad()
    def align(
        self, motions: Sequence[Tensor], captions: Sequence[str], spans: Sequence[tuple[float, float]]
    ) -> list[list[Word]]:
        """As in the poster, a word lasts for the window around its expected frame, so neighbours overlap."""
        encoded = [[self.vocabulary.encode(word) for word in caption.split()] for caption in captions]
        _, centres = self(motions, self.opened([[t for word in words for t in word] for words in encoded]))
        reach = UNMASKED_REACH if self.config.window is None else self.config.window
        timed = []
        for motion, caption, words, row, span in zip(
            motions, captions, encoded, centres.cpu(), spans, strict=True
        ):
            # Words past the decoder's longest caption share its last position.
            firsts = np.cumsum([0, *map(len, words)])[:-1].clip(max=MAX_CAPTION_TOKENS)
            frames = np.maximum.accumulate(row.numpy()[firsts]) + 0.5
            starts, ends = (
                np.interp(frames + by, (0, len(motion)), span).round(3).tolist() for by in (-reach, reach)
            )
            timed.append(list(map(Word, caption.split(), starts, ends)))
        return timed
