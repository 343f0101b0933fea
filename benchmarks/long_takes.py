"""Time and memory of `mocaption caption` on takes of a quarter of an hour to an hour.

MOCAPTION_DATA=DIR python benchmarks/long_takes.py [--model DIR]
"""

import json
import os
import subprocess
import sys
import tempfile
import time
from itertools import cycle
from pathlib import Path

import numpy as np

from mocaption.motion import Motion
from mocaption.timing.splicing import splice

FPS = 20


def take(minutes: int) -> Motion:
    files = cycle(sorted(Path(os.environ["MOCAPTION_DATA"], "cmu", "unlabelled").glob("*.npy")))
    clips: list[Motion] = []
    while sum(clip.duration for clip in clips) < 60 * minutes:
        clips.append(Motion(np.load(next(files)), FPS))
    return splice(clips, 0.3).cut(0, 60 * minutes)


def main(options: list[str]) -> None:
    print("minutes  seconds from cold  times real time  peak GB  segments")
    with tempfile.TemporaryDirectory() as scratch:
        for minutes in (15, 30, 60):
            np.save(file := Path(scratch, "take.npy"), take(minutes).positions)
            command = ["caption", str(file), *options, "--fps", str(FPS), "--format", "jsonl"]
            began = time.perf_counter()
            with subprocess.Popen(
                [sys.executable, "-m", "mocaption.jobs.cli", *command], stdout=subprocess.PIPE
            ) as run:
                segments = json.load(run.stdout)["segments"]
                peak_gb = os.wait4(run.pid, 0)[2].ru_maxrss / 1e6
            seconds = time.perf_counter() - began
            print(
                f"{minutes:7} {seconds:18.1f} {60 * minutes / seconds:16.0f} {peak_gb:8.2f} {len(segments):9}"
            )


if __name__ == "__main__":
    main(sys.argv[1:])
