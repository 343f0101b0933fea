"""The store on a Qdrant server.

Each generation is a collection that carries its record as metadata. The database's name is an alias,
and moving the alias publishes a generation.
"""

import os
import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from urllib.parse import urlsplit

import numpy as np
from qdrant_client import QdrantClient, models
from qdrant_client.common.client_exceptions import QdrantException
from qdrant_client.http.exceptions import ResponseHandlingException, UnexpectedResponse

from mocaption.database.entries import Entry, Match
from mocaption.database.store import VECTOR, Generation, Where
from mocaption.errors import MocaptionError

DEFAULT_NAME = "mocaption"
KEY_VARIABLE = "QDRANT_API_KEY"
METADATA_KEY = "mocaption"
TIMEOUT_SECONDS = 60
FILTERED = ("source", "caption")  # A server in strict mode filters only by fields that have an index.

_PATH = re.compile(r"(?:/collections/(?P<name>[\w-]{1,200}))?/?", re.ASCII)


class ServerStore:
    def __init__(self, client: QdrantClient, name: str, location: str) -> None:
        self.location = location
        self._client = client
        self._name = name

    @classmethod
    def connect(cls, url: str) -> "ServerStore":
        if re.search(r"[@?#]", url):  # The URL is not echoed, since it may hold a secret.
            raise MocaptionError(f"a database URL takes no credentials or query; set {KEY_VARIABLE} instead")
        try:
            parts = urlsplit(url)
            path = _PATH.fullmatch(parts.path) if parts.hostname and parts.port != 0 else None
        except ValueError:
            path = None
        if not path:
            raise MocaptionError(f"{url}: expected http(s)://HOST:PORT, or that and /collections/NAME")
        key = os.environ.get(KEY_VARIABLE, "").strip()
        if not (key.isascii() and key.isprintable()):  # The HTTP library would quote it in its error.
            raise MocaptionError(f"{KEY_VARIABLE} holds characters that can't be part of a key")
        client = QdrantClient(
            url=f"{parts.scheme}://{parts.netloc}",
            port=None,
            api_key=key or None,
            timeout=TIMEOUT_SECONDS,
            check_compatibility=False,
        )
        return cls(client, path["name"] or DEFAULT_NAME, url)

    def current(self) -> Generation | None:
        with self._naming():
            if not self._client.collection_exists(self._name):
                return None
            metadata = self._client.get_collection(self._name).config.metadata or {}
        if METADATA_KEY not in metadata:
            raise MocaptionError(f"{self.location}: the collection {self._name} is not a mocaption database")
        return Generation.from_json(metadata[METADATA_KEY], self.location)

    def prepare(self, generation: Generation) -> None:
        collection = self._collection(generation)
        vectors = {VECTOR: models.VectorParams(size=generation.dimension, distance=models.Distance.DOT)}
        try:
            with self._naming():
                metadata = {METADATA_KEY: generation.as_json()}
                self._client.create_collection(collection, vectors, metadata=metadata)
        except MocaptionError:
            with self._naming():
                if not self._client.collection_exists(collection):
                    raise
        with self._naming():
            for field in FILTERED:
                self._client.create_payload_index(collection, field, models.PayloadSchemaType.KEYWORD)

    def publish(self, generation: Generation, replacing: Generation | None) -> bool:
        if self.current() != replacing:
            return False
        collection = self._collection(generation)
        alias = models.CreateAlias(collection_name=collection, alias_name=self._name)
        changes: list[models.AliasOperations] = [models.CreateAliasOperation(create_alias=alias)]
        if replacing:
            changes.insert(
                0, models.DeleteAliasOperation(delete_alias=models.DeleteAlias(alias_name=self._name))
            )
        with self._naming():
            self._client.update_collection(collection, metadata={METADATA_KEY: generation.as_json()})
            if not replacing or replacing.name != generation.name:
                self._client.update_collection_aliases(changes)
            for other in self._client.get_collections().collections:
                database, _, name = other.name.rpartition(".")
                if database == self._name and generation.supersedes(name):
                    self._client.delete_collection(other.name)
        return True

    def known(self, generation: Generation, ids: Sequence[str]) -> set[str]:
        with self._naming():
            points = self._client.retrieve(self._collection(generation), ids, with_payload=False)
        return {str(point.id) for point in points}

    def insert(self, generation: Generation, entries: Sequence[Entry], vectors: np.ndarray) -> int:
        stored = self.known(generation, [entry.id for entry in entries])
        points = [
            models.PointStruct(id=entry.id, vector={VECTOR: vector.tolist()}, payload=entry.as_json())
            for entry, vector in zip(entries, vectors, strict=True)
            if entry.id not in stored
        ]
        if points:
            with self._naming():
                mode = models.UpdateMode.INSERT_ONLY  # Another writer may have come first.
                self._client.upsert(self._collection(generation), points, wait=True, update_mode=mode)
        return len(points)

    def delete(self, generation: Generation, ids: Sequence[str]) -> int:
        if stored := self.known(generation, ids):
            with self._naming():
                points = models.PointIdsList(points=list(stored))
                self._client.delete(self._collection(generation), points, wait=True)
        return len(stored)

    def nearest(self, generation: Generation, vectors: np.ndarray, limit: int) -> list[list[Match]]:
        exact = models.SearchParams(exact=True)
        requests = [
            models.QueryRequest(query=vector, using=VECTOR, limit=limit, with_payload=True, params=exact)
            for vector in vectors.tolist()
        ]
        with self._naming():
            answers = self._client.query_batch_points(self._collection(generation), requests)
        return [
            [Match(Entry.from_json(hit.payload or {}), hit.score) for hit in answer.points]
            for answer in answers
        ]

    def page(
        self, generation: Generation, start: str | None, limit: int, where: Where | None = None
    ) -> tuple[list[Entry], str | None]:
        only = where and models.Filter(
            must=models.FieldCondition(key=where[0], match=models.MatchAny(any=list(where[1])))
        )
        with self._naming():
            points, following = self._client.scroll(self._collection(generation), only, limit, offset=start)
        entries = [Entry.from_json(point.payload or {}) for point in points]
        return entries, None if following is None else str(following)

    def close(self) -> None:
        self._client.close()

    def _collection(self, generation: Generation) -> str:
        return f"{self._name}.{generation.name}"

    @contextmanager
    def _naming(self) -> Iterator[None]:
        try:
            yield
        except UnexpectedResponse as error:
            if error.status_code in (401, 403):
                raise MocaptionError(f"{self.location}: access was refused; check {KEY_VARIABLE}") from None
            body = error.content.decode(errors="replace")
            raise self._fault(f"the server answered {error.status_code}: {body}") from None
        except (ResponseHandlingException, QdrantException, ValueError) as error:
            raise self._fault(f"the request failed: {error}") from None

    def _fault(self, cause: str) -> MocaptionError:
        if key := os.environ.get(KEY_VARIABLE, "").strip():  # A proxy's error page may echo the headers.
            cause = cause.replace(key, "***")
        return MocaptionError(f"{self.location}: {' '.join(cause.split())[:300]}")
