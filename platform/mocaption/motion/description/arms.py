"""What each arm does: fast strokes, repeated movements and held positions, in that order of interest."""

import numpy as np

from mocaption.motion.description.event import SIDES, Event, Salience
from mocaption.motion.description.gait import Gait
from mocaption.motion.description.measurements import FORWARD, OUTWARD, UP, Measurements
from mocaption.motion.description.posture import Posture, on_feet
from mocaption.motion.description.series import Span, bouts, length, mostly, rate, spans, swings
from mocaption.motion.skeleton import INDEX

# Places of the wrist, from its shoulder, in arm lengths. A hanging hand is at a height of -1.
OVERHEAD_ARMS = 0.5
RAISED_ARMS = -0.1
LIFTED_ARMS = -0.5
HANGING_ARMS = -0.75
HELD_OUT_ARMS = 0.68
IN_FRONT_ARMS = 0.3
AT_HEAD_METRES = 0.24
AT_GROUND_METRES = 0.3
HANDS_TOGETHER_METRES = 0.25

STROKE_ARMS_PER_SECOND = 3.5
HARD_STROKE_ARMS_PER_SECOND = 6.5
THRUST_ARMS = 0.25  # how much further from the shoulder the wrist ends than it began
WIDE_SWING_METRES = 0.6
FOLLOW_THROUGH_SECONDS = 0.1

MIN_REPEATED_ARMS = 0.17
LARGE_REPEATED_ARMS = 0.9
MIN_REPEATED_SWINGS = 4
SLOWEST_SWING_SECONDS = 1.3
ROUNDNESS = 0.45  # the narrow width of a hand's loop over its wide one

MIN_HOLD_SECONDS = 0.3
MIN_REST_SECONDS = 1.0
HOLD_BRIDGE_SECONDS = 0.25

_ALONG = {OUTWARD: "from side to side", UP: "up and down", FORWARD: "back and forth"}

_Move = tuple[Span, str, Salience]


def arm_events(body: Measurements, postures: np.ndarray, gait: Gait) -> list[Event]:
    wrists = body.pair("wrist")
    speeds = length(rate(body.hands))
    # Arms that carry the body, or swing below the shoulder with its steps, are not worth a word.
    carrying = (postures == Posture.ALL_FOURS) | (postures == Posture.INVERTED)
    together = length(wrists[:, 0] - wrists[:, 1]) < HANDS_TOGETHER_METRES
    two_handed = _two_handed_swings(body, together & ~gait.running & on_feet(postures))
    events = [Event.over(span, "arm", action, "both", salience) for span, action, salience in two_handed]
    for index, side in enumerate(SIDES):
        hand = body.hands[:, index]
        told = carrying.copy()
        for span, _, _ in two_handed:
            told[span.widened(MIN_REST_SECONDS, len(body)).frames] = True
        for span, action, salience in (
            *_strokes(hand, speeds[:, index], gait),
            *_repeated_moves(hand, gait),
            *_holds(body, index, postures, gait),
        ):
            if not mostly(told, span):
                told[span.widened(MIN_HOLD_SECONDS, len(body)).frames] = True
                events.append(Event.over(span, "arm", action, side, salience))
    return events


def _two_handed_swings(body: Measurements, together: np.ndarray) -> list[_Move]:
    moves = []
    for span in spans(together, MIN_REST_SECONDS, HOLD_BRIDGE_SECONDS):
        wrists = body.pair("wrist")[span.frames].mean(axis=1)
        if np.ptp(wrists[:, OUTWARD]) > WIDE_SWING_METRES:
            moves.append((span, "swings both hands together across the body", Salience.MAJOR))
    return moves


def _strokes(hand: np.ndarray, speed: np.ndarray, gait: Gait) -> list[_Move]:
    moves = []
    reach = length(hand)
    for stroke in spans(speed > STROKE_ARMS_PER_SECOND):
        span = stroke.widened(FOLLOW_THROUGH_SECONDS, len(hand))
        path = hand[span.frames]
        farthest = int(path[:, FORWARD].argmax())
        before, tip = path[: farthest + 1], path[farthest]
        if tip[FORWARD] < IN_FRONT_ARMS:
            continue
        hard = speed[span.frames].max() > HARD_STROKE_ARMS_PER_SECOND
        overarm = before[:, UP].max() > IN_FRONT_ARMS and path[-1, UP] < RAISED_ARMS
        cocked = before[:, FORWARD].min() < 0
        extension = reach[span.first + farthest] - reach[span.first : span.first + farthest + 1].min()
        level = LIFTED_ARMS < tip[UP] < OVERHEAD_ARMS
        if hard and overarm and cocked and tip[FORWARD] > HELD_OUT_ARMS:
            moves.append((span, "whips {arm} forward over the shoulder", Salience.MAJOR))
        elif (
            extension > THRUST_ARMS
            and level
            and tip[FORWARD] > HELD_OUT_ARMS
            and not mostly(gait.running, span)
        ):
            moves.append((span, "thrusts {arm} forward quickly", Salience.MAJOR))
    return moves


