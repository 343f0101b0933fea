"""Fitting the recogniser, in one step, before the networks train.

Half of its code is for words, which every clip teaches, and half for wording, which rough captions don't.
"""

from collections.abc import Sequence

import numpy as np
import torch
from scipy import linalg, optimize

from mocaption.config import RecogniserConfig
from mocaption.models.recogniser import EVENT_FEATURES, Recogniser, likeness
from mocaption.motion.signature import PARTS
from mocaption.training.corpus import Sample
from mocaption.training.targets import choose_terms, is_word, rows_by_group, values
from mocaption.wording.terms import ACTION, DETAIL, LENGTH

POINT_SIZE = 192
EVENTS_SHARE = 1.0  # of the distance between two motions, beside the signature's parts
ROUGH_NOISE = WORDING_NOISE = 2.0  # times that of a true caption's words
IMPORTANCE = {DETAIL: 0.5, LENGTH: 0.2}  # how much it matters that the code keeps a term; others have 1
CALIBRATION_KNOTS = np.linspace(0, 1, 11)
CLIPS_AT_ONCE = 4096


def fit_recogniser(
    samples: Sequence[Sample],
    features: np.ndarray,
    events: list[str],
    config: RecogniserConfig,
    base: Recogniser | None = None,
) -> tuple[Recogniser, np.ndarray]:
    """The recogniser, and each sample's code as if its recording had not been trained on.

    With a `base`, its clips are learned again beside these, from what it remembers of their terms.
    """
    kept = _whole_recordings(samples, config.max_clips)
    learned = [samples[index] for index in kept]
    centre, projection = (base.centre, base.projection) if base else _space(features[kept], len(events))
    every_point = (features - centre) @ projection
    terms, recordings, rarity = choose_terms(learned, base)
    columns, words = {term: column for column, term in enumerate(terms)}, is_word(terms)
    targets = np.stack([values(sample.captions, columns, rarity) for sample in learned])
    points, rough = every_point[kept], np.array([sample.rough for sample in learned])
    noise = np.where(rough, ROUGH_NOISE * config.noise, config.noise).astype(np.float32)
    if base:
        average = np.pad(base.average, (0, len(terms) - len(base.terms)))
        remembered = np.pad(_remembered(base), [(0, 0), (0, len(terms) - len(base.terms))])
        targets, points = np.vstack([targets - average, remembered]), np.vstack([points, base.points])
        noise, rough = np.append(noise, base.noise), np.append(rough, base.rough > 0)
    else:
        average = np.where(words, targets.mean(axis=0), targets[~rough].sum(axis=0) / max((~rough).sum(), 1))
        average = average.astype(np.float32)
        targets -= average

    halves = np.arange(config.code) < config.code // 2
    weights, basis = (
        np.zeros((len(points), config.code), np.float32),
        np.zeros((config.code, len(terms)), np.float32),
    )
    codes = np.zeros((len(samples), config.code), np.float32)
    groups, importance = rows_by_group(learned), _importance(terms)
    for half, own, own_noise in ((halves, words, noise), (~halves, ~words, _wording_noise(noise, rough))):
        weights[:, half], directions, unseen = _ridge(
            points, own_noise, targets[:, own] * importance[own], groups, half.sum()
        )
        basis[np.ix_(half, own)] = directions.T / importance[own]
        codes[np.ix_(kept, half)] = unseen
    others = np.setdiff1d(np.arange(len(samples)), kept)
    for rows in np.array_split(others, len(others) // CLIPS_AT_ONCE + 1):
        codes[rows] = likeness(every_point[rows], points) @ weights

    actions = np.array([term[0] == ACTION for term in terms])
    expected, named = (
        each + average[actions] for each in (codes[kept] @ basis[:, actions], targets[: len(kept), actions])
    )
    calibration = base.calibration if base else _calibration(expected, named > 0.25)
    clips = points, noise, rough, weights
    return Recogniser(
        events, centre, projection, *clips, terms, basis, average, recordings, rarity, calibration
    ), codes


def codes_of_captions(captions: Sequence[str], recogniser: Recogniser) -> np.ndarray:
    """The code of a motion that surely has each caption."""
    rows = np.stack([values([caption], recogniser.columns, recogniser.rarity) for caption in captions])
    return (rows - recogniser.average) @ _to_code(recogniser)


def change_of_code(old: Recogniser, new: Recogniser) -> np.ndarray:
    """The matrix that turns a fine-tuned recogniser's codes into its base's."""
    return new.basis[:, : len(old.terms)] @ _to_code(old)


def principal_directions(rows: np.ndarray, count: int) -> np.ndarray:
    """Columns x count. Where the rows have fewer directions, the rest are zero."""
    with torch.random.fork_rng(devices=[]):
        torch.manual_seed(0)
        directions = torch.svd_lowrank(torch.from_numpy(rows), q=min(count + 32, *rows.shape))[2][:, :count]
    return np.pad(directions.numpy(), [(0, 0), (0, count - directions.shape[1])])


def _ridge(
    points: np.ndarray, noise: np.ndarray, targets: np.ndarray, groups: Sequence[np.ndarray], rank: int
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The points' weights, the directions that they are in, and each group's prediction without itself."""
    inverse = linalg.inv(likeness(points, points) + np.diag(noise), assume_a="pos")
    dual = inverse @ targets
    directions = principal_directions(targets - noise[:, None] * dual, rank)
    weights, unseen = dual @ directions, targets[: sum(map(len, groups))] @ directions
    for rows in groups:
        unseen[rows] -= np.linalg.solve(inverse[np.ix_(rows, rows)], weights[rows])
    return weights, directions, unseen


def _wording_noise(noise: np.ndarray, rough: np.ndarray) -> np.ndarray:
    """With so much noise, a rough caption teaches next to nothing."""
    return noise * np.where(rough, 1000, WORDING_NOISE).astype(np.float32)


def _remembered(base: Recogniser) -> np.ndarray:
    """The targets of its own clips, as far as its code keeps them."""
    words = np.arange(len(base.basis)) < len(base.basis) // 2
    noise = np.where(words, base.noise[:, None], _wording_noise(base.noise, base.rough > 0)[:, None])
    return (likeness(base.points, base.points) @ base.weights + noise * base.weights) @ base.basis


def _to_code(recogniser: Recogniser) -> np.ndarray:
    return (recogniser.basis * _importance(recogniser.terms) ** 2).T


def _importance(terms: Sequence[str]) -> np.ndarray:
    return np.array([IMPORTANCE.get(term[0], 1) for term in terms], np.float32)


def _whole_recordings(samples: Sequence[Sample], limit: int) -> np.ndarray:
    """The fit takes time as the cube of its clips, so of a large set it sees a random part."""
    groups = rows_by_group(samples)
    shuffled = [groups[index] for index in np.random.default_rng(0).permutation(len(groups))]
    return np.sort(np.concatenate(shuffled)[:limit])


def _space(features: np.ndarray, event_count: int) -> tuple[np.ndarray, np.ndarray]:
    parts = *PARTS.values(), (EVENT_FEATURES * event_count, EVENTS_SHARE)
    sizes, shares = map(np.array, zip(*parts, strict=True))
    variances = np.add.reduceat(features.var(axis=0), np.cumsum(sizes) - sizes).clip(min=0.1)
    scale = np.repeat(np.sqrt(shares / shares.sum() / variances), sizes).astype(np.float32)
    centre = features.mean(axis=0)
    return centre, scale[:, None] * principal_directions((features - centre) * scale, POINT_SIZE)


def _calibration(expected: np.ndarray, named: np.ndarray) -> np.ndarray:
    """At each knot, how often an action with that expectation was named; with few, about the knot itself."""
    nearest = np.rint(expected.clip(0, 1).ravel() * (len(CALIBRATION_KNOTS) - 1)).astype(int)
    cases, hits = (np.bincount(nearest, w, len(CALIBRATION_KNOTS)) for w in (None, named.ravel()))
    rates = optimize.isotonic_regression((hits + CALIBRATION_KNOTS) / (cases + 1), weights=cases + 1).x
    return np.stack([CALIBRATION_KNOTS, rates])
