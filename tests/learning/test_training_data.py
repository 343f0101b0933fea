from collections import Counter
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from mocaption.config import TrainConfig
from mocaption.datasets import read_dataset
from mocaption.motion.description import describe
from mocaption.training.bank import CaptionBank
from mocaption.training.corpus import prepare
from mocaption.training.examples import make_example
from mocaption.training.objective import Objective
from mocaption.training.schedule import Draw, Schedule


@given(st.integers(1, 200), st.sampled_from([1, 2, 4]), st.integers(0, 99))
def test_workers_share_one_global_order_that_leaves_no_sample_out(samples, workers, seed):
    config = TrainConfig(batch_size=8, passes_per_epoch=1)
    alone, shared = (Schedule(samples, replace(config, workers=n), seed) for n in (1, workers))
    seen = set()
    for step in range(alone.steps_per_epoch):
        shares = [shared.draws(step, rank) for rank in range(workers)]
        assert {len(share) for share in shares} == {8 // workers}
        assert Counter(draw for share in shares for draw in share) == Counter(alone.draws(step, 0))
        seen |= {draw.sample for draw in alone.draws(step, 0)}
    assert seen == set(range(samples))


def test_the_order_follows_the_seed():
    first, again, other = (Schedule(100, TrainConfig(), seed).draws(7, 0) for seed in (1, 1, 2))
    assert first == again != other


def test_a_clip_never_retrieves_its_own_group(bench):
    config, model, _ = bench.build("tiny")
    # Each caption names its group, and each group holds several clips with their mirrors.
    groups = [f"group{index // 6}" for index in range(len(bench.corpus.train))]
    samples = [replace(s, group=g, captions=[g]) for s, g in zip(bench.corpus.train, groups, strict=True)]
    bank = CaptionBank(samples, model)
    bank.refresh(model.text_encoder.embed(bank.texts))
    everything = bank.search([sample.low_level for sample in samples], k=100, leaving_out=groups)
    for group, matches in zip(groups, everything, strict=True):
        assert {match.entry.caption for match in matches} == set(groups) - {group}

    prompted = []
    build_prompt = model.decoder.prompt
    model.decoder.prompt = lambda query, found: prompted.append(found) or build_prompt(query, found)
    examples = [make_example(samples, Draw(index, index), config) for index in range(len(samples))]
    Objective(model, config.loss).batches(examples, model, bank, count=1)
    assert all(found and group not in found for group, found in zip(groups, prompted, strict=True))


@pytest.fixture
def kick(synthetic):
    return next(clip for clip in read_dataset(str(synthetic)).clips if "kick" in clip.captions[0])


def test_a_mirror_swaps_sides_in_the_motion_and_in_all_its_text(bench, kick, tmp_path):
    clip = replace(kick, split="train", captions=("Kicks with the LEFT leg.",))
    (plain, mirror), _ = prepare(clip, str(tmp_path / "0.npy"), bench.config("tiny"), mirror=True)
    assert (plain.captions, mirror.captions) == (["kicks with the left leg"], ["kicks with the right leg"])
    assert plain.low_level != mirror.low_level == describe(mirror.motion())
    assert mirror.group == plain.group
    np.testing.assert_array_equal(mirror.motion().positions, plain.motion().mirrored().positions)


def test_a_manifests_low_level_text_is_what_the_first_pass_learns(bench, kick, tmp_path):
    config, clip = bench.config("tiny"), replace(kick, split="train", low_level="the left shin swings")
    samples, _ = prepare(clip, str(tmp_path / "0.npy"), config, mirror=True)
    example = make_example(samples, Draw(1, 0), config)
    assert example.low_level == "the right shin swings"
    assert "kicks" in example.query


def test_captions_can_be_lemmatised(bench, kick, tmp_path):
    clip = replace(kick, captions=("A person walks left with small steps",))
    (sample,), _ = prepare(clip, str(tmp_path / "0.npy"), bench.config("tiny", "data.lemmatise=true"), False)
    assert sample.captions == ["a person walk left with small step"]
