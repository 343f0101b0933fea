"""How a config becomes a group of Ray Train workers."""

import logging
from typing import Any

import ray
from ray.train import FailureConfig, RunConfig, ScalingConfig
from ray.train.torch import TorchConfig, TorchTrainer, get_device

from mocaption import storage
from mocaption.config import Config
from mocaption.errors import MocaptionError
from mocaption.training.corpus import Corpus

from ..cluster import cores
from .run_folder import WORK, RunFolder


def cpus_per_worker(config: Config) -> int:
    """By default a local run shares this machine's cores among its workers, and a cluster's gets one each."""
    return config.train.cpus_per_worker or (1 if config.address else max(cores() // config.train.workers, 1))


def scaling(config: Config) -> ScalingConfig:
    resources = {"CPU": cpus_per_worker(config), "GPU": int(config.train.gpu)}
    return ScalingConfig(
        num_workers=config.train.workers, use_gpu=config.train.gpu, resources_per_worker=resources
    )


def backend(config: Config) -> TorchConfig:
    return TorchConfig(backend="nccl" if config.train.gpu else "gloo")


def launch(config: Config, corpus: Corpus) -> None:
    """Run the workers to the last epoch. After a failure Ray restarts them, and they read the checkpoint."""
    work = RunFolder(config.output).path(WORK)
    storage.remove(storage.join(work, "ray"))  # Ray's record of an earlier attempt
    filesystem, path = storage.resolve(work)
    trainer = TorchTrainer(
        _work,
        train_loop_config={"config": config, "corpus": ray.put(corpus)},
        scaling_config=scaling(config),
        torch_config=backend(config),
        run_config=RunConfig(
            name="ray",
            storage_path=path,
            storage_filesystem=filesystem,
            failure_config=FailureConfig(max_failures=config.train.max_failures),
        ),
    )
    try:
        trainer.fit()
    except ray.train.TrainingFailedError as error:
        raise MocaptionError(f"training failed: {str(error).strip().splitlines()[-1]}") from error


def _work(arguments: dict[str, Any]) -> None:
    import torch

    from .worker import Worker

    config = arguments["config"]
    torch.set_num_threads(cpus_per_worker(config))
    logging.getLogger("DeepSpeed").setLevel(logging.ERROR)
    Worker(config, ray.get(arguments["corpus"]), get_device()).train()
