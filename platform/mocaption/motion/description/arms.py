"""What each arm does: fast strokes, repeated movements and held positions, in that order of interest."""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from itertools import groupby

import numpy as np

from mocaption.motion.description.event import SIDES, Event, Salience
from mocaption.motion.description.gait import Gait
from mocaption.motion.description.measurements import FORWARD, LEFT, OUTWARD, UP, Measurements
from mocaption.motion.description.posture import Posture, on_feet
from mocaption.motion.description.series import Span, bouts, length, mostly, spans, swings
from mocaption.motion.skeleton import INDEX

# Places of the wrist, from its shoulder, in arm lengths. A hanging hand is at a height of -1.
OVERHEAD_ARMS = 0.5
OVER_SHOULDER_ARMS = 0.25
RAISED_ARMS = -0.1
LIFTED_ARMS = -0.5
HANGING_ARMS = -0.75
HELD_OUT_ARMS = 0.68
IN_FRONT_ARMS = 0.35
AT_HEAD_METRES = 0.24
AT_GROUND_METRES = 0.3
HANDS_TOGETHER_METRES = 0.22
HANDS_TOUCH_METRES = 0.14

THRUST_ARMS = 0.25  # how much further from the shoulder the wrist ends than it began
THRUST_ARMS_PER_SECOND = 3.0
OFF_LEVEL_ARMS = 0.4
LONGEST_THRUST_SECONDS = 0.45
BENT_ARM_ARMS = 0.8
WHIP_ARMS = 0.3  # how far the hand comes forward
WHIP_ARMS_PER_SECOND = 5.8
WIND_UP_SECONDS = 0.45
TWO_HANDED_RISE_METRES = 0.4
TWO_HANDED_TURN_DEGREES = 60

MIN_REPEATED_ARMS = 0.16
JITTER_ARMS_PER_METRE = 3.5  # a noisy hand must move further to count
SWING_RADIUS_ARMS = 0.45  # a hand that strays this far takes the whole arm with it
MIN_CLAP_METRES = 0.12
MIN_CLAPS = 3
MIN_REPEATED_SWINGS = 5  # taking a hand somewhere and back makes up to four
SLOWEST_SWING_SECONDS = 1.3
ROUNDNESS = 0.6  # 1 for a circle, 0 for a line

UPRIGHT_RISE = 0.7  # sine of the torso's angle above the horizontal
MIN_TOUCH_SECONDS = 0.1
MIN_HOLD_SECONDS = 0.3
LONGEST_ARM_SWING_SECONDS = 0.7
MIN_REST_SECONDS = 1.0
BRIDGE_SECONDS = 0.25
SETTLING_SECONDS = 0.4  # an arm's way to and from an event is part of it

_ALONG = {OUTWARD: "from side to side", UP: "up and down", FORWARD: "back and forth"}


def arm_events(body: Measurements, postures: np.ndarray, gait: Gait) -> list[Event]:
    carrying = (postures == Posture.ALL_FOURS) | (postures == Posture.INVERTED)
    shared = _untold(_two_handed(body, postures, gait), carrying)
    events = list(shared)
    for index, side in enumerate(SIDES):
        repeats = list(_repeated_moves(body.hands[:, index], body.jitter, gait))
        windmills = [event for event in repeats if event.action == "swings {arm} in circles"]
        candidates = (
            *shared,
            *windmills,  # before the strokes, which each of their rounds resembles
            *_whips(body, index, on_feet(postures) & ~gait.jumping),
            *_thrusts(body, index, on_feet(postures) & ~gait.running & ~gait.jumping),
            *(event for event in repeats if event not in windmills),
            *_holds(body, index, postures, gait),
        )
        events += [replace(event, side=side) for event in _untold(candidates, carrying) if not event.side]
    return events


