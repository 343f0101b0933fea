"""mocaption score: score anyone's captions against a dataset's."""

import json
import logging
from collections.abc import Mapping
from typing import TYPE_CHECKING, Annotated, Literal

import typer

from mocaption.errors import MocaptionError

if TYPE_CHECKING:
    from mocaption.datasets import Clip

SplitOption = Annotated[str, typer.Option(help="Every clip of this split is scored.")]
ProtocolOption = Annotated[Literal["raw", "lemmatised"], typer.Option(help="How text is prepared.")]
ReportFormat = Annotated[Literal["text", "jsonl"], typer.Option("--format", help="How to print the scores.")]

log = logging.getLogger(__name__)


def score(
    manifest: Annotated[str, typer.Argument(help="A manifest or dataset folder, with reference captions.")],
    predictions: Annotated[str, typer.Argument(help="JSON Lines or CSV, with id and caption.")],
    split: SplitOption = "test",
    protocol: ProtocolOption = "raw",
    form: ReportFormat = "text",
) -> None:
    """Score predicted captions: BLEU-1, BLEU-4, ROUGE-L and CIDEr-D, with 95% intervals."""
    from mocaption.evaluation import read_predictions

    clips, complete = clips_to_score(manifest, split)
    captions = read_predictions(predictions)
    ids = {clip.id for clip in clips}
    if captions and ids.isdisjoint(captions):
        raise MocaptionError(
            f"{predictions}: none of its ids, such as {next(iter(captions))!r}, is in the split {split!r}, "
            f"whose ids are like {clips[0].id!r}"
        )
    if others := len(captions.keys() - ids):
        log.warning("not scored: %d predictions for clips that are not in the scored split", others)
    print_report(clips, captions, protocol, form)
    if not complete:
        raise typer.Exit(1)


def clips_to_score(manifest: str, split: str) -> tuple[list["Clip"], bool]:
    """The split's clips, and whether every row of the dataset was usable."""
    from mocaption.datasets import read_dataset

    dataset = read_dataset(manifest)
    for failure in dataset.unusable:
        log.error("not scored: %s: %s", failure.id, failure.error)
    clips, left_out = dataset.for_scoring(split)
    for failure in left_out:
        log.warning("left out: %s: %s", failure.id, failure.error)
    if not clips:
        splits = ", ".join(sorted({str(clip.split) for clip in dataset.clips})) or "none"
        raise MocaptionError(f"{manifest}: no clip to score in the split {split!r}; its splits are: {splits}")
    return clips, not dataset.unusable


def print_report(clips: list["Clip"], captions: Mapping[str, str], protocol: str, form: str) -> None:
    from mocaption.evaluation import report

    result = report(clips, captions, protocol)
    print(json.dumps(result.as_json()) if form == "jsonl" else result.as_text())
