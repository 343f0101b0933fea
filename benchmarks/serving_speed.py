"""`mocaption serve` beside the same model in process: one clip, 32 clients, and clips beside a long take.

    MOCAPTION_DATA=... PYTHONPATH=tests python benchmarks/serving_speed.py MODEL [CLIPS] [KEY=VALUE ...]

Each side meets each clip once, so neither gains from remembering a text's vector.
"""

import os
import random
import sys
import tempfile
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np

from mocaption import Captioner, ReadOptions
from mocaption.motion.readers import read_upload
from mocaption.timing.splicing import splice
from readers.bodies import npy
from service.running import Service

CLIENTS, WARM_UP, ALONE = 32, 5, 60
CLIP_FRAMES, LONG_MINUTES = range(40, 201), 20  # 2 to 10 s, as in the papers' datasets


def motion_of(content):
    return read_upload("clip.npy", content, ReadOptions(fps=20))[0]


def seconds(function, *arguments):
    began = time.perf_counter()
    function(*arguments)
    return time.perf_counter() - began


def cpu_seconds(service):
    names = {process: stage for stage, each in service.replicas().items() for process in each}
    spent = Counter()
    for process in service.family():
        name = "gateway" if process.pid == service.process.pid else names.get(process, "Ray and the database")
        spent[name] += sum(process.cpu_times()[:2])
    return spent


def report_cpu(local, remote, clips):
    """Other work on the machine disturbs this less than it does the clock."""
    parts = ", ".join(f"{name} {1000 * spent / clips:.0f}" for name, spent in remote.most_common())
    here, there = 1000 * local["caller"] / clips, 1000 * remote.total() / clips
    print(f"  ms of CPU a clip: {here:.0f} in process, {there:.0f} over HTTP ({parts})")


def main(model: str, count: int, settings: list[str]) -> None:
    files = sorted(Path(os.environ["MOCAPTION_DATA"], "cmu/motions").glob("*.npy"))
    clips = [file.read_bytes() for file in files if len(np.load(file, mmap_mode="r")) in CLIP_FRAMES]
    random.Random(0).shuffle(clips)
    alone, many = clips[: min(ALONE, count // 4)], clips[-count:]
    with (
        tempfile.TemporaryDirectory() as scratch,
        Captioner.load(model, f"{scratch}/here") as captioner,
        Service("--model", model, "--db", f"{scratch}/there", *settings) as service,
        ThreadPoolExecutor(CLIENTS) as pool,
    ):

        def here(*contents):
            captioner.caption(map(motion_of, contents))

        def there(content):
            service.post("clip.npy", content).raise_for_status()

        def measure(function):
            """What it returns, and the CPU seconds that it took of this process and each of the service's."""
            before, began = cpu_seconds(service), time.process_time()
            outcome = function()
            return outcome, cpu_seconds(service) - before + Counter(caller=time.process_time() - began)

        for clip in clips[-count - WARM_UP : -count]:
            here(clip), there(clip)
        local, local_cpu = measure(lambda: 1000 * np.median([seconds(here, clip) for clip in alone]))
        remote, remote_cpu = measure(lambda: 1000 * np.median([seconds(there, clip) for clip in alone]))
        print(f"one clip: {local:.0f} ms in process, {remote:.0f} ms over HTTP ({remote - local:+.0f} ms)")
        report_cpu(local_cpu, remote_cpu, len(alone))

        local, local_cpu = measure(lambda: count / seconds(here, *many))
        remote, remote_cpu = measure(lambda: count / seconds(lambda: list(pool.map(there, many))))
        print(f"clips a second: {local:.1f} in process, {remote:.1f} over HTTP ({remote / local:.0%})")
        report_cpu(local_cpu, remote_cpu, count)

        pieces = map(motion_of, clips[: LONG_MINUTES * 12])
        long = pool.submit(seconds, there, npy(splice(list(pieces), 0.3).positions))
        waits = []
        while not long.done():
            waits.append(seconds(there, alone[len(waits) % len(alone)]))
        print(
            f"beside a take of about {LONG_MINUTES} minutes, which took {long.result():.1f} s, "
            f"{len(waits)} clips took {1000 * np.median(waits):.0f} ms, and {1000 * max(waits):.0f} at most"
        )


if __name__ == "__main__":
    main(sys.argv[1], int(sys.argv[2]) if sys.argv[2:] else 320, sys.argv[3:])
