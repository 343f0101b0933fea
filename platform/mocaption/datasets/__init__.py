"""Manifests and public dataset layouts."""

import json
from collections.abc import Iterable, Iterator
from dataclasses import dataclass

from mocaption import storage
from mocaption.datasets.clip import Clip
from mocaption.motion.readers import ReadOptions
from mocaption.results import Failure


@dataclass(frozen=True)
class Dataset:
    clips: list[Clip]  # each has captions, a split and a group
    unusable: list[Failure]  # rows that could not become clips


def read_dataset(location: str, options: ReadOptions | None = None) -> Dataset:
    """The captioned clips of a manifest. No motion file is opened."""
    rows = [json.loads(line) for line in storage.read_bytes(location).splitlines()]
    clips = [
        Clip(
            row["id"],
            storage.join(storage.parent(location), row["motion"]),
            ReadOptions(row["fps"]),
            row.get("start"),
            row.get("end"),
            tuple(row.get("captions", ())),
            row.get("low_level"),
            row["split"],
            row.get("group", row["motion"]),
        )
        for row in rows
    ]
    return Dataset(clips, [])


def find_clips(inputs: Iterable[str], options: ReadOptions | None = None) -> Iterator[Clip | Failure]:
    """The clips that motion files, folders and manifests name, in order. No motion file is opened."""
    for location in inputs:
        if location.endswith(".jsonl"):
            yield from read_dataset(location, options).clips
        else:
            yield Clip(location, location, options or ReadOptions())


__all__ = ["Clip", "Dataset", "find_clips", "read_dataset"]
