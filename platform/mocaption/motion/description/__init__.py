"""The kinematic description: rules that turn joints into short, true, ordered English.

It says what the body does, never why or with what. It ignores where the person stands, which way they
face and how tall they are, and mirroring a motion only exchanges "left" and "right".
"""

from dataclasses import replace

from mocaption.motion.description.arms import arm_events
from mocaption.motion.description.event import Event
from mocaption.motion.description.gait import find_gait
from mocaption.motion.description.jumps import find_jumps
from mocaption.motion.description.legs import leg_events
from mocaption.motion.description.measurements import measure
from mocaption.motion.description.posture import find_postures, posture_events, resting_event
from mocaption.motion.description.travel import level_events, travel_events
from mocaption.motion.description.turns import turn_events
from mocaption.motion.description.wording import condense, narrate
from mocaption.motion.motion import Motion


def find_events(motion: Motion) -> list[Event]:
    """Everything that stands out, in order of starting, timed in seconds of the file. Never empty."""
    body = measure(motion)
    postures = find_postures(body)
    jumps = find_jumps(body, postures)
    gait = find_gait(body, postures, jumps)
    whole_body = [
        *posture_events(body, postures, gait.jumping),
        *travel_events(body, postures, gait),
        *level_events(body, postures),
        *turn_events(body, postures),
        *jumps,
    ]
    limbs = [*arm_events(body, postures, gait), *leg_events(body, postures, gait)]
    events = condense((whole_body or [resting_event(body, limbs_rest=not limbs)]) + limbs)
    stretch = motion.duration / body.duration  # resampling rounds the length to whole frames
    return [
        replace(event, start=motion.start + event.start * stretch, end=motion.start + event.end * stretch)
        for event in events
    ]


def describe(motion: Motion) -> str:
    """One lower-case sentence without a subject, such as "walks forward for four steps, then sits down"."""
    return narrate(find_events(motion))


__all__ = ["Event", "describe", "find_events"]
