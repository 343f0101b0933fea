"""How fast files are read, and in how much memory.

    MOCAPTION_DATA=FOLDER python benchmarks/reading.py

The takes are the frames of a real 120 fps BVH, repeated. The longest needs 0.6 GB of temporary space.
"""

import os
import platform
import statistics
import subprocess
import sys
import tempfile
import time
from itertools import cycle, islice
from pathlib import Path

FPS = 120
RUNS = 5
LEAD_IN_FRAMES = 10  # skipped, so that the T-pose doesn't recur
READ = "import sys; from mocaption.motion.readers import read_motions; read_motions(sys.argv[1])"


def write_take(source: Path, seconds: int, target: Path) -> None:
    hierarchy, _, motion = source.read_text().partition("Frames:")
    _, frame_time, *frames = motion.strip().splitlines()
    with target.open("w") as file:
        file.write(f"{hierarchy}Frames: {seconds * FPS}\n{frame_time}\n")
        file.writelines(f"{frame}\n" for frame in islice(cycle(frames[LEAD_IN_FRAMES:]), seconds * FPS))


def measure(*arguments: str) -> tuple[float, float]:
    """The seconds and peak gigabytes of a fresh Python process."""
    began = time.perf_counter()
    child = subprocess.Popen([sys.executable, *arguments], stdout=subprocess.DEVNULL)
    _, status, usage = os.wait4(child.pid, 0)
    if status:
        sys.exit(f"failed: {' '.join(arguments)}")
    return time.perf_counter() - began, usage.ru_maxrss * (1 if sys.platform == "darwin" else 1024) / 1e9


def main() -> None:
    source = Path(os.environ["MOCAPTION_DATA"], "files", "cmu", "85_02.bvh")
    print(f"{os.cpu_count()} cores, {platform.machine()}, load average {os.getloadavg()[0]:.2f}")
    with tempfile.TemporaryDirectory() as folder:
        take = Path(folder, "take.bvh")
        write_take(source, 10, take)
        for command in ("inspect", "describe"):
            runs = [measure("-m", "mocaption.jobs.cli", command, str(take))[0] for _ in range(RUNS)]
            print(f"{command}, 10 s clip: {statistics.median(runs):.2f} s (median of {RUNS})")
        for minutes in (15, 30, 60):
            write_take(source, 60 * minutes, take)
            seconds, gigabytes = measure("-c", READ, str(take))
            size = take.stat().st_size / 1e6
            print(f"read {minutes} min ({size:.0f} MB): {seconds:.1f} s, peak {gigabytes:.2f} GB")


if __name__ == "__main__":
    main()
