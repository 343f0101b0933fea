"""Whether the measured motion bears out what a caption claims, beyond side and direction.

A claim is listed only if people seldom write it of a motion that lacks its event. Walking and running are
not, as the describer often differs from them on which of the two it is.
"""

import re
from collections.abc import Sequence
from math import inf

from mocaption.motion.description import Event
from mocaption.wording.evidence import ROTATION, Evidence

_TURNS = rf"{ROTATION}|^twists"
_GOES_LOW = r"reaches down|ben[dt]|crouch|leans|kneel|fours|ground|sit|lies|lying|upside down"
_USES_LEGS = r"^(?:walk|run|step|take|climb|jump|hop|leap|flip|turn)|\{(?:leg|knee)|legs"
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
_EVIDENCE = Evidence(_CLAIMS)
_BOTH_WAYS = re.compile(r"\b(forward|backward)s?\b.*\b(?:then|around)\b.*\b(?!\1)(forward|backward)")


def is_idle(events: Sequence[Event]) -> bool:
    return all(event.action in ("stands still", "stands in place") for event in events)


def borne_out(caption: str, events: Sequence[Event]) -> bool:
    """Of a caption in lower case."""
    if (ways := _BOTH_WAYS.search(caption)) and not _comes_before(ways[1], ways[2], events):
        return False
    return _EVIDENCE.allows(caption, [event.action for event in events])


def _comes_before(first: str, second: str, events: Sequence[Event]) -> bool:
    earlier, later = ([event.start for event in events if way in event.action] for way in (first, second))
    return min(earlier, default=-inf) < max(later, default=inf)
