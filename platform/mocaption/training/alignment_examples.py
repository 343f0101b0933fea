"""What the aligner learns from: a clip spliced to another, with phrases and where each holds. Free of torch.

In the data loader, with `motion` the varied view of `sample` and `events = find_events(motion)`:

    partner = samples[random.integers(len(samples))]
    timing = make_timing_example(motion, sample.captions, events, partner, config.model.features, random)
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from mocaption.config import FeatureConfig
from mocaption.motion import Motion
from mocaption.motion.description import Event
from mocaption.motion.features import features
from mocaption.motion.motion import MIN_FRAMES
from mocaption.motion.skeleton import BODY_JOINTS
from mocaption.timing.splicing import splice
from mocaption.training.alignment_wordings import actions, wordings
from mocaption.training.corpus import Sample

ROOT_CHANNELS = 5  # the first of the features: turning speed, and the height and velocity of the pelvis
OWN_SECONDS = 9.0
PARTNER_SECONDS = (1.2, 4.5)
LONGEST_BLEND_SECONDS = 0.6
HARD_CUT_SHARE = 0.5
MAX_PHRASES = 5  # from each of: the clip's captions, its events, and the partner's captions
LEAST_PRESENCE = 0.4  # a clause less likely than this to fall in the window is left out
STANDING = "stands in place"
STANDING_HIPS_METRES = 0.8
STANDING_METRES_PER_SECOND = 0.2


@dataclass(frozen=True)
class TimingExample:
    seed: int
    frames: np.ndarray  # frames x channels
    seam: int  # the first frame of the second clip
    phrases: list[str]
    places: np.ndarray  # phrases x frames: how likely each is to hold there, from 0 to 1
    known: np.ndarray  # phrases x frames: whether that is known. The partner's events are not measured.


def make_timing_example(
    motion: Motion,
    captions: Sequence[str],
    events: Sequence[Event],
    partner: Sample,
    config: FeatureConfig,
    random: np.random.Generator,
) -> TimingExample:
    other = partner.motion()
    own, own_times = _window(motion, OWN_SECONDS, config, random)
    added, added_times = _window(other, random.uniform(*PARTNER_SECONDS), config, random)
    own_first = random.random() < 0.5
    clips = [own, added] if own_first else [added, own]
    blend = 0.0 if random.random() < HARD_CUT_SHARE else random.uniform(0, LONGEST_BLEND_SECONDS)
    frames = features(splice(clips, blend), config.fps, config.fingers)

    is_own = (np.arange(len(frames)) < len(clips[0])) == own_first
    phrases, places, known = [], [], []
    for found, where, measured in (
        (_clauses(captions, own_times / motion.duration), is_own, False),
        (_clauses(partner.captions, added_times / other.duration), ~is_own, False),
        (_events(events, motion.start + own_times, frames[is_own]), is_own, True),
    ):
        for index in random.permutation(len(found))[:MAX_PHRASES]:
            action, place = found[index]
            choices = wordings(action, measured)
            phrases.append(choices[random.integers(len(choices))])
            places.append(np.zeros(len(frames), np.float32))
            places[-1][where] = place
            known.append(where | (not measured))
    shape = (len(phrases), len(frames))
    seed = int(random.integers(2**62))
    return TimingExample(
        seed, frames, len(clips[0]), phrases, np.reshape(places, shape), np.reshape(known, shape)
    )


def _window(
    motion: Motion, seconds: float, config: FeatureConfig, random: np.random.Generator
) -> tuple[Motion, np.ndarray]:
    """A random stretch at the model's rate, and its frames' times from the start of the motion."""
    kept = min(max(round(seconds * motion.fps), MIN_FRAMES), len(motion))
    first = random.integers(len(motion) - kept + 1)
    joints = slice(None) if config.fingers else slice(len(BODY_JOINTS))
    window = replace(motion, positions=motion.positions[first : first + kept, joints]).resampled(config.fps)
    return window, first / motion.fps + np.arange(len(window)) / config.fps


def _clauses(captions: Sequence[str], progress: np.ndarray) -> list[tuple[str, np.ndarray]]:
    """A caption gives only the order of its clauses, so each is expected loosely around its even share."""
    found = []
    for clauses in map(actions, captions):
        middles = (np.arange(len(clauses))[:, None] + 0.5) / len(clauses)
        spread = 0.1 + 0.5 / len(clauses)
        places = np.exp(-0.5 * ((progress - middles) / spread) ** 2)
        found += [pair for pair in zip(clauses, places, strict=True) if pair[1].max() > LEAST_PRESENCE]
    return found


def _events(events: Sequence[Event], times: np.ndarray, frames: np.ndarray) -> list[tuple[str, np.ndarray]]:
    """Each measured phrase with its frames. Standing between two events is no event, so it is added here."""
    hips, velocity = frames[:, 1], frames[:, 2:ROOT_CHANNELS]
    standing = (hips > STANDING_HIPS_METRES) & (np.linalg.norm(velocity, axis=1) < STANDING_METRES_PER_SECOND)
    places: dict[str, np.ndarray] = {}
    for event in events:
        if (during := (event.start <= times) & (times < event.end)).any():
            phrase = event.phrase
            places[phrase] = during | places.get(phrase, False)
            if event.part != "arm":
                standing &= ~during
    if standing.any():
        places.setdefault(STANDING, standing)
    return list(places.items())
