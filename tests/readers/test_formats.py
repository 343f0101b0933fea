import json
from dataclasses import replace

import bvhio
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from scipy.spatial.transform import Rotation

from mocaption.errors import MocaptionError
from mocaption.motion import Motion
from mocaption.motion.description import describe
from mocaption.motion.readers import ReadOptions, inspect_file, read_motions, read_upload, scene
from mocaption.motion.readers.options import AXES
from mocaption.motion.rigs.layouts import LAYOUTS
from mocaption.motion.rigs.rig import other_side
from mocaption.motion.skeleton import INDEX
from readers import bodies
from readers.bodies import LIMBS, npy, npz, performer, read

WALK = performer()
TRUTH = WALK.positions()
WRITERS = {
    "take.bvh": bodies.bvh,
    "take.glb": bodies.glb,
    "take.npy": lambda body: npy(body.positions()),
    "take.csv": bodies.wide_csv,
}


@pytest.mark.parametrize("name", WRITERS)
@given(
    scale=st.sampled_from([1, 100, 1000, 1 / 0.0254]),
    up=st.sampled_from(AXES),
    fps=st.sampled_from([20, 24, 30, 60, 120]),
)
def test_units_axes_and_rates_change_neither_the_motion_nor_its_description(name, scale, up, fps):
    body = performer(3, fps)
    motion = read(name, WRITERS[name](body.converted(scale, up)), fps=fps if name.endswith("npy") else None)
    assert motion.fps == fps
    assert_allclose(motion.positions, body.positions(), atol=1e-4)
    assert describe(motion) == describe(Motion(performer(3).positions(), 30))


@pytest.mark.parametrize("order", ["XYZ", "XZY", "YXZ", "YZX", "ZXY", "ZYX"])
@pytest.mark.parametrize("everywhere", [False, True])
def test_bvh_takes_any_channel_order_and_positions_on_any_joint(order, everywhere):
    assert_allclose(read("a.bvh", bodies.bvh(WALK, order, everywhere)).positions, TRUTH, atol=1e-4)


@pytest.mark.parametrize(
    "respell",
    [
        lambda text: "\ufeff" + text.replace("\n", "\r\n"),
        lambda text: text.replace("\n", "\r"),
        lambda text: text.replace("\n{", " {").replace("\n}", " }"),
        lambda text: text.replace(" ", "\t").replace("\n", " \n\n"),
        lambda text: "# exported today\n" + text.lower(),
    ],
)
def test_bvh_layout_and_case_are_free(respell):
    assert_allclose(read("A.BVH", respell(bodies.bvh(WALK))).positions, TRUTH, atol=1e-4)


@pytest.mark.parametrize("stated", [59, 61])
def test_bvh_may_miscount_its_frames_by_one(stated):
    assert len(read("a.bvh", bodies.bvh(WALK).replace("Frames: 60", f"Frames: {stated}"))) == 60


def test_bvh_longer_than_a_block_is_whole():
    body = performer(40, 120)
    assert_allclose(read("a.bvh", bodies.bvh(body)).positions, body.positions(), atol=1e-4)


@pytest.mark.parametrize(("blend", "fps"), [([0], 30), ([0, 0, 0], 30), ([0, 0.25, 0.5, 0.75], 120)])
def test_a_leading_t_pose_is_dropped_and_times_stay_those_of_the_file(blend, fps):
    body = performer(fps=fps)
    weights = np.concatenate([blend, np.ones(len(body.path) - len(blend))])
    path = np.concatenate([body.path[[len(blend)] * len(blend)], body.path[len(blend) :]])
    text = bodies.bvh(replace(body, rotations=body.rotations * weights[:, None, None], path=path))
    motion = read("a.bvh", text)
    assert motion.start == pytest.approx(len(blend) / fps)
    assert_allclose(motion.positions, body.positions()[len(blend) :], atol=1e-4)
    assert len(read("a.bvh", text, lead_in=0)) == len(body.path)


def test_a_stated_rate_yields_only_to_force_fps():
    assert read("a.bvh", bodies.bvh(WALK), fps=20).fps == 30
    assert read("a.bvh", bodies.bvh(WALK), force_fps=20).fps == 20


@pytest.mark.parametrize(("name", "write"), [("a.glb", bodies.glb), ("a.fbx", bodies.fbx)])
def test_each_animation_is_a_motion(name, write):
    short = performer(1, fingers=True)
    content = write(walk=performer(fingers=True).converted(100), step=short.converted(100))
    content = content.encode() if isinstance(content, str) else content
    walk, step = read_upload(name, content)
    assert (walk.name, len(walk), step.name, step.fps) == ("walk", 60, "step", 30)
    assert_allclose(step.positions, short.positions(), atol=1e-4)
    assert read(name, content, animation="step").name == "step"
    with pytest.raises(MocaptionError, match="no animation 'run'; the file has walk, step"):
        read(name, content, animation="run")


