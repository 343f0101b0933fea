"""Results as text. Each format turns a stream of outcomes into a stream of lines, so nothing piles up."""

from collections.abc import Callable, Iterable
from typing import TextIO

from mocaption.errors import MocaptionError
from mocaption.writers.formats import Kind, Outcome, csv_lines, jsonl_lines, text_lines

FORMATS: dict[str, Callable[[Iterable[Outcome], Kind], Iterable[str]]] = {
    "text": lambda outcomes, _: text_lines(outcomes),
    "jsonl": lambda outcomes, _: jsonl_lines(outcomes),
    "csv": csv_lines,
}


def write(outcomes: Iterable[Outcome], kind: Kind, format_name: str, stream: TextIO) -> None:
    """Write each outcome as soon as it arrives. `kind` is the type of those that are not failures."""
    if format_name not in FORMATS:
        raise MocaptionError(f"there is no output format {format_name!r}; choose from {', '.join(FORMATS)}")
    for line in FORMATS[format_name](outcomes, kind):
        stream.write(line)
        stream.flush()


__all__ = ["FORMATS", "Kind", "Outcome", "write"]