def _untold(candidates: Iterable[Event], excused: np.ndarray) -> list[Event]:
    """An arm does one thing at a time: each candidate yields to those of another kind before it."""
    told = excused.copy()
    events: list[Event] = []
    for _, same in groupby(candidates, lambda event: event.action):
        fresh = [event for event in same if not mostly(told, event.span)]
        for event in fresh:
            told[event.span.widened(SETTLING_SECONDS, len(told)).frames] = True
        events += fresh
    return events


def _two_handed(body: Measurements, postures: np.ndarray, gait: Gait) -> Iterator[Event]:
    wrists = body.pair("wrist")
    apart = length(wrists[:, 0] - wrists[:, 1])
    planted = on_feet(postures) & ~gait.running
    for span in spans(planted & (apart < HANDS_TOGETHER_METRES), MIN_REST_SECONDS, BRIDGE_SECONDS):
        heights = body.hands[span.frames, :, UP].mean(axis=1)
        rises = np.ptp(wrists[span.frames, :, UP].mean(axis=1)) > TWO_HANDED_RISE_METRES
        turns = np.degrees(np.ptp(body.heading[span.frames])) > TWO_HANDED_TURN_DEGREES
        fast = body.hand_speeds[span.frames].max() > WHIP_ARMS_PER_SECOND
        if rises and fast and heights.max() > RAISED_ARMS:
            way = "around the body" if turns else "up and down"
            yield Event.over(span, "arm", f"swings both hands together {way}", "both", Salience.MAJOR)
    # Hands that pass each other come close too, but not from the sides.
    width = np.abs(wrists[:, 0, LEFT] - wrists[:, 1, LEFT])
    closings = [
        span
        for span in swings(width, MIN_CLAP_METRES)
        if apart[span.last] < HANDS_TOUCH_METRES < width[span.first]
    ]
    for span, count in bouts(closings, MIN_CLAPS, SLOWEST_SWING_SECONDS):
        yield Event.over(span, "arm", "brings the hands together", "both", count=count)


def _whips(body: Measurements, index: int, free: np.ndarray) -> Iterator[Event]:
    """A bent arm, with its hand above the shoulder, unfolds forward at speed."""
    hand, speed = body.hands[:, index], body.hand_speeds[:, index]
    for stroke in spans(free & (speed > WHIP_ARMS_PER_SECOND)):
        fastest = stroke.first + int(speed[stroke.frames].argmax())
        span = Span(fastest, fastest + 1).widened(WIND_UP_SECONDS, len(body))
        wind_up, release = hand[span.first : fastest + 1], hand[fastest : span.stop]
        if (
            wind_up[:, UP].max() > max(OVER_SHOULDER_ARMS, release[-1, UP])
            and length(wind_up).min() < BENT_ARM_ARMS
            and release[:, FORWARD].max() > max(IN_FRONT_ARMS, wind_up[:, FORWARD].min() + WHIP_ARMS)
        ):
            yield Event.over(span, "arm", "whips {arm} forward over the shoulder", salience=Salience.MAJOR)


def _thrusts(body: Measurements, index: int, free: np.ndarray) -> Iterator[Event]:
    """A bent arm straightens at speed, near the height of the shoulder."""
    hand, speed = body.hands[:, index], body.hand_speeds[:, index]
    if speed.max() < THRUST_ARMS_PER_SECOND:
        return
    reach = length(hand)
    for span in swings(reach, THRUST_ARMS):
        _, up, forward = hand[span.last]
        if (
            reach[span.first] < HELD_OUT_ARMS < reach[span.last]
            and span.seconds <= LONGEST_THRUST_SECONDS
            and abs(up) < OFF_LEVEL_ARMS
            and forward > 0
            and speed[span.frames].max() > THRUST_ARMS_PER_SECOND
            and mostly(free, span)
        ):
            yield Event.over(span, "arm", "thrusts {arm} out quickly", salience=Salience.MAJOR)


