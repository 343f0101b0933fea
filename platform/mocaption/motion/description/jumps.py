"""Leaving the ground."""

from itertools import pairwise

import numpy as np

from mocaption.motion.description.event import Event, Salience, Side, side_of
from mocaption.motion.description.measurements import FORWARD, LEFT, UP, Measurements
from mocaption.motion.description.posture import Posture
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
    ankles = body.pair("ankle")
    left_from_right = ankles[:, 0] - ankles[:, 1]
    free_fall = body.lift < -FREE_FALL_METRES_PER_SECOND_SQUARED
    for flight in spans(free_fall | (body.clearance > AIRBORNE_METRES)):
        height = body.clearance[flight.frames].max()
        falls = body.lift[flight.frames].min() < -FALLING_METRES_PER_SECOND_SQUARED
        # In a long, low jump the toes may skim the floor, but the hips still fall freely.
        skims = np.count_nonzero(free_fall[flight.frames]) >= FREE_FALL_SECONDS * FPS
        if not (skims or (falls and height > MIN_JUMP_METRES)):
            continue
        ends = flight.widened(1 / FPS, len(body))
        if max(postures[ends.first], postures[ends.last]) > Posture.CROUCHED:
            continue
        if action := _kind(left_from_right[ends.frames], height):
            verb, side = action
            direction, way = _direction(body, ends)
            if verb == "jumps" and not direction:
                direction = " high" if height > HIGH_JUMP_METRES else " up"
            words = f"hops{direction.replace(' {way}', '')} on {{leg}}" if side else verb + direction
            span = flight.widened(PUSH_SECONDS, len(body))
            events.append(Event.over(span, "body", words, side or way, Salience.MAJOR))
    return _without_strides(events)


def _without_strides(jumps: list[Event]) -> list[Event]:
    """Leap upon leap from foot to foot is a run, however high."""
    strides = set()
    for before, after in pairwise(jumps):
        if before.action == after.action and before.action.startswith("leaps") and after.start < before.end:
            strides |= {before, after}
    return [jump for jump in jumps if jump not in strides]


def _kind(left_from_right: np.ndarray, height: float) -> tuple[str, Side] | None:
    take_off, landing = left_from_right[[0, -1], UP]
    one_footed = min(abs(take_off), abs(landing)) > LEVEL_FEET_METRES
    if one_footed and take_off * landing > 0:
        return "hops", side_of(-take_off)
    level = np.abs(left_from_right[:, UP]).mean() < LEVEL_FEET_METRES
    if level and np.abs(left_from_right[:, FORWARD]).max() < FEET_TOGETHER_METRES:
        return "jumps", ""
    return ("leaps", "") if height > LEAP_METRES else None


def _direction(body: Measurements, flight: Span) -> tuple[str, Side]:
    velocity = body.velocity[flight.frames].mean(axis=0)
    leftward, forward = velocity[LEFT], velocity[FORWARD]
    if np.hypot(leftward, forward) < TRAVELLING_METRES_PER_SECOND:
        return "", ""
    if abs(leftward) > abs(forward):
        return " {way}", side_of(leftward)
    return (" forward" if forward > 0 else " backward"), ""
