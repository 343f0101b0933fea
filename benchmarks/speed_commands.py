"""The rows of speed.py that run the mocaption command: the service, and starting from cold."""

import re
import socket
import statistics
import subprocess
import sys
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from pathlib import Path

import httpx
import numpy as np
from speed_setting import Row, Setting, motion_of

from mocaption import Captioner
from mocaption.motion.readers import ReadOptions

COMMAND = [sys.executable, "-m", "mocaption.jobs.cli"]
FPS = 20  # of the CMU clips
CLIENTS, REQUESTS = 32, 256
LONE_REQUESTS, WARMING_REQUESTS = 32, 16
START_SECONDS = 300


def http_throughput(setting: Setting) -> Row:
    warming, files = _files(setting, REQUESTS)
    with Captioner.load(setting.kit) as captioner:
        captioner.caption(warming, ReadOptions(fps=FPS))
        inside = REQUESTS / _seconds(captioner.caption, files, ReadOptions(fps=FPS))
    with _service(setting, setting.kit) as post, ThreadPoolExecutor(CLIENTS) as clients:
        list(clients.map(post, warming))
        served = REQUESTS / _seconds(lambda: list(clients.map(post, files)))
    return f"{served / inside:.0%}", f"{served:.1f} clips a second; in-process {inside:.1f}"


def http_latency(setting: Setting) -> Row:
    warming, files = _files(setting, LONE_REQUESTS)

    def median_milliseconds(caption: Callable[[Path], object]) -> float:
        times = [_seconds(caption, file) for file in warming + files]
        return 1000 * statistics.median(times[len(warming) :])

    with Captioner.load(setting.starter) as captioner:
        inside = median_milliseconds(lambda file: captioner.caption(file, ReadOptions(fps=FPS)))
    with _service(setting, setting.starter) as post:
        served = median_milliseconds(post)
    return f"in-process + {served - inside:.0f} ms", f"{served:.0f} ms; in-process {inside:.0f}"


def cold(setting: Setting) -> Row:
    file = _files(setting, 1)[1][0]
    command = [*COMMAND, "caption", str(file), "--fps", str(FPS), *_model_option(setting.starter)]
    _run(command)  # makes the model's database
    whole = statistics.median(_seconds(_run, command) for _ in range(3))
    began = time.perf_counter()
    report = _run([command[0], "-X", "importtime", *command[1:]]).stderr
    rest = time.perf_counter() - began - sum(map(int, re.findall(r"import time: +(\d+)", report))) / 1e6
    return f"its imports + {rest:.1f} s, {whole:.1f} s in all", "The starter, with its database made"


def help_text(_: Setting) -> Row:
    return f"{statistics.median(_seconds(_run, [*COMMAND, '--help']) for _ in range(5)):.2f} s", ""


def _files(setting: Setting, count: int) -> tuple[list[Path], list[Path]]:
    """Some to warm up on, and `count` others: the sentence encoder remembers texts."""
    files = []
    for number, clip in enumerate(setting.clips("train", WARMING_REQUESTS + count, (2, 20))):
        files.append(setting.scratch / f"clip-{number}.npy")
        np.save(files[-1], motion_of(clip).positions)
    return files[count:], files[:count]


@contextmanager
def _service(setting: Setting, model: str | None) -> Iterator[Callable[[Path], None]]:
    """Runs `mocaption serve`, and gives a function that has it caption a file."""
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    log, command = setting.scratch / "serve.log", [*COMMAND, "serve", "--port", str(port)]
    with (
        log.open("w") as file,
        subprocess.Popen([*command, *_model_option(model)], stdout=file, stderr=file) as server,
        httpx.Client(base_url=f"http://127.0.0.1:{port}", timeout=START_SECONDS, trust_env=False) as client,
    ):

        def post(path: Path) -> None:
            upload = {"file": (path.name, path.read_bytes())}
            client.post("/v1/captions", files=upload, data={"fps": FPS}).raise_for_status()

        try:
            deadline = time.monotonic() + START_SECONDS
            while "serving on" not in log.read_text():
                if server.poll() is not None or time.monotonic() > deadline:
                    raise RuntimeError(f"the service did not start:\n{log.read_text()}")
                time.sleep(0.2)
            yield post
        finally:
            server.terminate()


def _model_option(model: str | None) -> list[str]:
    return ["--model", model] if model else []


def _run(command: list[str]) -> subprocess.CompletedProcess[str]:
    return subprocess.run(command, capture_output=True, text=True, check=True)


def _seconds(work: Callable[..., object], *arguments: object) -> float:
    """By the wall clock, since other processes take part."""
    began = time.perf_counter()
    work(*arguments)
    return time.perf_counter() - began
