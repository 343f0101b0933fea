"""mocaption jobs: send work to a Ray cluster, and follow it."""

import json
import logging
import sys
from dataclasses import asdict
from typing import TYPE_CHECKING, Annotated, Literal

import typer

from mocaption.errors import MocaptionError
from mocaption.writers.formats import printable

from ..submission import Submission
from .caption import DetailOption
from .evaluate import DataOption, PredictionsOption
from .model_options import DatabaseOption, ModelOption
from .options import Inputs, with_read_options
from .score import ProtocolOption, ReportFormat, SplitOption
from .train import Overrides, PresetArgument

if TYPE_CHECKING:
    from mocaption.motion.readers import ReadOptions

    from ..jobs_api import Job, JobsApi

LOCAL_ADDRESS = "http://127.0.0.1:8265"

app = typer.Typer(help="Send work to a Ray cluster, and follow it.", no_args_is_help=True)
submit = typer.Typer(
    help="Run a command on a cluster, with this code. Prints the job's id.", no_args_is_help=True
)
submit_db = typer.Typer(help="Change a database from the cluster.", no_args_is_help=True)
app.add_typer(submit, name="submit")
submit.add_typer(submit_db, name="db")
log = logging.getLogger(__name__)

Address = Annotated[
    str, typer.Option(metavar="URL", envvar="RAY_API_SERVER_ADDRESS", help="The cluster's Jobs API.")
]
Wait = Annotated[bool, typer.Option(help="Show the job's log until it ends, and fail if it does.")]
JobId = Annotated[str, typer.Argument(metavar="ID", help="As submit and list show it.")]
Format = Annotated[Literal["text", "jsonl"], typer.Option("--format", help="How to print jobs.")]

Output = Annotated[str, typer.Option(metavar="DIR", help="A folder or URI for the rows.")]
RowFormat = Annotated[Literal["parquet", "jsonl"], typer.Option("--format", help="How to write the rows.")]
Workers = Annotated[int | None, typer.Option(min=1, help="Default: one for each CPU, or each GPU.")]
Gpu = Annotated[bool, typer.Option("--gpu", help="Give each worker a GPU.")]
Overwrite = Annotated[bool, typer.Option("--overwrite", help="Replace the captions that are in the output.")]


@submit.command("train")
def submit_train(
    preset: PresetArgument, overrides: Overrides = None, address: Address = LOCAL_ADDRESS, wait: Wait = True
) -> None:
    """Train a captioner. The same command again resumes a run that was stopped."""
    from mocaption.config import as_plain, load_config

    from ..train.driver import with_absolute_paths

    config = with_absolute_paths(load_config(preset, overrides or ()))
    if config.address:
        raise MocaptionError("a submitted job runs where it is sent: use --address, not address=")
    submission = Submission("train", config.output, as_plain(config), [config.data.path], [config.output])
    _submit(submission, address, wait)


@submit.command("evaluate")
@with_read_options
def submit_evaluate(
    options: "ReadOptions",
    data: DataOption,
    model: ModelOption = None,
    split: SplitOption = "test",
    protocol: ProtocolOption = "raw",
    db: DatabaseOption = None,
    predictions: PredictionsOption = None,
    form: ReportFormat = "text",
    address: Address = LOCAL_ADDRESS,
    wait: Wait = True,
) -> None:
    """Caption a dataset's split and score it. The scores are in the job's log."""
    if not (model or predictions):
        raise MocaptionError("name a file for the starter model's predictions with --predictions")
    model, data = model and _absolute(model), _absolute(data)
    written = _optional_paths(db=db, predictions=predictions)
    scoring = {"split": split, "protocol": protocol, "form": form}
    parameters = {"model": model, "data": data, "options": asdict(options), **scoring, **written}
    _submit(
        Submission("evaluate", model or data, parameters, _named(model, data), [*written.values()]),
        address,
        wait,
    )


@submit.command("caption")
@with_read_options
def submit_caption(
    inputs: Inputs,
    options: "ReadOptions",
    output: Output,
    model: ModelOption = None,
    db: DatabaseOption = None,
    detail: DetailOption = None,
    form: RowFormat = "parquet",
    workers: Workers = None,
    gpu: Gpu = False,
    overwrite: Overwrite = False,
    address: Address = LOCAL_ADDRESS,
    wait: Wait = True,
) -> None:
    """Caption a library. The same command again continues where it stopped."""
    from ..library import LibraryJob

    inputs, model = [*map(_absolute, inputs)], model and _absolute(model)
    output, db = _absolute(output), db and _absolute(db)
    job = LibraryJob(inputs, model, output, options, db, detail, form, workers, gpu, overwrite)
    writes = [output, db] if db else [output]
    _submit(Submission("caption", output, asdict(job), _named(model, *inputs), writes), address, wait)


