"""Time an embedded database, apart from the text encoder.

    python benchmarks/database.py [ENTRIES ...]

The vectors are random: an exact search does the same work whatever they hold.
"""

import os
import statistics
import sys
import tempfile
import time
import zlib
from collections.abc import Callable, Sequence
from functools import partial

import numpy as np

from mocaption.database import Entry, open_database

TIED = 1000  # entries that share one low-level text


class RandomModel:
    id = fingerprint = "random"
    dimension = 384

    def __init__(self) -> None:
        self.embedder = self

    def embed(self, texts: Sequence[str]) -> np.ndarray:
        generators = (np.random.default_rng(zlib.crc32(text.encode())) for text in texts)
        rows = np.stack([generator.standard_normal(self.dimension, np.float32) for generator in generators])
        return rows / np.linalg.norm(rows, axis=1, keepdims=True)

    def seed(self) -> tuple[list[Entry], np.ndarray]:
        return [], np.empty((0, self.dimension), np.float32)


def milliseconds(action: Callable[[], object], repeat: int = 1) -> float:
    times = []
    for _ in range(repeat):
        started = time.perf_counter()
        action()
        times.append(1000 * (time.perf_counter() - started))
    return statistics.median(times)


def measure(folder: str, count: int) -> dict[str, float]:
    model, filler = RandomModel(), "the left arm rises and the knees bend " * 5
    entries = [
        Entry(f"a person does move {n}", "tied" if n < TIED else f"{filler}{n}", "x") for n in range(count)
    ]

    def open_and_search() -> None:
        with open_database(folder, model) as database:
            database.search(["a query"], 3)

    with open_database(folder, model) as database:
        times = {"add them all": milliseconds(partial(database.add, entries))}
    times["open, search and close"] = milliseconds(open_and_search, 5)
    with open_database(folder, model) as database:
        return times | {
            "search": milliseconds(partial(database.search, ["a query"], 3), 51),
            f"search into a tie of {TIED}": milliseconds(partial(database.search, ["tied"], 3), 5),
            "64 searches in a batch": milliseconds(partial(database.search, [*map(str, range(64))], 3), 5),
            "add one": milliseconds(partial(database.add, [Entry("one more", "a text", "x")])),
            "stats": milliseconds(database.stats),
            "reindex": milliseconds(partial(database.reindex, model)),
        }


def main() -> None:
    for count in [int(argument) for argument in sys.argv[1:]] or [3000, 100_000]:
        with tempfile.TemporaryDirectory() as folder:
            times = measure(folder, count)
        print(f"{count:,} entries, load average {os.getloadavg()[0]:.1f}")
        for name, taken in times.items():
            print(f"  {name:<28}{taken:10.1f} ms")


if __name__ == "__main__":
    main()
