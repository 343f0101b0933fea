"""The training loop, as each Ray Train worker runs it."""

import math
from collections.abc import Callable, Iterator, Sequence
from statistics import fmean
from typing import Any, TypeVar

import numpy as np
import torch
from torch import distributed

from mocaption import storage, takes
from mocaption.config import Config, Method, Precision
from mocaption.errors import MocaptionError
from mocaption.evaluation import score_captions
from mocaption.models.linear import cpu_has
from mocaption.models.saving import save_model
from mocaption.results import Detail
from mocaption.stages import BATCH_SIZE, Stages
from mocaption.threads import one_numpy_thread
from mocaption.training.bank import CaptionBank
from mocaption.training.corpus import Corpus, Sample
from mocaption.training.examples import Example
from mocaption.training.fitting import Fit
from mocaption.training.objective import Objective
from mocaption.training.recurrent import RecurrentObjective
from mocaption.training.schedule import Schedule
from mocaption.training.starting import bank_for, start
from mocaption.training.synchronous import SynchronousObjective

from .checkpoint import Checkpoint
from .data import worker_batches
from .engine import Engine
from .memory import return_what_is_freed
from .progress import Progress, say
from .run_folder import HISTORY, TENSORBOARD, RunFolder

Item = TypeVar("Item")

_OBJECTIVES: dict[Method, Any] = {Method.sync: SynchronousObjective, Method.ranked: RecurrentObjective}


class Worker:
    def __init__(self, config: Config, corpus: Corpus, device: torch.device) -> None:
        self.config, self.corpus, self.folder = config, corpus, RunFolder(config.output)
        self.rank = distributed.get_rank()
        self.schedule = Schedule(len(corpus.train), config.train, config.seed)
        if config.train.precision is Precision.bf16 and device.type == "cpu" and not cpu_has("avx512_bf16"):
            say("without AVX-512 BF16, a CPU can be 50 times slower in bf16: try train.precision=fp32")

        model, corpus = start(config, corpus, self._fit_once)
        checkpoint = Checkpoint.load(self.folder.checkpoint)
        if checkpoint:
            model.load_state_dict(checkpoint.weights, strict=False)
        self.history = checkpoint.history if checkpoint else []
        self._saved_moments = checkpoint.moments if checkpoint else None
        kind = _OBJECTIVES.get(config.model.method, Objective)
        self.objective = kind(model.place(device), config.loss)
        self.engine = Engine(self.objective, config.train)
        self.model = self.engine.model
        self.bank = bank_for(self.model, corpus, config)

        first_step = len(self.history) * self.schedule.steps_per_epoch
        self._batches = worker_batches(corpus.train, self.schedule, first_step, self.rank, config)
        logs = self.folder.path(TENSORBOARD)
        self._progress = Progress(self.schedule, first_step, logs) if self.rank == 0 else None

    def train(self, until: int | None = None) -> None:
        """To the end of the run, or of an earlier epoch."""
        self._refresh_vectors()
        self.model.phrases.pin()
        with one_numpy_thread():
            while len(self.history) < (until or self.config.train.epochs):
                self._epoch()
        if self._progress:
            self._progress.close()

    def _fit_once(self, fit: Callable[[], Fit]) -> Fit:
        """It is kept, since a fit on another machine could turn the codes that the decoder has learned."""
        if self.rank == 0 and not storage.exists(self.folder.fit):
            storage.write_bytes(self.folder.fit, fit().to_bytes())
        distributed.barrier()
        return Fit.from_bytes(storage.read_bytes(self.folder.fit))

    def _epoch(self) -> None:
        self.model.phrases.forget()  # as in a run that resumes here, so that the two agree to the last bit
        first = len(self.history) * self.schedule.steps_per_epoch
        steps = range(first, first + self.schedule.steps_per_epoch)
        own_losses = [self._step(step, next(self._batches)) for step in steps]
        every_loss = [losses for part in _from_all(own_losses) for losses in part]
        losses = {name: fmean(each[name] for each in every_loss) for name in every_loss[0]}
        if not math.isfinite(losses["total"]):
            raise MocaptionError("the loss is no longer a finite number: lower train.learning_rate")
        self.engine.gather()
        self._refresh_vectors()
        self.history.append({"epoch": len(self.history) + 1, "loss": losses, "val": self._validate()})
        return_what_is_freed()
        self._save()
        return_what_is_freed()

    def _step(self, step: int, examples: list[Example]) -> dict[str, float]:
        if self.config.model.writes_query:
            self.engine.gather()
        batches = self.objective.batches(examples, self.model, self.bank, self.config.train.accumulation)
        if self._saved_moments:
            self.engine.restore(self._saved_moments, step, batches)
            self._saved_moments = None
        torch.manual_seed(examples[0].seed)  # so that dropout repeats in a resumed run
        losses = self.engine.step(batches, self.schedule.learning_rate(step))
        if self._progress:
            self._progress.step(step + 1, losses)
        return losses

    def _refresh_vectors(self) -> None:
        if isinstance(self.bank, CaptionBank):
            self.bank.refresh(np.stack(_shared_out(self.model.text_encoder.embed, self.bank.texts)))

    def _validate(self) -> dict[str, float]:
        if not self.corpus.val:
            return {}
        predictions = _shared_out(lambda samples: list(self._caption(samples)), self.corpus.val)
        protocol = "lemmatised" if self.config.data.lemmatise else "raw"
        return score_captions([sample.captions for sample in self.corpus.val], predictions, protocol)

    def _caption(self, samples: Sequence[Sample]) -> Iterator[str]:
        for first in range(0, len(samples), BATCH_SIZE):
            some = samples[first : first + BATCH_SIZE]
            plans = [
                takes.plan(s.id, s.motion(), self.config.model, Detail.SUMMARY, timed=False) for s in some
            ]
            yield from (result.caption for result in takes.finish(plans, Stages(self.model, self.bank)))

    def _save(self) -> None:
        """The model goes first: a run killed between the two repeats the epoch, and saves the same again."""
        moments = self.engine.moments(keep=self.rank == 0)
        if not self._progress:
            return
        latest = self.history[-1]
        best = _merit(latest) >= max(map(_merit, self.history))
        if best:
            save_model(self.folder.location, self.model, self.bank.entries, self.bank.vectors, latest)
        self.folder.write_rows(HISTORY, self.history)
        weights = {name: p.data for name, p in self.model.named_parameters() if p.requires_grad}
        Checkpoint(self.history, weights, moments).save(self.folder.checkpoint)
        self._progress.epoch(latest["epoch"], latest["loss"], latest["val"], best)


def _merit(epoch: dict[str, Any]) -> float:
    """The mean of the four metrics. With no validation split every epoch ties, and the last is kept."""
    return fmean(epoch["val"].values()) if epoch["val"] else 0.0


def _from_all(part: Item) -> list[Item]:
    parts = [part] * distributed.get_world_size()
    distributed.all_gather_object(parts, part)
    return parts


def _shared_out(answer: Callable[[Sequence[Item]], Any], items: Sequence[Item]) -> list[Any]:
    """An answer for every item, in order, with each worker computing its share. None is dropped."""
    workers = distributed.get_world_size()
    parts = _from_all(answer(items[distributed.get_rank() :: workers]))
    return [parts[index % workers][index // workers] for index in range(len(items))]
