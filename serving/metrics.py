"""What a gateway tells Prometheus."""

import time
from typing import Any

from prometheus_client import CollectorRegistry, Counter, Gauge, Histogram
from starlette.types import ASGIApp, Message, Receive, Scope, Send

REGISTRY = CollectorRegistry()
_OURS: dict[str, Any] = {"namespace": "mocaption", "registry": REGISTRY}
_SECONDS = (0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 5, 10, 30, 60, 300)

REQUEST_SECONDS = Histogram(
    "request_seconds", "Time to answer a request.", ["route", "status"], buckets=_SECONDS, **_OURS
)
REQUESTS_IN_HAND = Gauge("requests_in_hand", "Requests that have yet to be answered.", **_OURS)
STAGE_SECONDS = Histogram(
    "stage_seconds", "Time of a call to a stage, with its wait.", ["stage"], buckets=_SECONDS, **_OURS
)
STAGE_CALLS_IN_HAND = Gauge("stage_calls_in_hand", "Calls that wait or run.", ["stage"], **_OURS)
STAGE_FAILURES = Counter("stage_failures", "Calls that failed or lost their replica.", ["stage"], **_OURS)
STAGE_REPLICAS = Gauge("stage_replicas", "Running replicas of the served model.", ["stage"], **_OURS)


class Timed:
    def __init__(self, app: ASGIApp) -> None:
        self._app = app

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            return await self._app(scope, receive, send)
        began, status = time.perf_counter(), 500

        async def noted(message: Message) -> None:
            nonlocal status
            status = message.get("status", status)
            await send(message)

        try:
            with REQUESTS_IN_HAND.track_inprogress():
                return await self._app(scope, receive, noted)
        finally:
            # The route's pattern, never the path: a caller must not be able to make series without end.
            route = getattr(scope.get("route"), "path", "none")
            REQUEST_SECONDS.labels(route, status).observe(time.perf_counter() - began)
