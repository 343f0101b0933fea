"""One timed thing that a part of the body does, and its words."""

from dataclasses import dataclass
from enum import IntEnum
from typing import Literal

from mocaption.motion.description.series import FPS, Span

Part = Literal["body", "leg", "arm"]
Side = Literal["", "left", "right", "both", "each"]  # "both" at once, "each" by turns

SIDES: tuple[Side, Side] = ("left", "right")  # the order of every paired measurement

_NUMBERS = {1: "one", 2: "two", 3: "three", 4: "four"}
_MOST_THAT_ARE_SEVERAL = 9


class Salience(IntEnum):
    """What is kept when there is too much to say."""

    MINOR = 1
    NOTABLE = 2
    MAJOR = 3


@dataclass(frozen=True)
class Event:
    start: float
    end: float
    part: Part
    # The words with the side left open, as {way}, {arm}, {hand}, {leg} or {knee}. Events are ordered
    # and grouped by this, never by the side, which is why a mirror image is told in the same order.
    action: str
    side: Side = ""
    salience: Salience = Salience.NOTABLE
    detail: str = ""  # true of this occurrence only, so it goes when repeats are folded together
    count: int = 1

    @classmethod
    def over(
        cls,
        span: Span,
        part: Part,
        action: str,
        side: Side = "",
        salience: Salience = Salience.NOTABLE,
        detail: str = "",
        count: int = 1,
    ) -> "Event":
        return cls(span.first / FPS, span.stop / FPS, part, action, side, salience, detail, count)

    @property
    def span(self) -> Span:
        return Span(round(self.start * FPS), round(self.end * FPS))

    @property
    def phrase(self) -> str:
        limb = {"both": "both {}s", "each": "each {}"}.get(self.side, f"the {self.side} {{}}")
        words = self.action.format(
            way="each way" if self.side == "each" else f"to the {self.side}",
            **{noun: limb.format(noun) for noun in ("arm", "hand", "leg", "knee")},
        )
        times = {1: "", 2: "twice"}.get(self.count, f"{number(self.count)} times")
        return " ".join(filter(None, (words, self.detail, times)))


def number(count: int) -> str:
    """Exact while an onlooker would count, and rough beyond."""
    return _NUMBERS.get(count, "several" if count <= _MOST_THAT_ARE_SEVERAL else "many")


def side_of(leftward: float) -> Side:
    return "left" if leftward > 0 else "right"
