"""Captioning a library of motion: Ray Data over a pool of actors that each hold the model.

The clips are cut into numbered parts. Actors caption them and the driver alone writes them, so a
part that Ray computes twice, or that a later attempt finds done, is in the output exactly once.
"""

import hashlib
import logging
import time
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any

from mocaption import storage
from mocaption.database import open_database
from mocaption.datasets import Clip, find_clips
from mocaption.errors import MocaptionError
from mocaption.models.folder import ModelFolder
from mocaption.motion.readers import ReadOptions
from mocaption.pipeline import Captioner
from mocaption.results import Detail, Failure, Result

from .claims import claim
from .cluster import connect
from .library_folder import FAILURES, LibraryFolder, TableFormat

if TYPE_CHECKING:
    from mocaption.serving.owner import SharedDatabase

CLIPS_PER_PART = 128
FAILURES_SHOWN = 10
SECONDS_BETWEEN_LINES = 10

Part = Sequence[Clip | Failure]

log = logging.getLogger("mocaption")


@dataclass(frozen=True)
class LibraryJob:
    inputs: Sequence[str]
    model: str | None  # None is the starter
    output: str
    options: ReadOptions
    db: str | None = None
    detail: Detail | None = None
    format: TableFormat = "parquet"
    workers: int | None = None  # by default, as many as the nodes hold
    gpu: bool = False
    overwrite: bool = False


def caption_library(job: LibraryJob, address: str | None = None) -> list[Failure]:
    """Write a row for each motion, or go on where the same job stopped. Returns the rows that failed."""
    model = ModelFolder(job.model)
    clips = [_with_absolute_path(clip) for clip in find_clips(job.inputs, job.options)]
    if not any(isinstance(clip, Clip) for clip in clips):
        raise MocaptionError(next((c.error for c in clips if isinstance(c, Failure)), "no input was given"))
    parts = [clips[first : first + CLIPS_PER_PART] for first in range(0, len(clips), CLIPS_PER_PART)]
    recipe = {
        "model": model.id,
        "database": job.db and storage.absolute(job.db),
        "detail": job.detail,
        "format": job.format,
        "inputs": hashlib.sha256(ascii(parts).encode()).hexdigest()[:16],
    }
    folder = LibraryFolder(storage.absolute(job.output), job.format)
    with claim(folder.location):
        done = folder.check(recipe, job.overwrite)
        if done:
            log.info("continuing: %d of %d parts are written", len(done), len(parts))
        if remaining := {number: part for number, part in enumerate(parts) if number not in done}:
            with open_database(job.db, model) as database, connect(address, job.workers or 1):
                from mocaption.serving.owner import SharedDatabase

                workers = _pool_size(job, address, remaining)
                folder.begin(recipe, job.overwrite)
                log.info("captioning %d clips on %d worker(s)", sum(map(len, remaining.values())), workers)
                captioned = _captioned(remaining, model, SharedDatabase.of(database), workers, job)
                _write(captioned, folder, len(done), len(parts))
        rows, failures = folder.finish(len(parts))
    for failure in failures[:FAILURES_SHOWN]:
        log.error("error: %s", failure.error)
    where = f", all named in {FAILURES}" if failures else ""
    log.info("%d rows are in %s; %d failed%s", rows, folder.location, len(failures), where)
    return failures


def _with_absolute_path(clip: Clip | Failure) -> Clip | Failure:
    return replace(clip, motion=storage.absolute(clip.motion)) if isinstance(clip, Clip) else clip


def _pool_size(job: LibraryJob, address: str | None, parts: Mapping[int, Part]) -> int:
    """Refuses a job that the cluster cannot run."""
    from .resources import AUTOSCALER_SECONDS, Demand, live_nodes, require, require_shared

    demand = Demand(job.workers or 1, cpus=1, gpus=int(job.gpu))
    require(demand, patience=AUTOSCALER_SECONDS if address else 0)
    if address:
        present = [
            storage.absolute(path) for path in (job.model, *job.inputs) if path and storage.exists(path)
        ]
        require_shared({path: path for path in present})
    return min(job.workers or demand.room(live_nodes()), len(parts))


def _captioned(
    parts: Mapping[int, Part], model: ModelFolder, database: "SharedDatabase", workers: int, job: LibraryJob
) -> Iterator[tuple[int, list[Result | Failure]]]:
    import ray.data
    from ray import cloudpickle

    logging.getLogger("ray.data").setLevel(logging.ERROR)
    context = ray.data.DataContext.get_current()
    context.enable_progress_bars = False
    context.max_consecutive_actor_init_deaths = workers  # a node may be lost while its actors start
    items = [{"number": number, "part": cloudpickle.dumps(part)} for number, part in parts.items()]
    answers = ray.data.from_items(items, override_num_blocks=len(items)).map(
        _Captioning,
        fn_constructor_args=(model.reference, model.id, database, job.gpu, job.detail),
        compute=ray.data.ActorPoolStrategy(min_size=1, max_size=workers, initial_size=workers),
        num_cpus=1,
        num_gpus=int(job.gpu),
    )
    for row in answers.iter_rows():
        answer = cloudpickle.loads(row["answer"])
        if isinstance(answer, MocaptionError):
            raise answer
        yield int(row["number"]), answer


def _write(
    captioned: Iterator[tuple[int, list[Result | Failure]]], folder: LibraryFolder, done: int, total: int
) -> None:
    last_line = time.monotonic()
    for written, (number, outcomes) in enumerate(captioned, done + 1):
        folder.write(number, outcomes)
        if time.monotonic() - last_line >= SECONDS_BETWEEN_LINES:
            last_line = time.monotonic()
            log.info("part %d/%d (%.0f%%)", written, total, 100 * written / total)


class _Captioning:
    """One actor of the pool."""

    def __init__(
        self, model: str | None, model_id: str, database: "SharedDatabase", gpu: bool, detail: Detail | None
    ) -> None:
        self._model, self._model_id, self._database = model, model_id, database
        self._device = "cuda" if gpu else "cpu"
        self._detail = detail and Detail(detail)  # a submitted job's is plain text
        self._captioner: Captioner | None = None

    def __call__(self, row: dict[str, Any]) -> dict[str, Any]:
        from ray import cloudpickle

        answer: list[Result | Failure] | MocaptionError
        try:
            answer = self._caption(cloudpickle.loads(row["part"]))
        except MocaptionError as error:
            answer = error  # the model's or the database's. Raised, it would come wrapped in a traceback.
        return {"number": row["number"], "answer": cloudpickle.dumps(answer)}

    def _caption(self, part: Part) -> list[Result | Failure]:
        if self._captioner is None:
            model = ModelFolder(self._model, self._device)
            if model.id != self._model_id:
                raise MocaptionError(f"{self._model} was replaced by another model while the job ran")
            self._captioner = Captioner(model, self._database.open(model))
        unlisted = [clip for clip in part if isinstance(clip, Failure)]
        clips = [clip for clip in part if isinstance(clip, Clip)]
        return [*unlisted, *self._captioner.stream(clips, detail=self._detail)]
