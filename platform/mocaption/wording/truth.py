"""Holding a caption to the measured motion, on side and on direction."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache

from mocaption.motion.description import Event
from mocaption.text import sides_in, swap_sides
from mocaption.timing.phrases import split_phrases
from mocaption.wording.evidence import ROTATION, Evidence
from mocaption.wording.terms import actions_in

CLEAR_MAJORITY = 2.0  # one side's events must outweigh the other's by this much to be mentioned unasked

_TRAVELS = (
    r"\b(?:walk|run|jog|jump|hop|leap|step|crawl|march|sprint|skip|go|mov)\w*"
    r"(?: \w+ly| straight| a few steps)?"
)
_SIDE = r"(?:the|their|his|her) (?:left|right)"
_SIDE_WORDS = re.compile(rf"(?<=\w) (?:with {_SIDE} \w+|to {_SIDE}\b(?! (?!and\b|then\b|while\b)))")
_LATERAL = r"^(?:steps|runs|jumps|leaps|takes a step|crawls|moves|leans).*\{way\}"
_DIRECTIONS = {
    rf"{_TRAVELS} (?:forwards?|ahead)\b": r"^(?:\w+|takes a step)(?<!leans)(?<!reaches) forward",
    r"\bbackwards?\b": r"backward|leans back|face up",
    rf"{_TRAVELS} (?:sideways|to the side)\b|\bside ?step": r"sideways|(?:jumps|leaps) \{way\}",
    r"\bupstairs|\bup (?:\w+ ){0,2}(?:stair|step|ladder)|\b(?:climb|step)\w* (?:up|onto)\b": "up to a higher",
    r"\bdownstairs|\bdown (?:\w+ ){0,2}(?:stair|step|ladder)|\b(?:climb|step)\w* down\b": "down to a lower",
    rf"{_TRAVELS} (?:in place|on the spot)\b": r"in place|^(?:jumps (?:up|high)|hops on|leaps$)",
}
_EVIDENCE = Evidence(_DIRECTIONS)


@dataclass(frozen=True)
class _Kind:
    """Something that has a side."""

    said: str  # what a phrase about it holds
    measured: tuple[str, ...]  # the events that show its side; the first pattern that finds any counts
    actions: frozenset[str] = frozenset()  # those that are told with their side, where it is clear
    side: str = ""


_KINDS = (
    _Kind(r"\bkick", (r"^kicks", r"\{(?:leg|knee)\}"), frozenset({"kick"}), "with the {} leg"),
    _Kind(r"\b(?:leg|foot|feet|knee|ankle|toe)", (r"\{(?:leg|knee)\}",)),
    _Kind(
        r"\b(?:arm|hand|elbow|wrist|fist|shoulder|punch|jab|throw|wav)",
        (r"^(?:whips|thrusts|waves)", r"\{(?:arm|hand)\}"),
        frozenset({"punch", "throw", "wave"}),
        "with the {} hand",
    ),
    _Kind(
        r"\b(?:turn|veer|curv|spin|circ|rotat|pivot|twist|degree)|clock",
        (ROTATION, r"^twists"),
        frozenset({"turn", "circle"}),
        "to the {}",
    ),
    _Kind(r"\bside|\bstep", (_LATERAL,), frozenset({"sideways"}), "to the {}"),
    _Kind("", (_LATERAL, ROTATION)),
)


class Witness:
    """What was measured of one motion."""

    def __init__(self, events: Sequence[Event]) -> None:
        self._actions = {event.action for event in events}
        self._sides = {kind: _weights(kind, events) for kind in _KINDS}

    def corrected(self, caption: str) -> str | None:
        """The caption with each side as measured, or None if it says what the motion doesn't show."""
        if not _EVIDENCE.allows(caption, self._actions):
            return None
        named = {(kind, side) for _, kind, sides in _phrases(caption) for side in sides}
        phrases = []
        for text, kind, sides in _phrases(caption):
            (side, most), (_, least) = self._sides[kind].most_common()
            if {(kind, "left"), (kind, "right")} <= named:
                if not least:
                    return None
            elif sides and most == least:
                if sides_in(text := _SIDE_WORDS.sub("", text)):
                    return None
            elif sides and side not in sides:
                text = swap_sides(text)
            phrases.append(text)
        return " ".join(phrases)

    def with_side(self, caption: str) -> str:
        """A caption that names no side, with that of its first turn, kick or the like, where it is clear."""
        if sides_in(caption):
            return caption
        phrases = _phrases(caption)
        for index, (text, kind, _) in enumerate(phrases):
            (side, most), (_, least) = self._sides[kind].most_common()
            if most > CLEAR_MAJORITY * least and kind.actions & actions_in(text) and _takes_a_side(text):
                told = re.sub(
                    r",?(?: (?:and|then|before|but))*$", rf" {kind.side.format(side)}\g<0>", text, count=1
                )
                return " ".join(told if place == index else each[0] for place, each in enumerate(phrases))
        return caption


def _takes_a_side(phrase: str) -> bool:
    return not re.search(r"\b(?:with|both|arms?|hands?|legs?|feet|foot|while|to|into)\b|\.$", phrase)


def _weights(kind: _Kind, events: Sequence[Event]) -> Counter[str]:
    weights = Counter({"left": 0, "right": 0})
    found = ([event for event in events if re.search(pattern, event.action)] for pattern in kind.measured)
    for event in next(filter(None, found), []):
        for side in [event.side] if event.side in weights else list(weights):
            weights[side] += event.salience**2 * event.count
    return weights


@lru_cache(maxsize=2**15)
def _phrases(caption: str) -> tuple[tuple[str, _Kind, frozenset[str]], ...]:
    texts = (" ".join(phrase.words) for phrase in split_phrases(caption))
    return tuple(
        (text, next(kind for kind in _KINDS if re.search(kind.said, text, re.IGNORECASE)), sides_in(text))
        for text in texts
    )
