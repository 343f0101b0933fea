"""HiCAM2T's ablations, and its choice of k, on `compact`.

    python benchmarks/ablation.py FOLDER [key=value ...]

Trains four models into FOLDER, or finds them there, and scores `test`. They have half of `compact`'s epochs
and no aligner, which changes no word. The other rows reuse the complete model.
"""

import sys
import tempfile
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from cmu import data_folder
from comparison import captions_of, print_table

from mocaption import Captioner
from mocaption.config import Method, load_config
from mocaption.database import Draft, add_captions, read_source
from mocaption.datasets import read_dataset
from mocaption.jobs.train.driver import train

VARIANTS = {
    "complete": [],
    "base": ["model.method=base"],
    "frozen": ["loss.contrastive=0", "model.decoder.frozen=true"],
    "no-l2": ["loss.contrastive=0"],
}


def main(folder: Path, overrides: list[str]) -> None:
    manifest = f"{data_folder()}/cmu/captions.jsonl"
    common = [f"data.path={manifest}", "model.aligner=null", "train.epochs=2", *overrides]
    for name, settings in VARIANTS.items():
        train(load_config("compact", [*common, *settings, f"output={folder / name}"]))
    clips = [clip for clip in read_dataset(manifest).clips if clip.split == "test"]

    def captions(name: str, added: Sequence[Draft] = (), **changes: Any) -> list[str]:
        with tempfile.TemporaryDirectory() as database, Captioner.load(folder / name, database) as captioner:
            add_captions(captioner.database, captioner.model, added)
            captioner.model.config = replace(captioner.model.config, **changes)
            return captions_of(captioner, clips)

    complete = captions("complete")
    ablations = {
        "Base": captions("base"),
        "Frozen decoder, no L2": captions("frozen"),
        "No L2": captions("no-l2"),
        "Top-1 directly": captions("complete", method=Method.top1),
    }
    fewer = {f"k = {k}": captions("complete", k=k) for k in (3, 2, 1)}
    grown = {"Complete, with `text/`": captions("complete", read_source(f"{data_folder()}/text")[0])}
    print_table(clips, {"Complete, k = 4": complete, **ablations, **fewer, **grown})


if __name__ == "__main__":
    main(Path(sys.argv[1]).resolve(), sys.argv[2:])
