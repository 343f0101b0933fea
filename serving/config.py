"""The typed settings of the service."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import yaml
from omegaconf import OmegaConf

from mocaption import storage, tables
from mocaption.config import build
from mocaption.errors import MocaptionError
from mocaption.stages import NAMES

READ = "read"
EVERY_STAGE = "all"


@dataclass
class StageConfig:
    min_replicas: int = 1
    max_replicas: int | None = None  # one for each four CPUs of the cluster
    cpus: float = 0.05  # so little that every stage fits on the smallest machine
    gpus: float | None = None  # a share of one, if the cluster has any
    threads: int | None = None  # `cpus` if that is one or more, or else half of the node's cores, up to four
    target_requests: float = 8  # in hand for each replica, at which the stage neither grows nor shrinks
    scale_up_seconds: float = 10
    scale_down_seconds: float = 300

    def __post_init__(self) -> None:
        _at_least(self, min_replicas=1, max_replicas=self.min_replicas, cpus=0, gpus=0, threads=1)
        _at_least(self, target_requests=1, scale_up_seconds=0, scale_down_seconds=0)
        if (self.gpus or 0) > 1:
            raise MocaptionError(f"a replica uses one GPU at most, not {self.gpus:g}")


@dataclass
class ServingConfig:
    max_requests: int = 256
    max_upload_mib: int = 512
    stage_timeout_seconds: float = 300
    stages: dict[str, Any] = field(default_factory=dict)  # a StageConfig's keys, by stage or for `all`

    def __post_init__(self) -> None:
        _at_least(self, max_requests=1, max_upload_mib=1, stage_timeout_seconds=1)
        known = (EVERY_STAGE, READ, *NAMES)
        for name, settings in self.stages.items():
            if name not in known or not isinstance(settings, Mapping):
                raise MocaptionError(f"stages.{name}: expected stages.STAGE.KEY, for {', '.join(known)}")
        for name in self.stages:
            self.stage(name)

    def stage(self, name: str) -> StageConfig:
        with tables.naming(f"stages.{name}"):
            return build(StageConfig, self.stages.get(EVERY_STAGE, {}), self.stages.get(name, {}))


def load_serving_config(file: str | None, overrides: Sequence[str] = ()) -> ServingConfig:
    """A YAML file, if there is one, with `key=value` overrides."""
    if stray := [override for override in overrides if "=" not in override]:
        raise MocaptionError(f"a setting is written key=value, not {stray[0]!r}")
    try:
        settings = (yaml.safe_load(storage.read_bytes(file)) if file else None) or {}
        overriding = OmegaConf.from_dotlist(list(overrides))
    except yaml.YAMLError as error:
        raise MocaptionError(f"a setting is not valid YAML: {' '.join(str(error).split())}") from error
    if not isinstance(settings, dict) or not all(
        isinstance(layer.get("stages", {}), Mapping) for layer in (settings, overriding)
    ):
        raise MocaptionError("the settings, and `stages` among them, are mappings of keys to values")
    return build(ServingConfig, settings, overriding)


def _at_least(section: object, **least: float) -> None:
    for key, low in least.items():
        if (value := getattr(section, key)) is not None and not low <= value < math.inf:
            raise MocaptionError(f"{key} must be at least {low}, not {value}")
