"""One randomly varied view of a training sample."""

from dataclasses import dataclass, replace

import numpy as np

from mocaption.config import Config, DataConfig
from mocaption.models.inputs import motion_patches
from mocaption.motion import Motion
from mocaption.motion.description import describe
from mocaption.motion.motion import MIN_FRAMES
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


def make_example(sample: Sample, draw: Draw, config: Config) -> Example:
    random = np.random.default_rng(draw.seed)
    motion = _varied(sample.motion(), config.data, random)
    measured_query = not config.model.writes_query
    measured = describe(motion) if config.model.retrieves and (sample.measured or measured_query) else ""
    chosen = random.permutation(len(sample.captions))[: config.data.captions_per_clip]
    return Example(
        sample=draw.sample,
        seed=int(random.integers(2**62)),
        patches=motion_patches(motion, config.model.features),
        captions=[sample.captions[index] for index in chosen],
        low_level=measured if sample.measured else sample.low_level,
        query=measured if measured_query else None,
    )


def _varied(motion: Motion, config: DataConfig, random: np.random.Generator) -> Motion:
    kept = max(round(len(motion) * (1 - random.uniform(0, config.crop))), MIN_FRAMES)
    first = random.integers(len(motion) - kept + 1)
    speed = (1 + config.stretch) ** random.uniform(-1, 1)
    return replace(motion, positions=motion.positions[first : first + kept], fps=motion.fps * speed)
