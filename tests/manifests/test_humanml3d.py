import numpy as np
import pytest
from numpy.testing import assert_allclose

from humanml3d_layout import ALL_NAN, NO_MOTION, ONE_FRAME, feature_vectors, from_manifest, write_layout
from mocaption.datasets import read_dataset
from mocaption.errors import MocaptionError
from mocaption.motion import Motion
from mocaption.motion.body import heading
from mocaption.motion.rigs.layouts import LAYOUTS
from mocaption.motion.skeleton import INDEX
from readers.bodies import LIMBS, performer


def walk(seconds):
    return Motion(performer(seconds, 20).positions(), 20)


ITEMS = [
    (walk(4), ["a person walks left", "take #2 of a walk"], "train"),
    (walk(4), ["one", "two", "three", "four"], "test"),
    (walk(1.5), ["too short"], "test"),
    (walk(11), ["too long"], "test"),
]


@pytest.fixture(params=["new_joints", "new_joint_vecs"])
def folder(request, tmp_path):
    return write_layout(tmp_path, ITEMS, kinds=(request.param,))


def by_id(folder):
    return {clip.id: clip for clip in read_dataset(str(folder)).clips}


def test_clips_have_their_motion_captions_and_lemmas(folder):
    clip = by_id(folder)["000000"]
    assert clip.captions == ("a person walks left", "take #2 of a walk")
    assert clip.lemmas[0] == "a person walk left"
    assert clip.read()["000000"].fps == 20
    assert_allclose(clip.read()["000000"].positions, walk(4).positions, atol=1e-4)


def test_mirrors_and_timed_captions_are_clips_of_the_same_group(folder):
    clips = by_id(folder)
    family = {name for name, clip in clips.items() if clip.group == "000000"}
    assert family == {"000000", "M000000", "000000:3", "M000000:3"}
    assert clips["000000:3"].read()["000000:3"].duration == 3
    assert read_dataset(str(folder)).has_mirrors


def test_an_index_joins_the_cuts_of_one_recording(folder):
    (folder / "index.csv").write_text(
        "source_path,start_frame,end_frame,new_name\nx,0,9,000001.npy\nx,9,20,000002.npy\n"
    )
    assert {by_id(folder)[name].group for name in ("000001", "M000002")} == {"x"}


def test_each_oddity_is_reported(folder):
    with (folder / "texts" / "000000.txt").open("a") as text:
        text.write("ends before it starts#a/X#3.0#1.0\n")
    reasons = {failure.id: failure.error for failure in read_dataset(str(folder)).unusable}
    assert "no motion file" in reasons[NO_MOTION]
    assert "line 4" in reasons["000000:4"]
    for name, cause in ((ALL_NAN, "NaN"), (ONE_FRAME, "at least 2 frames")):
        with pytest.raises(MocaptionError, match=cause):
            by_id(folder)[name].read()


def test_scoring_follows_the_published_protocol(folder):
    scored, left_out = read_dataset(str(folder)).for_scoring("test")
    references = {clip.id: clip.captions for clip in scored}
    assert references.keys() == {"000001", "M000001", "000003:2", "M000003:2"}
    assert references["000001"] == ("one", "two", "three")
    assert references["000003:2"] == ("too long",) * 3
    assert len(left_out) == 6


@pytest.mark.parametrize("kind", ["new_joints", "new_joint_vecs"])
def test_kit_is_told_by_its_shape(tmp_path, kind):
    motion = walk(3)
    joints = 1000 * motion.positions[:, [INDEX.get(name, 0) for name in LAYOUTS["kit21"].joints]]
    for name in (kind, "texts"):
        (tmp_path / name).mkdir()
    np.save(
        tmp_path / kind / "00001.npy",
        joints if kind == "new_joints" else feature_vectors(joints, heading(motion), 251),
    )
    (tmp_path / "texts" / "00001.txt").write_text("A person walks.#a/DET person/NOUN walk/VERB#0.0#0.0\r\n")
    (tmp_path / "train.txt").write_text("00001\r\n")
    dataset = read_dataset(str(tmp_path))
    read = dataset.clips[0].read()["00001"]
    assert (dataset.public_set.name, dataset.has_mirrors, read.fps) == ("KIT-ML", False, 12.5)
    assert_allclose(read.positions[:, LIMBS], motion.positions[:, LIMBS], atol=1e-3)


def test_captions_that_are_still_zipped_are_explained(folder):
    (folder / "texts").rename(folder / "elsewhere")
    with pytest.raises(MocaptionError, match=r"unzip texts\.zip"):
        read_dataset(str(folder))


def test_another_folder_is_refused(tmp_path):
    with pytest.raises(MocaptionError, match=r"a folder with train\.txt"):
        read_dataset(str(tmp_path))


def test_real_motion_survives_the_layout(real_data, tmp_path):
    manifest = real_data / "cmu" / "captions.jsonl"
    dataset = read_dataset(str(from_manifest(manifest, tmp_path, per_split=10, kinds=("new_joint_vecs",))))
    original = next(clip for clip in read_dataset(str(manifest)).clips if clip.split == "train")
    (expected,), (read,) = original.read().values(), dataset.clips[0].read().values()
    assert dataset.clips[0].captions == original.captions
    assert_allclose(read.positions[..., 1], expected.positions[..., 1], atol=1e-4)
    travelled = [np.linalg.norm(each.positions - each["pelvis"][0], axis=-1) for each in (read, expected)]
    assert_allclose(*travelled, atol=1e-3)
    assert dataset.for_scoring("test")[0]
