"""The web page and the API's reference. The service itself serves everything that they load."""

from functools import cache
from importlib.resources import files
from pathlib import PurePath
from string import Template

from fastapi import APIRouter, HTTPException, Response

from mocaption.motion.readers.arrays import ROTATIONS
from mocaption.motion.readers.files import PARSERS
from mocaption.motion.readers.options import AXES, METRES_PER_UNIT
from mocaption.motion.rigs.layouts import LAYOUTS

_PAGE = "mocaption.serving", "page"
_VIEWER = "mocaption.writers", "viewer"
_SWAGGER = "fastapi_offline", "static"
# A request picks from this table, so that it never names a path.
_ASSETS = {
    **dict.fromkeys(("app.js", "docs.js", "service.js", "task.js"), _PAGE),
    **dict.fromkeys(("app.css", "controls.css", "icon.svg"), _PAGE),
    **dict.fromkeys(("page.css", "viewer.css", "viewer.js"), _VIEWER),
    **dict.fromkeys(("swagger-ui.css", "swagger-ui-bundle.js"), _SWAGGER),
}
_MEDIA_TYPES = {".css": "text/css", ".html": "text/html", ".js": "text/javascript", ".svg": "image/svg+xml"}
_HEADERS = {
    "Content-Security-Policy": (
        "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self' data:; connect-src 'self'; "
        "base-uri 'none'; form-action 'none'; frame-ancestors 'none'"
    ),
    "X-Frame-Options": "DENY",
    "X-Content-Type-Options": "nosniff",
    "Cache-Control": "no-cache",  # after an upgrade, an old script must not meet a new page
}

router = APIRouter(include_in_schema=False)


@router.get("/")
async def page() -> Response:
    html = Template(_read(*_PAGE, "index.html")).substitute(
        suffixes=" ".join(PARSERS),
        skeletons=_options(*LAYOUTS, ROTATIONS),
        axes=_options(*AXES),
        units=_options(*METRES_PER_UNIT),
    )
    return _response("index.html", html)


@router.get("/docs")
async def reference() -> Response:
    return _response("docs.html", _read(*_PAGE, "docs.html"))


@router.get("/assets/{name}")
async def asset(name: str) -> Response:
    if name not in _ASSETS:
        raise HTTPException(404)
    return _response(name, _read(*_ASSETS[name], name))


@cache
def _read(package: str, folder: str, name: str) -> str:
    return files(package).joinpath(folder, name).read_text(encoding="utf-8")


def _options(*values: str) -> str:
    return "".join(f"<option>{value}</option>" for value in values)


def _response(name: str, content: str) -> Response:
    return Response(content, headers=_HEADERS, media_type=_MEDIA_TYPES[PurePath(name).suffix])
