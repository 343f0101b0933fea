import json
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

from commands import mocaption
from mocaption import Captioner, takes
from mocaption.config import load_config
from mocaption.database import GLOSSARY, Entry, read_source
from mocaption.datasets import read_dataset
from mocaption.datasets.synthetic import perform
from mocaption.evaluation import score_captions
from mocaption.models.folder import STARTER
from mocaption.models.vocabulary import tidy
from mocaption.motion.description import describe
from mocaption.stages import Stages
from mocaption.text import sides_in, swap_sides
from mocaption.training.corpus import Corpus, prepare
from mocaption.training.starting import bank_for, start
from mocaption.wording.terms import actions_in


@pytest.fixture
def starter(tmp_path):
    with Captioner.load(db=tmp_path / "db") as captioner:
        yield captioner


def test_it_fits_the_package_and_holds_only_text_written_for_it(starter):
    assert sum(file.stat().st_size for file in Path(STARTER).rglob("*.*")) < 25e6
    lines = (Path(__file__).parents[2] / "configs/cmu_takes.jsonl").read_text("utf-8").splitlines()
    written = {tidy(caption) for line in lines for caption in json.loads(line)["captions"]}
    ours = written | set(map(swap_sides, written)) | {draft.caption for draft in read_source(GLOSSARY)[0]}
    assert {entry.caption for entry in starter.model.entries()} <= ours


@pytest.mark.parametrize("action", ["walk", "jump", "kick"])
def test_it_names_and_times_a_plain_action(starter, action):
    (result,) = starter.caption(perform(action, seed=1))
    assert action in actions_in(result.caption)
    assert [word.word for word in result.segments[0].words] == result.caption.split()


@pytest.mark.parametrize("seed", range(3))
def test_a_kick_gets_its_measured_side_also_in_a_mirror(starter, seed):
    kick = perform("kick", seed=seed)
    for motion in (kick, kick.mirrored()):
        (result,) = starter.caption(motion)
        assert sides_in(result.caption) == sides_in(result.low_level)


@pytest.mark.parametrize("frames", [20, 40, 200])
def test_it_invents_nothing_for_a_body_at_rest(starter, frames):
    walk = perform("walk", seed=1)
    pose = replace(walk, positions=walk.positions[:1].repeat(frames, axis=0))
    assert starter.caption(pose)[0].caption == "a person stands still"


def test_an_entry_teaches_it_at_once(starter):
    motion = perform("kick", seed=1)
    starter.database.add([Entry("a person punts a ball", describe(motion), "test")])
    assert starter.caption(motion)[0].caption == "a person punts a ball"


def test_the_command_needs_no_model(starter, tmp_path):
    motion = perform("walk", seed=1)
    np.save(tmp_path / "take.npy", motion.positions)
    run = mocaption("caption", tmp_path / "take.npy", "--fps", motion.fps, "--format", "jsonl")
    assert json.loads(run.stdout)["caption"] == starter.caption(motion)[0].caption


def test_fine_tuning_from_it_learns_an_action_and_keeps_the_rest(tmp_path):
    rows = [{"motion": f"{seed}.npy", "fps": 20, "captions": ["A person zorbas."]} for seed in range(10)]
    for seed, row in enumerate(rows):
        np.save(tmp_path / row["motion"], perform("wave", seed=seed).positions)
    (tmp_path / "own.jsonl").write_text("\n".join(json.dumps(row | {"split": "train"}) for row in rows))
    config = load_config("finetune", [f"data.path={tmp_path}/own.jsonl", f"output={tmp_path}/mine"])
    clips = read_dataset(config.data.path).clips
    prepared = [prepare(clip, f"{tmp_path}/joints/{n}.npy", config, True) for n, clip in enumerate(clips)]
    samples = [sample for views, _ in prepared for sample in views]

    model, corpus = start(config, Corpus(samples, [], sum(moments for _, moments in prepared)))
    plans = [takes.plan(action, perform(action, seed=99), config.model) for action in ("wave", "walk")]
    new, old = takes.finish(plans, Stages(model.eval(), bank_for(model, corpus, config)))
    assert "zorbas" in new.caption
    assert "walk" in actions_in(old.caption)


def test_a_change_of_code_keeps_its_scores_on_real_motion(starter, real_data):
    clips, _ = read_dataset(str(real_data / "cmu/captions.jsonl")).for_scoring("val")
    said = [result.caption for result in starter.caption(clips, detail="summary")]
    assert score_captions([clip.captions for clip in clips], said)["cider"] > 65
    assert len(set(said)) > len(said) / 2
