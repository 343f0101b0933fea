"""The real Ray Train and DeepSpeed. Starting workers is slow, so each group runs many configs in turn."""

import json
import shutil
from pathlib import Path

import pytest
import torch

from mocaption import Captioner
from mocaption.datasets.synthetic import perform
from mocaption.jobs.cluster import connect
from mocaption.jobs.train.checkpoint import Checkpoint
from mocaption.jobs.train.run_folder import RunFolder
from mocaption.training.corpus import Corpus

# One step an epoch. Without clipping, a gradient that is summed where it should be averaged shows.
SHORT = ["train.epochs=2", "train.passes_per_epoch=1", "train.batch_size=8", "train.gradient_clipping=0"]
DROPOUT = ["model.decoder.dropout=0.2", "train.gradient_clipping=1"]
ONE_WORKER = {
    "tiny": ["tiny"],
    "kit": ["kit", "train.zero_stage=0"],
    "sync": ["sync"],
    "starter": ["starter", "data.glossary=false"],
    "clipped": ["tiny", "train.gradient_clipping=0.5"],
}
TWO_WORKERS = {
    **{f"tiny zero{stage}": ["tiny", f"train.zero_stage={stage}"] for stage in range(4)},
    "tiny accumulated": ["tiny", "train.zero_stage=2", "train.accumulation=2"],
    "kit zero2": ["kit"],
    "kit zero3": ["kit", "train.zero_stage=3"],
    "sync zero3": ["sync", "train.zero_stage=3"],
    "starter zero3": [*ONE_WORKER["starter"], "train.zero_stage=3"],
    "clipped zero0": ONE_WORKER["clipped"],
    "clipped zero2": [*ONE_WORKER["clipped"], "train.zero_stage=2"],
}
OTHERS = {
    "bf16": ["tiny", "train.zero_stage=2", "train.precision=bf16"],
    "undisturbed": ["tiny", "train.zero_stage=2", *DROPOUT],
}
STOPPED = {"resumed": OTHERS["undisturbed"], "moved": ["tiny", "train.zero_stage=3"]}


@pytest.fixture(scope="module")
def runs(bench, tmp_path_factory):
    root = tmp_path_factory.mktemp("workers")
    corpus = Corpus(bench.corpus.train[::9][:8], bench.corpus.val[:3], bench.corpus.moments)

    def configs(workers, settings, epochs=2):
        common = [*SHORT, f"train.workers={workers}"]
        return [
            (bench.config(p, *common, f"output={root / n}", *rest), epochs)
            for n, (p, *rest) in settings.items()
        ]

    def work(arguments):
        from mocaption.jobs.train.worker import Worker

        for config, epochs in arguments["configs"]:
            Worker(config, corpus, torch.device("cpu")).train(until=epochs)
            torch.distributed.barrier()

    pair = (
        configs(2, TWO_WORKERS | OTHERS)
        + configs(2, STOPPED, 1)
        + configs(2, {"resumed": STOPPED["resumed"]})
    )
    single = configs(1, ONE_WORKER | {"moved": ["tiny"]})
    with connect(None, least_cpus=2):
        from ray.train import RunConfig
        from ray.train.torch import TorchTrainer

        from mocaption.jobs.train.launch import backend, scaling

        for name, group in (("pair", pair), ("single", single)):
            (root / name).mkdir()
            TorchTrainer(
                work,
                train_loop_config={"configs": group},
                scaling_config=scaling(group[0][0]),
                torch_config=backend(group[0][0], str(root / name)),
                run_config=RunConfig(name=name, storage_path=str(root / "ray")),
            ).fit()
    yield root
    shutil.rmtree(root)


def state(folder):
    return Checkpoint.load(RunFolder(str(folder)).checkpoint)


def flat(tensors, prefix=""):
    return torch.cat([tensors[name].flatten() for name in sorted(tensors) if name.startswith(prefix)])


def assert_same_updates(first, second, tolerance):
    # Adam's first moment is a running mean of the gradients themselves.
    for a, b in (
        (flat(first.moments, "exp_avg/"), flat(second.moments, "exp_avg/")),
        (flat(first.weights), flat(second.weights)),
    ):
        assert (a - b).norm() < tolerance * a.norm()
    assert [epoch["loss"] for epoch in first.history] == [
        pytest.approx(epoch["loss"], rel=tolerance) for epoch in second.history
    ]


@pytest.mark.parametrize("name", TWO_WORKERS)
def test_one_and_two_workers_compute_the_same_update(runs, name):
    assert_same_updates(state(runs / name.split()[0]), state(runs / name), tolerance=1e-3)


def test_bf16_differs_from_fp32_only_by_rounding(runs):
    half, full = state(runs / "bf16"), state(runs / "tiny")
    assert half.history[0]["loss"] != full.history[0]["loss"]
    assert_same_updates(full, half, tolerance=0.1)


def test_a_resumed_run_repeats_an_undisturbed_one_exactly(runs):
    resumed, undisturbed = state(runs / "resumed"), state(runs / "undisturbed")
    assert torch.equal(flat(resumed.weights), flat(undisturbed.weights))
    assert resumed.history == undisturbed.history


def test_a_run_continues_on_another_number_of_workers_and_another_stage(runs):
    assert_same_updates(state(runs / "tiny"), state(runs / "moved"), tolerance=1e-3)


@pytest.mark.parametrize(
    "name", [*(f"tiny zero{stage}" for stage in range(4)), "kit zero3", "sync zero3", "starter zero3", "bf16"]
)
def test_every_stage_and_precision_exports_a_model_that_captions(runs, name):
    with Captioner.load(runs / name) as captioner:
        assert captioner.caption(perform("walk"))[0].segments[0].end > 0
    assert {tensor.dtype for tensor in state(runs / name).weights.values()} == {torch.float32}


def test_the_epoch_with_the_best_validation_score_is_kept(runs):
    for name in [*ONE_WORKER, *TWO_WORKERS]:
        history = state(runs / name).history
        kept = json.loads(Path(runs, name, "model.json").read_text())["training"]
        assert kept == max(reversed(history), key=lambda epoch: sum(epoch["val"].values()))


def test_a_gpu_config_reaches_ray_and_deepspeed(bench):
    from deepspeed.runtime.config import DeepSpeedConfig

    from mocaption.jobs.train.engine import deepspeed_config
    from mocaption.jobs.train.launch import backend, scaling

    settings = ["gpu=true", "workers=8", "precision=bf16", "batch_size=128", "accumulation=2", "zero_stage=3"]
    config = bench.config("kit", "address=auto", *(f"train.{setting}" for setting in settings))
    assert (scaling(config).num_workers, scaling(config).num_gpus_per_worker) == (8, 1)
    assert scaling(config).use_gpu
    assert backend(config).backend == "nccl"

    class EightRanks:
        def get_data_parallel_world_size(self):
            return 8

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("deepspeed.comm.get_rank", lambda: 0)
        parsed = DeepSpeedConfig(deepspeed_config(config.train), mpu=EightRanks())
    assert (parsed.world_size, parsed.train_batch_size, parsed.train_micro_batch_size_per_gpu) == (8, 128, 8)
    assert (parsed.torch_autocast_enabled, parsed.torch_autocast_dtype) == (True, torch.bfloat16)
    assert parsed.zero_optimization_stage == 3
