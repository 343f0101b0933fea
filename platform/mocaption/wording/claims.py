"""Whether the measured motion bears out what a caption claims, beyond side and direction.

A claim is listed only if people seldom write it of a motion that lacks its event. Walking and running are
not, as the describer often differs from them on which of the two it is.
"""

import re
from collections.abc import Sequence
from functools import lru_cache
from math import inf

from mocaption.motion.description import Event

_TURNS = r"^(?:turns|curves|spins|goes round|twists)"
_GOES_LOW = r"reaches down|ben[dt]|crouch|leans|kneel|fours|ground|sit|lies|lying|upside down"
_USES_LEGS = r"^(?:walk|run|step|take|climb|jump|hop|leap|flip|turn)|\{(?:leg|knee)|legs"
# What a caption may say only if an event matches the pattern beside it.
_CLAIMS = {
    r"\b(?:turn|spin|veer|curv|pivot)|(?:and|while|then) look\w* a?round": rf"{_TURNS}|upside down",
    r"\bturn\w* (?:back )?a?round\b|\bu.?turn|\b180\b": r"^(?:turns around|spins|goes round)",
    r"\b(?:walk|run)\w* back\b": rf"{_TURNS}|backward",
    r"\bwalk\w* (?:\w+ly )?backward": r"^(?!runs).* backward",
    r"\b(?:takes? a step|jump|hop|leap)": _USES_LEGS,
    r"\b(?:arms?|hands?) (?:\w+ )?(?:out|to the sides?)\b|\bt.pose|outstretched": r"\{(?:arm|hand)\}",
    r"\b(?:on|to|over|above) (?:their|the) (?:head|face)|overhead": r"head|^(?:raises|waves|swings|whips)",
    r"in the air": r"^(?:jumps|hops|leaps|flips|raises|waves|kicks|lifts|thrusts|swings|whips)",
    r"\bsit(?:s|ting)\b(?![ -]up)": r"sit|crouch|kneel",
    r"\bpick\w* .*(?:ground|floor)|\bbend\w* (?:over|down|forward)": _GOES_LOW,
    r"\b(?:stand|get)\w* (?:back )?up": _GOES_LOW,
    r"\bface up": r"face up",
    r"\bface down": r"face down",
}
_BOTH_WAYS = re.compile(r"\b(forward|backward)s?\b.*\b(?:then|around)\b.*\b(?!\1)(forward|backward)")


def is_idle(events: Sequence[Event]) -> bool:
    return all(event.action in ("stands still", "stands in place") for event in events)


def borne_out(caption: str, events: Sequence[Event]) -> bool:
    """Of a caption in lower case."""
    if (ways := _BOTH_WAYS.search(caption)) and not _comes_before(ways[1], ways[2], events):
        return False
    return all(any(re.search(shown, event.action) for event in events) for shown in _needs(caption))


def _comes_before(first: str, second: str, events: Sequence[Event]) -> bool:
    earlier, later = ([event.start for event in events if way in event.action] for way in (first, second))
    return min(earlier, default=-inf) < max(later, default=inf)


@lru_cache(maxsize=2**15)
def _needs(caption: str) -> tuple[str, ...]:
    return tuple(shown for said, shown in _CLAIMS.items() if re.search(said, caption))