@submit_db.command("add")
def submit_add(
    files: Annotated[list[str], typer.Argument(metavar="FILE...", help="Whatever `db add` takes.")],
    db: Annotated[
        str,
        typer.Option(metavar="PATH|URL", envvar="MOCAPTION_DB", help="A Qdrant server, or a shared folder."),
    ],
    source: Annotated[
        str | None, typer.Option(metavar="NAME", help="Default: the row's source, or the file's name.")
    ] = None,
    model: ModelOption = None,
    address: Address = LOCAL_ADDRESS,
    wait: Wait = True,
) -> None:
    """Import captions."""
    files, model, db = [*map(_absolute, files)], model and _absolute(model), _absolute(db)
    parameters = {"files": files, "model": model, "db": db, "source": source}
    _submit(Submission("db-add", db, parameters, _named(model, *files), [db]), address, wait)


@app.command("list")
def list_jobs(address: Address = LOCAL_ADDRESS, form: Format = "text") -> None:
    """List the cluster's jobs, the oldest first."""
    for job in _api(address).jobs():
        _print(job, form)


@app.command()
def status(id: JobId, address: Address = LOCAL_ADDRESS, form: Format = "text") -> None:
    """Show a job's state, and why it failed."""
    _print(_api(address).job(id), form)


@app.command()
def logs(
    id: JobId,
    address: Address = LOCAL_ADDRESS,
    follow: Annotated[bool, typer.Option("--follow", "-f", help="Go on until the job ends.")] = False,
) -> None:
    """Show a job's log."""
    api = _api(address)
    for text in api.follow(id) if follow else [api.logs(id)]:
        print(text, end="", flush=True)


@app.command()
def stop(id: JobId, address: Address = LOCAL_ADDRESS, form: Format = "text") -> None:
    """Stop a job. Submitted again, training and captioning go on from where they were."""
    _print(_api(address).stop(id), form)


@app.command()
@with_read_options
def caption(
    inputs: Inputs,
    options: "ReadOptions",
    output: Output,
    model: ModelOption = None,
    db: DatabaseOption = None,
    detail: DetailOption = None,
    form: RowFormat = "parquet",
    workers: Workers = None,
    gpu: Gpu = False,
    overwrite: Overwrite = False,
) -> None:
    """Caption a library on this machine's cores, with no cluster."""
    from ..library import LibraryJob, caption_library

    if caption_library(LibraryJob(inputs, model, output, options, db, detail, form, workers, gpu, overwrite)):
        raise typer.Exit(1)


@app.command(hidden=True)
def run() -> None:
    """The entry point of every submitted job."""
    from .. import submitted

    submitted.run()


def _submit(submission: Submission, address: str, wait: bool) -> None:
    api = _api(address)
    id = api.submit(submission)
    print(id, flush=True)
    if not wait:
        return
    try:
        for text in api.follow(id):
            print(text, end="", file=sys.stderr, flush=True)
    except KeyboardInterrupt:
        log.warning("%s goes on; `mocaption jobs stop %s` would end it", id, id)
        raise
    if (job := api.job(id)).status != "SUCCEEDED":
        raise MocaptionError(f"{id} {job.status.lower()}{job.reason and ': '}{job.reason}")


def _api(address: str) -> "JobsApi":
    from ..jobs_api import JobsApi

    return JobsApi(address)


def _absolute(location: str) -> str:
    from mocaption import storage

    return storage.absolute(location)


def _named(*locations: str | None) -> list[str]:
    """The starter model has no location: every node has its own copy."""
    return [location for location in locations if location]


def _optional_paths(**locations: str | None) -> dict[str, str]:
    return {name: _absolute(location) for name, location in locations.items() if location}


def _print(job: "Job", form: str) -> None:
    line = f"{job.id}  {job.status:9}  {job.started}  {job.target}  {job.reason}".rstrip()
    print(json.dumps(asdict(job)) if form == "jsonl" else printable(line))