def test_gltf_applies_a_parent_given_as_a_matrix():
    document, buffer = bodies.gltf_parts({"walk": WALK.converted(100, "z")})
    matrix = [0.01, 0, 0, 0, 0, 0, -0.01, 0, 0, 0.01, 0, 0, 1, 0, 2, 1]
    document["nodes"].append({"name": "Armature", "matrix": matrix, "children": [0]})
    motion = read("a.gltf", bodies.embedded_gltf(document, buffer))
    assert_allclose(motion.positions, TRUTH + np.array([1, 0, 2]), atol=1e-4)


def test_gltf_reads_a_buffer_beside_it(tmp_path):
    document, buffer = bodies.gltf_parts({"walk": WALK})
    (tmp_path / "my take.bin").write_bytes(buffer)
    (tmp_path / "a.gltf").write_text(json.dumps(document | {"buffers": [{"uri": "my%20take.bin"}]}))
    assert_allclose(read_motions(str(tmp_path / "a.gltf"))[0].positions, TRUTH, atol=1e-4)


def test_keys_are_interpolated_as_gltf_specifies():
    keys, times = np.array([0.0, 2.0]), np.array([0, 0.5, 2])
    line = np.outer([0, 8], np.ones(3))
    assert scene.Track(keys, line).at(times)[:, 0].tolist() == [0, 2, 8]
    assert scene.Track(keys, line, "STEP").at(times)[:, 0].tolist() == [0, 0, 8]
    cube = np.outer([0, 0, 0, 12, 8, 12], np.ones(3))
    assert_allclose(scene.Track(keys, cube, "CUBICSPLINE").at(times)[:, 0], times**3)
    turn = Rotation.from_rotvec([[0, 0, 0], [0, 2, 0]]).as_quat() * [[1], [-1]]
    assert_allclose(Rotation.from_quat(scene.Track(keys, turn).at(times)).as_rotvec()[:, 1], times, atol=1e-9)


def in_layout(name, sides=str):
    head = TRUTH[:, INDEX["head"]]
    leftward = TRUTH[:, INDEX["left_hip"]] - TRUTH[:, INDEX["right_hip"]]
    extra = {
        "left_ear": head + leftward / 2,
        "right_ear": head - leftward / 2,
        "nose": head + np.cross(leftward, [0, 1, 0]),
    }
    points = {joint: TRUTH[:, index] for joint, index in INDEX.items() if index < 22} | extra
    return np.stack([points.get(sides(joint), head) for joint in LAYOUTS[name].joints], axis=1)


@pytest.mark.parametrize("name", LAYOUTS)
def test_each_layout_gives_the_limbs_and_a_likely_place_for_the_rest(name):
    motion = read("a.npy", npy(in_layout(name)), fps=30, skeleton=name if name.endswith("17") else None)
    assert_allclose(motion.positions[:, LIMBS], TRUTH[:, LIMBS], atol=1e-5)
    assert np.linalg.norm(motion.positions[:, :22] - TRUTH, axis=-1).max() < 0.1


def test_kit_sides_come_from_the_knees():
    motion = read("a.npy", npy(1000 * in_layout("kit21", other_side)), fps=12.5)
    assert_allclose(motion.positions[:, LIMBS], TRUTH[:, LIMBS], atol=1e-5)


@pytest.mark.parametrize("name", ["smpl22", "coco17"])
@pytest.mark.parametrize("axes", [np.diag([-1, 1, 1]), np.diag([1, -1, 1]), np.eye(3)[[0, 2, 1]]])
def test_left_handed_axes_do_not_swap_sides_or_turns(name, axes):
    motion = read("a.npy", npy(in_layout(name) @ axes), fps=30, skeleton=name)
    hip = motion["left_hip"] - motion["right_hip"]
    assert (np.cross(hip[:-1], hip[1:])[:, 1] > 0).all()
    assert (motion["right_wrist"][:, 1] > motion["left_wrist"][:, 1]).all()


@pytest.mark.parametrize("turn", [(-90, 0, 0), (90, 0, 0), (0, 0, 90), (-90, 90, 0)])
def test_a_canonical_array_is_unchanged_even_if_the_person_lies_throughout(turn):
    pose = Rotation.from_euler("xyz", turn, degrees=True).apply(TRUTH[0] - TRUTH[0, 0])
    lying = np.repeat((pose - [0, pose[:, 1].min() - 0.03, 0])[None], 40, axis=0).astype(np.float32)
    assert np.array_equal(read("a.npy", npy(lying), fps=20).positions, lying)


def test_the_user_overrules_units_axis_and_handedness():
    motion = read("a.npy", npy(TRUTH), fps=30, units=2, up="-y", handedness="left")
    assert_allclose(motion.positions, -2 * TRUTH, atol=1e-5)


HANDS = performer(fingers=True)
FINGERS = np.random.default_rng(0).normal(0, 0.3, (60, 30, 3))
POSES = np.concatenate([HANDS.rotations[:, :22], FINGERS], axis=1)
Z_UP = Rotation.from_euler("x", 90, degrees=True)


