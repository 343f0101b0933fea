"""mocaption db: grow, search and maintain the caption database."""

import json
import logging
import sys
from dataclasses import asdict
from typing import TYPE_CHECKING, Annotated, Literal

import typer

from mocaption.errors import MocaptionError

from .model_options import DatabaseOption, ModelOption

if TYPE_CHECKING:
    from mocaption.database import Catalogue, Model

app = typer.Typer(help="Grow, search and maintain the caption database.", no_args_is_help=True)
log = logging.getLogger(__name__)

Format = Annotated[Literal["text", "jsonl"], typer.Option("--format", help="How to print the result.")]


@app.command()
def add(
    files: Annotated[
        list[str], typer.Argument(metavar="FILE...", help="CSV or JSON Lines, with caption and low_level.")
    ],
    source: Annotated[
        str | None, typer.Option(metavar="NAME", help="Default: the row's source, or the file's name.")
    ] = None,
    model: ModelOption = None,
    db: DatabaseOption = None,
    form: Format = "text",
) -> None:
    """Add captions with their low-level text. The next caption can use them."""
    from mocaption.database import open_database, read_entries

    folder = _model(model)
    entries, rejected, unreadable = [], 0, 0
    for file in files:
        try:
            found, rejections = read_entries(file, source)
        except MocaptionError as error:
            log.error("error: %s", error)
            unreadable += 1
            continue
        for rejection in rejections:
            log.error("rejected: %s", rejection)
        entries += found
        rejected += len(rejections)
    if unreadable < len(files):
        with open_database(db, folder) as database:
            _print_counts(form, **asdict(database.add(entries)), rejected=rejected)
    if rejected or unreadable:
        raise typer.Exit(1)


@app.command()
def search(
    query: Annotated[str, typer.Argument(help="Low-level text: what the limbs do.")],
    k: Annotated[int, typer.Option("-k", "--k", min=1, help="How many captions to show.")] = 5,
    model: ModelOption = None,
    db: DatabaseOption = None,
    form: Format = "text",
) -> None:
    """Show the captions that a low-level text retrieves."""
    from mocaption.database import open_database

    if not query.strip():
        raise MocaptionError("the query is empty")
    with open_database(db, _model(model)) as database:
        [matches] = database.search([query], k)
    for match in matches:
        entry = match.entry
        if form == "jsonl":
            print(json.dumps({"id": entry.id, "score": match.score, **entry.as_json()}))
        else:
            print(f"{match.score:.3f}  {entry.caption}  [{entry.source}, {entry.id}]")


@app.command()
def stats(model: ModelOption = None, db: DatabaseOption = None, form: Format = "text") -> None:
    """Count the entries of each source."""
    with _catalogue(db, model) as catalogue:
        _print_stats(form, catalogue)


@app.command()
def remove(
    ids: Annotated[
        list[str] | None, typer.Argument(metavar="[ID]...", help="As search and export show them.")
    ] = None,
    source: Annotated[str | None, typer.Option(metavar="NAME", help="Remove all of this source.")] = None,
    model: ModelOption = None,
    db: DatabaseOption = None,
    form: Format = "text",
) -> None:
    """Remove entries by id, or undo an import."""
    if bool(ids) == (source is not None):
        raise MocaptionError("give either the ids of entries or --source NAME")
    with _catalogue(db, model) as catalogue:
        removed = catalogue.remove(source=source, ids=ids or ())
    _print_counts(form, removed=removed)
    if source is not None and not removed:
        raise MocaptionError(f"no entry has the source {source!r}; `mocaption db stats` lists the sources")
    if ids and (absent := len(set(ids)) - removed):
        raise MocaptionError(f"{absent} of the ids were not in the database")


@app.command()
def export(
    file: Annotated[str | None, typer.Argument(help="Where to write. Default: standard output.")] = None,
    source: Annotated[str | None, typer.Option(metavar="NAME", help="Export only this source.")] = None,
    model: ModelOption = None,
    db: DatabaseOption = None,
) -> None:
    """Write the entries as JSON Lines, which `db add` restores."""
    from mocaption import storage

    with _catalogue(db, model) as catalogue:
        lines = list(catalogue.export(source))
    if source is not None and not lines:
        raise MocaptionError(f"no entry has the source {source!r}; `mocaption db stats` lists the sources")
    if file is None:
        sys.stdout.writelines(lines)
    else:
        storage.write_bytes(file, "".join(lines).encode())
        log.info("wrote %d entries to %s", len(lines), file)


@app.command()
def reindex(model: ModelOption = None, db: DatabaseOption = None, form: Format = "text") -> None:
    """Move a database to a model, keeping the entries that were added."""
    from mocaption.database import CaptionDatabase, default_location, open_database, open_store

    folder = _model(model)
    with CaptionDatabase(open_store(db or default_location(folder.id)), folder.embedder) as database:
        if db or database.store.current():  # A model's default database is made for it on first opening.
            database.reindex(folder)
    with open_database(db, folder) as database:
        _print_stats(form, database)


def _model(location: str | None) -> "Model":
    from mocaption.models.folder import ModelFolder

    if not location:
        raise MocaptionError("name a trained model with --model DIR, or in MOCAPTION_MODEL")
    return ModelFolder(location)


def _catalogue(location: str | None, model: str | None) -> "Catalogue":
    """A database that exists can be read and pruned with any model, or none."""
    from mocaption.database import Catalogue, open_database, open_store

    if location:
        store = open_store(location)
        if not model or store.current():
            return Catalogue(store)
        store.close()
    return open_database(location, _model(model))


def _print_counts(form: str, **counts: int) -> None:
    text = ", ".join(f"{name}: {count}" for name, count in counts.items())
    print(json.dumps(counts) if form == "jsonl" else text)


def _print_stats(form: str, catalogue: "Catalogue") -> None:
    found = catalogue.stats()
    if form == "jsonl":
        print(json.dumps(asdict(found)))
        return
    print(f"{found.location}: {found.entries} entries")
    print(f"model {found.model}, encoder {found.fingerprint[:12]}, {found.dimension} dimensions")
    for source, count in found.sources.items():
        print(f"{count:9}  {source}")
