"""The bytes of a source, from a path, a storage URI or the web."""

import posixpath
import time
from dataclasses import dataclass
from typing import TYPE_CHECKING
from urllib.parse import unquote, urlsplit

from mocaption import storage, tables
from mocaption.errors import MocaptionError

if TYPE_CHECKING:
    import httpx

MAX_BYTES = 1 << 30
SILENCE_SECONDS = 30.0
DOWNLOAD_SECONDS = 600.0

# Servers call many formats text/plain, so that says less than the name does.
_SUFFIX_OF_TYPE = {
    "text/html": ".html",
    "application/xhtml+xml": ".html",
    "text/markdown": ".md",
    "text/csv": ".csv",
    "text/tab-separated-values": ".tsv",
}


@dataclass(frozen=True)
class File:
    content: bytes
    suffix: str  # in lower case. For a download, the one that goes with its type


def is_web(location: str) -> bool:
    return location.lower().startswith(("http://", "https://"))


def shown(location: str) -> str:
    """A location as messages give it: a URL's query may hold a secret."""
    if not is_web(location):
        return location
    scheme, _, rest = location.partition("?")[0].partition("#")[0].partition("://")
    host, slash, path = rest.partition("/")
    return f"{scheme}://{host.rpartition('@')[2]}{slash}{path}"


def name_of(location: str) -> str:
    """The last part of a path or URL."""
    path = unquote(shown(location)) if is_web(location) else storage.absolute(location)
    return posixpath.basename(path.rstrip("/"))


def suffix_of(name: str) -> str:
    return posixpath.splitext(name)[1].lower()


def fetch(location: str) -> File:
    if is_web(location):
        with tables.naming(shown(location)):
            return _download(location)
    size = storage.info(location).size or 0
    with tables.naming(location):
        check_size(size, MAX_BYTES)
    return File(storage.read_bytes(location), suffix_of(location))


def check_size(size: int, limit: int) -> None:
    if size > limit:
        raise MocaptionError(f"this is larger than the limit of {limit >> 20:,} MB")


def read_body(response: "httpx.Response", limit: int, seconds: float) -> bytes:
    """A streamed answer, unless it is too large or trickles in for too long."""
    import httpx

    if (length := response.headers.get("content-length", "")).isdecimal():
        check_size(int(length), limit)
    deadline, body = time.monotonic() + seconds, bytearray()
    for chunk in response.iter_bytes():
        body += chunk
        check_size(len(body), limit)
        if time.monotonic() > deadline:
            raise httpx.ReadTimeout(f"the answer took over {seconds:g} s")
    return bytes(body)


def _download(url: str) -> File:
    import httpx

    try:
        with httpx.stream("GET", url, follow_redirects=True, timeout=SILENCE_SECONDS) as response:
            if not response.is_success:
                raise MocaptionError(f"the server answered {response.status_code} {response.reason_phrase}")
            content = read_body(response, MAX_BYTES, DOWNLOAD_SECONDS)
    except (httpx.HTTPError, httpx.InvalidURL, UnicodeError) as error:
        raise MocaptionError(f"the download failed: {error}") from None
    media_type = response.headers.get("content-type", "").partition(";")[0].strip().lower()
    return File(content, _SUFFIX_OF_TYPE.get(media_type) or suffix_of(urlsplit(url).path))
