"""What each step trains on, and at what rate. Both follow from the config and the step alone."""

import math
from dataclasses import dataclass
from functools import lru_cache

import numpy as np

from mocaption.config import TrainConfig


@dataclass(frozen=True)
class Draw:
    sample: int  # its index among the training samples
    seed: int  # of every random choice made for it, whichever worker makes them


@dataclass(frozen=True)
class Schedule:
    samples: int
    config: TrainConfig
    seed: int

    @property
    def steps_per_epoch(self) -> int:
        return math.ceil(self.samples * self.config.passes_per_epoch / self.config.batch_size)

    @property
    def steps(self) -> int:
        return self.steps_per_epoch * self.config.epochs

    def draws(self, step: int, rank: int) -> list[Draw]:
        """One worker's share of a step's global batch.

        Shuffled passes over the samples follow one another without a break, so every batch is full and
        no remainder is dropped.
        """
        size = self.config.batch_size
        places = range(step * size + rank, (step + 1) * size, self.config.workers)
        return [
            Draw(*map(int, _shuffled(self.samples, self.seed, place // self.samples)[place % self.samples]))
            for place in places
        ]

    def learning_rate(self, step: int) -> float:
        """A linear warm-up, then a cosine from the full rate down to `final_rate` of it."""
        config = self.config
        warm = min(1.0, (step + 1) / max(config.warmup * self.steps, 1))
        cosine = (1 + math.cos(math.pi * step / self.steps)) / 2
        return config.learning_rate * warm * (config.final_rate + (1 - config.final_rate) * cosine)


@lru_cache(maxsize=2)
def _shuffled(samples: int, seed: int, pass_number: int) -> np.ndarray:
    random = np.random.default_rng([seed, pass_number])
    return np.column_stack([random.permutation(samples), random.integers(2**62, size=samples)])
