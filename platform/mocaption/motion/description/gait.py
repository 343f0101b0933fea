"""Steps, and whether they make a walk or a run. They are read from the legs alone, so feet may slide."""

from dataclasses import dataclass

import numpy as np

from mocaption.motion.description.event import Event
from mocaption.motion.description.measurements import FORWARD, STRIDE_SECONDS, UP, Measurements
from mocaption.motion.description.posture import on_feet
from mocaption.motion.description.series import Span, bouts, smooth, swings

MIN_STEP_METRES = 0.2  # how far one foot moves past the other
MIN_FOOT_LIFT_METRES = 0.12  # of one foot and then the other, together
MIN_STEPS_IN_PLACE = 3
LONGEST_STEP_SECONDS = 1.0
TRAVELLING_METRES_PER_SECOND = 0.22
FASTEST_WALK_METRES_PER_SECOND = 2.3
RUNNING_BOUNCE_METRES_PER_SECOND_SQUARED = 3.0


@dataclass(frozen=True, eq=False)
class Gait:
    steps: np.ndarray  # the frame in the middle of each forward or backward step
    # Masks over frames:
    travelling: np.ndarray
    stepping: np.ndarray  # travelling, or treading in place
    running: np.ndarray

    def steps_within(self, span: Span) -> int:
        return int(np.searchsorted(self.steps, span.stop) - np.searchsorted(self.steps, span.first))


def find_gait(body: Measurements, postures: np.ndarray, jumps: list[Event]) -> Gait:
    ankles = body.pair("ankle")
    left_from_right = ankles[:, 0] - ankles[:, 1]
    steps = swings(left_from_right[:, FORWARD], MIN_STEP_METRES)
    travelling = body.speed > TRAVELLING_METRES_PER_SECOND
    stepping = travelling.copy()
    treads = swings(left_from_right[:, UP], MIN_FOOT_LIFT_METRES)
    for span, _ in bouts(treads, MIN_STEPS_IN_PLACE, LONGEST_STEP_SECONDS):
        # Lifting the same foot again and again is not treading.
        lifted = left_from_right[span.frames, UP]
        stepping[span.frames] |= min(lifted.max(), -lifted.min()) > MIN_FOOT_LIFT_METRES / 2
    stepping &= on_feet(postures)

    bounce = np.abs(body.lift)
    for jump in jumps:
        bounce[jump.span.frames] = 0
    bouncing = smooth(bounce, STRIDE_SECONDS) > RUNNING_BOUNCE_METRES_PER_SECOND_SQUARED
    running = stepping & (bouncing | (body.speed > FASTEST_WALK_METRES_PER_SECOND))
    return Gait(np.array([(step.first + step.stop) // 2 for step in steps]), travelling, stepping, running)
