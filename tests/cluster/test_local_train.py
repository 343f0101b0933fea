"""A local run: what it prints, and that a signal leaves nothing of it."""

import signal

import pytest

from cluster.interruption import interrupt_training


@pytest.mark.parametrize(("number", "after"), [(signal.SIGINT, "epoch 1/"), (signal.SIGTERM, "reading")])
def test_a_signal_ends_a_quiet_run_and_leaves_no_process(synthetic, tmp_path, number, after):
    ending = interrupt_training(synthetic, tmp_path / "model", number, after)
    assert ending.survivors == []
    assert (ending.status, ending.stdout) == (130, "")
    assert ending.seconds < 20
    own = ("reading", "training on", "step", "epoch")
    assert [line for line in ending.stderr.splitlines() if line and not line.startswith(own)] == []
    assert not list((tmp_path / "model").glob(".claim-*"))
