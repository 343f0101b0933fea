"""A run's output folder: the model, the records of its training, and what a resumed run needs."""

import hashlib
import json
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Any

import yaml

from mocaption import storage
from mocaption.config import Config, as_plain
from mocaption.datasets import Dataset
from mocaption.errors import MocaptionError
from mocaption.models.folder import INDEX, PARTS_PREFIX

# These say where and on what a run computes, not what it computes, so they may change when it resumes.
PLACEMENT_KEYS = frozenset(
    {"output", "overwrite", "address", "data.loaders"}
    | {
        f"train.{key}"
        for key in ("workers", "gpu", "cpus_per_worker", "accumulation", "zero_stage", "max_failures")
    }
)
CONFIG, STATE, HISTORY, UNUSABLE = "config.yaml", "run.json", "history.jsonl", "unusable.jsonl"
TENSORBOARD, WORK = "tensorboard", "work"


@dataclass(frozen=True)
class RunFolder:
    location: str

    def path(self, *names: str) -> str:
        return storage.join(self.location, *names)

    @property
    def checkpoint(self) -> str:
        return self.path(WORK, "checkpoint.safetensors")

    @property
    def fit(self) -> str:
        return self.path(WORK, "fit.safetensors")

    def check(self, config: Config, dataset: Dataset) -> bool:
        """Whether this run has finished here. Another's output is refused, unless it may be replaced."""
        names = storage.list_names(self.location)
        if STATE not in names:
            if foreign := sorted({CONFIG, TENSORBOARD, WORK}.intersection(names)):
                raise MocaptionError(
                    f"{self.path(foreign[0])} was not written by a run: choose another output"
                )
            if not config.overwrite and any(not name.startswith(".") for name in names):
                raise MocaptionError(
                    f"{self.location} is not empty: choose another output, or add overwrite=true"
                )
        if config.overwrite or STATE not in names:
            return False
        state, recipe = self._state(), _recipe(config, dataset)
        # A setting that is newer than the run had its default there.
        earlier = dict(flattened(as_plain(Config()))) | state["recipe"]
        if changed := [f"{key}: {earlier.get(key)}" for key in recipe if earlier.get(key) != recipe[key]]:
            raise MocaptionError(
                f"{self.location} holds another run ({'; '.join(changed[:3])}): "
                "choose another output, or add overwrite=true"
            )
        return bool(state["finished"])

    def begin(self, config: Config, dataset: Dataset) -> None:
        """After `check`: start the run here, or take it up again."""
        if config.overwrite:
            self._clear()
        self._write_state({"recipe": _recipe(config, dataset), "finished": False})
        saved = as_plain(config) | {"overwrite": False}
        storage.write_bytes(self.path(CONFIG), yaml.safe_dump(saved, sort_keys=False).encode())

    def finish(self) -> None:
        self._write_state(self._state() | {"finished": True})
        storage.remove(self.path(WORK))

    def write_rows(self, name: str, rows: Iterable[Mapping[str, Any]]) -> None:
        storage.write_bytes(self.path(name), "".join(json.dumps(row) + "\n" for row in rows).encode())

    def _state(self) -> dict[str, Any]:
        return json.loads(storage.read_bytes(self.path(STATE)))

    def _write_state(self, state: Mapping[str, Any]) -> None:
        storage.write_bytes(self.path(STATE), json.dumps(state, indent=2).encode())

    def _clear(self) -> None:
        """Remove what a run writes, and nothing else, in an order that is safe to be killed in."""
        names = storage.list_names(self.location)
        own = [INDEX, WORK, HISTORY, UNUSABLE, TENSORBOARD] if STATE in names else [INDEX]
        self._write_state({"recipe": {}, "finished": False})  # which no run takes for its own
        for name in own + [name for name in names if name.startswith(PARTS_PREFIX)]:
            storage.remove(self.path(name))


def _recipe(config: Config, dataset: Dataset) -> dict[str, Any]:
    recipe = {key: value for key, value in flattened(as_plain(config)) if key not in PLACEMENT_KEYS}
    return recipe | {"the dataset's clips": hashlib.sha256(repr(dataset.clips).encode()).hexdigest()[:16]}


def flattened(settings: Mapping[str, Any], prefix: str = "") -> Iterable[tuple[str, Any]]:
    for key, value in settings.items():
        if isinstance(value, dict):
            yield from flattened(value, f"{prefix}{key}.")
        else:
            yield prefix + key, value
