"""What text alone teaches the starter's recipe.

    python benchmarks/growth.py unseen FOLDER [--split test] [--actions kick swim ...]
    python benchmarks/growth.py tuned FOLDER [--split test] [--actions kick swim ...]
    python benchmarks/growth.py added FOLDER [--split test]

`unseen` trains without any recording of the actions, and captions those before and after the glossary is
added. `tuned` fine-tunes that model on their captioned `train` clips instead, and captions their others.
`added` trains on everything, and scores a split with other text in the database. FOLDER keeps the model, so
a second run only captions.
"""

import argparse
import tempfile
from collections.abc import Iterable, Iterator
from itertools import chain
from pathlib import Path
from statistics import fmean

from cmu import data_folder, named_by_label, read_rows, write_manifests, write_rows
from comparison import captions_of, print_table

from mocaption import Captioner
from mocaption.config import load_config
from mocaption.database import GLOSSARY, TRAINING, Draft, add_captions, read_source
from mocaption.datasets import Clip, find_clips, read_dataset
from mocaption.jobs.train.driver import train
from mocaption.wording.terms import actions_in

UNSEEN = ["kick", "swim", "tumble", "basketball", "crawl", "jumping_jacks"]


def trained(folder: Path, left_out: list[str]) -> Path:
    """By the starter's recipe, but without the glossary, and without the aligner, which changes no word."""
    write_manifests(folder, left_out)
    data = [f"data.path={folder}/captions.jsonl", f"data.rough={folder}/takes.jsonl", "data.glossary=false"]
    others = [f"data.keep_captions={not left_out}", "model.aligner=null", f"output={folder}/model"]
    train(load_config("starter", data + others))
    return folder / "model"


def split_of(folder: Path, split: str) -> list[Clip]:
    return [clip for clip in read_dataset(f"{folder}/captions.jsonl").clips if clip.split == split]


def examples_of(action: str) -> list[Clip]:
    """From all splits: the clips whose captions name it, and the other recordings whose label does."""
    clips = read_dataset(f"{data_folder()}/cmu/captions.jsonl").clips
    captioned = [clip for clip in clips if any(action in actions_in(caption) for caption in clip.captions)]
    takes = (take for take in find_clips([f"{data_folder()}/cmu/takes.jsonl"]) if isinstance(take, Clip))
    others = (take for take in takes if take.group not in {clip.group for clip in captioned})
    return captioned + [take for take in others if action in named_by_label(take.label)]


def print_naming(
    examples: dict[str, list[Clip]], others: list[Clip], captioners: Iterable[tuple[str, Captioner]]
) -> None:
    shares, systems = [], {}
    for name, captioner in captioners:
        systems[name] = captions_of(captioner, others)
        said = {action: captions_of(captioner, clips) for action, clips in examples.items() if clips}
        shares.append({a: 100 * fmean(a in actions_in(text) for text in said[a]) for a in said})
    print("| Action | Examples | Named before | Named after |\n| --- | --- | --- | --- |")
    for action in shares[0]:
        print(f"| {action} | {len(examples[action])} |", *(f"{share[action]:.0f}% |" for share in shares))
    print("| Mean | |", *(f"{fmean(share.values()):.1f}% |" for share in shares), "\n")
    print_table(others, systems)


def opened(name: str, model: Path, drafts: Iterable[Draft] = ()) -> Iterator[tuple[str, Captioner]]:
    with tempfile.TemporaryDirectory() as database, Captioner.load(model, database) as captioner:
        add_captions(captioner.database, captioner.model, list(drafts))
        yield name, captioner


def unseen(folder: Path, split: str, actions: list[str]) -> None:
    model, examples = trained(folder, actions), {action: examples_of(action) for action in actions}
    captioners = chain(opened("Before", model), opened("With the glossary", model, read_source(GLOSSARY)[0]))
    print_naming(examples, split_of(folder, split), captioners)


def tuned(folder: Path, split: str, actions: list[str]) -> None:
    base, examples = trained(folder, actions), {action: examples_of(action) for action in actions}
    lessons = {clip.id for clips in examples.values() for clip in clips if clip.split == "train"}
    write_rows(folder / "lessons.jsonl", (row for row in read_rows("captions.jsonl") if row["id"] in lessons))
    settings = [f"data.path={folder}/lessons.jsonl", "data.glossary=false", "model.aligner=null"]
    train(load_config("finetune", [*settings, f"init={base}", f"output={folder}/tuned"]))
    held_out = {action: [c for c in clips if c.split != "train"] for action, clips in examples.items()}
    captioners = chain(opened("Before", base), opened("Fine-tuned", folder / "tuned"))
    print_naming(held_out, split_of(folder, split), captioners)


def added(folder: Path, split: str) -> None:
    model, clips = trained(folder, []), split_of(folder, split)
    additions = {
        "Training captions alone": [],
        "With `val`'s captions": [Draft(text) for clip in split_of(folder, "val") for text in clip.captions],
        "With `text/`": read_source(f"{data_folder()}/text")[0],
        "With the glossary": read_source(GLOSSARY)[0],
        "The glossary alone": read_source(GLOSSARY)[0],
    }
    systems = {}
    for name, drafts in additions.items():
        with tempfile.TemporaryDirectory() as database, Captioner.load(model, database) as captioner:
            if name == "The glossary alone":
                captioner.database.remove(source=TRAINING)
            add_captions(captioner.database, captioner.model, drafts)
            systems[name] = captions_of(captioner, clips)
    print_table(clips, systems)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("experiment", choices=["unseen", "tuned", "added"])
    parser.add_argument("folder", type=lambda text: Path(text).resolve())
    parser.add_argument("--split", default="test")
    parser.add_argument("--actions", nargs="+", default=UNSEEN)
    args = parser.parse_args()
    if args.experiment == "added":
        added(args.folder, args.split)
    else:
        {"unseen": unseen, "tuned": tuned}[args.experiment](args.folder, args.split, args.actions)
