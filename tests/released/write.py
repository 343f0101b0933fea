"""Write a model, a database and their answers with a release's own code. No test runs this.

mkdir release && git archive COMMIT | tar -x -C release && pip install --no-deps --target site ./release
PYTHONPATH=site:release/tests python tests/released/write.py tests/released/format1

format1 is from commit c586f04. Never write it again: a new format gets a new folder.
"""

import json
import subprocess
import sys
import tempfile
from dataclasses import asdict
from pathlib import Path

import torch

import mocaption
from mocaption.database import Entry
from mocaption.datasets.synthetic import perform, write_dataset
from mocaption.models.saving import save_model
from small_parts import Bench

QUERY, TEXT = "the left leg swings forward", "a person walks forward, then turns left and stops"
SETTINGS = [
    "model.text_encoder.pretrained=sentence-transformers/all-MiniLM-L6-v2",
    "model.text_encoder.tuned=none",
    "model.aligner.width=8",
]
ADDED = [
    Entry("a footballer takes a penalty", "the left leg kicks forward", "coach.csv"),
    Entry("a dancer does a plié", "both knees bend deeply", "ballet.txt"),
]

print("writing with", mocaption.__file__)
output = Path(sys.argv[1])
with tempfile.TemporaryDirectory() as scratch:
    bench = Bench(write_dataset(f"{scratch}/data", clips=3), Path(scratch))
    _, model, bank = bench.build("tiny", *SETTINGS)
    for weight in model.aligner.parameters():  # so that the word times depend on every weight
        torch.nn.init.normal_(weight, std=0.3)
    save_model(str(output / "model"), model, bank.entries, bank.vectors, {})

    with mocaption.Captioner.load(output / "model", f"{scratch}/database") as captioner:
        captioner.database.add(ADDED)
        (matches,) = captioner.database.search([QUERY], 5)
        (aligned,) = captioner.align(perform("turn"), TEXT)
        answers = {
            "entries": {entry.id: entry.as_json() for entry in captioner.database.entries()},
            "query": QUERY,
            "matches": {match.entry.id: round(match.score, 4) for match in matches},
            "text": TEXT,
            "words": [asdict(word) for segment in aligned.segments for word in segment.words],
        }
    (output / "answers.json").write_text(json.dumps(answers, indent=1) + "\n")
    archive = ["tar", "--sparse", "--owner=0", "--group=0", "-czf", output / "database.tar.gz"]
    subprocess.run([*archive, "-C", scratch, "database"], check=True)
