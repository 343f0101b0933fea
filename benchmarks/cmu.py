"""Write the manifests that the starter model trains on.

    python benchmarks/cmu.py FOLDER [ACTION...]

FOLDER gets `captions.jsonl`, the captioned clips, and `takes.jsonl`, whole training recordings with the
model-written captions of configs/cmu_takes.jsonl. Every recording whose captions or label name one of the
ACTIONS (of wording/actions.toml) is left out of both.
"""

import json
import os
import re
import sys
from collections.abc import Iterable
from importlib import resources
from pathlib import Path
from typing import Any

from mocaption.wording.terms import actions_in

Row = dict[str, Any]


def data_folder() -> Path:
    if "MOCAPTION_DATA" not in os.environ:
        sys.exit("set MOCAPTION_DATA to the folder that holds cmu/; docs/results.md describes it")
    return Path(os.environ["MOCAPTION_DATA"]).resolve()


def read_rows(name: str) -> list[Row]:
    folder = data_folder() / "cmu"
    rows = map(json.loads, (folder / name).read_text("utf-8").splitlines())
    return [row | {"motion": str(folder / row["motion"])} for row in rows]


def write_rows(path: Path, rows: Iterable[Row]) -> None:
    path.write_text("".join(json.dumps(row) + "\n" for row in rows), "utf-8")


def write_manifests(folder: Path, left_out: Iterable[str] = ()) -> None:
    lines = resources.files("mocaption.configs").joinpath("cmu_takes.jsonl").read_text("utf-8").splitlines()
    written = {take: row["captions"] for row in map(json.loads, lines) for take in row["ids"]}
    clips = read_rows("captions.jsonl")
    takes = [row | {"captions": written.get(row["id"], [])} for row in read_rows("takes.jsonl")]
    actions = set(left_out)
    unseen = {
        row["group"]
        for row in clips + takes
        if actions & named_by_label(row.get("label")).union(*map(actions_in, row["captions"]))
    }
    folder.mkdir(parents=True, exist_ok=True)
    write_rows(folder / "captions.jsonl", (row for row in clips if row["group"] not in unseen))
    write_rows(
        folder / "takes.jsonl", (row for row in takes if row["captions"] and row["group"] not in unseen)
    )


def named_by_label(label: str | None) -> frozenset[str]:
    """Labels run words together, as in "JumpingJacks" and "cartwheel2"."""
    return actions_in(re.sub(r"(?<=[a-z])(?=[A-Z\d])", " ", label or ""))


if __name__ == "__main__":
    write_manifests(Path(sys.argv[1]), sys.argv[2:])
