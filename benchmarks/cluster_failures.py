"""Submit jobs to a head and two worker nodes on this machine, and break things while they run.

    MOCAPTION_DATA=... PYTHONPATH=tests python benchmarks/cluster_failures.py FOLDER [CHECK ...]

The checks are whole, library, disturbed and interrupt. The first leaves a model in FOLDER for the second.
"""

import collections
import io
import json
import os
import signal
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
import psutil
import safetensors.numpy
from pyarrow import parquet

from cluster.interruption import interrupt_training
from cluster.rig import BUCKET, Rig, kill_family, until
from mocaption.datasets.synthetic import write_dataset
from mocaption.models.folder import ModelFolder

CMU = Path(os.environ["MOCAPTION_DATA"], "cmu")
MANIFEST = CMU / "captions.jsonl"
ROWS = MANIFEST.read_text().splitlines(keepends=True)
RECIPE = ["tiny", "train.workers=2", "train.passes_per_epoch=1", "train.batch_size=32"]
RECIPE += ["data.mirror=false", "data.captions_per_clip=1"]
FILES, BAD_EVERY, FRAMES = 10_000, 100, 10


def main(folder: Path, checks: list[str]) -> None:
    on_cluster = [check for check in (whole, library, disturbed) if check.__name__ in checks or not checks]
    if on_cluster:
        with Rig() as rig:
            for check in on_cluster:
                began = time.monotonic()
                print(
                    f"{check.__name__}: {check(rig, folder)} ({time.monotonic() - began:.0f} s)", flush=True
                )
    if "interrupt" in checks or not checks:
        data = write_dataset(folder / "synthetic", clips=48)
        ending = interrupt_training(data, folder / "interrupted", signal.SIGINT, after="epoch 1/")
        print(f"interrupt: ended in {ending.seconds:.1f} s, leaving {len(ending.survivors)} processes")


def whole(rig: Rig, folder: Path) -> str:
    upload_clips(rig, ROWS)
    refused = rig.jobs("submit", *training("refused"), RAY_AUTH_TOKEN="wrong")
    succeed(rig, rig.submit(*training("whole")))
    model = ModelFolder(str(rig.download("whole", folder / "whole")))
    actors = rig.api("v0/actors?limit=1000")["data"]["result"]["result"]
    nodes = {actor["node_id"] for actor in actors if actor["class_name"] == "RayTrainWorker"}
    return f"model {model.id}, trained on {len(nodes)} nodes; with a wrong token, {refused.stderr.strip()!r}"


def disturbed(rig: Rig, folder: Path) -> str:
    """Stop a job and submit it again. Then kill a node once it has written a new model's first file."""
    # With no validation clips every epoch is saved, so there is always a save to interrupt.
    upload_clips(rig, [row for row in ROWS if json.loads(row)["split"] == "train"][::8])
    succeed(rig, rig.submit(*training("undisturbed", epochs=4)))
    job = rig.submit(*training("disturbed", epochs=4))
    rig.wait_for(job, lambda: "epoch 1/" in rig.log(job))
    rig.jobs("stop", job)
    job = rig.submit(*training("disturbed", epochs=4))
    rig.wait_for(job, lambda: "resuming after" in rig.log(job))
    (saver,) = filter(writes_tensorboard, rig.workers)
    earlier = set(rig.keys("disturbed/parts-"))
    until(lambda: set(rig.keys("disturbed/parts-")) - earlier, pause=0.03)
    kill_family(saver)
    left = rig.download("disturbed", folder / "killed")
    rig.replace_worker(saver)
    restarts = succeed(rig, job).count("restarting the workers")

    model, files = ModelFolder(str(left)), [len(list(parts.iterdir())) for parts in left.glob("parts-*")]
    for network in ("motion_encoder", "decoder", "text_encoder"):
        getattr(model, network)  # loading checks every checksum
    gap = largest_difference(*(rig.download(name, folder / name) for name in ("disturbed", "undisturbed")))
    assert gap == 0, gap
    return f"the kill left parts of {files} files, and a model; after {restarts} restart, the same weights"


def writes_tensorboard(node: subprocess.Popen[bytes]) -> bool:
    """The first worker does, and it saves the model too."""
    workers = [p for p in psutil.Process(node.pid).children(recursive=True) if "RayTrain" in p.name()]
    return any("tfevents" in file.path for worker in workers for file in worker.open_files())


def library(rig: Rig, folder: Path) -> str:
    """Kill a node under the job, then its driver, and submit it again."""
    files = write_library(folder / "library")
    model = rig.upload((folder / "whole").rglob("*"), folder / "whole", "captioner")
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


def training(name: str, epochs: int = 2) -> list[str]:
    places = [f"data.path=s3://{BUCKET}/cmu/{MANIFEST.name}", f"output=s3://{BUCKET}/{name}"]
    return ["train", *RECIPE, f"train.epochs={epochs}", *places]


def succeed(rig: Rig, job: str) -> str:
    state, log = rig.wait(job)
    print(log, file=sys.stderr)
    assert state["status"] == "SUCCEEDED", state
    return log


def largest_difference(first: Path, second: Path) -> float:
    """Between any two stored numbers of two models."""
    models = [
        {
            (file.name, name): array
            for file in run.glob("parts-*/*.safetensors")
            for name, array in safetensors.numpy.load_file(file).items()
        }
        for run in (first, second)
    ]
    return max(float(np.abs(models[0][key] - models[1][key]).max()) for key in models[0] | models[1])


def upload_clips(rig: Rig, rows: list[str]) -> None:
    rig.upload(motion_files(rows), CMU, "cmu")
    rig.s3.put_object(Bucket=BUCKET, Key=f"cmu/{MANIFEST.name}", Body="".join(rows).encode())


def motion_files(rows: list[str]) -> list[Path]:
    return sorted({CMU / json.loads(row)["motion"] for row in rows})


def write_library(folder: Path) -> list[str]:
    """Half-second cuts of real motion. The bad files are empty, cut off or not arrays."""
    folder.mkdir(parents=True, exist_ok=True)
    takes = [take for take in map(np.load, motion_files(ROWS)) if len(take) > 4 * FRAMES]
    files = [folder / f"{number:05}.npy" for number in range(FILES)]
    for number, file in enumerate(files):
        lap, take = divmod(number, len(takes))
        np.save(content := io.BytesIO(), takes[take][lap : lap + FRAMES])
        whole = content.getvalue()
        file.write_bytes(whole if number % BAD_EVERY else (b"", whole[:200], b"notes")[number % 3])
    return list(map(str, files))


if __name__ == "__main__":
    main(Path(sys.argv[1]).resolve(), sys.argv[2:])
