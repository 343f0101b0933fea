"""API keys, and what each may do."""

import hashlib
import os
import re
from collections.abc import Mapping
from enum import IntEnum

from mocaption import storage, tables
from mocaption.errors import MocaptionError

SHORTEST_KEY = 16


class Right(IntEnum):
    NONE = 0
    READ = 1
    WRITE = 2


VARIABLES = {Right.READ: "MOCAPTION_READ_KEYS", Right.WRITE: "MOCAPTION_WRITE_KEYS"}


class Keys:
    """With no keys, everyone may do everything."""

    def __init__(self, rights: Mapping[str, Right]) -> None:
        # Looked up by digest, so that the time taken says nothing about a key.
        self._rights = {_digest(key): right for key, right in rights.items()}

    @classmethod
    def from_environment(cls, required: bool = False) -> "Keys":
        keys = cls({key: right for right, variable in VARIABLES.items() for key in _listed(variable)})
        if required and not keys:
            raise MocaptionError(
                f"a service beyond loopback needs API keys: set {' or '.join(VARIABLES.values())}"
            )
        return keys

    def __bool__(self) -> bool:
        return bool(self._rights)

    def right(self, headers: Mapping[str, str]) -> Right:
        if not self:
            return Right.WRITE
        scheme, _, key = headers.get("authorization", "").partition(" ")
        return (
            self._rights.get(_digest(key.strip()), Right.NONE) if scheme.lower() == "bearer" else Right.NONE
        )


def _listed(variable: str) -> list[str]:
    """The keys in a variable, and in the file that its twin names. No error shows one."""
    text = os.environ.get(variable, "")
    if file := os.environ.get(f"{variable}_FILE"):
        with tables.naming(f"{variable}_FILE"):
            text += "," + tables.decode(storage.read_bytes(file))
    keys = re.findall(r"[^,\s]+", text)
    if not all(len(key) >= SHORTEST_KEY and key.isascii() and key.isprintable() for key in keys):
        raise MocaptionError(
            f"{variable}: a key has at least {SHORTEST_KEY} ASCII characters; try `openssl rand -hex 32`"
        )
    return keys


def _digest(key: str) -> bytes:
    return hashlib.sha256(key.encode()).digest()
