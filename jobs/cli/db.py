"""mocaption db: grow, search and maintain the caption database."""

import io
import json
import logging
import sys
from dataclasses import asdict
from typing import TYPE_CHECKING, Annotated

import typer

from mocaption.errors import MocaptionError

from .db_add import add, expand
from .db_options import Format, open_model, print_counts
from .model_options import DatabaseOption, ModelOption

if TYPE_CHECKING:
    from mocaption.database import Catalogue

app = typer.Typer(help="Grow, search and maintain the caption database.", no_args_is_help=True)
log = logging.getLogger(__name__)

app.command()(add)
app.command()(expand)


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
    with open_database(db, open_model(model)) as database:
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
    print_counts(form, removed=removed)
    if source is not None and not removed:
        raise _no_such(source)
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

    lines = io.BytesIO()
    with _catalogue(db, model) as catalogue:
        if source is not None and not catalogue.page(source, limit=1).entries:
            raise _no_such(source)
        if file is None:
            sys.stdout.writelines(catalogue.export(source))
            return
        lines.writelines(line.encode() for line in catalogue.export(source))
    storage.write_bytes(file, content := lines.getvalue())
    log.info("wrote %d entries to %s", content.count(b"\n"), file)


@app.command()
def reindex(model: ModelOption = None, db: DatabaseOption = None, form: Format = "text") -> None:
    """Move a database to a model, keeping the entries that were added."""
    from mocaption.database import CaptionDatabase, default_location, open_database, open_store

    folder = open_model(model)
    with CaptionDatabase(open_store(db or default_location(folder.id)), folder.embedder) as database:
        if db or database.store.current():  # A model's default database is made for it on first opening.
            database.reindex(folder)
    with open_database(db, folder) as database:
        _print_stats(form, database)


def _catalogue(location: str | None, model: str | None) -> "Catalogue":
    """A database that exists can be read and pruned with any model, or none."""
    from mocaption.database import Catalogue, open_database, open_store

    if location:
        store = open_store(location)
        if not model or store.current():
            return Catalogue(store)
        store.close()
    return open_database(location, open_model(model))


def _no_such(source: str) -> MocaptionError:
    return MocaptionError(f"no entry has the source {source!r}; `mocaption db stats` lists the sources")


def _print_stats(form: str, catalogue: "Catalogue") -> None:
    found = catalogue.stats()
    if form == "jsonl":
        print(json.dumps(asdict(found)))
        return
    print(f"{found.location}: {found.entries} entries")
    print(f"model {found.model}, encoder {found.fingerprint[:12]}, {found.dimension} dimensions")
    for source, count in found.sources.items():
        print(f"{count:9}  {source}")
