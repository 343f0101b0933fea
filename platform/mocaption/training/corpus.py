"""A dataset made ready to train on. Motion stays in storage; only its text and statistics are in memory."""

import io
from dataclasses import dataclass, replace

import numpy as np

from mocaption import storage
from mocaption.config import Config, Method
from mocaption.datasets import Clip
from mocaption.errors import MocaptionError
from mocaption.evaluation import normalise
from mocaption.models import recogniser
from mocaption.models.vocabulary import tidy
from mocaption.motion import Motion
from mocaption.motion.description import describe, find_events
from mocaption.motion.features import features
from mocaption.motion.signature import signature
from mocaption.text import swap_sides
from mocaption.training.wordings import event_actions

# A channel that barely moves in training must not be magnified when it moves in use.
MIN_DEVIATION = 0.02


@dataclass(frozen=True)
class Sample:
    """A usable clip, or its mirror image."""

    id: str
    file: str  # its joints on the canonical body, so that no epoch parses a rig again
    fps: float
    split: str
    group: str
    captions: list[str]
    low_level: str
    measured: bool  # whether low_level was measured from the joints, not given
    mirrored: bool = False
    rough: bool = False  # whether its captions only say roughly what happens
    features: np.ndarray | None = None  # what a recogniser is fitted to, and after that, its code

    def motion(self) -> Motion:
        motion = Motion(np.load(io.BytesIO(storage.read_bytes(self.file))), self.fps)
        return motion.mirrored() if self.mirrored else motion


@dataclass(frozen=True)
class Corpus:
    train: list[Sample]
    val: list[Sample]
    moments: np.ndarray  # for each feature channel: the count, the sum and the sum of squares

    def captions(self) -> list[str]:
        return [caption for sample in self.train for caption in sample.captions]

    def texts(self) -> list[str]:
        return [text for sample in self.train for text in (sample.low_level, *sample.captions)]

    def statistics(self) -> tuple[np.ndarray, np.ndarray]:
        mean, square = self.moments[1:] / self.moments[0]
        return mean, np.sqrt(np.maximum(square - mean**2, MIN_DEVIATION**2))


def prepare(clip: Clip, file: str, config: Config, mirror: bool) -> tuple[list[Sample], np.ndarray]:
    """Read a clip and store its joints in `file`. Returns its samples, and their feature moments."""
    motion, *others = clip.read().values()
    if others:
        raise MocaptionError(f"{clip.motion} holds {len(others) + 1} animations; name one as `animation`")
    captions = clip.captions
    if config.data.lemmatise:
        captions = clip.lemmas or tuple(normalise(caption, "lemmatised") for caption in captions)
    sample = Sample(
        id=clip.id,
        file=file,
        fps=motion.fps,
        split=str(clip.split),
        group=clip.group,
        captions=[tidy(caption) for caption in captions if tidy(caption)],
        low_level=clip.low_level or describe(motion),
        measured=not clip.low_level,
        rough=clip.rough,
    )
    if not sample.captions:
        raise MocaptionError("its captions hold no words")
    views = [(sample, motion)]
    if mirror and clip.split == "train":
        swapped = [swap_sides(caption) for caption in sample.captions]
        mirrored = replace(sample, captions=swapped, low_level=swap_sides(sample.low_level), mirrored=True)
        views.append((mirrored, motion.mirrored()))

    if config.model.method is Method.ranked and clip.split == "train":
        views = [(replace(each, features=_recognised_by(view)), view) for each, view in views]

    settings = config.model.features
    frames = np.concatenate(
        [features(view, settings.fps, settings.fingers) for _, view in views], dtype=float
    )
    joints = io.BytesIO()
    np.save(joints, motion.positions)
    storage.write_bytes(file, joints.getvalue())
    return [sample for sample, _ in views], np.stack([(frames**power).sum(axis=0) for power in range(3)])


def _recognised_by(motion: Motion) -> np.ndarray:
    return recogniser.features(signature(motion), find_events(motion), event_actions()).astype(np.float16)
