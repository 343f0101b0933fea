"""What workers tell the user, carried to the driver's standard error in order, and without Ray's prefixes."""

import io
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Any

import ray
from ray.util.scheduling_strategies import NodeAffinitySchedulingStrategy

POLL_SECONDS = 0.3
LAST_LINES_SECONDS = 2


class Relay(io.StringIO):
    """A text stream for any process of the job. Whole lines are sent as they are written."""

    def __init__(self, mailbox: Any) -> None:
        super().__init__()
        self._mailbox, self._unfinished = mailbox, ""

    def __reduce__(self) -> tuple[type["Relay"], tuple[Any]]:
        return Relay, (self._mailbox,)

    def write(self, text: str) -> int:
        lines, newline, self._unfinished = (self._unfinished + text).rpartition("\n")
        if newline:
            ray.get(self._mailbox.post.remote(lines + newline))
        return len(text)


@contextmanager
def relay() -> Iterator[Relay]:
    # On the driver's node, so that it outlives any other.
    here = NodeAffinitySchedulingStrategy(ray.get_runtime_context().get_node_id(), soft=False)
    mailbox = ray.remote(_Mailbox).options(num_cpus=0, scheduling_strategy=here).remote()
    ended = threading.Event()
    printer = threading.Thread(target=_print_until, args=(ended, mailbox), daemon=True)
    printer.start()
    try:
        yield Relay(mailbox)
    finally:
        ended.set()
        printer.join()


def _print_until(ended: threading.Event, mailbox: Any) -> None:
    with suppress(ray.exceptions.RayError):  # Ray itself has ended, which the main thread reports
        while not ended.wait(POLL_SECONDS):
            collected = mailbox.collect.remote()
            while not ray.wait([collected], timeout=POLL_SECONDS)[0]:
                if ended.is_set():
                    break
            sys.stderr.write(ray.get(collected, timeout=LAST_LINES_SECONDS))
        sys.stderr.write(ray.get(mailbox.collect.remote(), timeout=LAST_LINES_SECONDS))


class _Mailbox:
    def __init__(self) -> None:
        self._text = ""

    def post(self, text: str) -> None:
        self._text += text

    def collect(self) -> str:
        text, self._text = self._text, ""
        return text
