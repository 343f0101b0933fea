"""How `mocaption swap` reaches a service: by a Unix socket that only its user can open, never by HTTP."""

import asyncio
import json
import socket
from collections.abc import Awaitable, Callable, Iterator
from contextlib import chdir, contextmanager
from pathlib import Path

from mocaption.database.home import data_folder
from mocaption.errors import MocaptionError

Swap = Callable[[str | None], Awaitable[str]]


def service_name(port: int) -> str:
    return f"mocaption-{socket.gethostname()}-{port}"


@contextmanager
def control_socket(port: int) -> Iterator[socket.socket]:
    """For the process that holds `port`, so a socket of this name can only be a dead service's."""
    path = _path(port)
    with socket.socket(socket.AF_UNIX) as listener:
        try:
            path.parent.mkdir(0o700, parents=True, exist_ok=True)
            path.unlink(missing_ok=True)
            with chdir(path.parent):  # a socket's whole path may have only about 100 bytes
                listener.bind(path.name)
            path.chmod(0o600)
        except OSError as error:
            raise MocaptionError(f"{path}: {error.strerror}; set MOCAPTION_HOME to another folder") from error
        try:
            yield listener
        finally:
            path.unlink(missing_ok=True)


async def take_swaps(listener: socket.socket, swap: Swap) -> asyncio.Server:
    async def take(reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        try:
            answer = {"model": await swap(json.loads(await reader.readline())["model"])}
            writer.write(json.dumps(answer).encode())
        except MocaptionError as error:
            writer.write(json.dumps({"error": str(error)}).encode())
        finally:
            writer.close()

    return await asyncio.start_unix_server(take, sock=listener)


def request_swap(port: int, model: str | None) -> str:
    """The id of the model that the service has moved to."""
    path = _path(port)
    with socket.socket(socket.AF_UNIX) as connection:
        try:
            with chdir(path.parent):
                connection.connect(path.name)
            connection.sendall(json.dumps({"model": model}).encode() + b"\n")
            reply = connection.makefile("rb").read()
        except OSError as error:
            raise MocaptionError(
                f"no `mocaption serve` of yours answers for port {port} on this machine ({path})"
            ) from error
    answer = json.loads(reply) if reply else {"error": "the service gave no answer; see its log"}
    if "error" in answer:
        raise MocaptionError(answer["error"])
    return answer["model"]


def _path(port: int) -> Path:
    return data_folder() / "services" / f"{service_name(port)}.sock"
