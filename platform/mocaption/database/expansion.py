"""What an expander is, and the filter that its answers must pass."""

import re
from collections import Counter
from collections.abc import Callable, Sequence

from mocaption.database.entries import Entry
from mocaption.database.words import mentions_body, mentions_movement, sides
from mocaption.errors import MocaptionError
from mocaption.text import words

# The low-level text of each caption, or None for one that it knows nothing about.
Expander = Callable[[Sequence[str]], Sequence[str | None]]

SHOWN_CHARACTERS = 80
LOOP_WORDS = 4  # the length of the runs that are counted
LOOP_SHARE = 0.4  # of runs that repeat an earlier one

_STUTTER = re.compile(r"\b((?:\w+ ){1,3})\1{3}")
_REFUSAL = re.compile(r"\b(?:as an ai|language model|sorry|i (?:can'?t|cannot|am unable|don'?t know))\b")
_OPPOSITE = {"left": "right", "right": "left"}


def fault(caption: str, expansion: str) -> str | None:
    """Why an expansion must not be stored, if there is a reason."""
    entry = Entry(caption, expansion, "expander")
    text = entry.low_level
    if not re.search(r"\w", text):
        return "the expansion is empty"
    try:
        entry.check()
    except MocaptionError as error:
        return f"the expansion can't be stored: {error}"
    if _loops(words(text)):
        cause = "repeats itself"
    elif _REFUSAL.search(text.lower()) or not (mentions_body(text) or mentions_movement(text)):
        cause = "is off topic"
    elif contradicts(caption, text):
        cause = "contradicts the caption's left or right"
    else:
        return None
    return f"the expansion {cause}: {text[:SHOWN_CHARACTERS]!r}"


def contradicts(caption: str, expansion: str) -> bool:
    """Whether the caption names one side, for the arms, the legs or in all, and the expansion the other."""
    said, written = sides(caption), sides(expansion)
    return any(
        len(named) == 1 and written.get(part) == {_OPPOSITE[side] for side in named}
        for part, named in said.items()
    )


def _loops(tokens: Sequence[str]) -> bool:
    runs = Counter(zip(*(tokens[start:] for start in range(LOOP_WORDS)), strict=False))
    repeated = runs.total() - len(runs)
    return repeated > LOOP_SHARE * runs.total() or bool(_STUTTER.search(" ".join(tokens) + " "))
