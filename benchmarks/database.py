"""Time an embedded database, apart from the text encoder, and then a whole import with it.

    python benchmarks/database.py [ENTRIES ...] [--text SOURCE] [--model DIR]

The database is a default one, so its journal is included. Its vectors are random: an exact search does the
same work whatever they hold. Each time is given by the clock and in CPU seconds, which other load spares.
"""

import argparse
import os
import resource
import statistics
import subprocess
import sys
import tempfile
import time
import zlib
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from unittest import mock

import numpy as np

from mocaption.database import Entry, open_database
from mocaption.database.catalogue import batches
from mocaption.database.model import LowLevelEmbedder

TIED = 1000  # entries that share one low-level text, and a source
ADDED_AT_ONCE = 20_000
FILLER = "the left arm rises and the knees bend " * 5


class RandomModel(LowLevelEmbedder):
    dimension = 384

    def __init__(self, name: str = "random") -> None:
        self.id = self.fingerprint = name
        self.embedder = self

    def embed(self, texts: Sequence[str]) -> np.ndarray:
        generators = (np.random.default_rng(zlib.crc32(text.encode())) for text in texts)
        rows = np.stack([generator.standard_normal(self.dimension, np.float32) for generator in generators])
        return rows / np.linalg.norm(rows, axis=1, keepdims=True)

    def seed(self) -> tuple[list[Entry], np.ndarray]:
        return [], np.empty((0, self.dimension), np.float32)


def cpu_seconds() -> float:
    children = resource.getrusage(resource.RUSAGE_CHILDREN)
    return time.process_time() + children.ru_utime + children.ru_stime


def report(name: str, action: Callable[[], object], repeat: int = 1) -> None:
    walls, cpus = [], []
    for _ in range(repeat):
        wall, cpu = time.perf_counter(), cpu_seconds()
        action()
        walls.append(time.perf_counter() - wall)
        cpus.append(cpu_seconds() - cpu)
    print(
        f"  {name:<34}{statistics.median(walls):10.4f} s{statistics.median(cpus):10.4f} s of CPU", flush=True
    )


@contextmanager
def new_home(title: str) -> Iterator[None]:
    print(title)
    with tempfile.TemporaryDirectory() as folder, mock.patch.dict(os.environ, MOCAPTION_HOME=folder):
        os.environ.pop("MOCAPTION_DB", None)
        yield
    print(f"  load average {os.getloadavg()[0]:.1f}")


def time_store(count: int) -> None:
    model = RandomModel()
    entries = (
        Entry(f"a person does move {n}", *(("tied", "few") if n < TIED else (f"{FILLER}{n}", "many")))
        for n in range(count)
    )

    def open_and_search() -> None:
        with open_database(None, model) as database:
            database.search(["a query"], 3)

    with open_database(None, model) as database:
        report("add them all", lambda: [database.add(batch) for batch in batches(entries, ADDED_AT_ONCE)])
    report("first open, search and close", open_and_search)
    report("open, search and close", open_and_search, 3)
    with open_database(None, model) as database:
        report("search", partial(database.search, ["a query"], 3), 21)
        report(f"search into a tie of {TIED}", partial(database.search, ["tied"], 3), 3)
        report("64 searches in a batch", partial(database.search, [*map(str, range(64))], 3))
        report("add one", partial(database.add, [Entry("one more", "a text", "one")]))
        report("look up a bare caption", partial(database.held_captions, ["a new move"]))
        report("stats", database.stats)
        report(f"remove a source of {TIED}", partial(database.remove, source="few"))
        report("reindex", partial(database.reindex, model))
        report("remove a source of all the rest", partial(database.remove, source="many"))
    report("replay those removals", lambda: open_database(None, RandomModel("next")).close())


def time_import(source: str, model: str | None) -> None:
    command = [sys.executable, "-m", "mocaption.jobs.cli", "db", "add", source]
    command += ["--model", model] if model else []
    for name in ("db add", "db add, again"):
        report(name, partial(subprocess.run, command, check=False))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("entries", nargs="*", type=int)
    parser.add_argument("--text", help="captions to import")
    parser.add_argument("--model", help="the model to import them with; by default the starter")
    arguments = parser.parse_args()
    for count in arguments.entries or ([] if arguments.text else [3000, 100_000]):
        with new_home(f"{count:,} entries"):
            time_store(count)
    if arguments.text:
        with new_home(arguments.text):
            time_import(arguments.text, arguments.model)


if __name__ == "__main__":
    main()
