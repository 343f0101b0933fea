"""Interrupting a local run, for the tests and the benchmarks."""

import os
import secrets
import signal
import subprocess
import time
from dataclasses import dataclass

import psutil

from commands import COMMAND


@dataclass
class Ending:
    status: int
    seconds: float
    stdout: str
    stderr: str
    survivors: list[str]


def interrupt_training(data, output, number, after):
    """Send a signal once a line starts with `after`. Ctrl-C goes to the whole group, as from a terminal."""
    mark = secrets.token_hex(8)
    settings = [f"data.path={data}", f"output={output}", "train.workers=2", "train.epochs=500"]
    with subprocess.Popen(
        [*COMMAND, "train", "tiny", *settings, "train.passes_per_epoch=1"],
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        text=True,
        env=os.environ | {"RUN_MARK": mark},
        start_new_session=True,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),  # a background job ignores it
    ) as run:
        try:
            seen = ""
            for line in run.stderr:
                seen += line
                if line.startswith(after):
                    break
            began = time.monotonic()
            (os.killpg if number == signal.SIGINT else os.kill)(run.pid, number)
            status = run.wait(60)
            seconds, survivors = time.monotonic() - began, [p.name() for p in _started_by(run, mark)]
        finally:
            for process in _started_by(run, mark):
                process.kill()
        return Ending(status, seconds, run.stdout.read(), seen + run.stderr.read(), survivors)


def _started_by(run, mark):
    """Ray's workers overwrite their environment with a title, but stay in the run's session."""
    found = []
    for process in psutil.process_iter(["status", "environ"]):
        try:
            own = (process.info["environ"] or {}).get("RUN_MARK") == mark or os.getsid(process.pid) == run.pid
        except ProcessLookupError:
            continue
        if own and process.info["status"] != psutil.STATUS_ZOMBIE:
            found.append(process)
    return found