def _repeated_moves(hand: np.ndarray, jitter: float, gait: Gait) -> Iterator[Event]:
    min_size = MIN_REPEATED_ARMS + JITTER_ARMS_PER_METRE * jitter
    found = [
        bout
        for axis in _ALONG
        for bout in bouts(swings(hand[:, axis], min_size), MIN_REPEATED_SWINGS, SLOWEST_SWING_SECONDS)
    ]
    raised = hand[:, UP] > RAISED_ARMS
    # Below the shoulder, an arm swings with every step and jump.
    ordinary = (gait.stepping | gait.jumping) & ~raised
    told = np.zeros(len(hand), dtype=bool)
    for span, count in sorted(found, key=lambda bout: -bout[1]):
        if mostly(told, span) or mostly(ordinary, span):
            continue
        told[span.frames] = True
        # The first and last swings bring the hand there and back; the rest are the movement itself.
        margin = (span.stop - span.first) // count
        path = hand[span.first + margin : span.stop - margin]
        steps = np.diff(path, axis=0)
        along = "in circles" if _is_round(path, steps) else _ALONG[int(np.abs(steps).sum(axis=0).argmax())]
        if np.median(length(path - path.mean(axis=0))) > SWING_RADIUS_ARMS:
            action, salience = f"swings {{arm}} {along}", Salience.MAJOR
        elif mostly(raised, span):
            action, salience = f"waves {{hand}} {along}", Salience.MAJOR
        else:
            action, salience = f"moves {{hand}} {along}", Salience.NOTABLE
        yield Event.over(span, "arm", action, salience=salience, count=count // 2)


def _is_round(path: np.ndarray, steps: np.ndarray) -> bool:
    """A loop sweeps area around its centre, always the same way; a line, or an arc retraced, sweeps none."""
    spokes = path[:-1] - path.mean(axis=0)
    moments = spokes.T @ steps
    swept = np.sqrt(((moments - moments.T) ** 2).sum() / 2)
    return bool(swept > ROUNDNESS * (length(spokes) @ length(steps)))


def _holds(body: Measurements, index: int, postures: np.ndarray, gait: Gait) -> Iterator[Event]:
    outward, up, forward = body.hands[:, index].T
    wrist = body.pair("wrist")[:, index]
    stooped = (postures == Posture.BENT) | (postures == Posture.CROUCHED)
    # Under a tipped torso, an arm that merely hangs seems to be lifted.
    upright = body.torso[:, UP] > UPRIGHT_RISE
    free = upright & ~gait.jumping & ~gait.running
    lifted = upright & ~gait.jumping & (up > LIFTED_ARMS)
    down = stooped & (wrist[:, UP] < AT_GROUND_METRES) & ~gait.jumping
    overhead = upright & (up > OVERHEAD_ARMS)
    at_head = length(wrist - body.joints[:, INDEX["head"]]) < AT_HEAD_METRES
    in_front = free & (up > HANGING_ARMS) & (forward > IN_FRONT_ARMS)
    for action, there, salience, min_seconds in (
        ("reaches down with {hand}", down, Salience.NOTABLE, MIN_TOUCH_SECONDS),
        ("raises {arm} overhead", overhead, Salience.NOTABLE, MIN_HOLD_SECONDS),
        ("brings {hand} to the head", at_head, Salience.NOTABLE, MIN_HOLD_SECONDS),
        ("holds {arm} out sideways", lifted & (outward > HELD_OUT_ARMS), Salience.NOTABLE, MIN_HOLD_SECONDS),
        ("reaches forward with {arm}", lifted & (forward > HELD_OUT_ARMS), Salience.MINOR, MIN_HOLD_SECONDS),
        ("raises {hand}", free & (up > RAISED_ARMS), Salience.MINOR, MIN_HOLD_SECONDS),
        ("holds {hand} in front", in_front, Salience.MINOR, MIN_REST_SECONDS),
    ):
        for span in spans(there, min_seconds, BRIDGE_SECONDS):
            swinging = span.seconds < LONGEST_ARM_SWING_SECONDS and mostly(gait.stepping, span)
            if salience > Salience.MINOR or not swinging:
                yield Event.over(span, "arm", action, salience=salience)
