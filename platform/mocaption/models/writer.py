"""The loop that writes text: many clips at once, each of which leaves as soon as it is done."""

import hashlib
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from mocaption.models.beams import Beams, Candidate
from mocaption.models.drafts import Habits, drafted
from mocaption.models.runner import Runner
from mocaption.models.steering import Rules
from mocaption.models.trees import Branch, Growth, Memory, Tree

CPU_BATCH_TOKENS = 512  # prompts are read a few at a time, to stay in the processor's cache


@dataclass(frozen=True)
class Request:
    motion: Tensor  # tokens x width
    prompt: list[int]
    rules: Rules
    extra_tokens: frozenset[int] = frozenset()  # that it may write, beyond the shortlist
    habits: Sequence[Habits] = ()  # to draft from


@dataclass
class _Text:
    request: Request
    tree: Tree
    beams: Beams
    foreign: list[int]  # the columns that are there for other requests
    scores: dict[Branch, np.ndarray] = field(default_factory=dict)  # of the token after each branch

    def next_branches(self) -> list[Branch]:
        """Search as far as the known scores reach. Returns the branches whose scores it then wants."""
        while self.beams.growing and self.beams.growing[0].tokens in self.scores:
            self.beams.advance(np.stack([self.scores[each.tokens] for each in self.beams.growing]))
        self.scores.clear()
        branches = [candidate.tokens for candidate in self.beams.growing]
        if len(branches) == 1 and self.request.habits:
            rules = self.request.rules
            branches += drafted(branches[0], self.request.habits, rules.end, rules.lengths[-1] - 1)
        return branches


class Writer:
    """For one state of a model's weights."""

    def __init__(
        self, language_model: Any, embed: Callable[[Tensor], Tensor], shortlist: Sequence[int], int8: bool
    ) -> None:
        """`shortlist` holds the tokens that every request may write. No other token is scored."""
        self._runner, self._embed = Runner(language_model, int8), embed
        self._output, self._device = language_model.get_output_embeddings(), language_model.device
        self._shortlist = list(shortlist)
        self._columns = {token: column for column, token in enumerate(shortlist)}
        self._layer = self._output_layer(self._shortlist)
        self._kept: dict[bytes, Tree] = {}
        self._spent: list[Tree] = []  # their memory is used again, as fresh pages are dear

    def write(self, requests: Sequence[Request], beams: int, keep: bool = False) -> list[list[Candidate]]:
        """Each request's candidates, best first. `keep` spares the next call from reading these motions."""
        extra = sorted({t for request in requests for t in request.extra_tokens if t not in self._columns})
        tokens, layers = (
            self._shortlist + extra,
            [self._layer, *([self._output_layer(extra)] if extra else [])],
        )
        columns = self._columns | {token: n for n, token in enumerate(extra, len(self._shortlist))}
        kept, self._kept = self._kept, {}
        digests = [_digest(request.motion) if keep or kept else b"" for request in requests]
        texts = [
            _Text(
                request,
                kept.pop(digest) if digest in kept else self._empty_tree(),
                Beams(beams, request.rules, tokens, columns),
                [columns[token] for token in extra if token not in request.extra_tokens],
            )
            for request, digest in zip(requests, digests, strict=True)
        ]
        wanted: list[tuple[_Text, list[Branch]]] = [(text, [()]) for text in texts]
        hidden = torch.cat([self._read_prompts(some) for some in self._few_at_a_time(texts)])
        while True:
            _score(torch.cat([functional.linear(hidden, *layer) for layer in layers], dim=1), wanted)
            wanted = [(text, branches) for text, _ in wanted if (branches := text.next_branches())]
            if not wanted:
                break
            last_tokens = [branch[-1] for _, branches in wanted for branch in branches]
            hidden = self._runner([t.tree.sprout(b) for t, b in wanted], self._embedded(last_tokens))
        if keep and self._runner.uses_trees:
            self._kept = {digest: text.tree for digest, text in zip(digests, texts, strict=True)}
        elif self._runner.uses_trees:
            self._spent = [text.tree for text in texts]
        return [text.beams.ended for text in texts]

    def hand_over(self, motion: Tensor) -> Memory | None:
        """What was kept of a motion, for a writer in another process. A GPU reads it again sooner."""
        if self._device.type != "cpu" or (tree := self._kept.pop(_digest(motion), None)) is None:
            return None
        self._spent.append(tree)
        return {layer: stored[:, :, : len(motion)].numpy().copy() for layer, stored in tree.memory.items()}

    def take_over(self, motion: Tensor, memory: Memory) -> None:
        """Spare the next call from reading this motion."""
        tree = self._kept[_digest(motion)] = self._empty_tree()
        for layer, stored in memory.items():
            tree.remember(layer, 0, torch.tensor(stored, device=self._device))
        tree.cut_to(len(motion))

    def _empty_tree(self) -> Tree:
        tree = self._spent.pop() if self._spent else Tree(self._device)
        tree.cut_to(0)
        return tree

    def _read_prompts(self, texts: Sequence[_Text]) -> Tensor:
        """The hidden state at the end of each."""
        growths: list[Growth] = []
        parts, ends = [], []
        for text in texts:
            motion, prompt = text.request.motion, text.request.prompt
            if text.tree.trunk:
                text.tree.cut_to(len(motion))
            else:  # apart from the prompt, so that a kept motion has the very same numbers
                growths.append(text.tree.lengthen(len(motion)))
                parts.append(motion.to(self._device))
            growths.append(text.tree.lengthen(len(prompt)))
            parts.append(self._embedded(prompt))
            ends.append(sum(map(len, parts)) - 1)
        return self._runner(growths, torch.cat(parts))[ends]

    def _few_at_a_time(self, texts: Sequence[_Text]) -> Iterator[Sequence[_Text]]:
        longest = max(len(t.request.prompt) + (0 if t.tree.trunk else len(t.request.motion)) for t in texts)
        count = max(1, CPU_BATCH_TOKENS // longest) if self._device.type == "cpu" else len(texts)
        return (texts[first : first + count] for first in range(0, len(texts), count))

    def _embedded(self, tokens: list[int]) -> Tensor:
        return self._embed(torch.tensor(tokens, device=self._device))

    def _output_layer(self, tokens: list[int]) -> list[Tensor]:
        return [part[tokens] for part in (self._output.weight, self._output.bias) if part is not None]


def _score(logits: Tensor, wanted: Sequence[tuple[_Text, list[Branch]]]) -> None:
    """Hand each text the log-probabilities that it wanted."""
    logits = logits.float().cpu().nan_to_num_(0, 0, 0)  # so that a run that diverged can say so itself
    ends = np.cumsum([len(branches) for _, branches in wanted])
    for (text, branches), end in zip(wanted, ends, strict=True):
        if text.foreign:
            logits.numpy()[end - len(branches) : end, text.foreign] = -np.inf
    rows = iter(logits.log_softmax(dim=1).numpy())
    for text, branches in wanted:
        text.scores.update(zip(branches, rows, strict=False))


def _digest(motion: Tensor) -> bytes:
    return hashlib.sha256(motion.float().cpu().contiguous().numpy().data).digest()
