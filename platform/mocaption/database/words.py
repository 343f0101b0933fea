"""What a text's words say about the body."""

import re
from collections import defaultdict
from collections.abc import Mapping, Set
from functools import lru_cache

from mocaption.text import swap_sides, words


def _set(text: str) -> frozenset[str]:
    return frozenset(text.split())


_ARM = _set("arm hand elbow wrist shoulder fist palm finger forearm thumb")
_LEG = _set("leg foot feet knee ankle heel toe thigh shin calf")
_TRUNK = _set("body trunk torso chest spine waist hip pelvis head neck chin belly stomach limb fours")
_MOVEMENTS = _set(
    """arch balance bend bent bounce bow circle clap climb crawl crouch curl curve dance dip drop extend flex
    flip fold glide hinge hop jog jump kick kneel land lean leap lie lift lower lunge march nod pivot pull
    punch push raise reach rise roll rotate run shake shift shuffle sidestep sink sit skip slide spin spring
    sprint squat stand step straighten stretch stride sway sweep swing throw tilt tuck turn twist walk wave"""
)
_FILLERS = _set(
    """a an the person man woman human someone somebody figure subject he she they his her their its it be do
    of to and then with in on at while as something perform this that who like"""
)
_ROTATION = re.compile(r"(counter|anti)?[-\s]?clock[-\s]?wise")
_SIDE = re.compile(r"(left|right)(?=((?:[\s-]+\w+){0,2}))")


def lemmas(text: str) -> list[str]:
    return [_lemma(word) for word in words(text)]


def content_words(text: str) -> list[str]:
    return [lemma for lemma in lemmas(text) if lemma not in _FILLERS]


@lru_cache(100_000)
def _lemma(word: str) -> str:
    import simplemma

    return simplemma.lemmatize(word, "en").lower()


def mentions_body(text: str) -> bool:
    return any(word in _ARM or word in _LEG or word in _TRUNK for word in lemmas(text))


def mentions_movement(text: str) -> bool:
    return not _MOVEMENTS.isdisjoint(lemmas(text))


@lru_cache(20_000)
def sides(text: str) -> Mapping[str, Set[str]]:
    """The sides that a text names for "arm", "leg" and "direction", for "all" three, and for "rotation"."""
    found = defaultdict(set)
    lower = text.lower()
    for own, mirrored in zip(_SIDE.finditer(lower), _SIDE.finditer(swap_sides(lower)), strict=True):
        if own[1] != mirrored[1]:  # as it is not in "upright" or "right after"
            following = set(lemmas(own[2]))
            part = "arm" if following & _ARM else "leg" if following & _LEG else "direction"
            found[part].add(own[1])
            found["all"].add(own[1])
    for rotation in _ROTATION.finditer(lower):
        found["rotation"].add("left" if rotation[1] else "right")
    return dict(found)
