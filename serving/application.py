"""The deployments, sized and wired into one Ray Serve application."""

import logging
from typing import Any

import ray
from ray import serve

from mocaption.models.folder import ModelFolder
from mocaption.stages import BATCH_SIZE, used_by

from .api import Gateway, build_api
from .deployments import Reader, Retriever, Stage
from .owner import SharedDatabase

READS_AT_ONCE = 4
REQUESTS_AT_ONCE = 256


def build(model: ModelFolder, database: SharedDatabase) -> Any:
    """One replica of each stage. They reserve no CPU, since on a small machine they must share."""
    names, resources = used_by(model.config), ray.cluster_resources()
    threads = max(int(resources["CPU"]) // 2, 1)
    gpus = 1 / 8 if resources.get("GPU") else 0
    stages = {
        # A batch can be no larger than the requests that a replica is given at once.
        name: _deployment(Retriever if name == "retrieve" else Stage, name, 2 * BATCH_SIZE, gpus).bind(
            name, model.location, database, threads
        )
        for name in names
    }
    reader = _deployment(Reader, "read", READS_AT_ONCE).bind(model.location)
    gateway = _deployment(serve.ingress(build_api)(Gateway), "gateway", REQUESTS_AT_ONCE)
    return gateway.bind(model.location, reader, stages)


def _deployment(kind: type, name: str, requests_at_once: int, gpus: float = 0) -> Any:
    return serve.deployment(
        kind,
        name=name,
        max_ongoing_requests=requests_at_once,
        ray_actor_options={"num_cpus": 0, "num_gpus": gpus},
        logging_config={"log_level": logging.WARNING, "enable_access_log": False},
        graceful_shutdown_wait_loop_s=0.2,
    )
