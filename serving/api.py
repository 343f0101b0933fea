"""The HTTP interface, which leads each upload through the stages' deployments."""

import asyncio
from typing import Annotated, Any

from fastapi import FastAPI, Form, Query, Request
from fastapi.exceptions import RequestValidationError
from fastapi.responses import JSONResponse
from ray import serve
from ray.exceptions import RayError
from ray.serve.exceptions import RayServeException
from starlette.exceptions import HTTPException

from mocaption import takes
from mocaption.database import AddReport
from mocaption.errors import MocaptionError
from mocaption.models.folder import ModelFolder
from mocaption.results import Detail, Failure, Result, Retrieved
from mocaption.stages import BATCH_SIZE, Work, as_retrieved, route
from mocaption.takes import Take

from .guards import Guards
from .schemas import AlignmentRequest, CaptionRequest, NewEntries, Problem, Upload

Answer = Result | list[Result | Failure]


class _UnusableUpload(MocaptionError):
    def __init__(self, failure: Failure) -> None:
        super().__init__(failure.error)
        self.failure = failure


def build_api() -> FastAPI:
    api = FastAPI(
        title="mocaption",
        summary="Turn 3D human motion into words.",
        responses={status: {"model": Problem} for status in (403, 413, 422, 503)},
    )
    api.add_middleware(Guards)
    api.post("/v1/captions")(caption)
    api.post("/v1/alignments")(align)
    api.post("/v1/entries")(add_entries)
    api.get("/v1/entries")(search_entries)
    api.get("/healthz")(health)
    for kind in (MocaptionError, RequestValidationError, HTTPException, RayError, RayServeException):
        api.add_exception_handler(kind, _problem)
    return api


class Gateway:
    def __init__(self, model: str, reader: Any, stages: dict[str, Any]) -> None:
        self.model, self.reader, self.stages = ModelFolder(model), reader, stages

    async def answer(self, upload: Upload, detail: Detail | None, text: str | None) -> Answer:
        name, options = upload.file.filename or "upload", upload.read_options()
        plans = await self.reader.remote(name, await upload.file.read(), options, detail, text)
        # A long take waits its turn a batch at a time, so that short ones pass between.
        turns = asyncio.Semaphore(BATCH_SIZE)
        outcomes = await asyncio.gather(*(self._finish(plan, turns) for plan in plans))
        if len(outcomes) > 1:
            return outcomes
        if isinstance(outcomes[0], Failure):
            raise _UnusableUpload(outcomes[0])
        return outcomes[0]

    def retriever(self) -> Any:
        if "retrieve" not in self.stages:
            raise MocaptionError(f"this model's method is {self.model.config.method}, which uses no database")
        return self.stages["retrieve"]

    async def _finish(self, plan: Take | Failure, turns: asyncio.Semaphore) -> Result | Failure:
        if isinstance(plan, Failure):
            return plan
        return takes.assemble(plan, await asyncio.gather(*(self._run(work, turns) for work in plan.works)))

    async def _run(self, work: Work, turns: asyncio.Semaphore) -> Work:
        async with turns:
            for name in route(work, self.model.config):
                work = await self.stages[name].remote(work)
        return work


def _gateway() -> Gateway:
    return serve.get_replica_context().servable_object


async def caption(request: Annotated[CaptionRequest, Form(media_type="multipart/form-data")]) -> Answer:
    """Caption a motion file. One that holds several animations gives a list."""
    return await _gateway().answer(request, request.detail, None)


async def align(request: Annotated[AlignmentRequest, Form(media_type="multipart/form-data")]) -> Answer:
    """Give each word of `text` a start and an end."""
    return await _gateway().answer(request, None, request.text)


async def add_entries(request: NewEntries) -> AddReport:
    """Add captions with their low-level text. The next request can use them."""
    return await _gateway().retriever().add.remote([new.entry() for new in request.entries])


async def search_entries(
    query: Annotated[str, Query(min_length=1)], k: Annotated[int, Query(ge=1, le=100)] = 5
) -> list[Retrieved]:
    """The captions that a low-level text retrieves."""
    return list(map(as_retrieved, await _gateway().retriever().search.remote(query, k)))


async def health() -> dict[str, str]:
    return {"status": "ok", "model": _gateway().model.id}


def _problem(_: Request, error: Exception) -> JSONResponse:
    if isinstance(error, RayError | RayServeException):  # first, as Ray's wrapper is of its cause's type too
        cause = getattr(error, "cause", error)
        reason = str(cause) if isinstance(cause, MocaptionError) else "a stage failed; try again"
        return JSONResponse({"error": reason}, 503, {"Retry-After": "1"})
    if isinstance(error, _UnusableUpload):
        return JSONResponse(vars(error.failure), 422)
    if isinstance(error, HTTPException):
        return JSONResponse({"error": error.detail}, error.status_code, error.headers)
    if isinstance(error, RequestValidationError):
        faults = (f"{'.'.join(map(str, fault['loc'][1:]))}: {fault['msg']}" for fault in error.errors()[:5])
        return JSONResponse({"error": "; ".join(faults)}, 422)
    return JSONResponse({"error": str(error)}, 422)
