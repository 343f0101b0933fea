"""Scores of a set of captions, and the report that says how far to trust them."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from mocaption.errors import MocaptionError
from mocaption.evaluation.bertscore import BertScorer
from mocaption.evaluation.metrics import METRICS, scores_of, tally
from mocaption.evaluation.protocols import normalise

if TYPE_CHECKING:
    from mocaption.datasets import Clip

RESAMPLES = 1000

_TITLES = {
    "bleu1": "BLEU-1",
    "bleu4": "BLEU-4",
    "rouge_l": "ROUGE-L",
    "cider": "CIDEr-D",
    "bertscore": "BERTScore",
}


@dataclass(frozen=True)
class Report:
    protocol: str
    clips: int
    missing: int  # clips with no prediction, which are scored as empty captions
    scores: dict[str, float]
    intervals: dict[str, tuple[float, float]]  # 95%
    bertscore_by: tuple[str, int] | None = None  # the model and its layer

    def as_json(self) -> dict[str, str | int | float]:
        flat: dict[str, str | int | float] = {
            "protocol": self.protocol,
            "clips": self.clips,
            "missing": self.missing,
            **self.scores,
        }
        for metric, (low, high) in self.intervals.items():
            flat |= {f"{metric}_low": low, f"{metric}_high": high}
        if self.bertscore_by:
            flat["bertscore_model"], flat["bertscore_layer"] = self.bertscore_by
        return flat

    def as_text(self) -> str:
        lines = [f"{self.clips} clips, {self.missing} without a prediction, {self.protocol} protocol"]
        width = max(len(_TITLES[metric]) for metric in self.scores) + 1
        lines.append(f"{'':<{width}}{'score':>7}  95% interval")
        for metric, (low, high) in self.intervals.items():
            lines.append(f"{_TITLES[metric]:<{width}}{self.scores[metric]:7.1f}  {low:.1f} to {high:.1f}")
        if self.bertscore_by:
            model, layer = self.bertscore_by
            lines.append(f"BERTScore is by {model}, layer {layer}, with no idf weighting or rescaling")
        return "\n".join(lines)


def score_captions(
    references: Sequence[Sequence[str]], predictions: Sequence[str], protocol: str = "raw"
) -> dict[str, float]:
    """bleu1, bleu4, rouge_l and cider, times 100, of one prediction for each clip's references."""
    prepared = [[normalise(caption, protocol) for caption in captions] for captions in references]
    return _scores(_tallies(prepared, predictions, protocol))


def report(
    clips: Sequence["Clip"],
    predictions: Mapping[str, str],
    protocol: str = "raw",
    seed: int = 0,
    bertscore: BertScorer | None = None,
) -> Report:
    """Scores over exactly these clips, from predictions by clip id."""
    for clip in clips:
        if not clip.captions:
            raise MocaptionError(f"{clip.id}: has no captions to score against")
    references = [_references(clip, protocol) for clip in clips]
    said = [predictions.get(clip.id, "") for clip in clips]
    groups = [clip.group or clip.id for clip in clips]
    tallies = _tallies(references, said, protocol)
    scores, intervals = _scores(tallies), _intervals(tallies, groups, seed)
    if bertscore:
        f1 = 100 * bertscore.f1(references, [normalise(caption, protocol) for caption in said])
        totals, counts = resampled(np.column_stack([f1, np.ones(len(f1))]), groups, seed).T
        scores["bertscore"], intervals["bertscore"] = float(f1.mean()), _interval(totals / counts)
    return Report(
        protocol=protocol,
        clips=len(clips),
        missing=sum(clip.id not in predictions for clip in clips),
        scores=scores,
        intervals=intervals,
        bertscore_by=(bertscore.name, bertscore.layer) if bertscore else None,
    )


def _references(clip: "Clip", protocol: str) -> list[str]:
    if protocol == "lemmatised" and clip.lemmas:
        return [normalise(lemmas) for lemmas in clip.lemmas]
    return [normalise(caption, protocol) for caption in clip.captions]


def _tallies(references: Sequence[Sequence[str]], predictions: Sequence[str], protocol: str) -> np.ndarray:
    """The references are normalised already; the predictions are not."""
    if len(references) != len(predictions):
        raise MocaptionError(f"{len(predictions)} predictions were given for {len(references)} clips")
    if not references:
        raise MocaptionError("there are no clips to score")
    if not all(references):
        raise MocaptionError("every clip needs at least one reference caption")
    return tally(
        [[caption.split() for caption in captions] for captions in references],
        [normalise(prediction, protocol).split() for prediction in predictions],
    )


def _scores(tallies: np.ndarray) -> dict[str, float]:
    return {metric: float(score) for metric, score in scores_of(tallies.sum(axis=0)).items()}


def resampled(tallies: np.ndarray, groups: Sequence[str], seed: int = 0) -> np.ndarray:
    """The summed tallies of each bootstrap draw of recordings. The cuts of one are not independent."""
    names, group_of = np.unique(groups, return_inverse=True)
    by_group = np.zeros((len(names), tallies.shape[1]))
    np.add.at(by_group, group_of, tallies)
    random = np.random.default_rng(seed)
    draws = (random.integers(len(names), size=len(names)) for _ in range(RESAMPLES))
    return np.array([np.bincount(drawn, minlength=len(names)) @ by_group for drawn in draws])


def _intervals(tallies: np.ndarray, groups: Sequence[str], seed: int) -> dict[str, tuple[float, float]]:
    scores = scores_of(resampled(tallies, groups, seed))
    return {metric: _interval(scores[metric]) for metric in METRICS}


def _interval(draws: np.ndarray) -> tuple[float, float]:
    return float(np.percentile(draws, 2.5)), float(np.percentile(draws, 97.5))
