"""Whether a cluster can run a job at all. Ray would wait for ever for what no node has."""

import json
import logging
import time
from collections.abc import Iterable, Mapping
from dataclasses import dataclass

import ray
from ray._private.ray_constants import DEBUG_AUTOSCALING_STATUS
from ray.autoscaler.v2.sdk import get_cluster_status
from ray.experimental.internal_kv import _internal_kv_get
from ray.util.scheduling_strategies import NodeAffinitySchedulingStrategy

from mocaption import storage
from mocaption.errors import MocaptionError

AUTOSCALER_SECONDS = 20  # four rounds of an autoscaler, in which it starts a node if it ever will
NEW_NODE_SECONDS = 15 * 60
POLL_SECONDS = 1

Resources = Mapping[str, float]

log = logging.getLogger("mocaption")


@dataclass(frozen=True)
class Demand:
    workers: int
    cpus: int  # for each worker
    gpus: int = 0

    @property
    def bundle(self) -> dict[str, int]:
        return {name: amount for name, amount in (("CPU", self.cpus), ("GPU", self.gpus)) if amount}

    def room(self, nodes: Iterable[Resources]) -> int:
        """How many workers these nodes hold when they are idle. A worker cannot span two."""
        return sum(min(int(node.get(name, 0) // n) for name, n in self.bundle.items()) for node in nodes)

    def __str__(self) -> str:
        return f"{self.workers} worker(s) with {self.cpus} CPU and {self.gpus} GPU each"


def require(demand: Demand, patience: float) -> None:
    """Return once the cluster's nodes could hold the workers, though other jobs may be using them now.

    If they could not, ask for more, and give up after `patience` seconds in which no node is on its way.
    """
    if demand.room(live_nodes()) >= demand.workers:
        return
    if not patience:
        raise _shortfall(demand)
    log.warning("waiting for more nodes: the job needs %s", demand)
    request = ray.util.placement_group([demand.bundle] * demand.workers)  # what an autoscaler reacts to
    began = hopeful = time.monotonic()
    try:
        while demand.room(live_nodes()) < demand.workers:
            now = time.monotonic()
            if _nodes_are_starting():
                hopeful = now
            if now - hopeful > patience or now - began > NEW_NODE_SECONDS:
                raise _shortfall(demand, f", and not enough joined in {now - began:.0f} s")
            time.sleep(POLL_SECONDS)
    finally:
        ray.util.remove_placement_group(request)


def require_shared(paths: Mapping[str, str]) -> None:
    """Refuse a local path that some node cannot see. Each path maps to a file that proves it is seen."""
    local = {path: proof for path, proof in paths.items() if not storage.is_remote(path)}
    if not local:
        return
    look = ray.remote(_unseen)
    answers = {
        look.options(
            num_cpus=0, scheduling_strategy=NodeAffinitySchedulingStrategy(node["NodeID"], soft=True)
        ).remote(local): node["NodeManagerHostname"]
        for node in ray.nodes()
        if node["Alive"]
    }
    for answer, host in answers.items():
        if unseen := ray.get(answer):
            raise MocaptionError(
                f"the node {host} cannot see {unseen[0]}: use an s3:// URL, or a folder that all nodes mount"
            )


def _unseen(paths: Mapping[str, str]) -> list[str]:
    return [path for path, proof in paths.items() if not storage.exists(proof)]


def live_nodes() -> list[Resources]:
    return [node["Resources"] for node in ray.nodes() if node["Alive"]]


def _nodes_are_starting() -> bool:
    """Ray's two autoscalers each report in their own place."""
    status = get_cluster_status(ray.get_runtime_context().gcs_address)
    older = json.loads(_internal_kv_get(DEBUG_AUTOSCALING_STATUS) or "{}").get("autoscaler_report") or {}
    return any(getattr(status, key) or older.get(key) for key in ("pending_launches", "pending_nodes"))


def _shortfall(demand: Demand, outcome: str = "") -> MocaptionError:
    nodes = live_nodes()
    cpus, gpus = (max(int(node.get(name, 0)) for node in nodes) for name in ("CPU", "GPU"))
    return MocaptionError(
        f"the job needs {demand}, but there is room for {demand.room(nodes)} on {len(nodes)} node(s) "
        f"of at most {cpus} CPU and {gpus} GPU{outcome}"
    )
