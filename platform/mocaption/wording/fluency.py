"""The faults of a small decoder's English."""

import re
from collections import defaultdict
from functools import lru_cache
from itertools import pairwise

from mocaption.text import words
from mocaption.timing.phrases import is_small
from mocaption.wording.terms import stem

_FRAGMENT = re.compile(
    r"^(?:(?:an?|the) )?\w+ (?:\w+ing|who)\b|^(?:person|man|human|figure)\b|^(?:an?|the) \w+s\b"
)
# A skeleton has no sex.
_NEUTRAL = {
    r"^(?:(?:an?|the|this) (?:man|woman|guy|figure|sim)|s?he)\b": "a person",
    r"\b(?:his|her|its)(?:/her)?\b(?= \w)": "their",
    r"\bhim\b": "them",
    r"\b(?:him|her)self\b": "themselves",
    r"\bs?he is\b": "they are",
    r"(?<=and |hen )s?he ": "",
}


@lru_cache(maxsize=2**15)
def reads_well(caption: str) -> bool:
    """A whole sentence, with no stutter."""
    said = words(caption)
    if not said or (is_small(said[-1]) and said[-1] != "it"):
        return False
    return not (_FRAGMENT.match(" ".join(said)) or _stutters(said))


def _stutters(said: list[str]) -> bool:
    """A word may come twice only if it leads to something new, as in "walks off, turns and walks back"."""
    stems = [stem(word) for word in said]
    pairs = list(pairwise(stems))
    followers = defaultdict(list)
    for word, following in pairwise([*(stem(word) for word in said if not is_small(word)), ""]):
        followers[word].append(following)
    return len(set(pairs)) < len(pairs) or any(
        len(after) > 1 and (len(set(after)) < len(after) or "" in after or word in after)
        for word, after in followers.items()
    )


@lru_cache(maxsize=2**15)
def neutral(caption: str) -> str:
    for gendered, other in _NEUTRAL.items():
        caption = re.sub(gendered, other, caption)
    return caption
