import io
import json
import pickle
import time

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from mocaption.errors import MocaptionError
from mocaption.motion.readers import ReadOptions, read_motions, read_upload
from readers import bodies
from readers.bodies import npy, npz, performer, read

WALK = performer(0.5)
TRUTH = WALK.positions()


def in_every_format(body):
    return {
        "a.bvh": bodies.bvh(body).encode(),
        "a.glb": bodies.glb(body),
        "a.fbx": bodies.fbx(body).encode(),
        "a.npy": npy(body.positions()),
        "a.npz": npz(poses=body.rotations, trans=body.path),
        "a.csv": bodies.wide_csv(body).encode(),
        "a.json": json.dumps({"frames": body.positions().round(3).tolist()}).encode(),
    }


GOOD = in_every_format(WALK)


def claiming(shape):
    np.lib.format.write_array_header_1_0(
        header := io.BytesIO(), {"shape": shape, "descr": "<f4", "fortran_order": False}
    )
    return header.getvalue()


def gltf_with(change):
    document, buffer = bodies.gltf_parts({"walk": WALK})
    change(document)
    return bodies.embedded_gltf(document, buffer).encode()


BAD = [
    *((name, b"", "the file is empty") for name in GOOD),
    *(
        (name, content[: len(content) * 7 // 10], "cut off|not valid JSON|not a whole|as FBX")
        for name, content in GOOD.items()
    ),
    *((name, content, "at least 2 frames") for name, content in in_every_format(performer(1 / 30)).items()),
    ("a.npy", npy(TRUTH * np.nan), "all NaN"),
    ("a.npy", npy(TRUTH * 0), "all NaN, blank or zero"),
    ("a.npy", npy(np.array([{"joints": TRUTH}])), "pickled objects"),
    ("a.npz", npz(poses=np.array([{}, {}])), "pickled objects"),
    ("a.npy", pickle.dumps(TRUTH), "a pickle"),
    ("a.pkl", pickle.dumps(TRUTH), "a pickle"),
    ("a.npy", claiming((10**9, 22, 3)), "1,000,000,000 frames are more than the limit"),
    ("a.npy", npy(np.random.default_rng(0).normal(size=(50, 22, 3))), "not a human body"),
    ("a.npy", npy(TRUTH[:, :17]), "coco17 or h36m17; say which with --skeleton"),
    ("a.npy", npy(TRUTH[:, :19]), "no known skeleton has 19 joints"),
    ("a.npy", npy(TRUTH[..., :2]), "2D keypoints"),
    ("a.npz", npz(poses=np.degrees(WALK.rotations)), "in radians"),
    ("a.npz", npz(alpha=TRUTH, beta=TRUTH), "alpha, beta"),
    ("a.bvh", GOOD["a.bvh"].replace(b"Frames: 15", b"Frames: 1000000000"), "more than the limit"),
    ("a.bvh", GOOD["a.bvh"].replace(b"Frames: 15", b"Frames: 10"), "says 10 frames but there are 15"),
    ("a.bvh", GOOD["a.bvh"].replace(b"0.0333333", b"0"), "time between frames"),
    ("a.bvh", GOOD["a.bvh"].replace(b"0.920000", b"0,920000"), "holds '0,920000'"),
    ("a.bvh", GOOD["a.bvh"].decode().encode("utf-16"), "UTF-8"),
    ("a.bvh", b"HIERARCHY\n" + b"JOINT a\n{\n" * 100_000, "levels"),
    ("a.json", b"[" * 100_000, "nested too deeply"),
    ("a.csv", GOOD["a.csv"] + b"100000000" + b",1" * 66, "more than the limit"),
    ("a.gltf", gltf_with(lambda document: document["nodes"][21]["children"].append(0)), "loop"),
    ("a.gltf", gltf_with(lambda document: document["accessors"][0].update(count=10**9)), "limit"),
    ("a.gltf", gltf_with(lambda document: document.pop("animations")), "no animation"),
    ("a.csv", GOOD["a.csv"] + b"5000" + b",1" * 66, "jumps far ahead at data row 16"),
    ("a.c3d", b"markers", "not a kind of motion file"),
]


@pytest.mark.parametrize(
    ("name", "content", "cause"), BAD, ids=[f"{name}: {cause}" for name, _, cause in BAD]
)
def test_a_bad_file_gets_one_line_quickly(name, content, cause):
    began = time.process_time()
    with pytest.raises(MocaptionError, match=cause) as caught:
        read(name, content, fps=30)
    assert time.process_time() - began < 1
    assert str(caught.value).startswith(f"{name}: ")
    assert "\n" not in str(caught.value)


@pytest.mark.parametrize("name", sorted(GOOD.keys() - {"a.fbx"}))
@given(seed=st.integers(0, 10**6))
def test_damage_anywhere_gives_a_motion_or_an_error_and_never_a_crash(name, seed):
    random, content = np.random.default_rng(seed), bytearray(GOOD[name])
    for _ in range(3):
        at = int(len(content) * random.random() ** 3)
        content[at : at + random.integers(3)] = random.choice(
            [b"", b"9", b"-", b"}", b"\n", b"e99", b"\xff", b",", b'"']
        )
    try:
        outcome = read_upload(name, bytes(content), ReadOptions(fps=30))
    except MocaptionError as error:
        outcome = str(error)
    assert outcome.startswith(name) if isinstance(outcome, str) else len(outcome[0]) >= 2


def test_a_server_can_lower_the_frame_limit():
    for name, content in GOOD.items():
        with pytest.raises(MocaptionError, match="more than the limit of 10 "):
            read(name, content, fps=30, max_frames=10)


@pytest.mark.parametrize(
    "uri",
    [
        "../secret.bin",
        "%2e%2e/secret.bin",
        "..\\secret.bin",
        "{root}/secret.bin",
        "file://{root}/secret.bin",
        "link.bin",
    ],
)
def test_a_gltf_cannot_reach_outside_its_folder(tmp_path, uri):
    document, buffer = bodies.gltf_parts({"walk": WALK})
    (tmp_path / "secret.bin").write_bytes(buffer)
    (folder := tmp_path / "inbox").mkdir()
    (folder / "link.bin").symlink_to(tmp_path / "secret.bin")
    (folder / "a.gltf").write_text(json.dumps(document | {"buffers": [{"uri": uri.format(root=tmp_path)}]}))
    with pytest.raises(MocaptionError, match="outside its folder"):
        read_motions(str(folder / "a.gltf"))


def test_an_upload_opens_nothing_even_beside_its_name(tmp_path):
    document, buffer = bodies.gltf_parts({"walk": WALK})
    (tmp_path / "a.bin").write_bytes(buffer)
    with pytest.raises(MocaptionError, match=r"upload a \.glb"):
        read(str(tmp_path / "a.gltf"), json.dumps(document | {"buffers": [{"uri": "a.bin"}]}))


def test_a_crash_of_the_fbx_parser_is_that_files_error(tmp_path, monkeypatch):
    (tmp_path / "worker.py").write_text("import os; os._exit(139)")
    monkeypatch.setattr("mocaption.motion.readers.fbx._WORKER", tmp_path / "worker.py")
    with pytest.raises(MocaptionError, match="parser crashed: status 139"):
        read("a.fbx", GOOD["a.fbx"])


@pytest.mark.parametrize(
    "options",
    [
        {"fps": 0},
        {"fps": np.nan},
        {"units": "miles"},
        {"up": "w"},
        {"max_gap": -1},
        {"joint_map": (("knee", "a"),)},
    ],
)
def test_a_bad_option_is_refused_before_any_file_is_read(options):
    with pytest.raises(MocaptionError):
        ReadOptions(**options)
