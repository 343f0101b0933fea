"""How the body is held, and its going down and getting up."""

from collections.abc import Iterator
from enum import IntEnum

import numpy as np

from mocaption.motion.description.event import Event, Salience, Side
from mocaption.motion.description.measurements import FORWARD, LEFT, UP, Measurements
from mocaption.motion.description.series import Span, labelled_spans, length, mostly, spans


class Posture(IntEnum):
    STANDING = 0
    BENT = 1
    CROUCHED = 2
    KNEELING = 3
    SITTING = 4
    ON_THE_GROUND = 5
    ALL_FOURS = 6
    LYING = 7
    INVERTED = 8


# The torso's rise is the sine of its angle above the horizontal.
BENT_RISE = 0.75
LEVEL_RISE = 0.5
INVERTED_RISE = -0.55
LEAN_SINE = 0.42
FACING_SINE = 0.5

# Heights above the lowest joint. Standing hips are at about 0.82.
CROUCHED_HIP_METRES = 0.6
SEATED_HIP_METRES = 0.7
GROUNDED_HIP_METRES = 0.22
GROUNDED_LIMB_METRES = 0.15

SEAT_SHIFT_METRES = 0.12
SEAT_BEHIND_FEET_METRES = 0.13  # with the trunk this far back, only a seat can hold it up
SEATED_THIGH_DROP_METRES = 0.22
STATIONARY_METRES_PER_SECOND = 0.45

STRETCHED_LEG_METRES = 0.64
TRAILING_LEG_DROP_METRES = 0.35
TUCKED_LEG_DROP_METRES = 0.25
IN_THE_AIR_METRES = 0.15
STRADDLE_METRES = 0.6

MIN_POSTURE_SECONDS = 0.25
WAVERING_SECONDS = 1.0
MIN_LEAN_SECONDS = 0.4
DIP_SECONDS = 2.0  # getting up goes without saying after a dip as brief as this
RISE_SECONDS = 0.5
STILL_METRES = 0.08
STILL_JITTERS = 8  # how far noise alone seems to move a joint

# What is said when a clip begins in a posture, and when the body takes it.
_WORDS = {
    Posture.BENT: ("is bent over", "bends over"),
    Posture.CROUCHED: ("is crouching", "crouches down"),
    Posture.KNEELING: ("is kneeling", "kneels down"),
    Posture.SITTING: ("is sitting", "sits down"),
    Posture.ON_THE_GROUND: ("is sitting on the ground", "sits on the ground"),
    Posture.ALL_FOURS: ("is on all fours", "gets on all fours"),
    Posture.LYING: ("is lying", "lies"),
    Posture.INVERTED: ("is upside down", "goes upside down"),
}


def find_postures(body: Measurements) -> np.ndarray:
    """The Posture of each frame."""
    rise = body.torso[:, UP]
    hips, knees, ankles = body.pair("hip"), body.pair("knee"), body.pair("ankle")
    hip_height = hips[..., UP].mean(axis=1)
    knee_down = knees[..., UP].min(axis=1) < GROUNDED_LIMB_METRES
    hand_heights = body.pair("wrist")[..., UP]
    level = rise < LEVEL_RISE
    low = hip_height < CROUCHED_HIP_METRES
    grounded = hip_height < GROUNDED_HIP_METRES
    legs_trail = body.feet[..., UP].min(axis=1) > -TRAILING_LEG_DROP_METRES
    trunk_forward = body.pair("shoulder")[..., FORWARD].mean(axis=1) / 2
    seated = (
        (hip_height < SEATED_HIP_METRES)
        & (body.speed < STATIONARY_METRES_PER_SECOND)
        & ((hips[..., UP] - knees[..., UP]).max(axis=1) < SEATED_THIGH_DROP_METRES)
        & (ankles[..., FORWARD].mean(axis=1) - trunk_forward > SEAT_BEHIND_FEET_METRES)
    )
    on_hands = np.where(knee_down, hand_heights.min(axis=1), hand_heights.max(axis=1)) < GROUNDED_LIMB_METRES
    on_hands &= body.pair("foot")[..., UP].min(axis=1) < GROUNDED_LIMB_METRES
    stretched_out = length(body.feet).min(axis=1) > STRETCHED_LEG_METRES
    rules = {  # later rules win
        Posture.BENT: (rise < BENT_RISE) & (body.chest[:, UP] < -FACING_SINE) | (rise < 0),
        Posture.CROUCHED: low,
        Posture.KNEELING: low & knee_down,
        Posture.SITTING: seated,
        Posture.ON_THE_GROUND: grounded,
        Posture.ALL_FOURS: level & on_hands & low & (ankles[..., FORWARD].mean(axis=1) < 0),
        Posture.LYING: level & (grounded | legs_trail & stretched_out & ~on_hands),
    }
    postures = np.full(len(body), Posture.STANDING)
    for posture, holds in rules.items():
        postures[holds] = posture
    postures = _settled(body, postures)
    # A flip is over in a moment, so it is drawn out rather than taken for flicker.
    inverted = (rise < INVERTED_RISE) & (body.feet[..., UP].max(axis=1) > -TUCKED_LEG_DROP_METRES)
    for span in spans(inverted):
        postures[span.widened(MIN_POSTURE_SECONDS / 2, len(body)).frames] = Posture.INVERTED
    return postures


