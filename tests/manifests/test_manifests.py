import json
import pickle
import subprocess
import sys
from collections import Counter

import pytest
from hypothesis import given
from hypothesis import strategies as st

from mocaption.datasets import Clip, find_clips, read_dataset
from mocaption.datasets import clip as clip_module
from mocaption.datasets.splits import with_splits
from mocaption.errors import MocaptionError
from mocaption.motion.readers import ReadOptions
from mocaption.results import Failure
from readers import bodies

WALK = bodies.performer()


def manifest(folder, *rows):
    (folder / "m.jsonl").write_text("\n".join(map(json.dumps, rows)))
    return str(folder / "m.jsonl")


@pytest.mark.parametrize(
    ("name", "text"),
    [
        (
            "m.jsonl",
            '{"motion": "takes/a.bvh", "start": 0.5, "split": "val", '
            '"captions": ["walks, waves", "strolls"], "x": 1}',
        ),
        (
            "m.json",
            '[\n {"Motion": "takes/a.bvh", "start": "0.5", "split": "Validation",\n'
            '"captions": ["walks, waves", "strolls"]}\n]',
        ),
        ("m.csv", 'motion,start,split,captions\ntakes/a.bvh,0.5,val,"[""walks, waves"", ""strolls""]"\n'),
        ("m.csv", ",motion,start,split,captions\n0,takes/a.bvh,0.5,val,\"['walks, waves', 'strolls']\"\n"),
        (
            "m.csv",
            'motion,start,split,caption\ntakes/a.bvh,0.5,val,"walks, waves"\ntakes/a.bvh,0.5,,strolls\n',
        ),
        (
            "M.CSV",
            "\ufeffClips\r\nMotion ;Start;Split;Caption 1;Caption 2\r\n"
            "takes\\a.bvh;0,5;VAL;walks, waves;strolls\r\n;;;;\r\n",
        ),
    ],
)
def test_a_manifest_in_any_common_form(tmp_path, name, text):
    (tmp_path / name).write_text(text)
    (clip,) = read_dataset(str(tmp_path / name)).clips
    assert (clip.motion, clip.start, clip.split) == (f"{tmp_path}/takes/a.bvh", 0.5, "val")
    assert clip.captions == ("walks, waves", "strolls")
    assert list(find_clips([str(tmp_path / name)])) == [clip] == [pickle.loads(pickle.dumps(clip))]


@pytest.mark.parametrize(
    ("fields", "cause"),
    [
        ({"motion": None}, "line 2: 'motion'"),
        ({"start": "1,500"}, "line 2: 'start' is '1,500'"),
        ({"start": 2, "end": 1}, "not a stretch of time"),
        ({"fps": 0}, "frame rate"),
        ({"split": "holdout"}, "not one of train, val, test"),
        ({"captions": [3]}, "list of texts"),
        ({"captions": " "}, "no captions"),
        ({"id": "a.bvh"}, "an earlier row has the id"),
    ],
)
def test_a_bad_row_is_reported_and_the_rest_are_kept(tmp_path, fields, cause):
    good = {"motion": "a.bvh", "captions": "walks"}
    dataset = read_dataset(manifest(tmp_path, good, good | {"motion": "b.bvh"} | fields))
    assert [clip.id for clip in dataset.clips] == ["a.bvh"]
    assert cause in dataset.unusable[0].error


def test_a_row_overrules_the_options(tmp_path):
    location = manifest(tmp_path, {"motion": "a.npy", "fps": 60, "up": "Z"})
    assert next(find_clips([location], ReadOptions(20, "smpl22"))).options == ReadOptions(
        60, "smpl22", up="z"
    )


@given(groups=st.lists(st.text(min_size=1), min_size=3, unique=True))
def test_drawn_splits_keep_groups_whole_and_leave_none_empty(groups):
    clips = [Clip(group, "a.bvh", group=group) for group in groups * 2]
    splits = {(clip.group, clip.split) for clip in with_splits(clips)}
    assert len(splits) == len(groups)
    assert {split for _, split in splits} == {"train", "val", "test"}
    assert splits == {(clip.group, clip.split) for clip in with_splits(clips[::-1])}


def test_more_rows_move_no_group_to_another_split():
    clips = [Clip(str(number), "a.bvh", group=str(number)) for number in range(1000)]
    assert with_splits(clips)[:200] == with_splits(clips[:200])
    assert 750 < Counter(clip.split for clip in with_splits(clips))["train"] < 850


def test_a_row_without_a_split_follows_its_group():
    clips = [Clip("a", "", group="x", split="test"), Clip("b", "", group="x"), Clip("c", "", group="y")]
    assert [clip.split for clip in with_splits(clips)] == ["test", "test", "train"]


def test_many_cuts_parse_their_file_once_until_it_changes(tmp_path, monkeypatch):
    parsed, inspect_file = [], clip_module.inspect_file
    monkeypatch.setattr(
        clip_module, "inspect_file", lambda *given: parsed.append(given) or inspect_file(*given)
    )
    (tmp_path / "a.bvh").write_text(bodies.bvh(WALK))
    clips = list(
        find_clips([manifest(tmp_path, *({"motion": "a.bvh", "start": at / 10} for at in range(10)))])
    )
    assert [clip.read()[clip.id].start for clip in clips] == pytest.approx([at / 10 for at in range(10)])
    assert len(parsed) == 1
    (tmp_path / "a.bvh").write_text(bodies.bvh(bodies.performer(3)))
    assert clips[0].read()["a.bvh@0-"].duration == 3
    with pytest.raises(MocaptionError, match=r"a\.bvh: start=9"):
        Clip("late", clips[0].motion, start=9).read()


def test_animations_are_named_in_ids(tmp_path):
    (tmp_path / "a.glb").write_bytes(bodies.glb(walk=WALK, stroll=WALK))
    whole, one = find_clips(
        [manifest(tmp_path, {"motion": "a.glb"}, {"motion": "a.glb", "animation": "stroll"})]
    )
    assert list(whole.read()) == ["a.glb#walk", "a.glb#stroll"]
    assert one.read()["a.glb#stroll"].name == "stroll"


def test_a_folder_gives_its_motion_files_only(tmp_path):
    (tmp_path / "deep").mkdir()
    (tmp_path / "pose.csv").write_text(bodies.wide_csv(WALK))
    (tmp_path / "list.csv").write_text("motion\npose.csv\n")
    for name in ("deep/A.BVH", "._A.bvh", "notes.txt", "Mean.npy"):
        (tmp_path / name).touch()
    assert [clip.id for clip in find_clips([str(tmp_path)])] == [
        f"{tmp_path}/deep/A.BVH",
        f"{tmp_path}/pose.csv",
    ]


def test_a_bad_input_does_not_stop_the_others(tmp_path):
    (tmp_path / "m.csv").write_text("motion\n")
    (tmp_path / "empty").mkdir()
    found = find_clips([str(tmp_path / "m.csv"), str(tmp_path / "empty"), "a.bvh"])
    assert [type(each) for each in found] == [Failure, Failure, Clip]


def test_reading_needs_no_torch():
    code = "import sys, mocaption.datasets; sys.exit('torch' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code], check=False).returncode == 0


def test_every_real_sample_is_read(real_data):
    names = ("accad", "bandai-namco", "cmu", "quaternius", "humanml3d", "both57m/captions.jsonl")
    clips = find_clips(str(real_data / "files" / name) for name in names)
    motions = {name: motion for clip in clips for name, motion in clip.read().items()}
    assert len(motions) == 152
    assert len(motions["0"].joints) == 52
