"""The two passes run in separate replicas. The first hands its reading of each motion to the second.

That is many times the size of the motion's tokens, so it goes by Ray's object store, past the gateway.
"""

from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import partial

import ray
import torch
from ray.exceptions import RayError

from mocaption.config import Method
from mocaption.stages import Stages, Work

PATIENCE_SECONDS = 1.0


def in_a_replica(stages: Stages, name: str) -> Callable[[Sequence[Work]], list[Work]]:
    config = stages.model.config
    passes = {"describe": _describe, "caption": _caption}
    if name in passes and config.writes_query and config.method is not Method.top1:
        return partial(passes[name], stages)
    return getattr(stages, name)


@torch.inference_mode()
def _describe(stages: Stages, batch: Sequence[Work]) -> list[Work]:
    described, writer = stages.describe(batch), stages.model.decoder.lasting_writer
    memories = (writer.hand_over(torch.tensor(work.motion)) for work in batch)
    return [
        replace(work, handover=memory and ray.put(memory))
        for work, memory in zip(described, memories, strict=True)
    ]


@torch.inference_mode()
def _caption(stages: Stages, batch: Sequence[Work]) -> list[Work]:
    writer, handed = stages.model.decoder.lasting_writer, [work for work in batch if work.handover]
    distinct = list({work.handover for work in handed})
    ray.wait(distinct, num_returns=len(distinct), timeout=PATIENCE_SECONDS)
    for work in handed:
        with suppress(RayError):  # it went with its replica, so the motion is read again
            writer.take_over(torch.tensor(work.motion), ray.get(work.handover, timeout=0))
    return stages.caption([replace(work, handover=None) for work in batch])
