"""Captions cut into coloured phrases, the same in the picture and on the page."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import cycle

from mocaption.results import Result, Segment, Word

# Dark enough to read as text on white, and neighbours differ with the common kinds of colour blindness.
COLOURS = ("#1f6fd0", "#d1560a", "#0b8a6c", "#a23fb8", "#9a7400", "#0e87a8", "#cc2f5c")

_LINKS = frozenset({"and", "then", "while", "before", "after", "but", "finally"})
_ONE_MOVEMENT = frozenset(
    {"forth", "down", "out", "right", "left", "backward", "backwards"}
)  # back and forth


@dataclass(frozen=True)
class Phrase:
    start: float
    end: float
    words: list[Word]
    colour: str

    @property
    def text(self) -> str:
        return " ".join(word.word for word in self.words)


def find_phrases(result: Result) -> list[list[Phrase]]:
    """The phrases of each segment. A phrase lasts as long as its words, or its segment if it is alone."""
    colours = cycle(COLOURS)
    found = []
    for segment in result.segments:
        clauses = list(_clauses(_timed_words(segment)))
        spans = [(words[0].start, max(word.end for word in words)) for words in clauses]
        if len(clauses) == 1:
            spans = [(segment.start, segment.end)]
        found.append(
            [Phrase(*span, words, next(colours)) for span, words in zip(spans, clauses, strict=True)]
        )
    return found


def _timed_words(segment: Segment) -> list[Word]:
    return segment.words or [Word(word, segment.start, segment.end) for word in segment.caption.split()]


def _clauses(words: list[Word]) -> Iterator[list[Word]]:
    """Cut at punctuation and linking words, wherever what follows also starts later."""
    first = 0
    for index in range(1, len(words)):
        before, word, *after = (each.word.lower() for each in words[index - 1 : index + 2])
        if before in _LINKS or not after or words[index].start <= words[first].start:
            continue
        if before.endswith((",", ";", ".")) or (
            word in _LINKS and after[0].rstrip(",;.") not in _ONE_MOVEMENT
        ):
            yield words[first:index]
            first = index
    if words:
        yield words[first:]
