"""Captioning by a running service. Motion is read here, so inputs mean just what they do in a local run."""

import os
from collections import deque
from collections.abc import Callable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import suppress
from dataclasses import replace
from threading import Event
from typing import Self

import httpx
import tenacity
from pydantic import TypeAdapter, ValidationError

from mocaption.errors import MocaptionError
from mocaption.inputs import Inputs, Loaded, each_motion
from mocaption.motion.readers import ReadOptions
from mocaption.results import Detail, Failure, Result
from mocaption.serving import packing
from mocaption.serving.guards import is_loopback
from mocaption.writers import Captioned
from mocaption.writers.formats import printable

KEY_VARIABLE = "MOCAPTION_API_KEY"
REQUESTS_AT_ONCE = 16
RETRY_SECONDS = 120
LONGEST_PAUSE_SECONDS = 10
TIMEOUT = httpx.Timeout(3600, connect=10)  # a take of hours may need many minutes

_UPLOAD = f"motion{packing.SUFFIX}"  # ids stay here: a path may be private, or not be valid in a header
_RESULT = TypeAdapter(Result)
_BACKOFF = tenacity.wait_random_exponential(max=LONGEST_PAUSE_SECONDS)


class Client:
    """It offers what the commands ask of a Captioner."""

    def __init__(self, url: str) -> None:
        self._url = url
        self._http = _session(url)
        self._senders = ThreadPoolExecutor(REQUESTS_AT_ONCE)
        self._closed = Event()

    def captions_with_motions(
        self, inputs: Inputs, options: ReadOptions | None = None, detail: Detail | None = None
    ) -> Iterator[Captioned]:
        return self._run("v1/captions", lambda _: {"detail": str(detail)} if detail else {}, inputs, options)

    def alignments_with_motions(
        self, inputs: Inputs, text: str | None = None, options: ReadOptions | None = None
    ) -> Iterator[Captioned]:
        def fields(loaded: Loaded) -> dict[str, str]:
            if text is None and not loaded.captions:
                raise MocaptionError("there is no caption to align: give one with --text")
            # A form's empty field counts as a missing one.
            return {"text": (loaded.captions[0] if text is None else text) or " "}

        return self._run("v1/alignments", fields, inputs, options)

    def __enter__(self) -> Self:
        try:
            self._http.get("healthz")
        except httpx.HTTPError as error:
            raise MocaptionError(f"no service answers at {self._url}: {error}") from error
        return self

    def __exit__(self, *_: object) -> None:
        self._closed.set()
        self._senders.shutdown(wait=False, cancel_futures=True)
        self._http.close()

    def _run(
        self,
        path: str,
        fields: Callable[[Loaded], dict[str, str]],
        inputs: Inputs,
        options: ReadOptions | None,
    ) -> Iterator[Captioned]:
        """Several requests are under way, so that the service can batch them. Results keep their order."""
        waiting: deque[Future[Captioned] | Failure] = deque()
        sent = each_motion(lambda it: self._senders.submit(self._ask, path, fields(it), it), inputs, options)
        for request in sent:
            waiting.append(request)
            if len(waiting) >= REQUESTS_AT_ONCE:
                yield _outcome(waiting.popleft())
        yield from map(_outcome, waiting)

    def _ask(self, path: str, fields: dict[str, str], loaded: Loaded) -> Captioned:
        try:
            response = self._post(path, fields, packing.pack(loaded.motion))
            if response.is_success:
                return replace(_RESULT.validate_json(response.content), id=loaded.id), loaded.motion
        except UnicodeEncodeError:
            return Failure(loaded.id, f"{loaded.id}: the text holds broken Unicode")
        except httpx.HTTPError as error:
            raise MocaptionError(f"the service at {self._url} stopped answering: {error}") from error
        except ValidationError as error:
            raise MocaptionError(f"what {self._url} answered is not a result") from error
        reason = _reason(response)
        if response.status_code in (413, 422, 503):
            return Failure(loaded.id, f"{loaded.id}: {reason.removeprefix(f'{_UPLOAD}: ')}")
        advice = f"; set {KEY_VARIABLE}" if response.status_code == 401 else ""
        raise MocaptionError(f"{self._url}: {printable(reason)}{advice}")

    def _post(self, path: str, fields: dict[str, str], content: bytes) -> httpx.Response:
        retrying = tenacity.Retrying(
            retry=tenacity.retry_if_exception_type((httpx.NetworkError, httpx.RemoteProtocolError))
            | tenacity.retry_if_result(lambda response: response.status_code == 503),
            wait=_pause,
            sleep=tenacity.sleep_using_event(self._closed),
            stop=tenacity.stop_after_delay(RETRY_SECONDS) | tenacity.stop_when_event_set(self._closed),
            retry_error_callback=lambda state: state.outcome and state.outcome.result(),
        )
        return retrying(self._http.post, path, data=fields, files={"file": (_UPLOAD, content)})


def _session(url: str) -> httpx.Client:
    try:
        parsed = httpx.URL(url)
    except httpx.InvalidURL:
        parsed = httpx.URL()
    if parsed.scheme not in ("http", "https") or not parsed.host or parsed.userinfo or parsed.query:
        raise MocaptionError(f"--server takes http(s)://HOST:PORT; a key goes in {KEY_VARIABLE}")
    key = os.environ.get(KEY_VARIABLE, "").strip()
    if not (key.isascii() and key.isprintable()):  # The HTTP library would quote it in its error.
        raise MocaptionError(f"{KEY_VARIABLE} holds characters that can't be part of a key")
    return httpx.Client(
        base_url=parsed,
        headers={"Authorization": f"Bearer {key}"} if key else {},
        timeout=TIMEOUT,
        trust_env=not is_loopback(parsed.host),  # a proxy's loopback is not this machine's
    )


def _pause(state: tenacity.RetryCallState) -> float:
    """What the service asks for, and a growing random time more, so that clients don't return together."""
    outcome = state.outcome
    asked = outcome.result().headers.get("Retry-After", "") if outcome and not outcome.failed else ""
    return min(int(asked) if asked.isdecimal() else 0, LONGEST_PAUSE_SECONDS) + _BACKOFF(state)


def _reason(response: httpx.Response) -> str:
    with suppress(ValueError, KeyError, TypeError):  # a proxy in front may answer with a page
        return str(response.json()["error"])
    return f"the service answered {response.status_code} {response.reason_phrase}"


def _outcome(request: Future[Captioned] | Failure) -> Captioned:
    return request if isinstance(request, Failure) else request.result()
