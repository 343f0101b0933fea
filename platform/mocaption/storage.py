"""The one filesystem layer. A location is a local path or a URI that pyarrow knows, such as s3://."""

import os
import posixpath
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from pathlib import Path
from urllib.parse import urlsplit

from pyarrow import fs

from mocaption.errors import MocaptionError


def is_remote(location: str) -> bool:
    return "://" in location and not location.startswith("file://")


def absolute(location: str) -> str:
    """The same place, as a process in another working directory must name it."""
    if is_remote(location):
        return location.rstrip("/")
    return os.path.abspath(os.path.expanduser(location.removeprefix("file://")))


def join(location: str, *names: str) -> str:
    return posixpath.join(location, *names)


def parent(location: str) -> str:
    return posixpath.dirname(location)


def resolve(location: str) -> tuple[fs.FileSystem, str]:
    if not is_remote(location):
        return fs.LocalFileSystem(), absolute(location)
    scheme, _, path = location.partition("://")
    if urlsplit(location).username:
        raise MocaptionError(f"a {scheme}:// location must not hold credentials; set them in the environment")
    return _bucket_filesystem(scheme, path.partition("/")[0]), path.rstrip("/")


@cache
def _bucket_filesystem(scheme: str, bucket: str) -> fs.FileSystem:
    with _naming(f"{scheme}://{bucket}"):
        return fs.FileSystem.from_uri(f"{scheme}://{bucket}")[0]


@contextmanager
def _naming(location: str) -> Iterator[None]:
    try:
        yield
    except FileNotFoundError as error:
        raise MocaptionError(f"{location}: no such file or folder") from error
    except (OSError, ValueError) as error:
        raise MocaptionError(f"{location}: {error}") from error


def info(location: str) -> fs.FileInfo:
    filesystem, path = resolve(location)
    with _naming(location):
        return filesystem.get_file_info(path)


def exists(location: str) -> bool:
    return info(location).type != fs.FileType.NotFound


def is_folder(location: str) -> bool:
    return info(location).type == fs.FileType.Directory


def list_files(folder: str) -> list[str]:
    """Every file below a folder, relative to it and sorted. A missing folder has none."""
    return sorted(name for name, found in _listing(folder, recursive=True) if found.is_file)


def list_names(folder: str) -> list[str]:
    """The files and folders directly in a folder, sorted. A missing folder has none."""
    return sorted(name for name, _ in _listing(folder, recursive=False))


def _listing(folder: str, recursive: bool) -> list[tuple[str, fs.FileInfo]]:
    filesystem, path = resolve(folder)
    with _naming(folder):
        found = filesystem.get_file_info(fs.FileSelector(path, recursive=recursive, allow_not_found=True))
    return [(posixpath.relpath(item.path, path), item) for item in found]


def read_bytes(location: str) -> bytes:
    filesystem, path = resolve(location)
    with _naming(location), filesystem.open_input_stream(path, compression=None) as stream:
        return stream.read()


def write_bytes(location: str, content: bytes) -> None:
    """Write a whole file or nothing: a reader never sees a part."""
    filesystem, path = resolve(location)
    # An object store publishes an upload only when it is complete; a disk needs a rename.
    staged = path if is_remote(location) else f"{path}.{os.getpid()}.partial"
    with _naming(location):
        if staged != path:
            filesystem.create_dir(posixpath.dirname(path))
        with filesystem.open_output_stream(staged, compression=None) as stream:
            stream.write(content)
        if staged != path:
            filesystem.move(staged, path)


def remove(location: str) -> None:
    """Delete a file or a folder, if it is there."""
    filesystem, path = resolve(location)
    with _naming(location):
        if is_folder(location):
            filesystem.delete_dir(path)
        elif exists(location):
            filesystem.delete_file(path)


@contextmanager
def local_file(location: str) -> Iterator[Path]:
    """A file on this machine's disk, for libraries that need one."""
    if not is_remote(location):
        yield Path(absolute(location))
        return
    with tempfile.TemporaryDirectory() as folder:
        copy = Path(folder, posixpath.basename(location))
        copy.write_bytes(read_bytes(location))
        yield copy
