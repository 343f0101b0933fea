"""How workers on one machine find each other: by a file.

Torch's usual rendezvous listens on every interface, with no authentication, and asks DNS about its peers.
"""

import os
import uuid
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import ray.train
from ray.train.backend import Backend
from ray.train.torch import TorchConfig
from torch import distributed


@dataclass
class LocalTorchConfig(TorchConfig):
    folder: str = ""

    @property
    def backend_cls(self) -> type[Backend]:
        return _LocalBackend


class _LocalBackend(Backend):
    share_cuda_visible_devices = True

    def on_start(self, worker_group: Any, config: LocalTorchConfig) -> None:
        worker_group.execute(_meet, config.backend, Path(config.folder, uuid.uuid4().hex).as_uri())


def _meet(backend: str, file: str) -> None:
    context = ray.train.get_context()
    rank, size = context.get_world_rank(), context.get_world_size()
    os.environ.update(RANK=str(rank), WORLD_SIZE=str(size))
    os.environ.update(LOCAL_RANK=str(context.get_local_rank()), LOCAL_WORLD_SIZE=str(size))
    distributed.init_process_group(backend, init_method=file, rank=rank, world_size=size)