def _repeated_moves(hand: np.ndarray, gait: Gait) -> list[_Move]:
    found = [
        bout
        for axis in _ALONG
        for bout in bouts(
            swings(hand[:, axis], MIN_REPEATED_ARMS), MIN_REPEATED_SWINGS, SLOWEST_SWING_SECONDS
        )
    ]
    moves = []
    for span, _ in sorted(found, key=lambda bout: -bout[1]):
        path = hand[span.frames]
        raised = mostly(hand[:, UP] > RAISED_ARMS, span)
        if mostly(gait.stepping, span) and not raised and path[:, UP].max() < OVERHEAD_ARMS:
            continue
        # The first and last swings bring the hand there and back; the rest are the movement itself.
        quarter = len(path) // 4
        middle = path[quarter : len(path) - quarter]
        steps = np.diff(middle, axis=0)
        large = np.ptp(middle, axis=0).max() > LARGE_REPEATED_ARMS
        along = _ALONG[int(np.abs(steps).sum(axis=0).argmax())]
        if _is_round(middle, steps):
            along = "in circles"
        if large:
            moves.append((span, f"swings {{arm}} {along}", Salience.NOTABLE))
        elif raised:
            moves.append((span, f"waves {{hand}} {along}", Salience.MAJOR))
        else:
            moves.append((span, f"moves {{hand}} {along}", Salience.NOTABLE))
    return moves


def _is_round(path: np.ndarray, steps: np.ndarray) -> bool:
    """A loop sweeps area around its centre, always the same way; a line, or an arc retraced, sweeps none."""
    spokes = path[:-1] - path.mean(axis=0)
    moments = spokes.T @ steps
    swept = np.sqrt(((moments - moments.T) ** 2).sum() / 2)
    return bool(swept > ROUNDNESS * (length(spokes) @ length(steps)))


def _holds(body: Measurements, index: int, postures: np.ndarray, gait: Gait) -> list[_Move]:
    outward, up, forward = body.hands[:, index].T
    wrist = body.pair("wrist")[:, index]
    upright = postures != Posture.LYING
    stooped = (postures == Posture.BENT) | (postures == Posture.CROUCHED)
    lifted = (up > LIFTED_ARMS) & (postures != Posture.BENT)
    at_head = upright & (length(wrist - body.joints[:, INDEX["head"]]) < AT_HEAD_METRES)
    in_front = upright & ~stooped & ~gait.running & (up > HANGING_ARMS) & (forward > IN_FRONT_ARMS)
    places = (
        ("reaches down with {hand}", stooped & (wrist[:, UP] < AT_GROUND_METRES), Salience.NOTABLE, 0),
        ("raises {arm} overhead", (up > OVERHEAD_ARMS) & ~stooped, Salience.NOTABLE, MIN_HOLD_SECONDS),
        ("brings {hand} to the head", at_head, Salience.NOTABLE, MIN_HOLD_SECONDS),
        ("holds {arm} out sideways", lifted & (outward > HELD_OUT_ARMS), Salience.NOTABLE, MIN_HOLD_SECONDS),
        (
            "reaches forward with {arm}",
            lifted & ~stooped & (forward > HELD_OUT_ARMS),
            Salience.MINOR,
            MIN_HOLD_SECONDS,
        ),
        ("raises {hand}", upright & ~stooped & (up > RAISED_ARMS), Salience.MINOR, MIN_HOLD_SECONDS),
        ("holds {hand} in front", in_front, Salience.MINOR, MIN_REST_SECONDS),
    )
    return [
        (span, action, salience)
        for action, there, salience, min_seconds in places
        for span in spans(there, min_seconds, HOLD_BRIDGE_SECONDS)
    ]
