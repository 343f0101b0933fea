"""Going from place to place, and from one level to another."""

from enum import IntEnum

import numpy as np

from mocaption.motion.description.event import Event, Salience, Side, number
from mocaption.motion.description.gait import Gait
from mocaption.motion.description.measurements import FORWARD, LEFT, UP, Measurements
from mocaption.motion.description.posture import Posture, on_feet
from mocaption.motion.description.series import FPS, Span, labelled_spans, mostly, smooth, spans, swings


class Direction(IntEnum):
    NONE = 0
    FORWARD = 1
    BACKWARD = 2
    LEFT = 3
    RIGHT = 4


MIN_TRAVEL_SECONDS = 0.5
MIN_TRAVEL_METRES = 0.45
LONG_TRAVEL_METRES = 1.2
SIDEWAYS_RATIO = 1.3  # sideways over forward speed; a diagonal counts as forward
CREEPING_METRES_PER_SECOND = 0.06
MIN_CRAWL_SECONDS = 1.5  # lying down takes the hips forward too, but briefly
MIN_GAIT_SECONDS = 0.9
MIN_TREADING_SECONDS = 1.5
SLOW_WALK_METRES_PER_SECOND = 0.6
FAST_WALK_METRES_PER_SECOND = 1.4
SLOW_RUN_METRES_PER_SECOND = 2.2
FAST_RUN_METRES_PER_SECOND = 3.6
LEVEL_CHANGE_METRES = 0.12
HIPS_FOLLOW_SHARE = 0.5
CLIMB_METRES = 0.4
STEEPEST_LEVEL_FLOOR = 0.07  # rise over run; captured floors are often a little tilted

_WAYS: dict[int, tuple[str, Side]] = {
    Direction.FORWARD: ("forward", ""),
    Direction.BACKWARD: ("backward", ""),
    Direction.LEFT: ("sideways {way}", "left"),
    Direction.RIGHT: ("sideways {way}", "right"),
}


def travel_events(body: Measurements, postures: np.ndarray, gait: Gait) -> list[Event]:
    events = []
    creeping = _prone(body, postures) & (body.speed > CREEPING_METRES_PER_SECOND)
    directions = _directions(
        body, (gait.travelling | creeping) & ~gait.jumping & (postures != Posture.INVERTED)
    )
    for direction, stretch in labelled_spans(directions, MIN_TRAVEL_SECONDS):
        if direction == Direction.NONE or _progress(body, stretch) < MIN_TRAVEL_METRES:
            continue
        for running, part in labelled_spans(gait.running[stretch.frames], MIN_GAIT_SECONDS):
            span = Span(stretch.first + part.first, stretch.first + part.stop)
            events += _travelling(body, postures, gait, span, direction, bool(running))
    for span in spans(
        gait.stepping & ~gait.travelling & ~gait.jumping, min(MIN_TREADING_SECONDS, body.duration / 2)
    ):
        action = "runs in place" if mostly(gait.running, span) else "steps in place"
        events.append(Event.over(span, "body", action))
    return events


def level_events(body: Measurements, postures: np.ndarray) -> list[Event]:
    events = []
    for span in swings(body.ground, LEVEL_CHANGE_METRES):
        rise = body.ground[span.last] - body.ground[span.first]
        # Feet that leave the floor while the hips stay put, as on a stool, have climbed nothing.
        around = span.widened(MIN_TRAVEL_SECONDS, len(body))
        hips_follow = (body.path[around.last, UP] - body.path[around.first, UP]) / rise > HIPS_FOLLOW_SHARE
        steep = abs(rise) > STEEPEST_LEVEL_FLOOR * body.distance(span)
        if hips_follow and steep and mostly(on_feet(postures), span):
            verb = "climbs" if abs(rise) > CLIMB_METRES else "steps"
            action = f"{verb} up to a higher level" if rise > 0 else f"{verb} down to a lower level"
            events.append(Event.over(span, "body", action, salience=Salience.MAJOR))
    return events


def _prone(body: Measurements, postures: np.ndarray) -> np.ndarray:
    return (postures == Posture.ALL_FOURS) | (postures == Posture.LYING) & (body.chest[:, UP] < 0)


def _progress(body: Measurements, span: Span) -> float:
    """Metres made good, in which rocking to and fro cancels out."""
    leftward, _, forward = body.velocity[span.frames].sum(axis=0) / FPS
    return float(np.hypot(leftward, forward))


def _directions(body: Measurements, travelling: np.ndarray) -> np.ndarray:
    velocity = smooth(body.velocity, MIN_TRAVEL_SECONDS)
    leftward, forward = velocity[:, LEFT], velocity[:, FORWARD]
    directions = np.where(
        np.abs(leftward) > SIDEWAYS_RATIO * np.abs(forward),
        np.where(leftward > 0, Direction.LEFT.value, Direction.RIGHT.value),
        np.where(forward > 0, Direction.FORWARD.value, Direction.BACKWARD.value),
    )
    return directions * travelling


def _travelling(
    body: Measurements, postures: np.ndarray, gait: Gait, span: Span, direction: int, running: bool
) -> list[Event]:
    way, side = _WAYS[direction]
    distance = body.distance(span)
    far = distance > LONG_TRAVEL_METRES
    salience = Salience.MAJOR if far else Salience.MINOR
    if mostly(_prone(body, postures), span) and span.seconds > MIN_CRAWL_SECONDS:
        return [Event.over(span, "body", f"crawls {way}", side, salience)]
    steps = gait.steps_within(span)
    if not mostly(on_feet(postures), span) or not (steps or side):
        # Sitting or lying down moves the hips a little way too.
        return [Event.over(span, "body", f"moves {way}", side, salience)] if far else []
    if side and not running:
        return [Event.over(span, "body", f"steps {way}", side, Salience.MAJOR if far else Salience.NOTABLE)]
    if steps == 1 and not far:
        return [Event.over(span, "body", f"takes a step {way}", side, salience)]
    verb, slow, fast = (
        ("runs", SLOW_RUN_METRES_PER_SECOND, FAST_RUN_METRES_PER_SECOND)
        if running
        else ("walks", SLOW_WALK_METRES_PER_SECOND, FAST_WALK_METRES_PER_SECOND)
    )
    speed = distance / span.seconds
    details = ["slowly"] if speed < slow else ["quickly"] if speed > fast else []
    if steps > 1 and not side:
        details.append(f"for {number(steps)} steps")
    return [Event.over(span, "body", f"{verb} {way}", side, salience, " ".join(details))]