@pytest.mark.parametrize(
    "arrays",
    [
        {
            "poses": np.hstack([(Z_UP * HANDS.local(0)).as_rotvec(), POSES[:, 1:].reshape(60, -1)]),
            "trans": Z_UP.apply(HANDS.path),
            "mocap_framerate": 30,
            "gender": np.array({"never": "loaded"}),
        },
        {"poses": np.insert(POSES, [22] * 3, 1, axis=1), "trans": HANDS.path, "fps": 30},
        {
            "poses": Rotation.from_rotvec(POSES.reshape(-1, 3)).as_matrix().reshape(60, 52, 3, 3),
            "trans": HANDS.path,
            "fps": 30,
        },
        {
            "root_orient": POSES[:, 0],
            "body_pose": POSES[:, 1:22],
            "hand_pose": FINGERS,
            "trans": HANDS.path,
            "fps": 30,
        },
        {
            "global_orient": POSES[:, :1],
            "body_pose": POSES[:, 1:22].reshape(60, 63),
            "left_hand_pose": FINGERS[:, :15],
            "right_hand_pose": FINGERS[:, 15:],
            "transl": HANDS.path,
            "fps": 30,
        },
    ],
    ids=["amass", "smplx", "matrices", "parts", "each hand"],
)
def test_smpl_rotations_give_positions_with_fingers(arrays):
    assert_allclose(
        read("a.npz", npz(**arrays)).positions, replace(HANDS, rotations=POSES).positions(), atol=1e-4
    )


def test_flat_rows_are_told_apart_as_positions_or_rotations():
    def flat(values):
        return npy(np.pad(values, ((0, 0), (0, 2), (0, 0)), "edge").reshape(60, 72))

    assert_allclose(read("a.npy", flat(TRUTH), fps=30).positions, TRUTH, atol=1e-5)
    assert_allclose(read("a.npy", flat(WALK.rotations), fps=30).positions, TRUTH - TRUTH[:, :1], atol=1e-5)


def test_an_archive_may_name_its_joints_and_rate():
    motion = read("a.npz", npz(positions=TRUTH[None, :, ::-1], joint_names=WALK.names[::-1], fps=25))
    assert motion.fps == 25
    assert_allclose(motion.positions, TRUTH, atol=1e-5)


@given(first=st.integers(0, 50), length=st.integers(1, 4), blank=st.sampled_from([np.nan, 0, np.inf]))
def test_short_gaps_are_bridged(first, length, blank):
    holed = TRUTH.copy()
    holed[first + 1 : first + 1 + length, INDEX["right_wrist"]] = blank
    assert_allclose(read("a.npy", npy(holed), fps=30).positions, TRUTH, atol=0.02)


def test_a_long_gap_is_refused_in_a_limb_and_filled_in_elsewhere():
    holed = TRUTH.copy()
    holed[:20] = holed[25:50, INDEX["spine2"]] = np.nan
    motion = read("a.npy", npy(holed), fps=30)
    assert motion.start == pytest.approx(20 / 30)
    assert_allclose(motion.positions, TRUTH[20:], atol=0.03)
    holed[30:54, INDEX["left_knee"]] = np.nan
    with pytest.raises(MocaptionError, match=r"left_knee is missing for 0.80 s from 1.00 s; --max-gap"):
        read("a.npy", npy(holed), fps=30)
    assert len(read("a.npy", npy(holed), fps=30, max_gap=1)) == 60


@pytest.mark.parametrize("pattern", ["accad/*C03*", "bandai-namco/*1_run_normal*", "cmu/10_03.bvh"])
def test_real_bvh_matches_bvhio_to_a_millimetre(real_data, pattern):
    (file,) = (real_data / "files").glob(pattern)
    (reading,) = inspect_file(str(file), ReadOptions(lead_in=0))
    root = bvhio.readAsHierarchy(str(file))
    for frame in (0, len(reading.motion) // 2, len(reading.motion) - 1):
        root.loadPose(frame)
        theirs = {joint.Name: np.array(joint.PositionWorld) / 100 for joint, _, _ in root.layout()}
        shared = {joint: name for joint, name in reading.joint_map.items() if name in theirs}
        assert len(shared) >= 19
        for joint, name in shared.items():
            assert_allclose(reading.motion[joint][frame], theirs[name], atol=1e-3)


def test_real_humanml3d_vectors_give_its_joints(real_data):
    folder = real_data / "files" / "humanml3d"
    (motion,) = read_motions(str(folder / "new_joint_vecs" / "012314.npy"))
    assert motion.fps == 20
    assert_allclose(motion.positions, np.load(folder / "new_joints" / "012314.npy"), atol=1e-4)


def test_real_cmu_arrays_come_through_unchanged(real_data):
    for file in (real_data / "cmu" / "motions").glob("*.npy"):
        assert np.array_equal(read_motions(str(file), ReadOptions(fps=20))[0].positions, np.load(file)), file
