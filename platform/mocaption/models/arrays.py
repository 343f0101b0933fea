"""Models that are fitted in one step: a dataclass of arrays and lists of names, in one safetensors file."""

import json
from dataclasses import dataclass, fields
from typing import Self

import numpy as np
import safetensors.numpy


@dataclass(eq=False)
class Fitted:
    def __post_init__(self) -> None:
        """Arrays are stored in half precision. Rounding now makes the model in training the stored one."""
        for field in fields(self):
            if isinstance(value := getattr(self, field.name), np.ndarray):
                setattr(self, field.name, np.ascontiguousarray(value.astype(np.float16), dtype=np.float32))

    def to_bytes(self) -> bytes:
        values = {field.name: getattr(self, field.name) for field in fields(self)}
        return safetensors.numpy.save(
            {
                name: np.frombuffer(json.dumps(value).encode(), np.uint8)
                if isinstance(value, list)
                else value.astype(np.float16)
                for name, value in values.items()
            }
        )

    @classmethod
    def from_bytes(cls, content: bytes) -> Self:
        stored = safetensors.numpy.load(content).items()
        return cls(**{name: json.loads(v.tobytes()) if v.dtype == np.uint8 else v for name, v in stored})
