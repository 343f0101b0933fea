"""The embedded store: Qdrant Edge, in a folder that any number of processes can share.

mocaption-database.json   the current generation; replacing this file publishes one
mocaption-locks/          made first, so it also marks a half-made folder as ours
generations/NAME/         one Edge shard each
"""

import json
import os
import shutil
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

import numpy as np
import qdrant_edge as edge

from mocaption.database.entries import Entry, Match
from mocaption.database.lease import Lease
from mocaption.database.store import VECTOR, Generation, Where
from mocaption.errors import MocaptionError

RECORD = "mocaption-database.json"
LOCKS = "mocaption-locks"


class EdgeStore:
    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.location = str(folder)
        self._generations = folder / "generations"
        self._shards: dict[str, edge.EdgeShard] = {}
        self._lease = Lease(folder / LOCKS, on_release=self._close_shards)
        with self._naming():
            names = set(os.listdir(folder)) if folder.exists() else set()
        if names and not names & {RECORD, LOCKS}:
            raise MocaptionError(f"{folder}: this folder is not empty, and is not a mocaption database")

    def current(self) -> Generation | None:
        with self._naming():
            if not (self.folder / RECORD).exists():
                return None
            try:
                record = json.loads((self.folder / RECORD).read_bytes())
            except ValueError as error:
                raise MocaptionError(f"{self.location}: {RECORD} is damaged") from error
        return Generation.from_json(record, self.location)

    def prepare(self, generation: Generation) -> None:
        with self._naming(), self._lease.held():
            if (self._generations / generation.name).exists():
                return
            partial = self._generations / "partial"
            shutil.rmtree(partial, ignore_errors=True)
            partial.mkdir(parents=True)
            vectors = {VECTOR: edge.EdgeVectorParams(generation.dimension, edge.Distance.Dot)}
            edge.EdgeShard.create(str(partial), edge.EdgeConfig(vectors)).close()
            partial.rename(self._generations / generation.name)

    def publish(self, generation: Generation, replacing: Generation | None) -> bool:
        with self._naming(), self._lease.held():
            if self.current() != replacing:
                return False
            _write_durably(self.folder / RECORD, json.dumps(generation.as_json(), indent=2) + "\n")
            for name in filter(generation.supersedes, os.listdir(self._generations)):
                if shard := self._shards.pop(name, None):
                    shard.close()
                shutil.rmtree(self._generations / name)
            return True

    def known(self, generation: Generation, ids: Sequence[str]) -> set[str]:
        with self._shard(generation) as shard:
            return _stored(shard, ids)

    def insert(self, generation: Generation, entries: Sequence[Entry], vectors: np.ndarray) -> int:
        with self._shard(generation) as shard:
            stored = _stored(shard, [entry.id for entry in entries])
            points = [
                edge.Point(entry.id, {VECTOR: vector.tolist()}, entry.as_json())
                for entry, vector in zip(entries, vectors, strict=True)
                if entry.id not in stored
            ]
            if points:
                shard.update(edge.UpdateOperation.upsert_points(points))
            shard.flush()
            return len(points)

    def delete(self, generation: Generation, ids: Sequence[str]) -> int:
        with self._shard(generation) as shard:
            if stored := _stored(shard, ids):
                shard.update(edge.UpdateOperation.delete_points(list(stored)))
            shard.flush()
            return len(stored)

    def nearest(self, generation: Generation, vectors: np.ndarray, limit: int) -> list[list[Match]]:
        requests = [
            edge.QueryRequest(
                limit,
                query=edge.Query.Nearest(vector, using=VECTOR),
                with_payload=True,
                params=edge.SearchParams(exact=True),
            )
            for vector in vectors.tolist()
        ]
        with self._shard(generation) as shard:
            answers = shard.query_batch(edge.QueryBatchRequest(requests))
        return [[Match(Entry.from_json(hit.payload or {}), hit.score) for hit in hits] for hits in answers]

    def page(
        self, generation: Generation, start: str | None, limit: int, where: Where | None = None
    ) -> tuple[list[Entry], str | None]:
        only = where and edge.Filter([edge.FieldCondition(where[0], edge.MatchAny(list(where[1])))])
        with self._shard(generation) as shard:
            points, following = shard.scroll(edge.ScrollRequest(start, limit, only, with_payload=True))
        entries = [Entry.from_json(point.payload or {}) for point in points]
        return entries, None if following is None else str(following)

    def close(self) -> None:
        with self._naming():
            self._lease.release()

    @contextmanager
    def _shard(self, generation: Generation) -> Iterator[edge.EdgeShard]:
        with self._naming(), self._lease.held():
            if generation.name not in self._shards:
                path = self._generations / generation.name
                if not (path / "segments").is_dir():  # Edge might start an empty shard in its place
                    raise MocaptionError(f"{self.location}: generations/{generation.name} is missing")
                self._shards[generation.name] = edge.EdgeShard.load(str(path))
            yield self._shards[generation.name]

    def _close_shards(self) -> None:
        while self._shards:
            self._shards.popitem()[1].close()

    @contextmanager
    def _naming(self) -> Iterator[None]:
        try:
            yield
        except MocaptionError:
            raise
        except Exception as error:  # Edge raises nothing narrower
            cause = getattr(error, "strerror", None) or str(error).partition("\n")[0]
            raise MocaptionError(f"{self.location}: the database can't be used: {cause}") from error


def _stored(shard: edge.EdgeShard, ids: Sequence[str]) -> set[str]:
    return {str(point.id) for point in shard.retrieve(list(ids), with_payload=False, with_vector=False)}


def _write_durably(path: Path, text: str) -> None:
    """The file must reach the disk before the generation that it used to name is deleted."""
    staged = path.with_suffix(".partial")
    with staged.open("w", encoding="utf-8") as file:
        file.write(text)
        file.flush()
        os.fsync(file.fileno())
    staged.replace(path)
    if os.name == "posix":
        folder = os.open(path.parent, os.O_RDONLY)
        try:
            os.fsync(folder)
        finally:
            os.close(folder)
