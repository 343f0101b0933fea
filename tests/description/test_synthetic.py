import json

import numpy as np
import pytest

from mocaption.datasets import read_dataset
from mocaption.datasets.synthetic import ACTIONS, perform, write_dataset
from mocaption.errors import MocaptionError
from mocaption.motion.description import describe
from mocaption.motion.skeleton import PARENTS


@pytest.mark.parametrize("action", ACTIONS)
def test_bones_are_rigid_and_the_body_is_on_the_floor(action):
    positions = perform(action).positions
    bones = np.linalg.norm(positions[:, 1:] - positions[:, PARENTS[1:22]], axis=-1)
    assert np.ptp(bones, axis=0).max() < 1e-4
    assert positions[..., 1].min() == pytest.approx(0, abs=1e-3)


def test_the_seed_decides_everything(tmp_path):
    def contents(name, seed):
        folder = write_dataset(tmp_path / name, 6, seed).parent
        return [file.read_bytes() for file in sorted(folder.rglob("*.*"))]

    assert contents("a", seed=1) == contents("b", seed=1) != contents("c", seed=2)


def test_twelve_clips_fill_every_split_and_test_only_what_is_trained(tmp_path):
    rows = [json.loads(line) for line in write_dataset(tmp_path, 12).read_text().splitlines()]
    actions = {
        split: {row["id"][5:] for row in rows if row["split"] == split} for split in ("train", "val", "test")
    }
    assert all(actions.values())
    assert actions["val"] | actions["test"] <= actions["train"]


def test_captions_name_the_side_that_moves(tmp_path):
    dataset = read_dataset(str(write_dataset(tmp_path, 24)))
    assert (len(dataset.clips), dataset.unusable) == (24, [])
    sides = {"left", "right"}
    for clip in dataset.clips:
        assert sides & set(clip.captions[0].split()) == sides & set(describe(clip.read()[clip.id]).split())


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (("fly",), "choose from walk, run"),
        (("wave", "up"), "left or right"),
        (("walk", "left", 0), "at least 1 s"),
    ],
)
def test_bad_requests_are_explained(arguments, message):
    with pytest.raises(MocaptionError, match=message):
        perform(*arguments)
