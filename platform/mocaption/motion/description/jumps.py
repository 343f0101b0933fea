"""Leaving the ground."""

from collections.abc import Iterator
from itertools import pairwise

import numpy as np

from mocaption.motion.description.event import Event, Salience, Side, side_of
from mocaption.motion.description.measurements import FORWARD, LEFT, Measurements
from mocaption.motion.description.posture import on_feet
from mocaption.motion.description.series import FPS, Span, spans

AIRBORNE_METRES = 0.03
MIN_JUMP_METRES = 0.05
HIGH_JUMP_METRES = 0.35
LEAP_METRES = 0.25  # higher than any running stride
FALLING_METRES_PER_SECOND_SQUARED = 4.0  # well short of gravity, as smoothing flattens a brief flight
FREE_FALL_METRES_PER_SECOND_SQUARED = 7.5
FREE_FALL_SECONDS = 0.25
LEVEL_FEET_METRES = 0.1
FEET_TOGETHER_METRES = 0.35
TRAVELLING_METRES_PER_SECOND = 0.45
PUSH_SECONDS = 0.35  # the push before a flight and the landing after it belong to the jump


def find_jumps(body: Measurements, postures: np.ndarray) -> list[Event]:
    """Every flight but the strides of a run."""
    events = []
    for flight in _flights(body):
        ends = flight.widened(1 / FPS, len(body))
        if on_feet(postures[[ends.first, ends.last]]).all() and (named := _name(body, ends)):
            span = flight.widened(PUSH_SECONDS, len(body))
            events.append(Event.over(span, "body", *named, Salience.MAJOR))
    return _without_strides(events)


def _flights(body: Measurements) -> Iterator[Span]:
    """Where the body is off the ground and falling, which a step onto something is not."""
    free_fall = body.lift < -FREE_FALL_METRES_PER_SECOND_SQUARED
    for span in spans(free_fall | (body.clearance > AIRBORNE_METRES)):
        clears = body.clearance[span.frames].max() > MIN_JUMP_METRES
        falls = body.lift[span.frames].min() < -FALLING_METRES_PER_SECOND_SQUARED
        # In a long, low jump the toes may skim the floor, but the hips still fall freely.
        skims = np.count_nonzero(free_fall[span.frames]) >= FREE_FALL_SECONDS * FPS
        if skims or (clears and falls):
            yield span


def _name(body: Measurements, flight: Span) -> tuple[str, Side] | None:
    ankles = body.pair("ankle")[flight.frames]
    _, left_above, left_ahead = (ankles[:, 0] - ankles[:, 1]).T
    take_off, landing = left_above[0], left_above[-1]
    height = body.clearance[flight.frames].max()
    direction, way = _direction(body, flight)
    if min(abs(take_off), abs(landing)) > LEVEL_FEET_METRES and take_off * landing > 0:
        return f"hops{' sideways' if way else direction} on {{leg}}", side_of(-take_off)
    if np.abs(left_above).mean() < LEVEL_FEET_METRES and np.abs(left_ahead).max() < FEET_TOGETHER_METRES:
        return "jumps" + (direction or (" high" if height > HIGH_JUMP_METRES else " up")), way
    return ("leaps" + direction, way) if height > LEAP_METRES else None


def _without_strides(jumps: list[Event]) -> list[Event]:
    """Leap upon leap from foot to foot is a run, however high."""
    strides = set()
    for before, after in pairwise(jumps):
        if before.action == after.action and before.action.startswith("leaps") and after.start < before.end:
            strides |= {before, after}
    return [jump for jump in jumps if jump not in strides]


def _direction(body: Measurements, flight: Span) -> tuple[str, Side]:
    velocity = body.velocity[flight.frames].mean(axis=0)
    leftward, forward = velocity[LEFT], velocity[FORWARD]
    if np.hypot(leftward, forward) < TRAVELLING_METRES_PER_SECOND:
        return "", ""
    if abs(leftward) > abs(forward):
        return " {way}", side_of(leftward)
    return (" forward" if forward > 0 else " backward"), ""
