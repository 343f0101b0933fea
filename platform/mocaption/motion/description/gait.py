"""Steps, and whether they make a walk or a run. They are read from the legs alone, so feet may slide."""

from dataclasses import dataclass

import numpy as np

from mocaption.motion.description.event import Event
from mocaption.motion.description.measurements import FORWARD, STRIDE_SECONDS, UP, Measurements
from mocaption.motion.description.posture import on_feet
from mocaption.motion.description.series import Span, bouts, smooth, spans, swings

MIN_STEP_METRES = 0.2  # how far one foot moves past the other
MIN_FOOT_LIFT_METRES = 0.12  # of one foot and then the other, together
MIN_STEPS_IN_PLACE = 3
LONGEST_STEP_SECONDS = 1.0
TRAVELLING_METRES_PER_SECOND = 0.22
FASTEST_WALK_METRES_PER_SECOND = 2.05
JOG_METRES_PER_SECOND = 1.6
JOG_BOUNCE_METRES_PER_SECOND_SQUARED = 1.7
SLOW_JOG_BOUNCE_METRES_PER_SECOND_SQUARED = 2.4
LONGEST_PAUSE_BETWEEN_JUMPS_SECONDS = 0.5


@dataclass(frozen=True, eq=False)
class Gait:
    steps: np.ndarray  # the frame in the middle of each forward or backward step
    # Masks over frames:
    travelling: np.ndarray
    stepping: np.ndarray  # travelling, or treading in place
    running: np.ndarray
    jumping: np.ndarray  # from the crouch before a jump to the end of its landing

    def steps_within(self, span: Span) -> int:
        return int(np.searchsorted(self.steps, span.stop) - np.searchsorted(self.steps, span.first))


def find_gait(body: Measurements, postures: np.ndarray, jumps: list[Event]) -> Gait:
    ankles = body.pair("ankle")
    left_from_right = ankles[:, 0] - ankles[:, 1]
    steps = swings(left_from_right[:, FORWARD], MIN_STEP_METRES)
    travelling = body.speed > TRAVELLING_METRES_PER_SECOND
    stepping = travelling.copy()
    treads = swings(left_from_right[:, UP], MIN_FOOT_LIFT_METRES)
    for span, count in bouts(treads, 1, LONGEST_STEP_SECONDS):
        # An animation loop holds a single stride, but little else.
        if count < MIN_STEPS_IN_PLACE and span.seconds < body.duration / 2:
            continue
        # Lifting the same foot again and again is not treading.
        lifted = left_from_right[span.frames, UP]
        stepping[span.frames] |= min(lifted.max(), -lifted.min()) > MIN_FOOT_LIFT_METRES / 2
    stepping &= on_feet(postures)

    jumping = np.zeros(len(body), dtype=bool)
    for jump in jumps:
        jumping[jump.span.frames] = True
    for span in spans(jumping, bridge_seconds=LONGEST_PAUSE_BETWEEN_JUMPS_SECONDS):
        jumping[span.frames] = True

    running = stepping & _running(body, jumping)
    step_frames = np.array([(step.first + step.stop) // 2 for step in steps])
    return Gait(step_frames, travelling, stepping, running, jumping)


def _running(body: Measurements, jumping: np.ndarray) -> np.ndarray:
    """Too fast for a walk, or bouncing as a runner does."""
    lift = np.where(jumping, 0, body.lift)
    bounce = smooth(np.abs(lift), STRIDE_SECONDS)
    # As the feet pass each other, a walker vaults over a stiff leg; a runner rebounds from a bent one.
    stride = np.abs(body.feet[:, 0, FORWARD] - body.feet[:, 1, FORWARD])
    rebounds = smooth(lift * (smooth(stride, STRIDE_SECONDS) - stride), STRIDE_SECONDS) > 0
    in_place = body.speed < TRAVELLING_METRES_PER_SECOND
    return (
        (body.speed > FASTEST_WALK_METRES_PER_SECOND)
        | (body.speed > JOG_METRES_PER_SECOND) & (bounce > JOG_BOUNCE_METRES_PER_SECOND_SQUARED)
        | (rebounds | in_place) & (bounce > SLOW_JOG_BOUNCE_METRES_PER_SECOND_SQUARED)
    )
