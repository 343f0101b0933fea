"""DeepSpeed, applied from outside the model."""

import copy
import warnings
from collections import defaultdict
from collections.abc import Mapping, Sequence
from typing import Any

import deepspeed
import deepspeed.ops
import torch
from deepspeed import utils as zero
from torch import Tensor

from mocaption.config import Precision, TrainConfig

ADAM_MOMENTS = ("exp_avg", "exp_avg_sq")
# In elements. DeepSpeed's default reserves 2 GB for each, whatever the model's size.
BUCKET_SIZE = 2**24


def deepspeed_config(config: TrainConfig) -> dict[str, Any]:
    return {
        "train_batch_size": config.batch_size,
        "train_micro_batch_size_per_gpu": config.batch_size // (config.workers * config.accumulation),
        "gradient_accumulation_steps": config.accumulation,
        "gradient_clipping": config.gradient_clipping,
        "zero_optimization": {
            "stage": config.zero_stage,
            "reduce_bucket_size": BUCKET_SIZE,
            "allgather_bucket_size": BUCKET_SIZE,
        },
        # Autocast leaves the weights in fp32, so what is validated is exactly what is exported.
        "torch_autocast": {"enabled": config.precision is Precision.bf16, "dtype": "bfloat16"},
    }


class Engine:
    """Takes optimiser steps, and keeps `model` whole and in evaluation mode between them.

    Under ZeRO-3 every forward pass is a collective, and workers would fall out of step as soon as one
    generated a longer text than another. There `model` is an unsharded copy, which `gather` updates.
    """

    def __init__(self, objective: Any, config: TrainConfig) -> None:
        # DeepSpeed would spend a minute compiling this on first use, and need a C++ compiler for it.
        deepspeed.ops.__compatible_ops__["deepspeed_shm_comm"] = False
        warnings.filterwarnings(
            "ignore", category=FutureWarning, module="torch.distributed"
        )  # for its authors
        self._stage = config.zero_stage
        self.model = copy.deepcopy(objective.model) if self._stage == 3 else objective.model
        self._trained = {name: p for name, p in objective.model.named_parameters() if p.requires_grad}
        # One group: with more, ZeRO-1 and 2 expose the optimiser's state for the first alone.
        self._adam = torch.optim.AdamW(self._trained.values(), weight_decay=config.weight_decay, fused=True)
        self._engine, *_ = deepspeed.initialize(
            model=objective, optimizer=self._adam, config=deepspeed_config(config)
        )
        self.model.eval()

    def step(self, micro_batches: Sequence[object], learning_rate: float) -> dict[str, float]:
        """One update. Returns this worker's mean losses."""
        for group in self._adam.param_groups:
            group["lr"] = learning_rate
        means: dict[str, float] = defaultdict(float)
        self._engine.train()
        for batch in micro_batches:
            losses = self._engine(batch)
            self._engine.backward(losses["total"])
            self._engine.step()
            for name, loss in losses.items():
                means[name] += loss.item() / len(micro_batches)
        self.model.eval()
        return means

    @torch.no_grad()
    def gather(self) -> None:
        """Bring `model` up to date. Every worker must call this together."""
        if self._stage == 3:
            for name, sharded in self._trained.items():
                self.model.get_parameter(name).copy_(zero.safe_get_full_fp32_param(sharded))

    def moments(self, keep: bool) -> dict[str, Tensor]:
        """Adam's state, unsharded, so that any number of workers can resume from it.

        Every worker must call this together, though only one need `keep` the answer.
        """
        moments = {}
        for name, parameter in self._trained.items():
            for moment in ADAM_MOMENTS:
                if self._stage:
                    whole = zero.safe_get_full_optimizer_state(parameter, moment)
                else:
                    whole = self._adam.state[parameter].get(moment, torch.zeros_like(parameter))
                if keep:
                    moments[f"{moment}/{name}"] = whole.cpu().clone()
        return moments

    def restore(self, moments: Mapping[str, Tensor], steps: int, micro_batches: Sequence[object]) -> None:
        """Take up Adam's state after `steps` updates."""
        self.step(micro_batches, learning_rate=0.0)  # moves no weight, but makes Adam allocate its state
        for name, parameter in self._trained.items():
            for moment in ADAM_MOMENTS:
                saved = moments[f"{moment}/{name}"].to(self._engine.device)
                if self._stage:
                    zero.safe_set_full_optimizer_state(parameter, saved, moment)
                elif moment in self._adam.state[parameter]:
                    self._adam.state[parameter][moment].copy_(saved)
        for state in filter(None, self._adam.state.values()):
            state["step"].fill_(steps)
