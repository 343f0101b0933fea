"""Joining a Ray cluster, or starting a private one that talks to no other host."""

import logging
import os
import secrets
import signal
import sys
import threading
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, redirect_stdout, suppress
from functools import cache
from typing import Any
from unittest import mock

import psutil

from mocaption.errors import MocaptionError

# Ray reads these when it is imported, so this module imports it late, and callers import it inside `connect`.
_LOCAL_SETTINGS = {
    "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0",  # despite its name: keep the node's address on loopback
    "RAY_USAGE_STATS_ENABLED": "0",
    "RAY_AUTH_MODE": "token",  # other users of this machine can reach loopback too
    "RAY_task_events_report_interval_ms": "0",  # with no dashboard, nothing would read these or the metrics
    "RAY_enable_metrics_collection": "0",
    "RAY_max_direct_call_object_size": str(2**20),  # a clip's tokens then go around the object store
    "GLOO_SOCKET_IFNAME": "lo0" if sys.platform == "darwin" else "lo",
}
# What workers print stays in Ray's log files. What the user should see comes by a Relay.
_QUIET = {"logging_level": logging.ERROR, "log_to_driver": False}
EXIT_SECONDS = 5


def cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


@contextmanager
def connect(address: str | None, least_cpus: int = 1) -> Iterator[None]:
    """Run on the cluster at `address`, or else on a local Ray that ends with the block.

    A local Ray offers at least `least_cpus`, however few cores there are. A program that is already
    connected to a Ray keeps it. Within the block, SIGTERM acts as Ctrl-C does.
    """
    if "ray" in sys.modules and sys.modules["ray"].is_initialized():
        yield
        return
    local = {} if address else _LOCAL_SETTINGS | {"RAY_AUTH_TOKEN": _local_token()}
    daemons: list[psutil.Process] = []
    # Ray prints its warnings, such as of a lost node, to standard output, which is for results.
    with mock.patch.dict(os.environ, local), redirect_stdout(sys.stderr), ExitStack() as stack:
        stack.enter_context(handling(signal.default_int_handler, signal.SIGTERM))
        import ray

        stack.callback(_disconnect, daemons)
        with mock.patch.object(ray._private.utils, "set_sigterm_handler"):
            if address:
                _join(address)
            else:
                _start_local(max(cores(), least_cpus), daemons)
        # Again: Ray's native code has put in a handler that prints a stack trace, and then aborts.
        stack.enter_context(handling(signal.default_int_handler, signal.SIGTERM))
        yield


@contextmanager
def handling(handler: Any, *signals: signal.Signals) -> Iterator[None]:
    with ExitStack() as stack:
        if threading.current_thread() is threading.main_thread():
            for number in signals:
                stack.callback(signal.signal, number, signal.signal(number, handler))
        yield


@cache
def _local_token() -> str:
    return secrets.token_hex(32)  # once a process, as Ray remembers the first that it sees


def _join(address: str) -> None:
    import ray

    try:
        ray.init(address, **_QUIET)
    except (ConnectionError, ValueError, ray.exceptions.AuthenticationError) as error:
        raise MocaptionError(
            f"cannot join the Ray cluster at {address}: {str(error).splitlines()[0]}"
        ) from error


def _start_local(cpus: int, daemons: list[psutil.Process]) -> None:
    """Start Ray, and add its processes to `daemons`, also when the start is interrupted."""
    import ray
    from ray._private import node, ray_constants

    earlier = psutil.Process().children()
    # With no dashboard, the API server runs only Ray's usage module, which queries cloud metadata
    # addresses even when usage reports are off. The constant covers a Ray imported before `connect`.
    try:
        with (
            mock.patch.object(node.Node, "start_api_server"),
            mock.patch.object(ray_constants, "ENABLE_RAY_CLUSTER", False),
        ):
            ray.init("local", num_cpus=cpus, include_dashboard=False, **_QUIET)
    finally:
        daemons += [child for child in psutil.Process().children() if child not in earlier]


def _disconnect(daemons: list[psutil.Process]) -> None:
    """Ray's own shutdown returns while its workers and agents still run."""
    import ray

    with handling(signal.SIG_IGN, signal.SIGINT, signal.SIGTERM):
        family = list(daemons)
        for daemon in daemons:
            with suppress(psutil.NoSuchProcess):
                family += daemon.children(recursive=True)
        ray.shutdown()
        for process in family:
            with suppress(psutil.NoSuchProcess):
                process.kill()
        psutil.wait_procs(family, timeout=EXIT_SECONDS)
