"""One randomly varied view of a training sample."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from mocaption.config import Config, DataConfig
from mocaption.motion import Motion
from mocaption.motion.description import find_events
from mocaption.motion.description.wording import narrate
from mocaption.motion.features import features, patches
from mocaption.motion.motion import MIN_FRAMES
from mocaption.training.alignment_examples import TimingExample, make_timing_example
from mocaption.training.corpus import Sample
from mocaption.training.schedule import Draw


@dataclass(frozen=True)
class Example:
    sample: int
    seed: int
    patches: np.ndarray
    captions: list[str]
    low_level: str  # what the first pass learns to write
    query: str | None  # None when the model is to generate it
    timing: TimingExample | None  # for the aligner


def make_example(samples: Sequence[Sample], draw: Draw, config: Config) -> Example:
    sample, model, random = samples[draw.sample], config.model, np.random.default_rng(draw.seed)
    motion = _varied(sample.motion(), config.data, random)
    events = find_events(motion) if model.retrieves or model.aligner else []
    measured = narrate(events) if events else ""
    frames = features(motion, model.features.fps, model.features.fingers)
    chosen = random.permutation(len(sample.captions))[: config.data.captions_per_clip]
    seed, timing = int(random.integers(2**62)), None
    if model.aligner:
        partner = samples[int(random.integers(len(samples)))]
        timing = make_timing_example(motion, sample.captions, events, partner, model.features, random)
    return Example(
        sample=draw.sample,
        seed=seed,
        patches=patches(frames, model.features.patch_frames, model.features.max_patches),
        captions=[sample.captions[index] for index in chosen],
        low_level=measured if sample.measured else sample.low_level,
        query=None if model.writes_query else measured,
        timing=timing,
    )


def _varied(motion: Motion, config: DataConfig, random: np.random.Generator) -> Motion:
    kept = max(round(len(motion) * (1 - random.uniform(0, config.crop))), MIN_FRAMES)
    first = random.integers(len(motion) - kept + 1)
    speed = (1 + config.stretch) ** random.uniform(-1, 1)
    return replace(motion, positions=motion.positions[first : first + kept], fps=motion.fps * speed)
