"""A run's state after an epoch, in one safetensors file that is replaced in one step."""

import json
from dataclasses import dataclass
from typing import Any

import safetensors.torch
import torch
from torch import Tensor

from mocaption import storage

WEIGHT = "weight/"
HISTORY = "history"


@dataclass(frozen=True)
class Checkpoint:
    history: list[dict[str, Any]]  # the losses and scores of each finished epoch
    weights: dict[str, Tensor]  # those that train
    moments: dict[str, Tensor]

    def save(self, location: str) -> None:
        history = torch.frombuffer(bytearray(json.dumps(self.history).encode()), dtype=torch.uint8)
        weights = {WEIGHT + name: weight.detach().cpu().clone() for name, weight in self.weights.items()}
        storage.write_bytes(location, safetensors.torch.save({HISTORY: history, **weights, **self.moments}))

    @classmethod
    def load(cls, location: str) -> "Checkpoint | None":
        if not storage.exists(location):
            return None
        tensors = safetensors.torch.load(storage.read_bytes(location))
        history = json.loads(tensors.pop(HISTORY).numpy().tobytes())
        weights = {
            key.removeprefix(WEIGHT): tensors.pop(key) for key in list(tensors) if key.startswith(WEIGHT)
        }
        return cls(history, weights, moments=tensors)
