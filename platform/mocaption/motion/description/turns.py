"""Changes of facing: turns, curves, circles, spins and twists."""

import numpy as np

from mocaption.motion.description.event import Event, Salience, side_of
from mocaption.motion.description.measurements import FORWARD, LEFT, UP, Measurements
from mocaption.motion.description.posture import Posture
from mocaption.motion.description.series import Span, rate, smooth, spans

STEADYING_SECONDS = 0.5
TURNING_DEGREES_PER_SECOND = 12
LONGEST_PAUSE_SECONDS = 0.9
MIN_TURN_DEGREES = 30
QUARTER_TURN_DEGREES = 62
HALF_TURN_DEGREES = 140
FULL_TURN_DEGREES = 270
MIN_TWIST_DEGREES = 50
CURVE_METRES = 1.5
CURVE_RADIUS_METRES = 1.3
CIRCLE_RADIUS_METRES = 0.4
FEET_FOLLOW_SHARE = 0.45  # of the body's turn; planted feet make it a twist
ON_ITS_SIDE_SINE = 0.8


def turn_events(body: Measurements, postures: np.ndarray) -> list[Event]:
    # A body on its side or its head faces no way on the floor, and its heading jumps about.
    facing = (postures < Posture.LYING) & (np.abs(body.across[:, UP]) < ON_ITS_SIDE_SINE)
    heading = np.degrees(np.cumsum(np.diff(body.heading, prepend=body.heading[0]) * facing))
    steady = smooth(heading, STEADYING_SECONDS)
    turning = rate(steady, STEADYING_SECONDS)
    events = []
    for sign in (1, -1):
        for span in spans(sign * turning > TURNING_DEGREES_PER_SECOND, bridge_seconds=LONGEST_PAUSE_SECONDS):
            degrees = sign * (steady[span.last] - steady[span.first])
            if degrees < MIN_TURN_DEGREES:
                continue
            core = _core(sign * steady, span)
            if named := _name(degrees, body.distance(core), sign * _feet_lag(body, span)):
                events.append(Event.over(core, "body", named[0], side_of(sign), named[1]))
    return events


def _name(degrees: float, distance: float, feet_lag: float) -> tuple[str, Salience] | None:
    radius = distance / np.radians(degrees)
    if degrees > FULL_TURN_DEGREES:
        action = "goes round in a circle {way}" if radius > CIRCLE_RADIUS_METRES else "spins {way}"
        return action, Salience.MAJOR
    if distance > CURVE_METRES and radius > CURVE_RADIUS_METRES:
        return "curves {way}" if degrees > QUARTER_TURN_DEGREES else "curves slightly {way}", Salience.NOTABLE
    if feet_lag > (1 - FEET_FOLLOW_SHARE) * degrees:
        return ("twists {way}", Salience.MINOR) if degrees > MIN_TWIST_DEGREES else None
    if degrees > HALF_TURN_DEGREES:
        return "turns around {way}", Salience.NOTABLE
    if degrees > QUARTER_TURN_DEGREES:
        return "turns {way}", Salience.NOTABLE
    return "turns slightly {way}", Salience.MINOR


def _feet_lag(body: Measurements, span: Span) -> float:
    """By how many degrees the body turned further left than its feet did."""
    ends = [span.first, span.last]
    toes = (body.pair("foot")[ends] - body.pair("ankle")[ends]).sum(axis=1)
    before, after = np.degrees(np.arctan2(toes[:, LEFT], toes[:, FORWARD]))
    return before - after


def _core(heading: np.ndarray, span: Span) -> Span:
    """The span without the slow edges that smoothing adds, so that a turn is told in its right place."""
    turned = heading[span.frames] - heading[span.first]
    margin = TURNING_DEGREES_PER_SECOND * STEADYING_SECONDS
    begun, done = np.argmax(turned > margin), np.argmax(turned > turned[-1] - margin)
    return Span(span.first + int(begun), span.first + int(done) + 1)