def _settled(body: Measurements, postures: np.ndarray) -> np.ndarray:
    """Without flicker. Whoever has sat or lain down stays so until they really move."""
    held = labelled_spans(postures, MIN_POSTURE_SECONDS)
    before = Posture.STANDING.value
    for index, (label, span) in enumerate(held):
        after = held[index + 1][0] if index + 1 < len(held) else None
        wavers = before == after and before > Posture.CROUCHED and span.seconds < WAVERING_SECONDS
        if wavers:
            label = before
        elif Posture.SITTING in (before, after) and label == Posture.CROUCHED and _hips_stay(body, span):
            label = Posture.SITTING.value  # leaning forward on a seat looks like a squat
        postures[span.frames] = before = label
    return postures


def _hips_stay(body: Measurements, span: Span) -> bool:
    shift = length(body.path[span.frames] - body.path[span.first])
    return bool(np.median(shift) < SEAT_SHIFT_METRES)


def on_feet(postures: np.ndarray) -> np.ndarray:
    return postures <= Posture.CROUCHED


def posture_events(body: Measurements, postures: np.ndarray, jumping: np.ndarray) -> list[Event]:
    deliberate = postures.copy()
    for span in spans((postures == Posture.BENT) | (postures == Posture.CROUCHED)):
        recovers = span.seconds < DIP_SECONDS and span.stop < len(body)
        if mostly(jumping, span) or (recovers and jumping[span.frames].any()):  # every jump has its crouch
            deliberate[span.frames] = Posture.STANDING
    return [
        *_lean_events(body, (postures == Posture.STANDING) & ~jumping),
        *_held_events(body, deliberate),
        *_rising_events(body, deliberate),
    ]


def _held_events(body: Measurements, postures: np.ndarray) -> Iterator[Event]:
    held = labelled_spans(postures, MIN_POSTURE_SECONDS)
    for index, (label, span) in enumerate(held):
        brief = 0 < index < len(held) - 1 and span.seconds < DIP_SECONDS
        on_the_way = brief and label < max(held[index - 1][0], held[index + 1][0])
        if label != Posture.STANDING and not on_the_way:
            yield _taking(body, Posture(label), span, dip=brief and held[index + 1][0] == Posture.STANDING)


def _rising_events(body: Measurements, postures: np.ndarray) -> Iterator[Event]:
    for span in spans(postures != Posture.STANDING):
        deepest = postures[span.frames].max()
        dip = span.first > 0 and span.seconds < DIP_SECONDS
        if span.stop < len(body) and deepest != Posture.INVERTED and not dip:
            rising = Span(span.stop, span.stop).widened(RISE_SECONDS / 2, len(body))
            action = "straightens up" if deepest == Posture.BENT else "stands up"
            salience = Salience.NOTABLE if deepest > Posture.CROUCHED else Salience.MINOR
            yield Event.over(rising, "body", action, salience=salience)


def resting_event(body: Measurements, limbs_rest: bool) -> Event:
    """What is left to say of a body that stays upright where it is."""
    still = limbs_rest and np.ptp(body.joints, axis=0).max() < STILL_METRES + STILL_JITTERS * body.jitter
    return Event.over(body.whole, "body", "stands still" if still else "stands in place")


def _taking(body: Measurements, posture: Posture, span: Span, dip: bool) -> Event:
    action = _WORDS[posture][span.first > 0]
    if posture == Posture.LYING:
        facing = body.chest[span.frames, UP].mean()
        action += " on one side" if abs(facing) < FACING_SINE else " face up" if facing > 0 else " face down"
    elif posture == Posture.INVERTED and span.first > 0:
        action = _tumble(body, span)
    salience = Salience.MAJOR if posture > Posture.CROUCHED else Salience.NOTABLE
    detail = "briefly" if dip and posture != Posture.INVERTED else ""
    return Event.over(span, "body", action, salience=salience, detail=detail)


def _tumble(body: Measurements, span: Span) -> str:
    """How the body goes over: which way, and on what."""
    top = span.first + int(body.torso[span.frames, UP].argmin())
    left_ankle, right_ankle = body.pair("ankle")[top]
    tipping = slice(span.widened(MIN_POSTURE_SECONDS, len(body)).first, span.first + 1)
    if abs(left_ankle[LEFT] - right_ankle[LEFT]) > STRADDLE_METRES:
        way = "sideways"
    else:
        way = "backward" if body.chest[tipping, UP].mean() > 0 else "forward"
    if body.clearance[top] > IN_THE_AIR_METRES:
        return f"flips upside down {way} in the air"
    if body.pair("shoulder")[top, :, UP].min() < GROUNDED_HIP_METRES:
        return f"rolls upside down {way} on the ground"
    return f"goes upside down {way} on the hands"


def _lean_events(body: Measurements, standing: np.ndarray) -> list[Event]:
    leftward, _, forward = body.torso.T
    leans: tuple[tuple[str, Side, np.ndarray], ...] = (
        ("leans {way}", "left", leftward),
        ("leans {way}", "right", -leftward),
        ("leans back", "", -forward),
        ("leans forward", "", forward * (body.speed < STATIONARY_METRES_PER_SECOND)),  # any runner does
    )
    return [
        Event.over(span, "body", action, side, Salience.MINOR)
        for action, side, sine in leans
        for span in spans(sine > LEAN_SINE, MIN_LEAN_SECONDS)
        if standing[span.frames].all()  # not on the way to a deeper posture
    ]
