"""Kernel ridge regression from a motion to the terms that people would use of it.

With a thousand clips this names actions better than a network trained on them, and it has no seed.
"""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from mocaption.models.arrays import Fitted
from mocaption.motion.description import Event
from mocaption.motion.description.event import Salience
from mocaption.wording.terms import Terms

EVENT_FEATURES = 4


@dataclass(eq=False)
class Recogniser(Fitted):
    events: list[str]  # the describer's actions, in the order of their features
    centre: np.ndarray
    projection: np.ndarray  # from the features to a point
    points: np.ndarray  # one for each training clip
    noise: np.ndarray  # how little each was trusted
    rough: np.ndarray  # whether its captions were
    weights: np.ndarray  # points x code
    terms: list[str]
    basis: np.ndarray  # code x terms
    average: np.ndarray  # of each term, over the training clips
    recordings: np.ndarray  # how many used each term
    rarity: np.ndarray  # each term's inverse document frequency, and last that of any other
    calibration: np.ndarray  # expectations of an action, above how often it was then named

    @cached_property
    def columns(self) -> dict[str, int]:
        return {term: column for column, term in enumerate(self.terms)}

    def code(self, signature: np.ndarray, events: Sequence[Event]) -> np.ndarray:
        """All that is recognised in a motion, in short."""
        point = (features(signature, events, self.events) - self.centre) @ self.projection
        return likeness(point[None], self.points)[0] @ self.weights

    def expectations(self, code: np.ndarray) -> np.ndarray:
        """For each term, its expected value in this motion's captions."""
        return code @ self.basis + self.average


def features(signature: np.ndarray, events: Sequence[Event], actions: Sequence[str]) -> np.ndarray:
    return np.concatenate([signature, event_features(events, actions).ravel()], dtype=np.float32)


def event_features(events: Sequence[Event], actions: Sequence[str]) -> np.ndarray:
    """For each action: how much it stands out, its share of the time, how often it comes, and its side."""
    table = np.zeros((EVENT_FEATURES, len(actions)), np.float32)
    seconds = max(event.end for event in events) - min(event.start for event in events)
    for event in (event for event in events if event.action in actions):
        column, salience = actions.index(event.action), event.salience / Salience.MAJOR
        side = {"left": salience, "right": -salience}.get(event.side, 0)
        table[0, column] = max(table[0, column], salience)
        table[1:, column] += (event.end - event.start) / seconds, event.count, side
    return np.stack([table[0], np.sqrt(table[1]), 0.3 * np.log1p(table[2]), 0.5 * np.tanh(table[3])])


def likeness(some: np.ndarray, others: np.ndarray) -> np.ndarray:
    """The Laplacian kernel. Two training clips are typically 1.4 apart."""
    squares = np.einsum("ij,ij->i", some, some)[:, None] + np.einsum("ij,ij->i", others, others)
    return np.exp(-0.5 * np.sqrt(np.maximum(squares - 2 * some @ others.T, 0)))


def weighted_runs(terms: Terms, columns: Mapping[str, int], rarity: np.ndarray) -> Counter[int]:
    """By column. Runs of each length make a unit vector in which rare ones count most, as in CIDEr."""
    weighted: Counter[int] = Counter()
    for runs in terms.runs:
        values = [
            (columns.get(run, -1), count * float(rarity[columns.get(run, -1)])) for run, count in runs.items()
        ]
        norm = sum(value**2 for _, value in values) ** 0.5 or 1.0
        weighted.update({column: value / norm for column, value in values if column >= 0})
    return weighted
