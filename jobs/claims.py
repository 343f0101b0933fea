"""One writer at a time for an output folder, on a disk or an object store, from any machine.

Neither offers a lock that ends with its holder. So each contender keeps rewriting a file of its own, and
only then looks for those of others: of any two, at least one sees the other.
"""

import _thread
import logging
import os
import re
import secrets
import signal
import socket
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress

from mocaption import storage
from mocaption.errors import MocaptionError

from .cluster import handling

RENEW_SECONDS = 2.0
EXPIRY_SECONDS = 20.0
_LOST = signal.SIGUSR2  # not SIGINT, which a job that a shell put in the background ignores
_CLAIM = re.compile(r"\.claim-[0-9a-f]+")

log = logging.getLogger("mocaption")


@contextmanager
def claim(folder: str) -> Iterator[str]:
    """Be the folder's only writer, and get the claim's file. Losing the claim interrupts the block."""
    own = storage.join(folder, f".claim-{secrets.token_hex(8)}")
    released, lost = threading.Event(), threading.Event()
    renewer = threading.Thread(target=_keep, args=(own, released, lost), daemon=True)
    _write(own)
    renewer.start()
    try:
        with handling(signal.default_int_handler, _LOST):
            _outlast_others(folder, own)
            yield own
    except KeyboardInterrupt:
        if lost.is_set():
            raise MocaptionError(f"{folder} was removed, or taken over by another job") from None
        raise
    finally:
        released.set()
        renewer.join()
        with suppress(MocaptionError):  # it expires anyway
            storage.remove(own)


def _write(file: str) -> None:
    storage.write_bytes(file, f"process {os.getpid()} on {socket.gethostname()}".encode())


def _keep(own: str, released: threading.Event, lost: threading.Event) -> None:
    while not released.wait(RENEW_SECONDS):
        with suppress(MocaptionError):  # the storage may be back before the claim expires
            if not storage.exists(own):
                lost.set()
                _thread.interrupt_main(_LOST)
                return
            _write(own)


def _outlast_others(folder: str, own: str) -> None:
    """Refuse if another claim is renewed, and remove those that expire. Only the storage's clock is read."""
    files = [storage.join(folder, name) for name in storage.list_names(folder) if _CLAIM.fullmatch(name)]
    others = {file: written for file in files if file != own and (written := _written(file))}
    if others and _written(own) - max(others.values()) < EXPIRY_SECONDS:
        log.info("%s was in use just now; waiting up to %d s to see if it still is", folder, EXPIRY_SECONDS)
    for file, first_seen in others.items():
        while (written := _written(file)) and _written(own) - written < EXPIRY_SECONDS:
            if written != first_seen:
                holder = storage.read_bytes(file).decode(errors="replace")
                raise MocaptionError(f"{folder} is being written by {holder}: choose another output")
            time.sleep(RENEW_SECONDS / 4)
        storage.remove(file)


def _written(file: str) -> float:
    """When a file was last written, or 0 if it is gone."""
    return (storage.info(file).mtime_ns or 0) / 1e9
