"""The mocaption command. Each command imports what it needs when it runs, so that --help is instant."""

import gc
import logging
import sys

import typer

from mocaption.errors import MocaptionError

from . import caption, db, describe, evaluate, inspect, jobs, score, serve, train

OBJECTS_BETWEEN_COLLECTIONS = 50_000

app = typer.Typer(
    help="Turn 3D human motion into words.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)
for command in (
    caption.caption,
    caption.align,
    describe.describe,
    inspect.inspect,
    train.train,
    evaluate.evaluate,
    score.score,
    serve.serve,
    serve.swap,
):
    app.command()(command)
app.add_typer(db.app, name="db")
app.add_typer(jobs.app, name="jobs")


def main() -> None:
    sys.stdout.reconfigure(errors="backslashreplace")  # type: ignore[union-attr]
    log = logging.getLogger("mocaption")
    log.addHandler(logging.StreamHandler())
    log.setLevel(logging.INFO)
    log.propagate = False
    # Importing torch makes half a million objects that never die. Scanning them costs a second in all.
    gc.set_threshold(OBJECTS_BETWEEN_COLLECTIONS)
    try:
        app(prog_name="mocaption")
    except MocaptionError as error:
        sys.exit(f"error: {error}")
    finally:
        gc.freeze()
