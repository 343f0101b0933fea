"""What the first worker tells the terminal and TensorBoard."""

import sys
import tempfile
import time
from collections.abc import Mapping
from pathlib import Path

from tensorboardX import SummaryWriter
from tqdm import tqdm

from mocaption import storage
from mocaption.training.schedule import Schedule

SECONDS_BETWEEN_LINES = 15


class Progress:
    """Whole lines, not a bar: they read as well in a cluster's log as in a terminal."""

    def __init__(self, schedule: Schedule, first_step: int, log_folder: str) -> None:
        self._schedule, self._first_step, self._log_folder = schedule, first_step, log_folder
        self._began = self._last_line = time.monotonic()
        self._scratch = tempfile.TemporaryDirectory()
        self._board = SummaryWriter(self._scratch.name, purge_step=first_step + 1)
        if first_step:
            say(f"resuming after epoch {first_step // schedule.steps_per_epoch}")

    def step(self, done: int, losses: Mapping[str, float]) -> None:
        for name, loss in losses.items():
            self._board.add_scalar(f"loss/{name}", loss, done)
        self._board.add_scalar("learning_rate", self._schedule.learning_rate(done - 1), done)
        now = time.monotonic()
        if done == self._first_step + 1:  # the wait for the first batch says nothing of the pace
            self._began = self._last_line = now
        elif now - self._last_line >= SECONDS_BETWEEN_LINES:
            self._last_line, steps = now, self._schedule.steps
            left = tqdm.format_interval((steps - done) * (now - self._began) / (done - self._first_step - 1))
            say(f"step {done}/{steps} ({done / steps:.0%}), {left} left, loss {losses['total']:.3f}")
            self._upload()

    def epoch(
        self, number: int, losses: Mapping[str, float], scores: Mapping[str, float], best: bool
    ) -> None:
        for name, score in scores.items():
            self._board.add_scalar(f"val/{name}", score, number * self._schedule.steps_per_epoch)
        figures = [f"{name} loss {loss:.3f}" for name, loss in losses.items() if name != "total"]
        figures += [f"val {name} {score:.1f}" for name, score in scores.items()]
        say(f"epoch {number}/{self._schedule.config.epochs}: {', '.join(figures)}{' (kept)' if best else ''}")
        self._upload()

    def close(self) -> None:
        self._board.close()
        self._upload()
        self._scratch.cleanup()

    def _upload(self) -> None:
        self._board.flush()
        for file in Path(self._scratch.name).iterdir():
            storage.write_bytes(storage.join(self._log_folder, file.name), file.read_bytes())


def say(line: str) -> None:
    sys.stderr.write(line + "\n")
