"""When a job waits, starts again or gives up, with Ray's answers played from a script."""

from unittest import mock

import pytest
from ray.train import ControllerError, WorkerGroupError
from ray.train.v2._internal.exceptions import WorkerGroupStartupTimeoutError

from mocaption.config import load_config
from mocaption.errors import MocaptionError
from mocaption.jobs import resources
from mocaption.jobs.resources import Demand, require
from mocaption.jobs.train import launch

HEAD, NODE = {"memory": 1.0}, {"CPU": 3.0, "GPU": 1.0}


def test_a_worker_cannot_span_nodes():
    nodes = [HEAD, NODE, NODE]
    assert [Demand(1, cpus).room(nodes) for cpus in (1, 2, 4)] == [6, 2, 0]
    assert Demand(1, cpus=1, gpus=1).room(nodes) == 2


def test_nodes_are_waited_for_only_while_some_are_starting(monkeypatch):
    monkeypatch.setattr(resources, "ray", mock.Mock())
    monkeypatch.setattr(resources, "POLL_SECONDS", 0.02)

    def grow(starting):
        monkeypatch.setattr(resources, "_nodes_are_starting", lambda: starting)
        monkeypatch.setattr(resources, "live_nodes", mock.Mock(side_effect=[[HEAD]] * 10 + [[HEAD, NODE]]))
        require(Demand(1, cpus=1, gpus=1), patience=0.01)

    grow(starting=True)
    with pytest.raises(MocaptionError, match="room for 0 on 1 node"):
        grow(starting=False)
    assert resources.ray.util.remove_placement_group.call_count == 2


@pytest.fixture
def attempts(monkeypatch):
    for name in ("ray", "require", "_attempt"):
        monkeypatch.setattr(launch, name, mock.Mock())
    return launch._attempt


def train():
    launch.launch(load_config("tiny", ["data.path=x", "output=y", "train.max_failures=1"]), corpus=None)


def test_a_users_fault_is_one_line_and_is_not_retried(attempts):
    from_loader = RuntimeError("a traceback")
    from_loader.__cause__ = MocaptionError("x.npy: no such file")
    attempts.side_effect = WorkerGroupError("", {0: ConnectionError("its peer has gone"), 1: from_loader})
    with pytest.raises(MocaptionError, match=r"^x\.npy: no such file$"):
        train()
    assert attempts.call_count == 1


def test_failures_are_counted_but_waiting_for_a_busy_cluster_is_not(attempts):
    crash = WorkerGroupError("", {0: MemoryError("out of memory")})
    busy = ControllerError(WorkerGroupStartupTimeoutError(1))
    attempts.side_effect = [busy, busy, crash, crash]
    with pytest.raises(MocaptionError, match=r"failed 2 time\(s\): MemoryError: out of memory"):
        train()
    assert attempts.call_count == 4
