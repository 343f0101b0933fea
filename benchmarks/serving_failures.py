"""Serve on a head and two worker nodes of this machine, and break things under load.

    MOCAPTION_DATA=... PYTHONPATH=tests python benchmarks/serving_failures.py MODEL OTHER_MODEL [CHECK ...]

The checks are load, swap and declared. The two models need different text encoders.
"""

import os
import secrets
import signal
import sys
import time
from pathlib import Path

import numpy as np

from cluster.rig import Rig, until
from commands import mocaption
from k8s import declared as kubernetes
from service.fuzzing import find_server_errors
from service.load import Load, right_answers
from service.running import Service, alive

FILES = sorted(Path(os.environ["MOCAPTION_DATA"], "cmu/motions").glob("*.npy"))[::30]
UPLOADS = {file.name: file.read_bytes() for file in FILES}
CLIENTS, LOAD_SECONDS = 32, 600
SCALING = ["stages.all={max_replicas: 2, target_requests: 4, scale_down_seconds: 30}"]
KEY = secrets.token_hex(16)


def main(model: str, other: str, names: list[str]) -> None:
    with Rig(worker_cpus=6, variables=kubernetes.pod_environment(secrets.token_hex(16), KEY)) as rig:
        answers = {
            name: right_answers(location, rig.folder / f"{name}-db", UPLOADS)
            for name, location in (("old", model), ("new", other))
        }
        for check in (load, swap, declared):
            if check.__name__ in names or not names:
                try:
                    for finding in check(rig, model, other, answers):
                        print(f"{check.__name__}: {finding}", flush=True)
                except AssertionError as error:  # the other checks still have something to say
                    print(f"{check.__name__}: FAILED: {error}", flush=True)


def on(rig, *arguments, **options):
    arguments += ("--address", rig.ray_address)
    return Service(
        *arguments, environment=rig.environment, key=KEY, nodes=[rig.head, *rig.workers], **options
    )


def summary(clients):
    median, tail = np.percentile(clients.seconds, [50, 99])
    lost = f"{len(clients.lost())} of {len(clients.acknowledged)} entries lost"
    return f"{dict(clients.verdicts)}; {lost}; median {median:.2f} s, 99% {tail:.2f} s {clients.wrong[:3]}"


def mebibytes(processes):
    """Memory that a process shares, such as libraries and Ray's object store, is left out."""
    return {process: process.memory_full_info().uss >> 20 for process in alive(processes)}


def load(rig, model, other, answers):
    """Kill a replica of each stage. Afterwards, fuzz the same service, and then stop it."""
    with on(rig, "--model", model, "--db", rig.folder / "load", *SCALING) as service:
        with Load(service, UPLOADS, {"right": answers["old"]}, CLIENTS) as clients:
            began, most = time.monotonic(), service.metric("stage_replicas")

            def go_on_until(share):
                while time.monotonic() - began < share * LOAD_SECONDS:
                    for stage, count in service.metric("stage_replicas").items():
                        most[stage] = max(most[stage], count)
                    time.sleep(2)

            for turn, stage in enumerate(list(most)):
                go_on_until(0.15 + 0.06 * turn)
                service.replicas()[stage][0].kill()
            go_on_until(0.55)
            before = mebibytes(service.family())
            go_on_until(1)
            after = mebibytes(before)
        yield summary(clients)
        yield f"calls that lost their replica: {service.metric('stage_failures_total')}"
        growth = {process: after[process] - before[process] for process in after}
        worst = max(growth, key=growth.get)
        yield (
            f"over the last 45% of the run, {len(after)} processes went from "
            f"{sum(map(before.get, after))} to {sum(after.values())} MiB; "
            f"the most was {growth[worst]:+} MiB, in {' '.join(worst.cmdline())[:90]}"
        )
        ended = time.monotonic()
        until(lambda: set(service.metric("stage_replicas").values()) == {1}, pause=2)
        yield f"replicas rose to {most}, and were one each {time.monotonic() - ended:.0f} s after the load"

        run = find_server_errors(service, examples=100)
        yield f"schemathesis ended with status {run.returncode}:\n{run.stdout[-5000:]}"

        statuses, status, left = service.stop_during_requests(signal.SIGTERM, *max(UPLOADS.items()), CLIENTS)
        yield f"SIGTERM: requests got {statuses}; exit status {status}; {len(left)} replicas are left"


def swap(rig, model, other, answers):
    for kind, db in (("one database", ["--db", rig.folder / "swap"]), ("default databases", [])):
        with on(rig, "--model", model, *db) as service:
            with Load(service, UPLOADS, answers, CLIENTS) as clients:
                clients.wait_for(lambda: clients.acknowledged)
                began = time.monotonic()
                run = mocaption("swap", "--model", other, "--port", service.port, env=rig.environment)
                assert run.returncode == 0, run.stderr
                seconds = time.monotonic() - began
                clients.wait_for(lambda: clients.verdicts["new"] > 100)
            yield f"{kind}, in {seconds:.0f} s: {summary(clients)}"


def declared(rig, model, other, answers):
    """The swap that docs/kubernetes.md describes."""
    file, db = rig.folder / "config.json", rig.folder / "declared"
    with on(rig, kubernetes.write_config(file, db, first=model), command=kubernetes.COMMAND) as service:
        with Load(service, UPLOADS, answers, CLIENTS) as clients:
            kubernetes.write_config(file, db, first=model, second=other)
            clients.wait_for(
                lambda: kubernetes.running(rig) == {"gateway", "model-first", "model-second"}, 300
            )
            run = mocaption("db", "reindex", "--model", other, "--db", db, env=rig.environment)
            assert run.returncode == 0, run.stderr
            clients.wait_for(lambda: clients.verdicts["new"] > 100)
            kubernetes.write_config(file, db, second=other)
            clients.wait_for(lambda: kubernetes.running(rig) == {"gateway", "model-second"}, 300)
        yield summary(clients)


if __name__ == "__main__":
    main(*map(os.path.abspath, sys.argv[1:3]), sys.argv[3:])
