"""How a config becomes a group of Ray Train workers, and what follows when they fail."""

import logging
import os
import tempfile
from contextlib import redirect_stderr
from typing import Any
from unittest import mock

import ray
from ray.train import FailureConfig, RunConfig, ScalingConfig, TrainingFailedError
from ray.train.torch import TorchConfig, TorchTrainer, get_device
from ray.train.v2._internal.exceptions import WorkerGroupStartupTimeoutError

from mocaption import storage
from mocaption.config import Config
from mocaption.errors import MocaptionError
from mocaption.training.corpus import Corpus

from ..cluster import cores
from ..relay import relay
from ..resources import NEW_NODE_SECONDS, Demand, require
from .memory import KEEP_WHAT_IS_FREED
from .rendezvous import LocalTorchConfig
from .run_folder import WORK, RunFolder

# The watcher serves loops that save when a preemption is announced. Ours saves each epoch regardless.
_CONTROLLER_SETTINGS = {"RAY_TRAIN_ENABLE_PREEMPTION_WATCHER": "0"}
_WORKER_SETTINGS = {"HF_HUB_DISABLE_PROGRESS_BARS": "1", **KEEP_WHAT_IS_FREED}

log = logging.getLogger("mocaption")


def cpus_per_worker(config: Config) -> int:
    """By default a local run shares this machine's cores among its workers, and a cluster's gets one each."""
    return config.train.cpus_per_worker or (1 if config.address else max(cores() // config.train.workers, 1))


def demand(config: Config) -> Demand:
    return Demand(config.train.workers, cpus_per_worker(config), int(config.train.gpu))


def scaling(config: Config) -> ScalingConfig:
    return ScalingConfig(
        num_workers=config.train.workers, use_gpu=config.train.gpu, resources_per_worker=demand(config).bundle
    )


def backend(config: Config, scratch: str = "") -> TorchConfig:
    name = "nccl" if config.train.gpu else "gloo"
    return TorchConfig(backend=name) if config.address else LocalTorchConfig(backend=name, folder=scratch)


def launch(config: Config, corpus: Corpus) -> None:
    """Run the workers to the last epoch. Those that replace failed ones read the checkpoint.

    Ray's own retries are off. They would repeat a fault that only the user can mend, say nothing of a
    failure, and wait for ever for a node that is gone.
    """
    stored, failures = ray.put(corpus), 0
    while True:
        try:
            return _attempt(config, stored)
        except TrainingFailedError as error:
            causes = _causes(error)
            if refusal := next(filter(None, map(_refusal_in, causes)), None):
                raise refusal from None
            if isinstance(causes[0], WorkerGroupStartupTimeoutError):
                log.warning("waiting for the cluster to free %s", demand(config))
            elif (failures := failures + 1) <= config.train.max_failures:
                log.warning(
                    "restarting the workers (%d of %d): %s",
                    *(failures, config.train.max_failures, _summary(causes[0])),
                )
            else:
                log.error("%s", error)
                raise MocaptionError(f"training failed {failures} time(s): {_summary(causes[0])}") from error
        require(demand(config), patience=NEW_NODE_SECONDS if config.address else 0)


class _Trainer(TorchTrainer):
    def _register_sigint_handler(self, controller: Any) -> None:
        """Leave Ctrl-C alone: Ray's handler would end the run with status 0, as if it had finished."""


def _attempt(config: Config, corpus: Any) -> None:
    work = RunFolder(config.output).path(WORK)
    storage.remove(storage.join(work, "ray"))  # Ray's record of an earlier attempt
    filesystem, path = storage.resolve(work)
    with (
        relay() as terminal,
        tempfile.TemporaryDirectory() as scratch,
        mock.patch.dict(os.environ, _CONTROLLER_SETTINGS),
    ):
        _Trainer(
            _work,
            train_loop_config={"config": config, "corpus": corpus, "terminal": terminal},
            scaling_config=scaling(config),
            torch_config=backend(config, scratch),
            run_config=RunConfig(
                name="ray",
                storage_path=path,
                storage_filesystem=filesystem,
                failure_config=FailureConfig(max_failures=0, controller_failure_limit=0),
                worker_runtime_env={"env_vars": _WORKER_SETTINGS},
            ),
        ).fit()


def _work(arguments: dict[str, Any]) -> None:
    import torch

    from .worker import Worker

    config = arguments["config"]
    torch.set_num_threads(cpus_per_worker(config))
    logging.getLogger().setLevel(logging.WARNING)  # Ray Train has lowered it
    logging.getLogger("DeepSpeed").setLevel(logging.ERROR)
    with redirect_stderr(arguments["terminal"]):
        Worker(config, ray.get(arguments["corpus"]), get_device()).train()


def _causes(error: TrainingFailedError) -> list[BaseException]:
    by_worker = list(getattr(error, "worker_failures", {}).values())
    return by_worker or [getattr(error, "controller_failure", error)]


def _refusal_in(error: BaseException | None) -> MocaptionError | None:
    """One raised in a data loader arrives in Ray's wrappers, whose text is a traceback."""
    while error is not None and type(error) is not MocaptionError:
        error = getattr(error, "cause", None) or error.__cause__
    return error


def _summary(error: BaseException) -> str:
    return f"{type(error).__name__}: {str(error).strip().splitlines()[0] if str(error).strip() else ''}"
