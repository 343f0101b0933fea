"""The default expander, which needs no language model.

It finds the captions nearest to a new one, among the model's own and the glossary's, and takes the
low-level text that agrees best with the others'. Shared words make a shortlist, so only that is embedded.
"""

import re
from collections.abc import Callable, Sequence
from functools import lru_cache, partial
from itertools import islice
from typing import Protocol
from weakref import WeakKeyDictionary

import numpy as np

from mocaption.database.catalogue import batches
from mocaption.database.entries import Entry
from mocaption.database.expansion import Expander, contradicts, fault
from mocaption.database.sources import GLOSSARY, read_source
from mocaption.database.words import sides
from mocaption.text import swap_sides

SHORTLIST = 64
NEIGHBOURS = 12
SHARPNESS = 4  # a neighbour's vote is its nearness to this power
NEAR = 0.5  # the mean of the cosines by words and by meaning, below which nothing like a caption is known
GUESSED = "or the like"  # ends each expansion, so that none is taken for a take's own description
CAPTIONS_AT_ONCE = 256

_MANNER = re.compile(
    r"\b(?:(?P<slow>slow)|(?P<fast>fast|quick|rapid)|(?P<forward>forward)|(?P<backward>backward))",
    re.IGNORECASE,
)
_OPPOSITES = ({"slow", "fast"}, {"forward", "backward"})
_SIDE_PHRASES = {"arm": "with the {} arm", "leg": "with the {} leg", "direction": "to the {}"}


class Examples(Protocol):
    def entries(self) -> list[Entry]:
        """A model's own captions, with their low-level text."""

    @property
    def phrases(self) -> Callable[[Sequence[str]], np.ndarray]:
        """Unit vectors of texts' meanings."""


class _Index:
    def __init__(self, entries: Sequence[Entry]) -> None:
        from mocaption.database.keywords import Keywords

        pairs = [(entry.caption, entry.low_level) for entry in entries]
        pairs += [(swap_sides(caption), swap_sides(text)) for caption, text in pairs]
        self.captions, self.texts = zip(*dict.fromkeys(pairs), strict=True)
        self.by_caption, self.by_text = Keywords(self.captions), Keywords(self.texts)


_indexes: WeakKeyDictionary[Examples, _Index] = WeakKeyDictionary()


def offline_expander(model: Examples) -> Expander:
    """Nothing is loaded until there is a caption to expand."""
    return partial(_expand, model)


def _expand(model: Examples, captions: Sequence[str]) -> list[str | None]:
    if model not in _indexes:
        glossary = [draft.entry() for draft in read_source(GLOSSARY)[0]]
        _indexes[model] = _Index(model.entries() + glossary)
    index = _indexes[model]
    return [
        _agreed(index, caption, rows, nearness)
        for batch in batches(captions, CAPTIONS_AT_ONCE)
        for caption, rows, nearness in zip(batch, *_neighbours(index, model, batch), strict=True)
    ]


def _neighbours(index: _Index, model: Examples, captions: list[str]) -> tuple[np.ndarray, np.ndarray]:
    """For each caption, the shortlisted rows of the index and their nearness, the nearest first."""
    cosines = index.by_caption.cosines(captions)
    rows = np.argsort(-cosines, axis=1, kind="stable")[:, :SHORTLIST]
    by_words = np.take_along_axis(cosines, rows, axis=1)
    distinct, places = np.unique(rows, return_inverse=True)
    known = model.phrases([index.captions[row] for row in distinct])[places.reshape(rows.shape)]
    by_meaning = np.einsum("csd,cd->cs", known, model.phrases(captions))
    nearness = np.where(by_words > 0, (by_words + by_meaning) / 2, 0)
    order = np.argsort(-nearness, axis=1, kind="stable")
    return np.take_along_axis(rows, order, axis=1), np.take_along_axis(nearness, order, axis=1)


def _agreed(index: _Index, caption: str, rows: np.ndarray, nearness: np.ndarray) -> str | None:
    fitting = (
        place
        for place, row in enumerate(rows)
        if not _opposed(caption, index.captions[row]) and not _opposed(caption, index.texts[row])
    )
    places = list(islice(fitting, NEIGHBOURS))
    rows, nearness = rows[places], nearness[places]
    vectors = index.by_text.vectors[rows]
    support = vectors @ (vectors.T @ nearness**SHARPNESS)
    ranked = (place for place in np.argsort(-support, kind="stable") if nearness[place] >= NEAR)
    texts = (_with_sides(caption, index.texts[rows[place]]) for place in ranked)
    return next((text for text in texts if not fault(caption, text)), None)


def _opposed(caption: str, text: str) -> bool:
    """Sentence vectors hardly tell opposites apart."""
    said, written = _manner(caption), _manner(text)
    return contradicts(caption, text) or any(
        len(said & pair) == 1 and written & pair == pair - said for pair in _OPPOSITES
    )


@lru_cache(20_000)
def _manner(text: str) -> frozenset[str]:
    return frozenset(found.lastgroup or "" for found in _MANNER.finditer(text))


def _with_sides(caption: str, text: str) -> str:
    """The text, and then any side that the caption names and it does not."""
    said, written = sides(caption), sides(text)
    missing = [
        phrase.format(*said[part])
        for part, phrase in _SIDE_PHRASES.items()
        if len(said.get(part, ())) == 1 and not said[part] <= written.get("all", set())
    ]
    return ", ".join([text, *missing, GUESSED])
