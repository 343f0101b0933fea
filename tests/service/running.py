"""A real service and its clients, for the tests and the benchmarks."""

import os
import re
import signal
import subprocess
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

import httpx
import psutil

from cluster.rig import HOST, free_port, kill_family, until
from commands import COMMAND

AT_20 = {"fps": 20}


def alive(processes):
    return [process for process in processes if process.is_running() and process.status() != "zombie"]


def words_and_times(result):
    """Scores may differ in their last digit between batches; nothing else may."""
    retrieved = [entry["caption"] for entry in result["retrieved"]]
    return result["id"], result["caption"], result["low_level"], result["segments"], retrieved


class Service:
    """`command` gets `--port N`. `nodes` are the processes of a cluster, if the stages run on one."""

    def __init__(self, *arguments, command=(*COMMAND, "serve"), environment=None, key=None, nodes=()):
        self.port, self._nodes = free_port(), nodes
        self.url, self.environment = f"http://{HOST}:{self.port}", environment or dict(os.environ)
        self._command = [*map(str, (*command, *arguments)), "--port", str(self.port)]
        headers = {"Authorization": f"Bearer {key}"} if key else {}
        self.http = httpx.Client(base_url=self.url, headers=headers, timeout=300, trust_env=False)

    def __enter__(self):
        # A group of its own, so that a test can signal all of it as a terminal does.
        self.process = subprocess.Popen(self._command, env=self.environment, start_new_session=True)
        try:
            until(self.is_ready)
        except BaseException:
            self.__exit__()
            raise
        return self

    def __exit__(self, *_):
        self.http.close()
        self.process.terminate()
        with suppress(subprocess.TimeoutExpired):
            self.process.wait(90)
        kill_family(self.process)

    def is_ready(self):
        assert self.process.poll() is None, "the service has ended"
        with suppress(httpx.TransportError):
            return self.http.get("/readyz").is_success

    def post(self, name, content, path="/v1/captions", **fields):
        return self.http.post(path, files={"file": (name, content)}, data=AT_20 | fields)

    def model(self):
        return self.http.get("/healthz").json()["model"]

    def entries(self, source):
        query = {"source": source, "limit": 7}
        while True:
            page = self.http.get("/v1/entries", params=query).raise_for_status().json()
            yield from page["entries"]
            if not page["cursor"]:
                return
            query["cursor"] = page["cursor"]

    def metric(self, name):
        """Its value for each stage, or under "" if it has no label."""
        lines = rf'^mocaption_{name}(?:{{stage="(\w+)"}})? (\S+)$'
        found = re.findall(lines, self.http.get("/metrics").raise_for_status().text, re.MULTILINE)
        return {stage: float(value) for stage, value in found}

    def family(self):
        roots = [psutil.Process(each.pid) for each in (self.process, *self._nodes) if each.poll() is None]
        return alive(member for root in roots for member in (root, *root.children(recursive=True)))

    def replicas(self):
        """The processes of each stage, which Ray names after their deployments."""
        found = {}
        for process in self.family():
            with suppress(psutil.NoSuchProcess):
                if title := re.match(r"ray::ServeReplica:[^:]+:([a-z]+)", " ".join(process.cmdline())):
                    found.setdefault(title[1], []).append(process)
        return found

    def stop_during_requests(self, number, name, content, requests=8):
        """Signal the service while it has requests in hand: their statuses, its own, and who survives it."""
        family = self.family()
        replicas = [process for each in self.replicas().values() for process in each]
        request = self.http.build_request("POST", "/v1/captions", files={"file": (name, content)}, data=AT_20)
        body, signalled = request.read(), threading.Event()

        def slowly():
            yield body[:100]
            signalled.wait()
            yield body[100:]

        def send(_):
            return self.http.post(request.url, content=slowly(), headers=request.headers).status_code

        with ThreadPoolExecutor(requests) as pool:
            statuses = pool.map(send, range(requests))
            try:
                until(lambda: self.metric("requests_in_hand")[""] > requests, 60)
                # Ctrl-C reaches the terminal's whole group of processes.
                (os.killpg if number == signal.SIGINT else os.kill)(self.process.pid, number)
                until(lambda: not self.is_ready(), 60)
            finally:
                signalled.set()
        return set(statuses), self.process.wait(90), alive(replicas if self._nodes else family)
