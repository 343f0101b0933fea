"""mocaption evaluate: caption a dataset's split, and score the captions."""

import logging
from io import StringIO
from typing import TYPE_CHECKING, Annotated

import typer

from mocaption.results import Detail, Failure, Result

from .model_options import DatabaseOption, ModelOption
from .options import with_read_options
from .score import (
    BertScoreFlag,
    BertScoreLayer,
    BertScoreModel,
    ProtocolOption,
    ReportFormat,
    SplitOption,
    clips_to_score,
    load_bertscore,
    print_report,
)

if TYPE_CHECKING:
    from mocaption.datasets import Clip
    from mocaption.motion.readers import ReadOptions
    from mocaption.pipeline import Captioner

DataOption = Annotated[str, typer.Option(metavar="PATH", help="A manifest or dataset folder.")]
PredictionsOption = Annotated[
    str | None,
    typer.Option(
        metavar="FILE",
        help="Where to write them. Default: predictions/ in --model, or else here.",
    ),
]

log = logging.getLogger(__name__)


@with_read_options
def evaluate(
    options: "ReadOptions",
    data: DataOption,
    model: ModelOption = None,
    split: SplitOption = "test",
    protocol: ProtocolOption = "raw",
    db: DatabaseOption = None,
    predictions: PredictionsOption = None,
    form: ReportFormat = "text",
    bertscore: BertScoreFlag = False,
    bertscore_model: BertScoreModel = None,
    bertscore_layer: BertScoreLayer = None,
) -> None:
    """Caption every clip of a split, write the predictions, and score them."""
    import hashlib
    import tempfile

    from tqdm import tqdm

    from mocaption import storage, writers
    from mocaption.pipeline import Captioner

    clips, complete = clips_to_score(data, split, options)
    scorer = load_bertscore(bertscore, bertscore_model, bertscore_layer)  # a wrong name fails before the work
    # A fresh database holds the training entries alone, so that a score never depends on what was added.
    with tempfile.TemporaryDirectory() as scratch, Captioner.load(model, db or scratch) as captioner:
        outcomes = list(
            tqdm(captioner.stream(clips, detail=Detail.SUMMARY), total=len(clips), unit="clip", disable=None)
        )
        timing = _timing(captioner, clips)
    failures = [outcome for outcome in outcomes if isinstance(outcome, Failure)]
    for failure in failures:
        log.error("scored as empty: %s", failure.error)
    captions = {o.id: o.caption for o in outcomes if isinstance(o, Result)}
    print_report(clips, captions, protocol, form, scorer, timing)

    digest = hashlib.sha256(f"{storage.absolute(data)} {db} {captioner.model.id}".encode()).hexdigest()[:8]
    destination = predictions or storage.join(
        _predictions_folder(captioner.model.reference), f"{split}-{digest}.jsonl"
    )
    lines = StringIO()
    writers.write(outcomes, Result, "jsonl", lines)
    storage.write_bytes(destination, lines.getvalue().encode())
    log.info("the predictions are in %s", destination)
    if failures or not complete:
        raise typer.Exit(1)


def _predictions_folder(model: str | None) -> str:
    """Beside a model, but never inside the installed package, where the starter is."""
    from mocaption import storage

    return storage.join(model, "predictions") if model else "predictions"


def _timing(captioner: "Captioner", clips: list["Clip"]) -> dict[str, float]:
    """For clips with true times: how well their own captions are aligned, and how well the model's are."""
    from mocaption.evaluation.timing import score_timing

    timed = [clip for clip in clips if clip.spans or clip.event]
    if not timed or not captioner.model.config.times_words:
        return {}
    generated = captioner.caption(timed, detail=Detail.ACTIONS)
    return {
        prefix + name: value
        for prefix, outcomes in (("", captioner.align(timed)), ("generated_", generated))
        for name, value in score_timing(timed, {o.id: o for o in outcomes if isinstance(o, Result)}).items()
    }
