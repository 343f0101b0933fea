"""Scores of several systems on the same clips, with 95% intervals of their differences from the first.

Action F1 is the micro F1 of the actions that a caption names: one is right if any reference names it, and
missed if at least half do. The actions are those of wording/actions.toml, unless MOCAPTION_ACTIONS names a
Python file with a function `actions(text)` of its own.
"""

import os
import runpy
from collections import Counter
from collections.abc import Mapping, Sequence

import numpy as np

from mocaption import Captioner, Result
from mocaption.datasets import Clip
from mocaption.evaluation import normalise
from mocaption.evaluation.metrics import scores_of, tally
from mocaption.evaluation.scoring import resampled
from mocaption.results import Detail
from mocaption.wording.terms import actions_in

TITLES = {"bleu1": "BLEU-1", "bleu4": "BLEU-4", "rouge_l": "ROUGE-L", "cider": "CIDEr", "f1": "Action F1"}
COMPARED = ("cider", "f1")

named = runpy.run_path(file)["actions"] if (file := os.environ.get("MOCAPTION_ACTIONS")) else actions_in


def captions_of(captioner: Captioner, clips: Sequence[Clip]) -> list[str]:
    outcomes = captioner.stream(clips, detail=Detail.SUMMARY)
    return [outcome.caption if isinstance(outcome, Result) else "" for outcome in outcomes]


def print_table(clips: Sequence[Clip], systems: Mapping[str, Sequence[str]]) -> None:
    """Resamples whole recordings, the same ones for every system."""
    print(
        "|",
        " | ".join([f"{len(clips)} clips", *TITLES.values(), *(f"Change in {TITLES[m]}" for m in COMPARED)]),
        "|",
    )
    print("| ---" * (1 + len(TITLES) + len(COMPARED)), "|")
    first = None
    for name, captions in systems.items():
        tallies = _tallies(clips, captions)
        scores = _scores(np.vstack([tallies.sum(axis=0), resampled(tallies, [clip.group for clip in clips])]))
        first = first or scores
        changes = ["" if scores is first else _change(scores[m] - first[m]) for m in COMPARED]
        print("|", " | ".join([name, *(f"{scores[m][0]:.1f}" for m in TITLES), *changes]), "|", flush=True)
    print()


def _change(differences: np.ndarray) -> str:
    low, high = np.percentile(differences[1:], [2.5, 97.5])
    return f"{differences[0]:+.1f} ({low:+.1f} to {high:+.1f})"


def action_counts(clips: Sequence[Clip], captions: Sequence[str]) -> np.ndarray:
    """For each clip, its right, wrong and missed actions."""
    counts = []
    for clip, caption in zip(clips, captions, strict=True):
        votes, said = Counter(a for reference in clip.captions for a in named(reference)), set(named(caption))
        agreed = {action for action, count in votes.items() if 2 * count >= len(clip.captions)}
        counts.append((len(said & votes.keys()), len(said - votes.keys()), len(agreed - said)))
    return np.array(counts)


def _tallies(clips: Sequence[Clip], captions: Sequence[str]) -> np.ndarray:
    references = [[normalise(reference).split() for reference in clip.captions] for clip in clips]
    words = tally(references, [normalise(caption).split() for caption in captions])
    return np.hstack([action_counts(clips, captions), words])


def _scores(totals: np.ndarray) -> dict[str, np.ndarray]:
    right, wrong, missed = totals[:, :3].T
    return scores_of(totals[:, 3:]) | {"f1": 200 * right / np.maximum(2 * right + wrong + missed, 1)}
