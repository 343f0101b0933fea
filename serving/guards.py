"""What the service refuses before it reads a request."""

from urllib.parse import urlsplit

from fastapi import HTTPException
from starlette.datastructures import Headers
from starlette.responses import JSONResponse
from starlette.types import ASGIApp, Message, Receive, Scope, Send

MAX_BODY_BYTES = 512 * 2**20
LOOPBACK_NAMES = ("127.0.0.1", "localhost")
_TOO_LARGE = f"the request is larger than {MAX_BODY_BYTES >> 20} MiB"


class Guards:
    """The service has no API key, so it must not obey a web page that the user happens to have open."""

    def __init__(self, app: ASGIApp) -> None:
        self._app = app

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] == "http" and (refusal := _refusal(Headers(scope=scope))):
            return await JSONResponse({"error": refusal[1]}, refusal[0])(scope, receive, send)
        received = 0

        async def counted() -> Message:
            nonlocal received
            message = await receive()
            received += len(message.get("body", b""))
            if received > MAX_BODY_BYTES:
                raise HTTPException(413, _TOO_LARGE)
            return message

        return await self._app(scope, counted, send)


def _refusal(headers: Headers) -> tuple[int, str] | None:
    host = headers.get("host", "")
    if host.partition(":")[0].lower() not in LOOPBACK_NAMES:  # as when a page's own name is pointed here
        return 403, f"the service answers only as {' or '.join(LOOPBACK_NAMES)}"
    if "origin" in headers and urlsplit(headers["origin"]).netloc != host:
        return 403, "requests from pages of another origin are refused"
    if (length := headers.get("content-length", "")).isdecimal() and int(length) > MAX_BODY_BYTES:
        return 413, _TOO_LARGE
    return None
