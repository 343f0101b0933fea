"""The division of a run of frames among phrases that follow one another."""

import numpy as np


def boundaries(scores: np.ndarray, changes: np.ndarray, shortest: int) -> np.ndarray:
    """The first frame of each phrase, then the frame count.

    A division's log weight is the sum of `scores` (phrases x frames) under it, and of `changes` at the
    frames where a new phrase starts. Each boundary is its median over all divisions that give a phrase
    at least `shortest` frames. Unlike the single best division, that errs least where the scores say
    little, and falls back to even parts where they say nothing.
    """
    count, frames = scores.shape
    before = _weights_of_starts(scores[:-1], changes, shortest)
    mirrored_changes = np.append(0.0, changes[:0:-1])
    after = _weights_of_starts(scores[:0:-1, ::-1], mirrored_changes, shortest)[::-1, ::-1]
    posterior = before + after + np.append(changes, 0.0)
    mass = np.exp(posterior - posterior.max(axis=1, keepdims=True)).cumsum(axis=1)
    medians = (mass < mass[:, -1:] / 2).sum(axis=1)
    # Medians keep their distance in exact arithmetic; a tie at one half could round either way.
    room = shortest * np.arange(1, count)
    return np.concatenate([[0], np.maximum.accumulate(medians - room) + room, [frames]])


def _weights_of_starts(scores: np.ndarray, changes: np.ndarray, shortest: int) -> np.ndarray:
    """At [k, t], the log weight of all ways for phrases 0 to k to fill exactly the frames before t."""
    weights = np.full((len(scores), scores.shape[1] + 1), -np.inf)
    entering = np.append(0.0, np.full(scores.shape[1], -np.inf))
    for filled, row in zip(weights, scores, strict=True):
        total = np.append(0.0, row.cumsum(dtype=float))
        filled[shortest:] = total[shortest:] + np.logaddexp.accumulate(entering - total)[:-shortest]
        entering = filled + np.append(changes, 0.0)
    return weights
