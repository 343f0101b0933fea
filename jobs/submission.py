"""What is sent to a cluster: this very code, and what to run with it. Never the environment, nor a secret.

Every job has the same entry point and reads its parameters from a file, so no user's text meets a shell.
"""

import io
import json
import os
import re
import sys
import zipfile
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import asdict, dataclass
from importlib import resources
from pathlib import Path
from typing import Any, Literal

from mocaption.errors import MocaptionError

JOB_FILE = "job.json"  # inside the shipped package, so that no other copy of the code can run the job
ENTRYPOINT = "python -P -m mocaption.jobs.cli jobs run"
# In a checkout these are four folders. In a wheel the first holds the others.
PACKAGES = ("mocaption", "mocaption.configs", "mocaption.jobs", "mocaption.serving")
SECRET_VARIABLES = (
    "RAY_AUTH_TOKEN",
    "AWS_ACCESS_KEY_ID",
    "AWS_SECRET_ACCESS_KEY",
    "AWS_SESSION_TOKEN",
    "QDRANT_API_KEY",
    "HF_TOKEN",
)
SHORTEST_SECRET = 16  # a shorter one, such as "minio", may well be part of a path by chance
_HOOK = "mocaption.jobs.submission.put_python_on_path"
# The variable is how Ray runs a hook. It sets it for a driver's workers, but not for the driver's own parent.
RUNTIME_ENV: dict[str, Any] = {
    "worker_process_setup_hook": _HOOK,
    "env_vars": {
        "__RAY_WORKER_PROCESS_SETUP_HOOK_ENV_VAR": _HOOK,
        "RAY_JOB_STOP_WAIT_TIME_S": "15",  # time for a stopped job to give up its claim on the output
    },
}
_CREDENTIALS = re.compile(r"://[^/]*@|://[^/]*:[^@]*@|^https?://.*\?")

Kind = Literal["train", "evaluate", "caption", "db-add"]


@dataclass(frozen=True)
class Submission:
    kind: Kind
    target: str  # what the job is listed as working on
    parameters: dict[str, Any]
    reads: Sequence[str]
    writes: Sequence[str]

    @property
    def driver_cpus(self) -> int:
        """A driver that only directs workers stays on the head. One that computes needs a CPU of its own."""
        return int(self.kind in ("evaluate", "db-add"))

    def archive(self) -> bytes:
        """The package as a module, which Ray puts before any installed copy on every node."""
        for text in _texts(asdict(self)):
            refuse_credentials(text)
        files = {name: file.read_bytes() for name, file in _package_files().items()}
        files[f"mocaption/{JOB_FILE}"] = json.dumps(asdict(self), indent=2).encode()
        with zipfile.ZipFile(buffer := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
            for name, content in sorted(files.items()):
                archive.writestr(name, content)
        return buffer.getvalue()

    @classmethod
    def received(cls) -> "Submission":
        """The job that this copy of the package was shipped for."""
        file = resources.files("mocaption") / JOB_FILE
        if not file.is_file():
            raise MocaptionError(f"{file} is missing: this is not the code that a job was submitted with")
        return cls(**json.loads(file.read_bytes()))


def refuse_credentials(text: str) -> None:
    if _CREDENTIALS.search(text):
        raise MocaptionError("a URL must not hold credentials or a query; set secrets in the environment")
    for variable in SECRET_VARIABLES:
        if len(secret := os.environ.get(variable, "")) >= SHORTEST_SECRET and secret in text:
            raise MocaptionError(f"the job's settings hold the value of {variable}, and would be logged")


def put_python_on_path() -> None:
    """Make the entry point's `python` the one that runs Ray, also where no environment was activated."""
    os.environ["PATH"] = os.pathsep.join([os.path.dirname(sys.executable), *os.get_exec_path()])


def _package_files() -> dict[str, Path]:
    files = {}
    for package in PACKAGES:
        root = Path(str(resources.files(package)))
        for file in filter(Path.is_file, root.rglob("*")):
            parts = file.relative_to(root).parts
            if not any(part.startswith(".") or part == "__pycache__" for part in parts):
                files["/".join([*package.split("."), *parts])] = file
    return files


def _texts(value: object) -> Iterator[str]:
    if isinstance(value, str):
        yield value
    elif isinstance(value, Mapping | list | tuple):
        for item in value.values() if isinstance(value, Mapping) else value:
            yield from _texts(item)
