"""From events to one short sentence. Nothing here may depend on which side is left and which is right."""

import math
from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable
from dataclasses import replace
from itertools import groupby, pairwise

from mocaption.motion.description.event import Event

MAX_WORDS = 48
OMISSION = "among other movements"

REPEAT_GAP_SECONDS = 2.5
SIMULTANEOUS_SHARE = 0.5  # of the shorter event
OVERLAP_SECONDS = 0.425  # between frames, so that rounding never decides
MIN_RUNS_BY_TURNS = 3  # one side, the other, and the first again

_PARTS = ("body", "leg", "arm")


def condense(events: list[Event]) -> list[Event]:
    """In order, with what both limbs do at once said once, and with close repeats counted."""
    ordered = _in_order(events)
    # Walking, turning and walking again is a story, not a repeat.
    whole_body = [
        list(run) for _, run in groupby((e for e in ordered if e.part == "body"), lambda e: e.action)
    ]
    limbs = [_paired(same) for same in _grouped((e for e in ordered if e.part != "body"), lambda e: e.action)]
    return _in_order(
        event for same in whole_body + limbs for bout in _bouts(same) for event in _counted(bout)
    )


def narrate(events: list[Event]) -> str:
    """At most MAX_WORDS. Too long a tale first has its repeats folded, then loses its least events."""
    if sum(map(_word_count, events)) <= MAX_WORDS:
        return _joined(events)
    kinds = _grouped(events, lambda event: event.action)
    folded = [event for same in kinds for event in _counted(same)]
    if sum(map(_word_count, folded)) <= MAX_WORDS:
        return _joined(_in_order(folded))

    seconds = {same[0].action: round(sum(event.end - event.start for event in same), 3) for same in kinds}
    room = MAX_WORDS - len(OMISSION.split())
    kept = []
    for event in sorted(_in_order(folded), key=lambda e: -e.salience - math.log1p(seconds[e.action]) / 2):
        room -= _word_count(event)
        if room < 0:
            break
        kept.append(event)
    return f"{_joined(_in_order(kept))}, {OMISSION}"


def _word_count(event: Event) -> int:
    return len(event.phrase.split()) + 1  # and the word that joins it on


def _joined(events: list[Event]) -> str:
    text = events[0].phrase
    for before, event in pairwise(events):
        overlap = min(before.end, event.end) - event.start
        at_once = overlap > OVERLAP_SECONDS or event.end <= before.end
        text += f" and {event.phrase}" if at_once else f", then {event.phrase}"
    return text


def _in_order(events: Iterable[Event]) -> list[Event]:
    return sorted(events, key=lambda event: (event.start, _PARTS.index(event.part), -event.end, event.action))


def _grouped(events: Iterable[Event], key: Callable[[Event], Hashable]) -> list[list[Event]]:
    groups = defaultdict(list)
    for event in events:
        groups[key(event)].append(event)
    return list(groups.values())


def _paired(same: list[Event]) -> list[Event]:
    """Events of one action, with those that two limbs do at once made one."""
    paired: list[Event] = []
    for event in same:
        if paired and paired[-1].side != event.side and _simultaneous(paired[-1], event):
            paired[-1] = replace(paired[-1], side="both", end=max(paired[-1].end, event.end))
        else:
            paired.append(event)
    return paired


def _simultaneous(first: Event, second: Event) -> bool:
    overlap = min(first.span.stop, second.span.stop) - second.span.first
    return overlap >= SIMULTANEOUS_SHARE * min(e.span.stop - e.span.first for e in (first, second))


def _bouts(same: list[Event]) -> list[list[Event]]:
    bouts = [[same[0]]]
    for event in same[1:]:
        if event.start - bouts[-1][-1].end > REPEAT_GAP_SECONDS:
            bouts.append([])
        bouts[-1].append(event)
    return bouts


def _counted(same: list[Event]) -> list[Event]:
    """Events of one action as one for each side, or as one in all if the sides take turns."""
    runs = [list(run) for _, run in groupby(same, lambda event: event.side)]
    if len(runs) >= MIN_RUNS_BY_TURNS:
        return [replace(_folded(same), side="each")]
    return [_folded(run) for run in runs]


def _folded(same: list[Event]) -> Event:
    if len(same) == 1:
        return same[0]
    return replace(
        same[0],
        end=max(event.end for event in same),
        salience=max(event.salience for event in same),
        detail="",
        count=sum(event.count for event in same),
    )
