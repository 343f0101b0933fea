import numpy as np
import pytest
import torch

from mocaption.models.synchronous import MovingAttention
from mocaption.motion.features import channel_count
from mocaption.training.synchronous import SynchronousObjective, order_loss


def test_an_encoder_frame_sees_r_frames_to_either_side(bench):
    encoder = bench.build("sync", "model.motion_encoder.window=3")[1].motion_encoder
    frames = np.random.default_rng(0).normal(size=(20, 1, channel_count(False))).astype(np.float32)
    changed = frames.copy()
    changed[10] *= -1
    moved = (encoder([frames]) - encoder([changed])).abs().amax(dim=1) > 1e-6
    assert moved.nonzero().flatten().tolist() == list(range(7, 14))


def test_a_word_reads_only_frames_within_d_of_its_expected_frame():
    torch.manual_seed(0)
    frames, real = torch.randn(1, 40, 8, requires_grad=True), torch.arange(40)[None] < 30
    read, centre = MovingAttention(8, window=2, dropout=0)(torch.randn(1, 1, 8), frames, real)
    read.sum().backward()
    middle = round(centre.item())
    assert frames.grad[0].abs().sum(dim=1).nonzero().flatten().tolist() == list(range(middle - 2, middle + 3))


def test_the_order_loss_counts_only_real_words_that_fail_to_move_on():
    centres = torch.tensor([[0.0, 4.0, 2.0, 9.0, 0.0]])
    real = torch.tensor([[True, True, True, True, False]])
    assert order_loss(centres, real, torch.tensor([10.0])).item() == pytest.approx(3**2 / 10**2 / 4)


def test_padding_changes_no_loss(bench):
    config, model, _ = bench.build("sync")
    objective, examples = SynchronousObjective(model, config.loss), bench.examples(config)
    for name, together in objective(examples).items():
        alone = [objective([example])[name].item() for example in examples]
        assert together.item() == pytest.approx(np.mean(alone), rel=1e-4)
