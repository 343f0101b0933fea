"""A client of Ray's Jobs API.

Ray's own has no timeouts, lets the environment override the address that it is given, and is slow to import.
"""

import hashlib
import os
import secrets
import time
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from datetime import UTC, datetime
from pathlib import Path
from typing import Any
from urllib.parse import quote

import httpx

from mocaption.errors import MocaptionError

from .submission import ENTRYPOINT, RUNTIME_ENV, Submission, refuse_credentials

TIMEOUT = httpx.Timeout(60, connect=10)
POLL_SECONDS = 1
FOLLOW_RETRIES = 30
ENDED = frozenset({"SUCCEEDED", "FAILED", "STOPPED"})


class Unreachable(MocaptionError):
    pass


@dataclass(frozen=True)
class Job:
    """All that is shown of a job. Its runtime environment is left out: another tool may put secrets there."""

    id: str
    status: str
    kind: str
    target: str
    started: str
    reason: str  # why it failed or waits

    @classmethod
    def from_api(cls, details: Mapping[str, Any]) -> "Job":
        labels, status = details.get("metadata") or {}, details["status"]
        started = datetime.fromtimestamp((details.get("start_time") or 0) / 1000, UTC)
        lines = (details.get("message") or "").strip().splitlines()
        return cls(
            id=details["submission_id"],
            status=status,
            kind=labels.get("mocaption.kind", "-"),
            target=labels.get("mocaption.target", "-"),
            started=f"{started:%Y-%m-%dT%H:%M:%SZ}",
            reason=lines[-1].removeprefix("error: ") if lines and status in ("FAILED", "PENDING") else "",
        )


class JobsApi:
    def __init__(self, address: str) -> None:
        refuse_credentials(address)
        self.address = address.rstrip("/") if "://" in address else f"http://{address}"
        if not self.address.startswith(("http://", "https://")):
            raise MocaptionError(f"{address}: the Jobs API is at an http(s) URL, usually on port 8265")
        token, self._token_source = _token()
        headers = {"Authorization": f"Bearer {token}"} if token else {}
        # One client, as making one takes longer than a request. It keeps no connection, so needs no closing.
        self._http = httpx.Client(
            headers=headers, timeout=TIMEOUT, limits=httpx.Limits(max_keepalive_connections=0)
        )

    def submit(self, submission: Submission) -> str:
        archive = submission.archive()
        package = f"_ray_pkg_{hashlib.sha256(archive).hexdigest()[:32]}.zip"
        self._request("GET", "version")  # a refusal in mid-upload would show as a broken connection
        self._request("PUT", f"packages/gcs/{package}", content=archive)
        request = {
            "submission_id": f"{submission.kind}-{secrets.token_hex(4)}",
            "entrypoint": ENTRYPOINT,
            "entrypoint_num_cpus": submission.driver_cpus,
            "runtime_env": RUNTIME_ENV | {"py_modules": [f"gcs://{package}"]},
            "metadata": {"mocaption.kind": submission.kind, "mocaption.target": submission.target},
        }
        return self._json("POST", "jobs/", json=request)["submission_id"]

    def jobs(self) -> list[Job]:
        """Every submitted job, the oldest first."""
        submitted = [details for details in self._json("GET", "jobs/") if details.get("submission_id")]
        return sorted(map(Job.from_api, submitted), key=lambda job: job.started)

    def job(self, id: str) -> Job:
        job = Job.from_api(self._json("GET", _path(id)))
        # Ray overwrites the reason of a job that ends just as its node serves a log for the first time.
        if job.reason.endswith("failed to get job supervisor."):
            errors = [line for line in self.logs(id).splitlines() if line.startswith("error: ")]
            return replace(job, reason=errors[-1].removeprefix("error: ")) if errors else job
        return job

    def logs(self, id: str) -> str:
        return self._json("GET", f"{_path(id)}/logs")["logs"]

    def follow(self, id: str) -> Iterator[str]:
        """The log as it grows, until the job ends."""
        shown = misses = 0
        while True:
            try:
                ended = self.job(id).status in ENDED
                text = self.logs(id)
            except Unreachable:
                if (misses := misses + 1) > FOLLOW_RETRIES or not shown:
                    raise
            else:
                yield text[shown:]
                if ended:
                    return
                shown, misses = max(len(text), shown), 0
            time.sleep(POLL_SECONDS)

    def stop(self, id: str) -> Job:
        """Returns when the job has ended, so that it can be submitted again at once."""
        self._request("POST", f"{_path(id)}/stop")
        deadline = time.monotonic() + (TIMEOUT.read or 0)
        while (job := self.job(id)).status not in ENDED:
            if time.monotonic() > deadline:
                raise MocaptionError(f"{id} was told to stop, but is still {job.status}")
            time.sleep(POLL_SECONDS / 4)
        return job

    def _json(self, method: str, path: str, **body: Any) -> Any:
        try:
            return self._request(method, path, **body).json()
        except ValueError as error:
            raise MocaptionError(f"{self.address} is not a Ray cluster's Jobs API") from error

    def _request(self, method: str, path: str, **body: Any) -> httpx.Response:
        url = f"{self.address}/api/{path}"
        try:
            response = self._http.request(method, url, **body)
        except (httpx.HTTPError, httpx.InvalidURL) as error:
            raise Unreachable(f"cannot reach a Ray cluster's Jobs API at {self.address}: {error}") from error
        if response.status_code in (401, 403):
            raise MocaptionError(f"{self.address} {self._refusal(response.status_code)}")
        if not response.is_success:
            cause = (response.text.strip().splitlines() or [response.reason_phrase])[-1][:200]
            raise MocaptionError(f"{self.address} answered {response.status_code}: {cause}")
        return response

    def _refusal(self, status: int) -> str:
        if "Authorization" not in self._http.headers:
            return "needs a token: set RAY_AUTH_TOKEN or RAY_AUTH_TOKEN_PATH, or write ~/.ray/auth_token"
        hint = "if it takes none, set RAY_AUTH_MODE=disabled" if status == 401 else "it is not this cluster's"
        return f"refused the token in {self._token_source}: {hint}"


def _path(id: str) -> str:
    return f"jobs/{quote(id, safe='')}"


def _token() -> tuple[str, str]:
    """The token and where it was, looked for as Ray does."""
    if os.environ.get("RAY_AUTH_MODE", "").lower() == "disabled":
        return "", ""
    token, source = os.environ.get("RAY_AUTH_TOKEN", "").strip(), "RAY_AUTH_TOKEN"
    if not token:
        named = os.environ.get("RAY_AUTH_TOKEN_PATH")
        source = named or str(Path.home() / ".ray" / "auth_token")
        try:
            token = Path(source).read_text(errors="replace").strip()
        except OSError as error:
            if named or not isinstance(error, FileNotFoundError):
                raise MocaptionError(f"{source}: cannot read the token: {error.strerror}") from error
    if not (token.isascii() and token.isprintable()):  # an HTTP library's complaint would quote it
        raise MocaptionError(f"the token in {source} is not one line of ASCII")
    return token, source
