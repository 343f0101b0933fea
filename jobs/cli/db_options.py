"""What the db commands share."""

import json
from typing import TYPE_CHECKING, Annotated, Literal

import typer

if TYPE_CHECKING:
    from mocaption.models.folder import ModelFolder

Format = Annotated[Literal["text", "jsonl"], typer.Option("--format", help="How to print the result.")]


def open_model(location: str | None) -> "ModelFolder":
    from mocaption.models.folder import ModelFolder

    return ModelFolder(location)


def print_counts(form: str, **counts: int) -> None:
    text = ", ".join(f"{name}: {count}" for name, count in counts.items())
    print(json.dumps(counts) if form == "jsonl" else text)
