"""An ordered, bounded parallel map on Ray Data."""

import logging
import time
from collections.abc import Callable, Iterator, Sequence
from typing import Any, TypeVar

import ray.data
from ray import cloudpickle
from ray.data._internal.execution.execution_callback import ExecutionCallback

Output = TypeVar("Output")

READ_AHEAD_BYTES = 128 * 2**20  # for each task
PAUSE_SECONDS = 0.05


class _Pause(ExecutionCallback):
    """While its output waits for a reader, Ray Data's scheduler spins, and takes the GIL from that reader."""

    def on_execution_step(self, executor: object) -> None:
        time.sleep(PAUSE_SECONDS)


def stream(
    function: Callable[[int], Output], keys: Sequence[int], tasks: int, slow_reader: bool = False
) -> Iterator[Output]:
    """`function` of each key, in order, computed by up to `tasks` processes that stay only a little ahead.

    For a `slow_reader` they are actors, as Ray would end an idle task's process and import everything anew.
    """
    if len(keys) <= 1:  # starting a pipeline takes seconds, and would run nothing in parallel
        yield from map(function, keys)
        return

    class Call:
        def __call__(self, row: dict[str, Any]) -> dict[str, bytes]:
            return {"output": cloudpickle.dumps(function(int(row["item"])))}

    logging.getLogger("ray.data").setLevel(logging.ERROR)
    context = ray.data.DataContext.get_current()
    context.enable_progress_bars = False
    dataset = ray.data.from_items(list(keys), override_num_blocks=len(keys))
    if slow_reader:
        dataset.context.custom_execution_callback_classes = [_Pause]
        dataset.context.execution_no_progress_timeout_s = -1  # a long validation is no hang
    options = dataset.context.execution_options
    options.preserve_order = True
    options.resource_limits = options.resource_limits.copy(object_store_memory=READ_AHEAD_BYTES * tasks)
    pool = (ray.data.ActorPoolStrategy if slow_reader else ray.data.TaskPoolStrategy)(
        size=min(tasks, len(keys))
    )
    # Training workers hold their CPUs for the whole run, so a task that asked for one could wait forever.
    mapped = dataset.map(Call if slow_reader else Call().__call__, num_cpus=0, compute=pool)
    for row in mapped.iter_rows():
        yield cloudpickle.loads(row["output"])
