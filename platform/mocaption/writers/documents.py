"""Results in any format, as the bytes of one file or saved to a path or URI."""

import io
import os
from collections.abc import Callable, Iterable
from itertools import islice
from typing import TYPE_CHECKING, TypeAlias

from mocaption.errors import MocaptionError
from mocaption.results import Failure, Result
from mocaption.writers.formats import FORMATS, printable, write
from mocaption.writers.names import FileNames
from mocaption.writers.page import to_html
from mocaption.writers.subtitles import to_srt, to_vtt

if TYPE_CHECKING:
    from mocaption.motion import Motion

Captioned: TypeAlias = "tuple[Result, Motion] | Failure"


def to_png(result: Result, motion: "Motion") -> bytes:
    """The frozen-in-time picture: poses along the path, coloured by phrase."""
    from mocaption.writers import picture

    return picture.draw(result, motion)


_ONE_RESULT_A_FILE: dict[str, Callable[[Result, "Motion"], bytes]] = {
    "srt": lambda result, _: to_srt(result).encode(),
    "vtt": lambda result, _: to_vtt(result).encode(),
    "png": to_png,
}
_ALL_FORMATS = (*FORMATS, "html", *_ONE_RESULT_A_FILE)


def render(outcomes: Iterable[Captioned], format_name: str) -> bytes | None:
    """One file's content. None if the format holds a single result, and there is none."""
    _check_format(format_name)
    if format_name in FORMATS:
        lines = io.StringIO()
        write(without_motion(outcomes), Result, format_name, lines)
        return lines.getvalue().encode()
    if format_name == "html":
        return to_html(outcomes).encode()
    found = list(islice(_successes(outcomes), 2))
    if len(found) > 1:
        raise MocaptionError(
            f"{format_name} holds one result a file, and {printable(found[1][0].id)} is a second; "
            "give --output FOLDER to write a file for each"
        )
    return _ONE_RESULT_A_FILE[format_name](*found[0]) if found else None


def save(outcomes: Iterable[Captioned], format_name: str, output: str | os.PathLike[str]) -> list[str]:
    """Write one file, or a folder's file for each result, and return their locations.

    For srt, vtt and png, `output` is a folder if it is one already, ends in a slash or has no extension.
    Each file is written whole or not at all.
    """
    from mocaption import storage

    _check_format(format_name)
    location = os.fspath(output)
    if not _names_folder(location, format_name):
        content = render(outcomes, format_name)
        if content is None:
            return []
        # The write ends in a rename, which would replace a link rather than the file behind it.
        storage.write_bytes(os.path.realpath(location) if os.path.islink(location) else location, content)
        return [location]
    names, written = FileNames(format_name), []
    for result, motion in _successes(outcomes):
        written.append(storage.join(location, names.claim(result.id)))
        storage.write_bytes(written[-1], _ONE_RESULT_A_FILE[format_name](result, motion))
    return written


def without_motion(outcomes: Iterable[Captioned]) -> Iterable[Result | Failure]:
    return (outcome if isinstance(outcome, Failure) else outcome[0] for outcome in outcomes)


def _successes(outcomes: Iterable[Captioned]) -> Iterable[tuple[Result, "Motion"]]:
    return (outcome for outcome in outcomes if not isinstance(outcome, Failure))


def _check_format(format_name: str) -> None:
    if format_name not in _ALL_FORMATS:
        raise MocaptionError(
            f"there is no output format {format_name!r}; choose from {', '.join(_ALL_FORMATS)}"
        )


def _names_folder(location: str, format_name: str) -> bool:
    """Also refuses a place that can't take the format, before any result is asked for."""
    from pyarrow.fs import FileType

    from mocaption import storage

    if not location:
        raise MocaptionError("--output is empty; give a file or a folder")
    found = storage.info(location).type
    if found == FileType.Unknown:
        raise MocaptionError(f"{location}: not a plain file or a folder; leave --output out to print")
    is_folder = found == FileType.Directory or location.endswith("/")
    if format_name in _ONE_RESULT_A_FILE:
        return is_folder or (found == FileType.NotFound and not os.path.splitext(location)[1])
    if is_folder:
        raise MocaptionError(f"{location}: a folder, but {format_name} holds every result in one file")
    return False
