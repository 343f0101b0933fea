"""A head, worker nodes and an S3 server on loopback, for the tests and the benchmarks."""

import json
import os
import secrets
import shutil
import signal
import socket
import subprocess
import sys
import tempfile
import time
from contextlib import suppress
from pathlib import Path

import boto3
import httpx
import psutil
from huggingface_hub.constants import HF_HOME

from commands import mocaption

BUCKET = "motion"
HOST = "127.0.0.1"


def until(condition, seconds=600, pause=0.2):
    deadline = time.monotonic() + seconds
    while not (outcome := condition()):
        assert time.monotonic() < deadline, f"still waiting after {seconds} s"
        time.sleep(pause)
    return outcome


def free_port():
    with socket.create_server((HOST, 0)) as server:
        return server.getsockname()[1]


def kill_family(process):
    """As a power cut would: a process and all that descend from it, with no warning."""
    if process.poll() is not None:
        return
    with suppress(psutil.NoSuchProcess):
        parent = psutil.Process(process.pid)
        for member in [parent, *parent.children(recursive=True)]:
            with suppress(psutil.NoSuchProcess):
                member.kill()
    process.wait()


class Rig:
    def __init__(self, worker_cpus=1, variables=()):
        self._worker_cpus = worker_cpus
        self.folder = Path(tempfile.mkdtemp(prefix="rig", dir="/tmp"))  # short: Ray's sockets go in it
        self.secrets = {
            name: secrets.token_hex(16)
            for name in ("RAY_AUTH_TOKEN", "AWS_ACCESS_KEY_ID", "AWS_SECRET_ACCESS_KEY", "QDRANT_API_KEY")
        }
        self._gcs_port, self._api_port, self._s3_port = free_port(), free_port(), free_port()
        self.address = f"http://{HOST}:{self._api_port}"
        self.ray_address = f"{HOST}:{self._gcs_port}"
        self.workers, self._processes = [], []
        token = self.secrets["RAY_AUTH_TOKEN"]
        self._http = httpx.Client(headers={"Authorization": f"Bearer {token}"}, timeout=60)
        inherited = {
            name: value
            for name, value in os.environ.items()
            if not name.startswith(("RAY_", "AWS_", "MOCAPTION_"))
        }
        # Without this file Ray looks for a cloud's metadata service.
        (self.folder / "ray_bootstrap_config.yaml").write_text("{}")
        self.environment = inherited | dict(variables) | self.secrets | {
            "HOME": str(self.folder),
            "HF_HOME": HF_HOME,
            "HF_HUB_OFFLINE": "1",
            "MOCAPTION_HOME": str(self.folder / "data"),
            "RAY_AUTH_MODE": "token",
            "RAY_worker_niceness": "0",  # by default a busy machine starves them, and waits time out
            "RAY_TMPDIR": str(self.folder),
            "RAY_USAGE_STATS_ENABLED": "0",
            "RAY_USAGE_STATS_REPORT_URL": "disabled://",
            "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0",
            "GLOO_SOCKET_IFNAME": "lo0" if sys.platform == "darwin" else "lo",
            "AWS_ENDPOINT_URL": f"http://{HOST}:{self._s3_port}",
            "AWS_DEFAULT_REGION": "us-east-1",
            "AWS_EC2_METADATA_DISABLED": "true",
        }  # fmt: skip
        self.s3 = boto3.client(
            "s3",
            "us-east-1",
            endpoint_url=self.environment["AWS_ENDPOINT_URL"],
            aws_access_key_id=self.secrets["AWS_ACCESS_KEY_ID"],
            aws_secret_access_key=self.secrets["AWS_SECRET_ACCESS_KEY"],
        )

    def __enter__(self):
        try:
            self._start("-m", "moto.server", "--host", HOST, "--port", self._s3_port)
            ports = [f"--port={self._gcs_port}", f"--dashboard-port={self._api_port}"]
            self.head = self._start_node(
                "--head", "--num-cpus=0", *ports, f"--ray-client-server-port={free_port()}"
            )
            until(self._nodes)
            self.add_worker()
            self.add_worker()
            self.s3.create_bucket(Bucket=BUCKET)
        except BaseException:
            self.__exit__()
            raise
        return self

    def __exit__(self, *_):
        for process in reversed(self._processes):
            kill_family(process)
        self._http.close()
        shutil.rmtree(self.folder, ignore_errors=True)

    def add_worker(self):
        """One at a time: nodes that start together on a machine choose the same socket."""
        known = len(self._nodes())
        self.workers.append(
            self._start_node(f"--address={self.ray_address}", f"--num-cpus={self._worker_cpus}")
        )
        until(lambda: len(self._nodes()) > known)

    def replace_worker(self, process):
        self.workers.remove(process)
        kill_family(process)
        self.add_worker()

    def jobs(self, *arguments, **variables):
        return mocaption("jobs", *arguments, "--address", self.address, env=self.environment | variables)

    def submit(self, *arguments, **variables):
        """Start a job, and return its id."""
        run = self.jobs("submit", *arguments, "--no-wait", **variables)
        assert run.returncode == 0, run.stderr
        return run.stdout.strip()

    def wait(self, job):
        """The ended job's state and log."""
        log = self.jobs("logs", job, "--follow").stdout
        return json.loads(self.jobs("status", job, "--format", "jsonl").stdout), log

    def wait_for(self, job, condition, pause=0.2):
        """Wait, while the job runs, until something holds."""

        def holds():
            assert self.api(f"jobs/{job}")["status"] in ("PENDING", "RUNNING"), self.log(job)
            return condition()

        return until(holds, pause=pause)

    def log(self, job):
        return self.api(f"jobs/{job}/logs")["logs"]

    def api(self, path):
        return self._http.get(f"{self.address}/api/{path}").raise_for_status().json()

    def upload(self, files, folder, prefix):
        for file in filter(Path.is_file, files):
            key = f"{prefix}/{file.relative_to(folder)}"
            self.s3.put_object(Bucket=BUCKET, Key=key, Body=file.read_bytes())
        return f"s3://{BUCKET}/{prefix}"

    def keys(self, prefix):
        pages = self.s3.get_paginator("list_objects_v2").paginate(Bucket=BUCKET, Prefix=prefix)
        return [item["Key"] for page in pages for item in page.get("Contents", []) if item["Key"][-1] != "/"]

    def download(self, prefix, folder):
        for key in self.keys(f"{prefix}/"):
            file = folder / key.removeprefix(f"{prefix}/")
            file.parent.mkdir(parents=True, exist_ok=True)
            with suppress(self.s3.exceptions.NoSuchKey):  # a running job may have removed it
                file.write_bytes(self.s3.get_object(Bucket=BUCKET, Key=key)["Body"].read())
        return folder

    def _nodes(self):
        """Every node that has joined, the lost ones too."""
        for number, process in enumerate(self._processes):
            assert process.poll() in (None, -signal.SIGKILL), (self.folder / f"{number}.log").read_text()
        try:
            return self.api("v0/nodes")["data"]["result"]["result"]
        except httpx.HTTPError:
            return []

    def _start_node(self, *options):
        return self._start(
            Path(__file__).with_name("loopback_ray.py"),
            "start",
            "--block",
            f"--node-ip-address={HOST}",
            f"--dashboard-agent-listen-port={free_port()}",
            "--min-worker-port=0",
            "--max-worker-port=0",
            "--num-gpus=0",
            "--object-store-memory=400000000",
            *options,
        )

    def _start(self, *arguments):
        with (self.folder / f"{len(self._processes)}.log").open("w") as log:
            command = [sys.executable, *map(str, arguments)]
            process = subprocess.Popen(command, env=self.environment, stdout=log, stderr=log, cwd=self.folder)
        self._processes.append(process)
        return process
