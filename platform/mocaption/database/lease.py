"""Turn-taking among the processes that share an embedded database.

Edge admits one process, and opening it costs as much as many searches. So a process keeps it open
between operations, and gives it up when another asks or when it has been idle for a while.
"""

import atexit
import os
import threading
import time
import weakref
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

from filelock import FileLock, Timeout

from mocaption.errors import MocaptionError

WAIT_SECONDS = 120.0
IDLE_SECONDS = 10.0
TURN_SECONDS = 0.1  # so that busy processes don't spend all their time opening
POLL_SECONDS = 0.02

_leases: "weakref.WeakSet[Lease]" = weakref.WeakSet()


class Lease:
    """The holder has the `owner` lock. Whoever is next has the `queue` lock, which is how it asks.

    A holder that gives way must queue in its turn, so it can't snatch the database back. The system
    frees both locks when a process dies.
    """

    def __init__(self, folder: Path, on_release: Callable[[], None]) -> None:
        self._folder = folder
        self._on_release = on_release
        self._mutex = threading.RLock()
        self._owner: FileLock | None = None
        self._inode = 0
        self._acquired_at = self._used_at = 0.0
        _leases.add(self)

    @contextmanager
    def held(self) -> Iterator[None]:
        """Sole use of the database, among threads and processes."""
        with self._mutex:
            if self._owner and self._must_give_way():
                self.release()
            if not self._owner:
                self._acquire()
            try:
                yield
            finally:
                self._used_at = time.monotonic()

    def release(self) -> None:
        with self._mutex:
            if owner := self._owner:
                self._owner = None
                try:
                    self._on_release()
                finally:
                    owner.release()

    def _lock(self, name: str) -> FileLock:
        return FileLock(self._folder / name, thread_local=False)

    def _acquire(self) -> None:
        self._folder.mkdir(parents=True, exist_ok=True)
        owner = self._lock("owner")
        try:
            with self._lock("queue").acquire(WAIT_SECONDS, POLL_SECONDS):
                owner.acquire(WAIT_SECONDS, POLL_SECONDS)
        except Timeout as error:
            raise MocaptionError(
                f"{self._folder.parent}: another process has held the database for {WAIT_SECONDS:g} s; "
                "it may be suspended"
            ) from error
        self._owner, self._inode = owner, os.stat(owner.lock_file).st_ino
        self._acquired_at = self._used_at = time.monotonic()
        threading.Thread(target=self._watch, args=(owner,), name="database lease", daemon=True).start()

    def _watch(self, owner: FileLock) -> None:
        while self._owner is owner:
            time.sleep(POLL_SECONDS)
            with self._mutex:
                idle = time.monotonic() - self._used_at > IDLE_SECONDS
                if self._owner is owner and (idle or self._must_give_way()):
                    self.release()

    def _must_give_way(self) -> bool:
        try:
            # If the folder was deleted or replaced, what is open is no longer the database.
            if (self._folder / "owner").stat().st_ino != self._inode:
                return True
            if time.monotonic() - self._acquired_at > TURN_SECONDS:
                with self._lock("queue").acquire(blocking=False):
                    return False
        except OSError:  # Timeout is one
            return True
        return False


def _release_all() -> None:
    for lease in list(_leases):
        lease.release()


atexit.register(_release_all)
# A forked child would inherit Edge's own lock, and keep everyone out for as long as it lived.
if hasattr(os, "register_at_fork"):
    os.register_at_fork(before=_release_all)
