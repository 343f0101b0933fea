"""Submit jobs to a head and two worker nodes on this machine, and break things while they run.

    MOCAPTION_DATA=... PYTHONPATH=tests python benchmarks/cluster_failures.py FOLDER [CHECK ...]

The checks are undisturbed, node, stop, library and interrupt. The first leaves its model in FOLDER, and the
next three need it.
"""

import collections
import io
import json
import os
import signal
import sys
import time
from pathlib import Path

import numpy as np
from pyarrow import parquet

from cluster.interruption import interrupt_training
from cluster.rig import BUCKET, Rig, kill_family, until
from mocaption.models.folder import ModelFolder

CMU = Path(os.environ["MOCAPTION_DATA"], "cmu")
MANIFEST = CMU / "captions.jsonl"
RECIPE = ("tiny", "train.workers=2", "train.epochs=3", "train.passes_per_epoch=1", "train.batch_size=32")
FILES, BAD_EVERY, FRAMES = 10_000, 100, 10


def main(folder: Path, checks: list[str]) -> None:
    on_cluster = {"undisturbed": undisturbed, "node": lose_a_node, "stop": stop_midway, "library": library}
    if chosen := [name for name in on_cluster if name in checks or not checks]:
        with Rig() as rig:
            if chosen != ["library"]:
                rig.upload([MANIFEST, *motion_files()], CMU, "cmu")
            for name in chosen:
                began = time.monotonic()
                print(
                    f"{name}: {on_cluster[name](rig, folder)} ({time.monotonic() - began:.0f} s)", flush=True
                )
    if "interrupt" in checks or not checks:
        ending = interrupt_training(MANIFEST, folder / "interrupted", signal.SIGINT, after="epoch 1/")
        print(f"interrupt: ended in {ending.seconds:.1f} s, leaving {len(ending.survivors)} processes")


def undisturbed(rig: Rig, folder: Path) -> str:
    refused = rig.jobs("submit", *training("refused"), RAY_AUTH_TOKEN="wrong")
    succeed(rig, rig.submit(*training("undisturbed")))
    model = ModelFolder(str(rig.download("undisturbed", folder / "undisturbed")))
    actors = rig.api("v0/actors?limit=1000")["data"]["result"]["result"]
    nodes = {actor["node_id"] for actor in actors if actor["class_name"] == "RayTrainWorker"}
    return f"model {model.id}, trained on {len(nodes)} nodes; with a wrong token, {refused.stderr.strip()!r}"


def lose_a_node(rig: Rig, folder: Path) -> str:
    job = rig.submit(*training("node"))
    rig.wait_for(job, lambda: "epoch 1/" in rig.log(job))
    rig.replace_worker(rig.workers[0])
    log = succeed(rig, job)
    return f"{log.count('restarting the workers')} restart; {compare(rig, 'node', folder)}"


def stop_midway(rig: Rig, folder: Path) -> str:
    """Stop the job, and in its second attempt kill both nodes as soon as a new model's first file appears."""
    job = rig.submit(*training("stop"))
    rig.wait_for(job, lambda: "epoch 1/" in rig.log(job))
    rig.jobs("stop", job)
    job = rig.submit(*training("stop"))
    rig.wait_for(job, lambda: "resuming after" in rig.log(job))
    earlier = set(rig.keys("stop/parts-"))
    until(lambda: set(rig.keys("stop/parts-")) - earlier, pause=0)
    for worker in rig.workers:
        kill_family(worker)
    left = rig.download("stop", folder / "killed")
    model, files = ModelFolder(str(left)), [len(list(parts.iterdir())) for parts in left.glob("parts-*")]
    for network in ("motion_encoder", "decoder", "text_encoder"):
        getattr(model, network)  # loading checks every checksum
    rig.workers.clear()
    rig.add_worker()
    rig.add_worker()
    succeed(rig, job)
    return f"the kill left parts of {files} files, and a model that loads; {compare(rig, 'stop', folder)}"


def library(rig: Rig, folder: Path) -> str:
    """Kill a node under the job, then its driver, and submit it again."""
    files = write_library(folder / "library")
    model = rig.upload((folder / "undisturbed").rglob("*"), folder / "undisturbed", "captioner")
    arguments = ["caption", folder / "library", "--model", model, "--output", f"s3://{BUCKET}/rows"]
    arguments += ["--fps", 20, "--skeleton", "smpl22"]
    job = rig.submit(*arguments)
    rig.wait_for(job, lambda: len(rig.keys("rows/part-")) >= 10)
    rig.replace_worker(rig.workers[0])
    rig.wait_for(job, lambda: len(rig.keys("rows/part-")) >= 35)
    os.kill(int(rig.api(f"jobs/{job}")["driver_info"]["pid"]), signal.SIGKILL)
    rig.wait(job)
    before = len(rig.keys("rows/part-"))
    print(rig.wait(rig.submit(*arguments))[1], file=sys.stderr)

    table = parquet.read_table(rig.download("rows", folder / "rows")).to_pylist()
    assert collections.Counter(row["id"] for row in table) == dict.fromkeys(files, 1)
    assert {row["id"] for row in table if row["error"]} == set(files[::BAD_EVERY])
    failed, parts = sum(bool(row["error"]) for row in table), len(rig.keys("rows/part-"))
    return f"{len(table)} rows for {len(files)} files, {failed} failed; killed at part {before} of {parts}"


def training(name: str) -> list[str]:
    return ["train", *RECIPE, f"data.path=s3://{BUCKET}/cmu/{MANIFEST.name}", f"output=s3://{BUCKET}/{name}"]


def succeed(rig: Rig, job: str) -> str:
    state, log = rig.wait(job)
    print(log, file=sys.stderr)
    assert state["status"] == "SUCCEEDED", state
    return log


def compare(rig: Rig, name: str, folder: Path) -> str:
    """A model's id is a hash of all its files. The history covers the epochs that were not kept, too."""
    runs = [rig.download(name, folder / name), folder / "undisturbed"]
    ids = [ModelFolder(str(run)).id for run in runs]
    histories = {(run / "history.jsonl").read_text() for run in runs}
    assert (ids[0], len(histories)) == (ids[1], 1), ids
    return f"model {ids[0]} and its losses are the undisturbed run's"


def motion_files() -> list[Path]:
    return sorted({CMU / json.loads(line)["motion"] for line in MANIFEST.read_text().splitlines()})


def write_library(folder: Path) -> list[str]:
    """Half-second cuts of real motion. The bad files are empty, cut off or not arrays."""
    folder.mkdir(parents=True, exist_ok=True)
    takes = [take for take in map(np.load, motion_files()) if len(take) > 4 * FRAMES]
    files = [folder / f"{number:05}.npy" for number in range(FILES)]
    for number, file in enumerate(files):
        lap, take = divmod(number, len(takes))
        np.save(content := io.BytesIO(), takes[take][lap : lap + FRAMES])
        whole = content.getvalue()
        file.write_bytes(whole if number % BAD_EVERY else (b"", whole[:200], b"notes")[number % 3])
    return list(map(str, files))


if __name__ == "__main__":
    main(Path(sys.argv[1]).resolve(), sys.argv[2:])
