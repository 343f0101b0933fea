"""mocaption score: score anyone's captions against a dataset's."""

import json
import logging
from collections.abc import Mapping
from typing import TYPE_CHECKING, Annotated, Literal

import typer

from mocaption.errors import MocaptionError

from .options import with_read_options

if TYPE_CHECKING:
    from mocaption.datasets import Clip
    from mocaption.evaluation import BertScorer
    from mocaption.motion.readers import ReadOptions

SplitOption = Annotated[str, typer.Option(help="Every clip of this split is scored.")]
ProtocolOption = Annotated[Literal["raw", "lemmatised"], typer.Option(help="How text is prepared.")]
ReportFormat = Annotated[Literal["text", "jsonl"], typer.Option("--format", help="How to print the scores.")]
BertScoreFlag = Annotated[bool, typer.Option("--bertscore", help="Add BERTScore, which downloads a model.")]
BertScoreModel = Annotated[
    str | None,
    typer.Option(metavar="NAME|DIR", help="Add BERTScore by this encoder. Default: FacebookAI/roberta-base."),
]
BertScoreLayer = Annotated[
    int | None, typer.Option(metavar="N", min=0, help="Add BERTScore at this layer. Default model's: 10.")
]

log = logging.getLogger(__name__)


@with_read_options
def score(
    manifest: Annotated[str, typer.Argument(help="A manifest or dataset folder, with reference captions.")],
    predictions: Annotated[str, typer.Argument(help="JSON Lines or CSV, with id and caption.")],
    options: "ReadOptions",
    split: SplitOption = "test",
    protocol: ProtocolOption = "raw",
    form: ReportFormat = "text",
    bertscore: BertScoreFlag = False,
    bertscore_model: BertScoreModel = None,
    bertscore_layer: BertScoreLayer = None,
) -> None:
    """Score predicted captions: BLEU-1, BLEU-4, ROUGE-L and CIDEr-D, with 95% intervals."""
    from mocaption.evaluation import read_predictions

    clips, complete = clips_to_score(manifest, split, options)
    captions = read_predictions(predictions)
    ids = {clip.id for clip in clips}
    if captions and ids.isdisjoint(captions):
        raise MocaptionError(
            f"{predictions}: none of its ids, such as {next(iter(captions))!r}, is in the split {split!r}, "
            f"whose ids are like {clips[0].id!r}"
        )
    if others := len(captions.keys() - ids):
        log.warning("not scored: %d predictions for clips that are not in the scored split", others)
    scorer = load_bertscore(bertscore, bertscore_model, bertscore_layer)
    print_report(clips, captions, protocol, form, scorer)
    if not complete:
        raise typer.Exit(1)


def clips_to_score(manifest: str, split: str, options: "ReadOptions") -> tuple[list["Clip"], bool]:
    """The split's clips, and whether every row of the dataset was usable."""
    from mocaption.datasets import read_dataset

    dataset = read_dataset(manifest, options)
    for failure in dataset.unusable:
        log.error("not scored: %s: %s", failure.id, failure.error)
    clips, left_out = dataset.for_scoring(split)
    for failure in left_out:
        log.warning("left out: %s: %s", failure.id, failure.error)
    if not clips:
        splits = ", ".join(sorted({str(clip.split) for clip in dataset.clips})) or "none"
        raise MocaptionError(f"{manifest}: no clip to score in the split {split!r}; its splits are: {splits}")
    # The public sets are known to hold unusable rows, and their protocol leaves those out.
    return clips, dataset.public_set is not None or not dataset.unusable


def load_bertscore(wanted: bool, model: str | None, layer: int | None) -> "BertScorer | None":
    """Any of the three flags asks for BERTScore."""
    if not wanted and model is None and layer is None:
        return None
    from mocaption.evaluation.bertscore import LAYER, MODEL, BertScorer
    from mocaption.pretrained import fetch, without_progress_bars

    model = model or MODEL
    if layer is None and model != MODEL:
        raise MocaptionError(f"{model}: the best layer differs by model, so give --bertscore-layer too")
    folder = fetch(model)
    with without_progress_bars():
        return BertScorer(folder, LAYER if layer is None else layer, model)


def print_report(
    clips: list["Clip"],
    captions: Mapping[str, str],
    protocol: str,
    form: str,
    scorer: "BertScorer | None",
    timing: Mapping[str, float] | None = None,
) -> None:
    from mocaption.evaluation import report

    result, timing = report(clips, captions, protocol, bertscore=scorer), timing or {}
    if form == "jsonl":
        print(json.dumps(result.as_json() | dict(timing)))
    else:
        print(result.as_text(), *(f"{name:<24}{value:6.1f}" for name, value in timing.items()), sep="\n")
