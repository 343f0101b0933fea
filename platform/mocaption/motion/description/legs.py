"""What each leg does beyond stepping."""

import numpy as np

from mocaption.motion.description.event import SIDES, Event, Salience
from mocaption.motion.description.gait import Gait
from mocaption.motion.description.measurements import FORWARD, LEFT, OUTWARD, STRIDE_SECONDS, UP, Measurements
from mocaption.motion.description.posture import Posture, on_feet
from mocaption.motion.description.series import Span, bouts, length, mostly, rate, spans, swings

LIFTED_FOOT_METRES = 0.24  # above the other foot
EXTENDED_METRES = 0.5  # from under the hip
KICK_METRES_PER_SECOND = 2.6
HIGH_KNEE_DROP_METRES = 0.17  # below the hip
BALANCE_SECONDS = 1.5
RUNNING_KICK_METRES = 0.45  # a runner's leading foot stays lower than this

SWING_METRES_PER_SECOND = 4.8
SWING_METRES = 0.42  # behind the hip, and then ahead of it
SWING_SPEED_RATIO = 1.35  # over the other foot
FOLLOW_THROUGH_SECONDS = 0.3

MIN_REPEATED_METRES = 0.22
MIN_REPEATED_SWINGS = 4
SLOWEST_SWING_SECONDS = 1.3
WIDE_STANCE_METRES = 0.75
MIN_STANCE_SECONDS = 0.6


def leg_events(body: Measurements, postures: np.ndarray, gait: Gait) -> list[Event]:
    ankles = body.pair("ankle")
    left_from_right = ankles[:, 0] - ankles[:, 1]
    standing = on_feet(postures)
    speeds = length(rate(body.feet))
    lifted = np.abs(left_from_right[:, UP]) > LIFTED_FOOT_METRES
    events = []
    for index, sign in enumerate((1, -1)):
        raised = standing & lifted & (sign * left_from_right[:, UP] > 0)
        kicks = _low_kicks(body, index, speeds, standing)
        for kick in kicks:
            events.append(Event.over(kick, "leg", "kicks {leg} forward", SIDES[index], Salience.MAJOR))
            raised[kick.widened(FOLLOW_THROUGH_SECONDS, len(body)).frames] = False
        for span in spans(raised):
            if named := _name_lift(body, index, span, speeds[:, index], gait):
                events.append(Event.over(span, "leg", named[0], SIDES[index], named[1]))
        events += [
            Event.over(span, "leg", "bends and stretches {leg}", SIDES[index])
            for span in _pumping(body.feet[:, index], postures)
        ]

    apart = length(left_from_right)
    abreast = np.abs(left_from_right[:, LEFT]) > np.abs(left_from_right[:, FORWARD])
    planted = standing & ~lifted & ~gait.travelling
    spreads = swings(apart, MIN_REPEATED_METRES)
    events += [
        Event.over(span, "leg", "spreads and closes the legs", "both")
        for span, _ in bouts(spreads, MIN_REPEATED_SWINGS, SLOWEST_SWING_SECONDS)
        if mostly(planted & abreast & ~gait.stepping, span)
    ]
    return events + [
        Event.over(span, "leg", "keeps the feet wide apart", "both", Salience.MINOR)
        for span in spans(planted & (apart > WIDE_STANCE_METRES), MIN_STANCE_SECONDS)
    ]


def _low_kicks(body: Measurements, index: int, speeds: np.ndarray, standing: np.ndarray) -> list[Span]:
    """A foot swings through from behind far faster than the other one moves, even amid a run."""
    kicks = []
    for swing in spans(standing & (speeds[:, index] > SWING_METRES_PER_SECOND)):
        span = swing.widened(FOLLOW_THROUGH_SECONDS, len(body))
        forward = body.feet[span.frames, index, FORWARD]
        through = forward.argmin() < forward.argmax() and min(forward.max(), -forward.min()) > SWING_METRES
        other = speeds[swing.widened(STRIDE_SECONDS / 2, len(body)).frames, 1 - index].max()
        if through and speeds[swing.frames, index].max() > SWING_SPEED_RATIO * other:
            kicks.append(span)
    return kicks


def _name_lift(
    body: Measurements, index: int, span: Span, speed: np.ndarray, gait: Gait
) -> tuple[str, Salience] | None:
    if span.seconds > BALANCE_SECONDS:
        return "holds {leg} off the ground", Salience.MAJOR
    foot = body.feet[span.frames, index]
    extension = np.hypot(foot[:, OUTWARD], foot[:, FORWARD])
    farthest = int(extension.argmax())
    outward, _, forward = foot[farthest]
    direction = "sideways" if outward > abs(forward) else "forward" if forward > 0 else "backward"
    running = mostly(gait.running, span)
    height = body.pair("ankle")[span.first + farthest, index, UP]
    trailing = direction == "backward" and mostly(gait.stepping, span)
    if (
        extension[farthest] > EXTENDED_METRES
        and not trailing
        and (not running or height > RUNNING_KICK_METRES)
    ):
        if speed[span.frames].max() > KICK_METRES_PER_SECOND:
            return f"kicks {{leg}} {direction}", Salience.MAJOR
        return f"lifts {{leg}} {direction}", Salience.NOTABLE
    knee_drop = body.pair("hip")[span.frames, index, UP] - body.pair("knee")[span.frames, index, UP]
    if knee_drop.min() < HIGH_KNEE_DROP_METRES and not running:
        return "lifts {knee}", Salience.NOTABLE
    return None


def _pumping(foot: np.ndarray, postures: np.ndarray) -> list[Span]:
    """Where a leg that carries no weight is drawn in and pushed out, again and again."""
    unloaded = (postures == Posture.LYING) | (postures == Posture.SITTING)
    if not unloaded.any():
        return []
    strokes = bouts(swings(length(foot), MIN_REPEATED_METRES), MIN_REPEATED_SWINGS, SLOWEST_SWING_SECONDS)
    return [span for span, _ in strokes if mostly(unloaded, span)]
