"""A caption as terms: the actions that it names, its other telling words, and its runs of words.

Stored recognisers list their terms, so a term's spelling must not change.
"""

import re
import tomllib
from collections import Counter
from dataclasses import dataclass
from functools import cache, lru_cache
from importlib import resources

from mocaption.text import words
from mocaption.timing.phrases import is_small, telling_words

LONGEST_RUN = 4
ACTION, DETAIL, LENGTH = "#", "~", "="  # what the terms of each kind start with; a run starts with a word

_ENDING = re.compile(r"(?<=\w{3})(?:ing|ed|(?<!s)s|ly)$")
_LOOSE_END = re.compile(r"(?<=\w{3})e$|(?<=(\w))\1$")
_THING = re.compile(r"(?<= )(?:an?|the|some) (?:(?:big|small|large|low|high|heavy|human) )?(\w+)")
_IN_SIGHT = [
    "arm",
    "hand",
    "elbow",
    "wrist",
    "shoulder",
    "leg",
    "foot",
    "feet",
    "knee",
    "ankle",
    "toe",
    "hip",
    "waist",
    "chest",
    "head",
    "face",
    "back",
    "body",
    "torso",
    "left",
    "right",
    "front",
    "side",
    "other",
    "same",
    "air",
    "ground",
    "floor",
    "spot",
    "place",
    "step",
    "few",
    "big",
    "small",
    "large",
    "low",
    "high",
    "quick",
    "slow",
    "sharp",
    "straight",
    "full",
    "half",
    "circle",
    "degree",
    "movement",
    "motion",
    "move",
    "position",
]


@dataclass(frozen=True)
class Terms:
    actions: frozenset[str]
    details: frozenset[str]
    things: frozenset[str]  # those of the details that no skeleton shows, such as "rope"
    runs: tuple[Counter[str], ...]  # of one word, of two, and so on
    length: int


@lru_cache(maxsize=2**15)
def terms_of(caption: str) -> Terms:
    """A caption that names none of the listed actions has its first telling word taken for one."""
    said, named = words(caption), actions_in(caption)
    rest = text = " ".join(said)
    for name in named:
        rest = _patterns()[name].sub("", rest)
    named = named or frozenset(map(stem, telling_words(text)[:1]))
    details = {stem(word) for word in rest.split() if not is_small(word)} - named
    things = {stem(word) for word in _THING.findall(rest)} - set(map(stem, _IN_SIGHT))
    return Terms(
        actions=frozenset(ACTION + name for name in named),
        details=frozenset(DETAIL + word for word in details),
        things=frozenset(DETAIL + word for word in things & details),
        runs=tuple(
            Counter(" ".join(said[first : first + size]) for first in range(len(said) - size + 1))
            for size in range(1, LONGEST_RUN + 1)
        ),
        length=len(said),
    )


@lru_cache(maxsize=2**15)
def actions_in(caption: str) -> frozenset[str]:
    """Those of actions.toml."""
    text = " ".join(words(caption))
    return frozenset(name for name, pattern in _patterns().items() if pattern.search(text))


@lru_cache(maxsize=2**15)
def stem(word: str) -> str:
    """The same for a word's regular forms, though often no word itself."""
    return _LOOSE_END.sub("", _ENDING.sub("", word))


@cache
def _patterns() -> dict[str, re.Pattern[str]]:
    table = tomllib.loads(resources.files(__package__).joinpath("actions.toml").read_text("utf-8"))
    wordings = {
        name: [" ".join(map(_forms, way.split())) for way in ways.split(", ")] for name, ways in table.items()
    }
    # "jumping jacks" is no way to say "jump".
    return {name: re.compile(rf"\b(?:{'|'.join(ways)})\b(?! jacks?\b)") for name, ways in wordings.items()}


def _forms(word: str) -> str:
    if word == "*":
        return r"\w+"
    changed = {"e": f"|{word[:-1]}ing", "y": f"|{word[:-1]}ie[sd]"}.get(word[-1], "")
    return f"(?:{word}(?:e?s|e?d|ing|{word[-1]}ed|{word[-1]}ing)?{changed})"
