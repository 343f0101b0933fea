"""How every command prints its results: these to standard output, and failures to standard error too."""

import sys
from collections.abc import Iterable, Iterator
from enum import StrEnum
from typing import Annotated

import typer

from mocaption import writers
from mocaption.results import Failure
from mocaption.writers.formats import printable


class Format(StrEnum):
    TEXT = "text"
    JSONL = "jsonl"
    CSV = "csv"


FormatOption = Annotated[Format, typer.Option("--format", help="How to write the results.")]


def print_outcomes(outcomes: Iterable[writers.Outcome], kind: writers.Kind, output_format: Format) -> None:
    """Print every outcome as it arrives, then exit with status 1 if any was a failure."""
    failures = 0

    def reported() -> Iterator[writers.Outcome]:
        nonlocal failures
        for outcome in outcomes:
            if isinstance(outcome, Failure):
                failures += 1
                named = (
                    outcome.error
                    if outcome.error.startswith(outcome.id)
                    else f"{outcome.id}: {outcome.error}"
                )
                print(f"error: {printable(named)}", file=sys.stderr)
            yield outcome

    writers.write(reported(), kind, output_format, sys.stdout)
    if failures:
        raise typer.Exit(1)
