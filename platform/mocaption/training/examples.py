"""One randomly varied view of a training sample."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from mocaption.config import Config, DataConfig, FeatureConfig, Method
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
    patches: np.ndarray  # or, for a `ranked` model, the whole clip's code
    captions: list[str]
    low_level: str  # what the first pass learns to write
    query: str | None  # None when the model is to generate it
    timing: TimingExample | None  # for the aligner


def make_example(samples: Sequence[Sample], draw: Draw, config: Config) -> Example:
    sample, model, random = samples[draw.sample], config.model, np.random.default_rng(draw.seed)
    code = sample.features if model.method is Method.ranked else None
    if code is not None and not model.aligner:  # then nothing needs the motion itself
        return Example(
            draw.sample,
            draw.seed,
            code,
            _some_captions(sample, config.data, random),
            "",
            None,
            None,
        )
    motion = _varied(sample.motion(), config.data, random)
    events = find_events(motion) if model.learns_to_query or model.aligner else []
    measured = narrate(events) if events else ""
    captions = _some_captions(sample, config.data, random)
    seed, timing = int(random.integers(2**62)), None
    if model.aligner:
        partner = samples[int(random.integers(len(samples)))]
        timing = make_timing_example(motion, sample.captions, events, partner, model.features, random)
    return Example(
        sample=draw.sample,
        seed=seed,
        patches=_patches(motion, model.features) if code is None else code,
        captions=captions,
        low_level=measured if sample.measured else sample.low_level,
        query=None if model.writes_query else measured,
        timing=timing,
    )


def _some_captions(sample: Sample, config: DataConfig, random: np.random.Generator) -> list[str]:
    return [sample.captions[i] for i in random.permutation(len(sample.captions))[: config.captions_per_clip]]


def _patches(motion: Motion, config: FeatureConfig) -> np.ndarray:
    return patches(features(motion, config.fps, config.fingers), config.patch_frames, config.max_patches)


def _varied(motion: Motion, config: DataConfig, random: np.random.Generator) -> Motion:
    kept = max(round(len(motion) * (1 - random.uniform(0, config.crop))), MIN_FRAMES)
    first = random.integers(len(motion) - kept + 1)
    speed = (1 + config.stretch) ** random.uniform(-1, 1)
    return replace(motion, positions=motion.positions[first : first + kept], fps=motion.fps * speed)
