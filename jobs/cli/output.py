"""How every command gives its results: to standard output or --output, and failures to standard error too."""

import logging
import sys
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from enum import StrEnum
from typing import Annotated, TypeVar

import typer

from mocaption import writers
from mocaption.errors import MocaptionError
from mocaption.results import Failure, Result
from mocaption.writers.documents import without_motion
from mocaption.writers.formats import printable

log = logging.getLogger(__name__)
Item = TypeVar("Item")


class Format(StrEnum):
    TEXT = "text"
    JSONL = "jsonl"
    CSV = "csv"


class ResultFormat(StrEnum):
    TEXT = "text"
    JSONL = "jsonl"
    CSV = "csv"
    SRT = "srt"
    VTT = "vtt"
    HTML = "html"
    PNG = "png"


FormatOption = Annotated[Format, typer.Option("--format", help="How to write the results.")]
ResultFormatOption = Annotated[ResultFormat, typer.Option("--format", help="How to write the results.")]
OutputOption = Annotated[
    str | None,
    typer.Option(
        "--output",
        metavar="PATH",
        help="A file or URI; for srt, vtt and png, also a folder for one file a result. Default: print.",
    ),
]


def print_outcomes(outcomes: Iterable[writers.Outcome], kind: writers.Kind, output_format: Format) -> None:
    """Print every outcome as it arrives, then exit with status 1 if any was a failure."""
    with _failures_reported(outcomes) as reported:
        writers.write(reported, kind, output_format, sys.stdout)


def print_results(
    outcomes: Iterable[writers.Captioned], output_format: ResultFormat, output: str | None = None
) -> None:
    """Print or save every result, then exit with status 1 if any input failed."""
    with _failures_reported(outcomes) as reported:
        if output is not None and output != "-":
            for location in writers.save(reported, str(output_format), output):
                log.info("wrote %s", printable(location))
        elif output_format in writers.FORMATS:
            writers.write(without_motion(reported), Result, output_format, sys.stdout)
        elif output_format == ResultFormat.PNG and sys.stdout.isatty():
            raise MocaptionError("a PNG can't be printed to a terminal; give --output FILE, or redirect it")
        elif content := writers.render(reported, str(output_format)):
            sys.stdout.buffer.write(content)
            sys.stdout.buffer.flush()


@contextmanager
def _failures_reported(outcomes: Iterable[Item]) -> Iterator[Iterator[Item]]:
    """Name each failure as it passes, and exit with status 1 at the end if there was one."""
    failures = 0

    def reported() -> Iterator[Item]:
        nonlocal failures
        for outcome in outcomes:
            if isinstance(outcome, Failure):
                failures += 1
                prefix = "" if outcome.error.startswith(outcome.id) else f"{outcome.id}: "
                print(f"error: {printable(prefix + outcome.error)}", file=sys.stderr)
            yield outcome

    yield reported()
    if failures:
        raise typer.Exit(1)
