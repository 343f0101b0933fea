"""Joining a Ray cluster, or starting a private one that talks to no other host."""

import logging
import os
import secrets
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from unittest import mock

from mocaption.errors import MocaptionError

# Ray reads these when it is imported, so this module imports it late, and callers import it inside `connect`.
_LOCAL_SETTINGS = {
    "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0",  # despite its name: keep the node's address on loopback
    "RAY_USAGE_STATS_ENABLED": "0",
    "RAY_AUTH_MODE": "token",  # other users of this machine can reach loopback too
    "GLOO_SOCKET_IFNAME": "lo0" if sys.platform == "darwin" else "lo",
}
_QUIET_SETTINGS = {"RAY_DEDUP_LOGS": "0", "RAY_COLOR_PREFIX": "0", "HF_HUB_DISABLE_PROGRESS_BARS": "1"}


def cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


@contextmanager
def connect(address: str | None, least_cpus: int = 1) -> Iterator[None]:
    """Run on the cluster at `address`, or else on a local Ray that ends with the block.

    A local Ray offers at least `least_cpus`, however few cores there are. A program that is already
    connected to a Ray keeps it.
    """
    if "ray" in sys.modules and sys.modules["ray"].is_initialized():
        yield
        return
    local = {} if address else _LOCAL_SETTINGS | {"RAY_AUTH_TOKEN": _local_token()}
    with mock.patch.dict(os.environ, _QUIET_SETTINGS | local):
        import ray

        try:
            if address:
                _join(address)
            else:
                _start_local(max(cores(), least_cpus))
            yield
        finally:
            ray.shutdown()


@cache
def _local_token() -> str:
    return secrets.token_hex(32)  # once a process, as Ray remembers the first that it sees


def _join(address: str) -> None:
    import ray

    try:
        ray.init(address, logging_level=logging.WARNING)
    except (ConnectionError, ValueError, ray.exceptions.AuthenticationError) as error:
        raise MocaptionError(
            f"cannot join the Ray cluster at {address}: {str(error).splitlines()[0]}"
        ) from error


def _start_local(cpus: int) -> None:
    import ray
    from ray._private import node, ray_constants

    # With no dashboard, the API server runs only Ray's usage module, which queries cloud metadata
    # addresses even when usage reports are off. The constant covers a Ray imported before `connect`.
    with (
        mock.patch.object(node.Node, "start_api_server"),
        mock.patch.object(ray_constants, "ENABLE_RAY_CLUSTER", False),
    ):
        ray.init("local", num_cpus=cpus, include_dashboard=False, logging_level=logging.WARNING)
