"""Importing captions: in this process, or if there are many, by Ray Data over a pool of actors.

Each part is stored as soon as it is embedded, and what is stored is never worked on again. So an import
that was interrupted goes on where it stopped.
"""

import logging
import sys
from collections.abc import Iterator, Sequence
from contextlib import ExitStack
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from tqdm import tqdm

from mocaption import storage
from mocaption.database import CaptionDatabase, Draft, Expander, ImportReport
from mocaption.database.catalogue import batches
from mocaption.database.importing import PART, add_fresh, expand, sift
from mocaption.database.offline import offline_expander
from mocaption.errors import MocaptionError
from mocaption.models.folder import INDEX, ModelFolder

from .cluster import connect

if TYPE_CHECKING:
    from mocaption.serving.owner import SharedDatabase

LARGE = 20_000  # new entries. For fewer, starting Ray and its actors takes longer than it saves
SECONDS_BETWEEN_LOGGED_BARS = 10

Part = list[Draft]


@dataclass(frozen=True)
class Pool:
    address: str | None = None  # by default, a Ray of its own on this machine
    workers: int | None = None  # if given, even a small import runs on Ray


def import_drafts(
    database: CaptionDatabase, model: ModelFolder, drafts: Sequence[Draft], llm: Expander | None, pool: Pool
) -> ImportReport:
    fresh, passed_over = sift(drafts, database)
    reports = [passed_over]
    if llm:  # Here and not in the actors: there is one cache, one rate limit, and the key stays put.
        fresh, refused = expand(fresh, llm)
        reports.append(refused)
    parts = list(batches(fresh, PART))
    on_ray = bool(parts) and (len(fresh) > LARGE or pool.workers is not None)
    with ExitStack() as stack:
        if on_ray:
            stack.enter_context(connect(pool.address, pool.workers or 1))
            done = _on_ray(parts, database, model, pool)
        else:
            done = (add_fresh(database, part, offline_expander(model)) for part in parts)
        bar = stack.enter_context(_progress_bar(len(fresh), shown=on_ray or len(parts) > 1))
        for report in done:
            reports.append(report)
            bar.update(report.added + report.duplicates + len(report.rejected))
    return ImportReport.total(reports)


def _progress_bar(total: int, shown: bool) -> tqdm:
    interval = 0.1 if sys.stderr.isatty() else SECONDS_BETWEEN_LOGGED_BARS
    return tqdm(desc="adding", total=total, unit=" captions", mininterval=interval, disable=not shown)


def _on_ray(
    parts: Sequence[Part], database: CaptionDatabase, model: ModelFolder, pool: Pool
) -> Iterator[ImportReport]:
    import ray.data
    from ray import cloudpickle

    from mocaption.serving.owner import SharedDatabase

    workers = min(_room(pool, model), len(parts))
    logging.getLogger("ray.data").setLevel(logging.ERROR)
    context = ray.data.DataContext.get_current()
    context.enable_progress_bars = False
    context.max_consecutive_actor_init_deaths = workers  # a node may be lost while its actors start
    items = [{"part": cloudpickle.dumps(part)} for part in parts]
    answers = ray.data.from_items(items, override_num_blocks=len(items)).map(
        _Importing,
        fn_constructor_args=(model.reference, SharedDatabase.of(database)),
        compute=ray.data.ActorPoolStrategy(min_size=1, max_size=workers, initial_size=workers),
        num_cpus=1,
    )
    for row in answers.iter_rows():
        answer = cloudpickle.loads(row["answer"])
        if isinstance(answer, MocaptionError):
            raise answer
        yield answer


def _room(pool: Pool, model: ModelFolder) -> int:
    """How many workers to start. Refuses a job that the cluster cannot run."""
    from .resources import AUTOSCALER_SECONDS, Demand, live_nodes, require, require_shared

    demand = Demand(pool.workers or 1, cpus=1)
    require(demand, patience=AUTOSCALER_SECONDS if pool.address else 0)
    if pool.address and model.reference:
        require_shared({model.location: storage.join(model.location, INDEX)})
    return pool.workers or demand.room(live_nodes())


class _Importing:
    """One actor of the pool."""

    def __init__(self, model: str | None, database: "SharedDatabase") -> None:
        self._location, self._database = model, database
        self._model: ModelFolder | None = None

    def __call__(self, row: dict[str, Any]) -> dict[str, bytes]:
        from ray import cloudpickle

        answer: ImportReport | MocaptionError
        try:
            model = self._model = self._model or ModelFolder(self._location, "cpu")
            part = cloudpickle.loads(row["part"])
            answer = add_fresh(self._database.open(model), part, offline_expander(model))
        except MocaptionError as error:
            answer = error  # Raised, it would come wrapped in a traceback.
        return {"answer": cloudpickle.dumps(answer)}
