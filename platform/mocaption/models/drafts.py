"""Guesses at the next few tokens, from known text.

The decoder checks a whole guess in one step, which costs little more than a step for one token. A wrong
guess wastes a little time, and is never written.
"""

from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence

CONTEXT_TOKENS = 4
MAX_DRAFT_TOKENS = 8
LEAST_CHANCE = 0.15  # a draft stops where it is less likely than this to be right so far

Tokens = tuple[int, ...]


class Habits:
    """The token that most often follows each short run of tokens, and how often it does."""

    def __init__(self, texts: Iterable[Sequence[int]]) -> None:
        counts: dict[Tokens, Counter[int]] = defaultdict(Counter)
        for text in map(tuple, texts):
            for length, token in enumerate(text):
                for context in _contexts(text[:length]):
                    counts[context][token] += 1
        self.following = {
            context: (token, count / (seen.total() + 1))
            for context, seen in counts.items()
            for token, count in seen.most_common(1)
        }


def drafted(written: Tokens, sources: Sequence[Habits], end: int, longest: int) -> list[Tokens]:
    """Ever longer continuations of `written`, each by one token. The longest known context decides."""
    drafts, chance = [], 1.0
    for _ in range(min(MAX_DRAFT_TOKENS, longest - len(written))):
        known = (s.following[c] for c in _contexts(written) for s in sources if c in s.following)
        token, share = next(known, (end, 0.0))
        chance *= share
        if token == end or chance < LEAST_CHANCE:
            break
        written = (*written, token)
        drafts.append(written)
    return drafts


def _contexts(written: Tokens) -> list[Tokens]:
    """Longest first. The empty one stands for the start of a text."""
    return [written[-size:] for size in range(min(CONTEXT_TOKENS, len(written)), 0, -1)] or [()]
