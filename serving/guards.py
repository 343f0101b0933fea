"""What the service refuses before it reads a request."""

import asyncio
from ipaddress import ip_address
from urllib.parse import urlsplit

from starlette.datastructures import Headers
from starlette.exceptions import HTTPException
from starlette.responses import JSONResponse
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from .keys import Keys, Right

API = "/v1/"
ENTRIES = "/v1/entries"
NEEDS_A_KEY = (API, "/metrics", "/-/routes")  # the last is Ray's own, where its proxy is in front
MAX_ENTRIES_BYTES = 64 * 2**20  # JSON is parsed in memory, where an upload goes to disk
UPLOADS_OF_FULL_SIZE = 4  # the bodies in hand may weigh as much as these together
SILENT_SECONDS = 60

_HEADERS = {401: {"WWW-Authenticate": "Bearer"}, 503: {"Retry-After": "1"}}
_BUSY = "the service is busy; try again"


def problem(status: int, reason: str) -> JSONResponse:
    return JSONResponse({"error": reason}, status, _HEADERS.get(status))


def is_loopback(host: str) -> bool:
    try:
        return host == "localhost" or ip_address(host).is_loopback
    except ValueError:
        return False


class Access:
    """With keys, a request needs the right one. With none, it must not come from some web page."""

    def __init__(self, app: ASGIApp, keys: Keys) -> None:
        self._app, self._keys = app, keys

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        refusal = None
        if scope["type"] == "http":
            refusal = self._lacks_right(scope) if self._keys else _is_foreign(Headers(scope=scope))
        await (refusal or self._app)(scope, receive, send)

    def _lacks_right(self, scope: Scope) -> JSONResponse | None:
        path, right = _path(scope), self._keys.right(Headers(scope=scope))
        if right is Right.NONE and path.startswith(NEEDS_A_KEY):
            return problem(401, "this needs a valid API key, sent as Authorization: Bearer KEY")
        if right is Right.READ and path.startswith(ENTRIES) and scope["method"] != "GET":
            return problem(403, "this key may read, but not change the database")
        return None


def _is_foreign(headers: Headers) -> JSONResponse | None:
    host = headers.get("host", "")
    try:
        name = urlsplit(f"//{host}").hostname or ""
    except ValueError:
        name = ""
    if not is_loopback(name):  # as when a page's own name is pointed here
        return problem(403, "without API keys, the service answers only as 127.0.0.1 or localhost")
    if "origin" in headers and headers["origin"].partition("://")[2] != host:
        return problem(403, "requests from pages of another origin are refused")
    return None


class Limits:
    """Bounds the requests in hand, their bodies, and how long one may fall silent."""

    def __init__(self, app: ASGIApp, max_requests: int, max_bytes: int) -> None:
        self._app, self._max_bytes = app, max_bytes
        self._free_places, self._free_bytes = max_requests, UPLOADS_OF_FULL_SIZE * max_bytes

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http" or not _path(scope).startswith(API):
            return await self._app(scope, receive, send)
        limit = min(self._max_bytes, MAX_ENTRIES_BYTES) if _path(scope) == ENTRIES else self._max_bytes
        reserved = received = 0

        def reserve(size: int) -> None:
            nonlocal reserved
            if size > limit:
                raise HTTPException(413, f"the request is larger than {limit >> 20} MiB")
            if (more := max(size - reserved, 0)) > self._free_bytes:
                raise HTTPException(503, _BUSY, _HEADERS[503])
            reserved += more
            self._free_bytes -= more

        async def counted() -> Message:  # a chunked body declares no length
            nonlocal received
            try:
                async with asyncio.timeout(SILENT_SECONDS):
                    message = await receive()
            except TimeoutError:
                raise HTTPException(408, f"nothing arrived for {SILENT_SECONDS} s") from None
            received += len(message.get("body", b""))
            reserve(received)
            return message

        if not self._free_places:
            return await problem(503, _BUSY)(scope, receive, send)
        try:
            declared = Headers(scope=scope).get("content-length", "")
            reserve(int(declared) if declared.isdecimal() else 0)
        except HTTPException as refusal:
            return await problem(refusal.status_code, refusal.detail)(scope, receive, send)
        self._free_places -= 1
        try:
            return await self._app(scope, counted, send)
        finally:
            self._free_places += 1
            self._free_bytes += reserved


def _path(scope: Scope) -> str:
    """As the router will see it."""
    return scope["path"].removeprefix(scope.get("root_path", ""))
