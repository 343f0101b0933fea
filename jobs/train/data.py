"""Ray Data's part: read the dataset once, then stream each worker its share of every batch."""

from collections.abc import Iterator, Sequence

import numpy as np
import ray

from mocaption import storage
from mocaption.config import Config
from mocaption.datasets import Clip
from mocaption.errors import MocaptionError
from mocaption.motion.features import channel_count
from mocaption.results import Failure
from mocaption.training.corpus import Corpus, Sample, prepare
from mocaption.training.examples import Example, make_example
from mocaption.training.schedule import Schedule

from ..streaming import stream

CLIPS_PER_TASK = 128
EXAMPLES_PER_TASK = 256


def prepare_corpus(
    clips: Sequence[Clip], folder: str, config: Config, mirror: bool
) -> tuple[Corpus, list[Failure]]:
    """Read, check and describe every clip, and store its joints in `folder`."""

    def prepare_some(first: int) -> tuple[list[Sample], list[Failure], np.ndarray]:
        samples, failures = [], []
        moments = np.zeros((3, channel_count(config.model.features.fingers)))
        for number, clip in enumerate(clips[first : first + CLIPS_PER_TASK], first):
            try:
                views, view_moments = prepare(clip, storage.join(folder, f"{number}.npy"), config, mirror)
            except MocaptionError as error:
                failures.append(Failure(clip.id, str(error)))
                continue
            samples += views
            moments += view_moments * (clip.split == "train")
        return samples, failures, moments

    tasks = int(ray.cluster_resources().get("CPU", 1))
    parts = list(stream(prepare_some, range(0, len(clips), CLIPS_PER_TASK), tasks))
    usable = [sample for samples, _, _ in parts for sample in samples]
    corpus = Corpus(
        train=[sample for sample in usable if sample.split == "train"],
        val=[sample for sample in usable if sample.split == "val"],
        moments=np.sum([moments for _, _, moments in parts], axis=0),
    )
    return corpus, [failure for _, failures, _ in parts for failure in failures]


def worker_batches(
    samples: Sequence[Sample], schedule: Schedule, first_step: int, rank: int, config: Config
) -> Iterator[list[Example]]:
    """This worker's examples for each step from `first_step` on."""
    steps_per_task = max(EXAMPLES_PER_TASK * config.train.workers // config.train.batch_size, 1)

    def make_some(first: int) -> list[list[Example]]:
        return [
            [make_example(samples, draw, config) for draw in schedule.draws(step, rank)]
            for step in range(first, min(first + steps_per_task, schedule.steps))
        ]

    firsts = range(first_step, schedule.steps, steps_per_task)
    for batches in stream(make_some, firsts, config.data.loaders, slow_reader=True):
        yield from batches
