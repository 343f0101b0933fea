"""One model's stages, sized and wired into a Ray Serve application."""

import logging
from dataclasses import replace
from typing import Any

import ray
from ray import serve

from mocaption.errors import MocaptionError
from mocaption.stages import BATCH_SIZE

from .config import READ, ServingConfig, StageConfig
from .deployments import Reader, Retriever, Stage
from .edition import Edition

CPUS_FOR_A_REPLICA = 4
GPU_SHARE = 0.1  # one GPU holds the stages of two models, as a swap needs
READS_IN_HAND = 256  # so many that long uploads, waiting their turn, leave room for short ones
PARCELS_IN_HAND = 4 * BATCH_SIZE  # a batch can be no larger than this

REPLICA_OPTIONS = {
    "logging_config": {"log_level": logging.WARNING, "enable_access_log": False},
    "graceful_shutdown_wait_loop_s": 0.2,
    "health_check_period_s": 2,
    "health_check_timeout_s": 60,
    "max_constructor_retry_count": 2,
}


def build(edition: Edition, config: ServingConfig) -> Any:
    """The application's root is the reader, which can tell a gateway what it serves."""

    def deployment(kind: type, name: str, in_hand: int, stage: StageConfig) -> Any:
        return serve.deployment(
            kind,
            name=edition.deployment(name),
            max_ongoing_requests=in_hand,
            ray_actor_options={"num_cpus": stage.cpus, "num_gpus": stage.gpus},
            autoscaling_config=_autoscaling(stage),
            graceful_shutdown_timeout_s=config.stage_timeout_seconds,
            **REPLICA_OPTIONS,
        )

    sized = _sized(edition, config)
    networks = [
        deployment(Retriever if name == "retrieve" else Stage, name, PARCELS_IN_HAND, stage).bind(
            name, edition, "cuda" if stage.gpus else "cpu", stage.threads
        )
        for name, stage in sized.items()
        if name != READ
    ]
    return deployment(Reader, READ, READS_IN_HAND, sized[READ]).bind(edition, *networks)


def require_room(edition: Edition, config: ServingConfig) -> None:
    """Refuse stages that can't start now. Ray would wait for ever."""
    stages, free = _sized(edition, config).values(), ray.available_resources()
    nodes = [node["Resources"] for node in ray.nodes() if node["Alive"]]
    for resource in ("CPU", "GPU"):
        each = [stage.cpus if resource == "CPU" else stage.gpus or 0 for stage in stages]
        total = round(sum(amount * stage.min_replicas for amount, stage in zip(each, stages, strict=True)), 4)
        largest = max(node.get(resource, 0) for node in nodes)
        if total > free.get(resource, 0) or max(each) > largest:
            raise MocaptionError(
                f"the stages need {total:g} {resource}, up to {max(each):g} on one node; "
                f"{free.get(resource, 0):g} are free, and the largest node has {largest:g}"
            )


def _sized(edition: Edition, config: ServingConfig) -> dict[str, StageConfig]:
    """Each stage's settings, with the defaults that depend on the cluster filled in."""
    cluster, sized = ray.cluster_resources(), {}
    for name in edition.stages:
        stage = config.stage(name)
        gpus = GPU_SHARE * bool(cluster.get("GPU")) if stage.gpus is None else stage.gpus
        room = int(cluster.get("CPU", 0) // CPUS_FOR_A_REPLICA)
        sized[name] = replace(
            stage,
            max_replicas=stage.max_replicas or max(room, stage.min_replicas),
            gpus=0 if name == READ else gpus,
            threads=stage.threads or int(stage.cpus) or None,
        )
    return sized


def _autoscaling(stage: StageConfig) -> dict[str, Any]:
    return {
        "min_replicas": stage.min_replicas,
        "max_replicas": stage.max_replicas,
        "target_ongoing_requests": stage.target_requests,
        "upscale_delay_s": stage.scale_up_seconds,
        "downscale_delay_s": stage.scale_down_seconds,
        # Ray's own averaging would add most of a minute to both delays.
        "metrics_interval_s": 2,
        "look_back_period_s": 6,
    }
