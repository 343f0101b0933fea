"""`mocaption serve` beside the same model in process: one clip, 32 clients, and clips beside a long take.

    MOCAPTION_DATA=... PYTHONPATH=tests python benchmarks/serving_speed.py MODEL [CLIPS] [KEY=VALUE ...]

Each side meets each clip once, so neither gains from remembering a text's vector.
"""

import os
import random
import sys
import tempfile
import time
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


def main(model: str, count: int, settings: list[str]) -> None:
    files = sorted(Path(os.environ["MOCAPTION_DATA"], "cmu/motions").glob("*.npy"))
    clips = [file.read_bytes() for file in files if len(np.load(file, mmap_mode="r")) in CLIP_FRAMES]
    random.Random(0).shuffle(clips)
    alone, many = clips[: WARM_UP + min(ALONE, count)], clips[-count:]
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

        times = [(seconds(here, clip), seconds(there, clip)) for clip in alone][WARM_UP:]
        local, remote = 1000 * np.median(times, axis=0)
        print(f"one clip: {local:.0f} ms in process, {remote:.0f} ms over HTTP ({remote - local:+.0f} ms)")

        local, remote = count / seconds(here, *many), count / seconds(lambda: list(pool.map(there, many)))
        print(f"clips a second: {local:.1f} in process, {remote:.1f} over HTTP ({remote / local:.0%})")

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
