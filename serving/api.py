"""The HTTP interface."""

import json
from typing import Annotated, Any
from uuid import UUID

from fastapi import APIRouter, Depends, FastAPI, Form, HTTPException, Query, Request, Response
from fastapi.exceptions import RequestValidationError
from fastapi.responses import JSONResponse
from fastapi.security import HTTPBearer
from prometheus_client import CONTENT_TYPE_LATEST, generate_latest
from starlette.exceptions import HTTPException as AnyHTTPException

from mocaption.database.entries import MAX_CHARACTERS
from mocaption.errors import MocaptionError
from mocaption.results import SCORE_DECIMALS, Failure, Result
from mocaption.writers.formats import printable

from . import metrics, schemas, webpage
from .config import ServingConfig
from .errors import Unavailable
from .gateway import Gateway
from .guards import Access, Limits, problem
from .keys import Keys, Right
from .uploads import MEDIA_TYPES, Order

MAX_PAGE = 1000
FAULTS_SHOWN = 5

_UPLOAD_ROUTE: dict[str, Any] = {
    "response_model": Result | list[Result | Failure],
    "responses": {200: {"content": {media_type: {} for media_type in MEDIA_TYPES.values()}}},
}
_MULTIPART = Form(media_type="multipart/form-data")

# `Access` checks the key. This only declares it, for the schema and its page.
keyed = APIRouter(
    dependencies=[Depends(HTTPBearer(auto_error=False))],
    responses={status: {"model": schemas.Problem} for status in (400, 401, 403, 408, 413, 422, 503)},
)
public = APIRouter(responses={status: {"model": schemas.Problem} for status in (403, 503)})


def build_api(gateway: Gateway, config: ServingConfig, keys: Keys) -> FastAPI:
    api = FastAPI(
        title="mocaption", summary="Turn 3D human motion into words.", docs_url=None, redoc_url=None
    )
    api.state.gateway, api.state.keys = gateway, keys
    api.add_middleware(Limits, max_requests=config.max_requests, max_bytes=config.max_upload_mib << 20)
    api.add_middleware(Access, keys=keys)
    api.add_middleware(metrics.Timed)  # the last is the outermost
    for router in (keyed, public, webpage.router):
        api.include_router(router)
    for kind in (MocaptionError, RequestValidationError, AnyHTTPException):
        api.add_exception_handler(kind, _problem)
    return api


async def _gateway(request: Request) -> Gateway:
    return request.app.state.gateway


TheGateway = Annotated[Gateway, Depends(_gateway)]


@keyed.post("/v1/captions", **_UPLOAD_ROUTE)
async def caption(gateway: TheGateway, upload: Annotated[schemas.CaptionRequest, _MULTIPART]) -> Response:
    """Caption a motion file. One that holds several animations gives a list."""
    return await _answer(gateway, upload.order(detail=upload.detail), await upload.file.read())


@keyed.post("/v1/alignments", **_UPLOAD_ROUTE)
async def align(gateway: TheGateway, upload: Annotated[schemas.AlignmentRequest, _MULTIPART]) -> Response:
    """Give each word of `text` a start and an end."""
    return await _answer(gateway, upload.order(text=upload.text), await upload.file.read())


@keyed.post("/v1/entries", response_model_exclude_defaults=True)
async def add_entries(gateway: TheGateway, new: schemas.NewEntries) -> schemas.Added:
    """Add captions. The next request can use them, whichever replica takes it."""
    return schemas.Added(**vars(await gateway.add([entry.draft() for entry in new.entries])))


@keyed.get("/v1/entries")
async def find_entries(
    gateway: TheGateway,
    query: Annotated[str | None, Query(min_length=1, max_length=MAX_CHARACTERS["low_level"])] = None,
    k: Annotated[int, Query(ge=1, le=100)] = 5,
    source: str | None = None,
    cursor: UUID | None = None,
    limit: Annotated[int, Query(ge=1, le=MAX_PAGE)] = 100,
) -> list[schemas.FoundEntry] | schemas.EntryPage:
    """With `query`, the `k` entries that this low-level text retrieves. Without, a page of entries."""
    if query is None:
        page = await gateway.page(source, str(cursor) if cursor else None, limit)
        return schemas.EntryPage(entries=list(map(schemas.StoredEntry.of, page.entries)), cursor=page.cursor)
    if source is not None or cursor is not None:
        raise MocaptionError("a search takes `query` and `k`; `source` and `cursor` are for listing")
    return [
        schemas.FoundEntry(
            **vars(schemas.StoredEntry.of(match.entry)), score=round(match.score, SCORE_DECIMALS)
        )
        for match in await gateway.search(query, k)
    ]


@keyed.delete("/v1/entries")
async def remove_source(gateway: TheGateway, source: Annotated[str, Query(min_length=1)]) -> schemas.Removed:
    """Remove every entry of a source, other than the model's own."""
    return schemas.Removed(removed=await gateway.remove(source=schemas.users_source(source)))


@keyed.delete("/v1/entries/{id}", responses={404: {"model": schemas.Problem}})
async def remove_entry(gateway: TheGateway, id: UUID) -> schemas.Removed:
    """Remove one entry, by the id that a search or a listing gave."""
    if not await gateway.remove(ids=[str(id)]):
        raise HTTPException(404, f"there is no entry {id}")
    return schemas.Removed(removed=1)


@keyed.get("/metrics", response_class=Response, responses={200: {"content": {"text/plain": {}}}})
async def measure(gateway: TheGateway) -> Response:
    """Requests and stages, for Prometheus."""
    replicas = await gateway.model.replicas()
    metrics.STAGE_REPLICAS.clear()
    for stage, count in replicas.items():
        metrics.STAGE_REPLICAS.labels(stage).set(count)
    return Response(generate_latest(metrics.REGISTRY), media_type=CONTENT_TYPE_LATEST)


@public.get("/healthz")
async def health(gateway: TheGateway, request: Request) -> dict[str, str]:
    """Whether the gateway is alive. Whoever may read is also told the model."""
    may_read = request.app.state.keys.right(request.headers) >= Right.READ
    return {"status": "ok"} | ({"model": gateway.model.edition.id} if may_read else {})


@public.get("/readyz")
async def readiness(gateway: TheGateway) -> dict[str, str]:
    """Whether every stage has a replica, and the database answers and fits the model."""
    await gateway.check_ready()
    return {"status": "ready"}


async def _answer(gateway: Gateway, order: Order, content: bytes) -> Response:
    outcomes, rendered = await gateway.answer(order, content)
    if len(outcomes) == 1 and isinstance(outcomes[0], Failure):
        return _json(outcomes[0], 422)
    if rendered is not None:
        return Response(rendered, media_type=MEDIA_TYPES[order.format])
    return _json(outcomes if len(outcomes) > 1 else outcomes[0], 200)


def _json(answer: object, status: int) -> Response:
    return Response(json.dumps(answer, default=vars), status, media_type="application/json")


async def _problem(_: Request, error: Exception) -> JSONResponse:
    if isinstance(error, AnyHTTPException):
        return JSONResponse({"error": error.detail}, error.status_code, error.headers)
    reason = str(error)
    if isinstance(error, RequestValidationError):
        faults = error.errors()[:FAULTS_SHOWN]
        reason = "; ".join(f"{'.'.join(map(str, fault['loc'][1:]))}: {fault['msg']}" for fault in faults)
    return problem(503 if isinstance(error, Unavailable) else 422, printable(reason))
