"""Speed beside two baselines, with each figure's targets. docs/performance.md has the method.

    MOCAPTION_DATA=FOLDER python benchmarks/speed.py [ROW ...] [--kit MODEL] [--starter MODEL]

It needs the `bench` extra, and a machine that is otherwise idle.
"""

import argparse
import os
import platform
import tempfile
import time
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from pathlib import Path
from unittest.mock import patch

import speed_captioning as captioning
import speed_commands as commands
import speed_training as training
import torch
from speed_setting import Row, Setting

from mocaption.jobs.train.memory import KEEP_WHAT_IS_FREED
from mocaption.threads import one_numpy_thread

ROWS = {  # name: (what is measured, at least, goal, how)
    "latency": ("`kit`, latency of one clip", "4x direct", "2x engine", captioning.latency),
    "batches": ("`kit`, batch throughput", "3x direct", "2x engine", captioning.batches),
    "training": (
        "`kit`, training clips a second",
        "3x direct",
        "5x direct",
        training.steps,
    ),
    "starter": ("Starter, with timing, in batches", "10x direct", "25x direct", captioning.starter),
    "http-throughput": ("HTTP, 32 clients, `kit`", "70% of in-process", "90%", commands.http_throughput),
    "http-latency": ("HTTP, one clip, starter", "in-process + 60 ms", "+ 30 ms", commands.http_latency),
    "epoch": (
        "A Ray Train epoch, one worker",
        "85% of a bare loop",
        "95%",
        training.epoch,
    ),
    "cold": ("`mocaption caption`, from cold", "its imports + 3 s", "5 s in all", commands.cold),
    "help": ("`mocaption --help`", "0.5 s", "", commands.help_text),
}


def in_a_new_process(measure: Callable[[Setting], Row], setting: Setting) -> Row:
    """Once the engine has run, its idle threads slow torch's. Baselines get the same settings as we do."""
    allocator = KEEP_WHAT_IS_FREED if measure in (training.steps, training.epoch) else {}
    pool = ProcessPoolExecutor(1, get_context("spawn"), initializer=one_numpy_thread)
    with patch.dict(os.environ, allocator), pool:
        return pool.submit(measure, setting).result()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("rows", nargs="*", metavar="ROW", help=f"any of {', '.join(ROWS)}; all by default")
    parser.add_argument("--kit", help="a model of the kit preset; by default, an untrained one is built")
    parser.add_argument("--starter", help="a model to take the starter's place")
    parser.add_argument("--cpu-time", action="store_true", help="time the first four rows by CPU time")
    parser.add_argument(
        "--scores",
        type=Path,
        metavar="FOLDER",
        help="print validation scores with and without the approximations, for the kit model\n"
        "if one is given and else the starter, and write the captions in FOLDER",
    )
    options = parser.parse_args()
    if unknown := set(options.rows) - ROWS.keys():
        parser.error(f"no such row: {', '.join(sorted(unknown))}")

    with tempfile.TemporaryDirectory() as scratch:
        os.environ["MOCAPTION_HOME"] = scratch
        clock = time.process_time if options.cpu_time else time.perf_counter
        data = Path(os.environ["MOCAPTION_DATA"]).resolve()
        setting = Setting(data, Path(scratch), clock, options.kit, options.starter)
        processor = torch.cpu.get_capabilities().get("cpu_name", platform.machine())
        print(f"{processor}, {torch.get_num_threads()} threads, load average {os.getloadavg()[0]:.2f}\n")
        if options.scores:
            captioning.print_scores(setting, options.kit or options.starter, options.scores)
            return
        _ = setting.kit  # built once, for every process
        print("| Work | Measured | At least | Goal | From |\n| --- | --- | --- | --- | --- |")
        for name in options.rows or ROWS:
            work, least, goal, measure = ROWS[name]
            measured, source = in_a_new_process(measure, setting)
            print(f"| {work} | {measured} | {least} | {goal} | {source} |", flush=True)


if __name__ == "__main__":
    main()
