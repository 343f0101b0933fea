"""mocaption db add and expand: captions in, with the low-level text that they lack."""

import logging
from collections.abc import Sequence
from typing import TYPE_CHECKING, Annotated

import typer

from mocaption.errors import MocaptionError
from mocaption.writers.formats import printable

from .db_options import Format, open_model, print_counts
from .model_options import DatabaseOption, ModelOption

if TYPE_CHECKING:
    from mocaption.database import Draft, Expander, ImportReport, Rejection
    from mocaption.models.folder import ModelFolder

ENTRIES_PREVIEWED = 20

log = logging.getLogger(__name__)

Sources = Annotated[
    list[str] | None,
    typer.Argument(
        metavar="[SOURCE]...",
        help="Text, CSV, JSON Lines, Parquet, Markdown or HTML: files, folders, URIs or URLs.",
    ),
]
Llm = Annotated[
    str | None,
    typer.Option(
        metavar="NAME", help="Expand by this language model. Default: offline, from similar captions."
    ),
]
LlmUrl = Annotated[
    str | None,
    typer.Option(metavar="URL", help="The OpenAI-compatible endpoint that has --llm. Default: run it here."),
]


def add(
    files: Sources = None,
    glossary: Annotated[
        bool, typer.Option("--glossary", help="Add the glossary that comes with mocaption.")
    ] = False,
    source: Annotated[
        str | None, typer.Option(metavar="NAME", help="Default: the row's source, or the file's name.")
    ] = None,
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Report, but change nothing.")] = False,
    llm: Llm = None,
    llm_url: LlmUrl = None,
    address: Annotated[
        str | None,
        typer.Option(metavar="HOST:PORT", help="The Ray cluster for a large import. Default: this machine."),
    ] = None,
    workers: Annotated[
        int | None, typer.Option(min=1, help="Run on Ray with this many, however small the import.")
    ] = None,
    model: ModelOption = None,
    db: DatabaseOption = None,
    form: Format = "text",
) -> None:
    """Add captions, and write the low-level text that they lack. The next caption can use them."""
    from mocaption.database import GLOSSARY, open_database

    from ..importing import Pool, import_drafts

    locations = [*(files or ()), *([GLOSSARY] if glossary else ())]
    if not locations:
        raise MocaptionError("name a file, folder or URL to add, or give --glossary")
    folder, expander = open_model(model), _llm(llm, llm_url)
    drafts, rejected, unreadable = _read(locations, source)
    _name(rejected)
    if unreadable == len(locations):
        raise typer.Exit(1)
    if dry_run:
        report = _rehearse(drafts, folder, db, by_llm=expander is not None)
    else:
        with open_database(db, folder) as database:
            report = import_drafts(database, folder, drafts, expander, Pool(address, workers))
    _name(report.rejected)
    if report.unexpanded:
        log.info(
            "%d caption(s) are like nothing known, and stand as their own low-level text", report.unexpanded
        )
    rejected += report.rejected
    print_counts(form, added=report.added, duplicates=report.duplicates, rejected=len(rejected))
    if rejected or unreadable:
        raise typer.Exit(1)


def expand(
    dataset: Annotated[str, typer.Argument(help="A manifest, or a HumanML3D or KIT-ML folder.")],
    output: Annotated[str, typer.Option(metavar="FILE", help="The JSON Lines manifest to write.")],
    llm: Llm = None,
    llm_url: LlmUrl = None,
    model: ModelOption = None,
    form: Format = "text",
) -> None:
    """Write a training set's manifest, with low-level text expanded from its captions."""
    from mocaption import storage
    from mocaption.database import Rejection
    from mocaption.database.offline import offline_expander
    from mocaption.datasets import read_dataset

    from ..expanding import with_low_level, write_manifest

    if not output.lower().endswith(".jsonl") or storage.absolute(output) == storage.absolute(dataset):
        raise MocaptionError(f"{output}: the output must be a .jsonl file, and not the dataset itself")
    expander = _llm(llm, llm_url) or offline_expander(open_model(model))
    found = read_dataset(dataset)
    _name([Rejection(failure.id, failure.error) for failure in found.unusable])
    if not found.clips:
        raise MocaptionError(f"{dataset}: there are no clips with captions")
    clips, unexpanded = with_low_level(found.clips, expander)
    write_manifest(clips, output)
    for rejection in unexpanded:
        log.warning("will be measured instead: %s", printable(str(rejection)))
    given = sum(bool(clip.low_level) for clip in found.clips)
    expanded = len(clips) - given - len(unexpanded)
    print_counts(form, expanded=expanded, given=given, measured=len(unexpanded), rejected=len(found.unusable))
    if found.unusable:
        raise typer.Exit(1)


def _llm(name: str | None, url: str | None) -> "Expander | None":
    from mocaption.database import llm_expander

    if url and not name:
        raise MocaptionError("name the endpoint's model with --llm NAME")
    return llm_expander(name, url) if name else None


def _read(locations: Sequence[str], source: str | None) -> tuple[list["Draft"], list["Rejection"], int]:
    """The sources' drafts and rejected rows, and how many of the sources could not be read at all."""
    from mocaption.database import read_source

    drafts, rejected, unreadable = [], [], 0
    for location in locations:
        try:
            found, rejections = read_source(location, source)
        except MocaptionError as error:
            log.error("error: %s", printable(str(error)))
            unreadable += 1
        else:
            drafts += found
            rejected += rejections
    return drafts, rejected, unreadable


def _rehearse(
    drafts: Sequence["Draft"], model: "ModelFolder", db: str | None, by_llm: bool
) -> "ImportReport":
    """No language model is asked: that may cost money, and would write to the cache."""
    from mocaption.database import ImportReport, importing
    from mocaption.database.offline import offline_expander
    from mocaption.database.preview import preview

    fresh, passed_over = preview(db, model, drafts)
    fresh, refused = (fresh, ImportReport()) if by_llm else importing.expand(fresh, offline_expander(model))
    for draft in fresh[:ENTRIES_PREVIEWED]:
        log.info(
            "would add: %s: %s", draft.caption, draft.low_level or "(to be written by the language model)"
        )
    log.info("this is a dry run: nothing was changed")
    return ImportReport.total([passed_over, refused, ImportReport(added=len(fresh))])


def _name(rejections: Sequence["Rejection"]) -> None:
    for rejection in rejections:
        log.error("rejected: %s", printable(str(rejection)))
