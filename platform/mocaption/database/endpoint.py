"""A language model behind an OpenAI-compatible endpoint."""

import json
import os
import re
import time
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor, as_completed
from contextlib import suppress
from email.utils import parsedate_to_datetime
from threading import Event

import httpx
import tenacity

from mocaption import tables
from mocaption.database.catalogue import batches
from mocaption.database.fetching import is_web, read_body
from mocaption.database.llm import Conversation
from mocaption.errors import MocaptionError

KEY_VARIABLE = "MOCAPTION_LLM_API_KEY"
AT_ONCE = 8
QUEUED = 256
TIMEOUT_SECONDS = 120.0
ATTEMPTS = 6
FIRST_PAUSE_SECONDS = 1.0  # it doubles with each attempt
MAX_PAUSE_SECONDS = 300.0
MAX_TOKENS = 1024  # room for a model that reasons before it answers
MAX_REPLY_BYTES = 1 << 20
MIN_SECRET_CHARACTERS = 6


class _Transient(MocaptionError):
    """Worth another attempt."""


class Endpoint:
    def __init__(self, url: str, model: str) -> None:
        if not is_web(url) or re.search(r"[@?#]", url):  # The URL is not echoed, since it may hold a secret.
            raise MocaptionError(
                f"an LLM's URL is like http://HOST:8000/v1, with no credentials or query; set {KEY_VARIABLE}"
            )
        self._url = url.rstrip("/").removesuffix("/chat/completions") + "/chat/completions"
        self._model = model
        self._key = os.environ.get(KEY_VARIABLE, "").strip()
        if not (self._key.isascii() and self._key.isprintable()):  # httpx would quote it in its error.
            raise MocaptionError(f"{KEY_VARIABLE} holds characters that can't be part of a key")
        self._resume_at = 0.0  # A Retry-After holds back every thread.
        self.identity = f"{model} at {self._url}"

    def replies(self, conversations: Sequence[Conversation]) -> Iterator[tuple[int, str]]:
        """After a failure nothing more is asked, but the replies that are on their way are still given."""
        headers = {"Authorization": f"Bearer {self._key}"} if self._key else {}
        stop, failure = Event(), None
        with (
            httpx.Client(headers=headers, timeout=TIMEOUT_SECONDS) as client,
            ThreadPoolExecutor(AT_ONCE) as pool,
        ):
            try:
                for batch in batches(range(len(conversations)), QUEUED):
                    asked = {pool.submit(self._reply, client, conversations[n], stop): n for n in batch}
                    for future in as_completed(asked):
                        if error := future.exception():
                            failure = failure or error
                        elif (reply := future.result()) is not None:
                            yield asked[future], reply
                    if failure:
                        raise failure
            finally:
                stop.set()

    def _reply(self, client: httpx.Client, conversation: Conversation, stop: Event) -> str | None:
        retrying = tenacity.Retrying(
            retry=tenacity.retry_if_exception_type(_Transient),
            stop=tenacity.stop_after_attempt(ATTEMPTS),
            wait=tenacity.wait_exponential(FIRST_PAUSE_SECONDS)
            + tenacity.wait_random(0, FIRST_PAUSE_SECONDS),
            sleep=stop.wait,  # type: ignore[arg-type]
            reraise=True,
        )
        try:
            with tables.naming(self._url):
                return retrying(self._attempt, client, conversation, stop)
        except BaseException:
            stop.set()
            raise

    def _attempt(self, client: httpx.Client, conversation: Conversation, stop: Event) -> str | None:
        while not stop.is_set() and (pause := self._resume_at - time.monotonic()) > 0:
            stop.wait(pause)
        if stop.is_set():
            return None
        request = {"model": self._model, "messages": conversation, "max_completion_tokens": MAX_TOKENS}
        try:
            with client.stream("POST", self._url, json=request) as response:
                body = read_body(response, MAX_REPLY_BYTES, TIMEOUT_SECONDS).decode(errors="replace")
        except (httpx.InvalidURL, httpx.UnsupportedProtocol, UnicodeError) as error:
            raise MocaptionError(f"this is not a usable URL: {error}") from None
        except httpx.HTTPError as error:
            raise _Transient(f"the request failed: {self._brief(str(error))}") from None
        if not response.is_success:
            raise self._refusal(response, body)
        with suppress(ValueError, LookupError, TypeError, RecursionError):
            if isinstance(reply := json.loads(body)["choices"][0]["message"]["content"] or "", str):
                return self._without_key(reply)
        raise MocaptionError(f"the answer is not a chat completion: {self._brief(body)}")

    def _refusal(self, response: httpx.Response, body: str) -> MocaptionError:
        status = response.status_code
        if status in (401, 403):
            return MocaptionError(f"access was refused; check {KEY_VARIABLE}")
        message = f"the server answered {status}: {self._brief(body)}"
        if status not in (408, 409, 429) and status < 500:
            return MocaptionError(message)
        pause = _seconds(response.headers.get("retry-after", ""))
        if pause > MAX_PAUSE_SECONDS:
            return MocaptionError(f"the server asks for a pause of {pause:.0f} s; run this again after it")
        self._resume_at = max(self._resume_at, time.monotonic() + pause)
        return _Transient(message)

    def _brief(self, text: str) -> str:
        return repr(" ".join(self._without_key(text).split())[:200])

    def _without_key(self, text: str) -> str:
        """A server may echo the headers. A stand-in key such as "x" is no secret, and is in many words."""
        return text.replace(self._key, "***") if len(self._key) >= MIN_SECRET_CHARACTERS else text


def _seconds(retry_after: str) -> float:
    """The header holds seconds or a date."""
    with suppress(ValueError):
        return max(0.0, float(retry_after))
    with suppress(ValueError, OverflowError):
        return parsedate_to_datetime(retry_after).timestamp() - time.time()
    return 0.0
