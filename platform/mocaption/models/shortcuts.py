"""What a decoder's training text tells of what it will write, and so spares it from computing."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

from mocaption.models.drafts import Habits
from mocaption.models.vocabulary import Vocabulary

HABIT_TEXTS = 1000  # from which drafts are guessed


@dataclass(frozen=True)
class Shortcuts:
    """What a benchmark or a test can turn off. The first two are approximations."""

    int8: bool = True
    shortlist: bool = True
    drafts: bool = True


@dataclass(frozen=True)
class TrainingText:
    texts: Sequence[str]
    vocabulary: Vocabulary
    end: int

    @cached_property
    def shortlist(self) -> list[int] | None:
        """A pretrained vocabulary is mostly words that no caption holds. One of whole words needs no list."""
        if self.vocabulary.whole_words or not self.texts:
            return None
        return sorted(self.vocabulary.spelling(self.texts) | {self.end})

    @cached_property
    def habits(self) -> Habits:
        texts = sorted(set(self.texts))
        sample = texts[:: len(texts) // HABIT_TEXTS + 1]
        return Habits([*self.vocabulary.encode(text), self.end] for text in sample)
