"""The starter model beside the published ones, and how well its confidence tells right from wrong.

MOCAPTION_DATA=FOLDER python benchmarks/starter.py [MODEL]
"""

import json
import sys
import tempfile
from collections.abc import Sequence

import numpy as np
from cmu import data_folder
from comparison import action_counts, captions_of, print_table

from mocaption import Captioner, Result
from mocaption.database import add_captions, read_source
from mocaption.datasets import Clip, read_dataset
from mocaption.results import Detail

PUBLISHED = {"motiongpt3": "MotionGPT3", "vermo": "VerMo", "motiongpt": "MotionGPT", "tm2t": "TM2T"}
CONSTANT = "a person walks forward"
CONFIDENCE_STEPS = (0, 0.2, 0.4, 0.6, 0.8, 1.01)


def print_confidence(clips: Sequence[Clip], results: Sequence[Result]) -> None:
    """Of the clips where the caption or the references name an action."""
    right, wrong, missed = action_counts(clips, [result.caption for result in results]).T
    judged = right + wrong + missed > 0
    f1 = (2 * right / np.maximum(2 * right + wrong + missed, 1))[judged]
    steps = np.digitize([result.confidence for result in results], CONFIDENCE_STEPS)[judged]
    print("| Confidence | Clips | Mean action F1 |\n| --- | --- | --- |")
    for step in np.unique(steps):
        low, high = CONFIDENCE_STEPS[step - 1 : step + 1]
        print(f"| {low:.1f} to {high:.1f} | {(steps == step).sum()} | {f1[steps == step].mean():.2f} |")


def main(model: str | None = None) -> None:
    clips = [c for c in read_dataset(f"{data_folder()}/cmu/captions.jsonl").clips if c.split == "test"]
    with tempfile.TemporaryDirectory() as database, Captioner.load(model, database) as captioner:
        results = captioner.caption(clips, detail=Detail.SUMMARY)
        add_captions(captioner.database, captioner.model, read_source(f"{data_folder()}/text")[0])
        others = {
            "With `text/`": captions_of(captioner, clips),
            f"Always {CONSTANT!r}": [CONSTANT] * len(clips),
        }
    said = {result.id: result.caption for result in results}
    print_table(clips, {"Starter": list(said.values()), **others})
    print(f"{len(set(said.values()))} distinct captions\n")

    lines = (data_folder() / "cmu/published_predictions.jsonl").read_text("utf-8").splitlines()
    published = {row["id"]: row for row in map(json.loads, lines)}
    shared = [clip for clip in clips if clip.id in published]
    others = {name: [published[clip.id][key] for clip in shared] for key, name in PUBLISHED.items()}
    print_table(shared, {"Starter": [said[clip.id] for clip in shared], **others})
    print_confidence(clips, results)


if __name__ == "__main__":
    main(*sys.argv[1:])
