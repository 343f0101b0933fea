"""Each feature through each interface, at a usual size and at ten times that, with the starter model.

    MOCAPTION_DATA=FOLDER PYTHONPATH=tests python benchmarks/interfaces.py

Python and HTTP are warm. The command starts from cold each time. A take is a real BVH's frames, repeated.
"""

import os
import statistics
import subprocess
import tempfile
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from itertools import cycle, islice
from pathlib import Path

from cmu import data_folder, read_rows, write_rows
from reading import write_take
from speed_commands import COMMAND

from mocaption import Captioner
from mocaption.database import add_captions, read_source
from mocaption.evaluation import score_captions
from mocaption.motion.description import describe
from mocaption.motion.readers import read_motions
from service.running import Service

TAKE_SECONDS, PHRASES, CAPTIONS, CLIPS = 60, 5, 1000, 200  # the usual sizes
INTERFACES = ("Python", "CLI", "HTTP")

Ways = dict[str, list[Callable[[], object]]]  # for each feature, in the order of INTERFACES


def seconds(work: Callable[[], object]) -> float:
    began = time.perf_counter()
    work()
    return time.perf_counter() - began


def command(*arguments: object) -> Callable[[], object]:
    return lambda: subprocess.run([*COMMAND, *map(str, arguments)], check=True, capture_output=True)


def upload(service: Service, take: Path, path: str = "/v1/captions", **fields: str) -> Callable[[], object]:
    files = {"file": (take.name, take.read_bytes())}
    return lambda: service.http.post(path, files=files, data=fields).raise_for_status()


def take_of(length: int, folder: Path) -> Path:
    write_take(data_folder() / "files/cmu/85_02.bvh", length, take := folder / f"{length}.bvh")
    return take


def on_motion(take: Path, phrases: int, captioner: Captioner, service: Service) -> Ways:
    text = "a person " + ", then ".join(islice(cycle(["walks forward", "jumps up", "turns left"]), phrases))
    return {
        "Read a minute of BVH at 120 fps": [lambda: read_motions(str(take)), command("inspect", take)],
        "Read and describe it": [lambda: describe(*read_motions(str(take))), command("describe", take)],
        "Caption it": [lambda: captioner.caption(take), command("caption", take), upload(service, take)],
        f"Align {PHRASES} phrases to it": [
            lambda: captioner.align(take, text),
            command("align", take, "--text", text),
            upload(service, take, "/v1/alignments", text=text),
        ],
    }


def on_text(scale: int, folder: Path, captioner: Captioner, service: Service) -> Ways:
    known = sorted(draft.caption for draft in read_source(f"{data_folder()}/text")[0])
    new = [f"{caption} {scale}" for caption in known[:: len(known) // (scale * CAPTIONS)][: scale * CAPTIONS]]
    (source := folder / f"{scale}.txt").write_text("\n".join(new), "utf-8")
    entries = {"entries": [{"caption": caption} for caption in new]}

    rows = islice(cycle(read_rows("captions.jsonl")), scale * CLIPS)
    clips = [row | {"id": str(number), "split": "test"} for number, row in enumerate(rows)]
    said = [{"id": clip["id"], "caption": text} for clip, text in zip(clips, cycle(known))]
    write_rows(manifest := folder / "clips.jsonl", clips)
    write_rows(predictions := folder / "said.jsonl", said)
    return {
        f"Import {CAPTIONS:,} bare captions": [
            lambda: add_captions(captioner.database, captioner.model, read_source(str(source))[0]),
            command("db", "add", source, "--db", folder / "command"),
            lambda: service.http.post("/v1/entries", json=entries).raise_for_status(),
        ],
        f"Score {CLIPS} captions": [
            lambda: score_captions([clip["captions"] for clip in clips], [row["caption"] for row in said]),
            command("score", manifest, predictions),
        ],
    }


def print_waits(short: Callable[[], object], long: Callable[[], object]) -> None:
    alone = statistics.median(seconds(short) for _ in range(9))
    with ThreadPoolExecutor(1) as pool:
        pending, waits = pool.submit(long), []
        while not pending.done():
            waits.append(seconds(short))
    beside = f"{statistics.median(waits):.2f} s, and {max(waits):.2f} at most,"
    print(f"\nOver HTTP a clip of 5 s takes {alone:.2f} s alone, and {beside} beside the long take.")


def main(folder: Path) -> None:
    times: dict[str, list[list[float]]] = {}
    with Captioner.load(db=folder / "python") as captioner, Service("--db", folder / "http") as service:
        short = take_of(5, folder)
        for ways in on_motion(short, 1, captioner, service).values():
            list(map(seconds, ways))
        for scale in (1, 10):
            take = take_of(scale * TAKE_SECONDS, folder)
            for feature, ways in on_motion(take, scale * PHRASES, captioner, service).items():
                times.setdefault(feature, []).append(list(map(seconds, ways)))
        print_waits(upload(service, short), upload(service, take))
        for scale in (1, 10):
            for feature, ways in on_text(scale, folder, captioner, service).items():
                times.setdefault(feature, []).append(list(map(seconds, ways)))
    print("\n| Seconds: usual, ten times |", " | ".join(INTERFACES), "|\n| --- | --- | --- | --- |")
    for feature, (usual, large) in times.items():
        cells = [f"{one:.2f}, {ten:.2f}" for one, ten in zip(usual, large, strict=True)]
        print(f"| {feature} |", " | ".join([*cells, ""][: len(INTERFACES)]), "|")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        os.environ["MOCAPTION_HOME"] = scratch
        main(Path(scratch))
