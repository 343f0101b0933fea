from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose

from mocaption.errors import MocaptionError
from mocaption.motion.readers import ReadOptions, inspect_file
from mocaption.motion.readers.options import AXES
from mocaption.motion.rigs.rig import LIMB_JOINTS
from mocaption.motion.skeleton import INDEX
from readers import bodies
from readers.bodies import LIMBS, performer, read

WALK = performer()
TRUTH = WALK.positions()
PARTS = (
    "pelvis",
    "spine1",
    "spine2",
    "spine3",
    "neck",
    "head",
    "hip",
    "knee",
    "ankle",
    "foot",
    "collar",
    "shoulder",
    "elbow",
    "wrist",
)

# A rig's pattern for a sided joint and for a central one, its two sides, and its words for PARTS.
RIGS = {
    "mixamo": (
        "mixamorig:{side}{part}",
        "mixamorig:{part}",
        "Left Right",
        "Hips Spine Spine1 Spine2 Neck Head UpLeg Leg Foot ToeBase Shoulder Arm ForeArm Hand",
    ),
    "unreal": (
        "{part}_{side}",
        "{part}",
        "l r",
        "pelvis spine_01 spine_02 spine_03 neck_01 head thigh calf foot ball clavicle upperarm lowerarm hand",
    ),
    "unity": (
        "{side}{part}",
        "{part}",
        "Left Right",
        "Hips Spine Chest UpperChest Neck Head UpperLeg LowerLeg Foot Toes Shoulder UpperArm LowerArm Hand",
    ),
    "daz": (
        "{side}{part}",
        "{part}",
        "l r",
        "hip abdomenLower abdomenUpper chestLower neckLower head "
        "ThighBend Shin Foot Toe Collar ShldrBend ForearmBend Hand",
    ),
    "rigify": (
        "DEF-{part}.{side}",
        "DEF-{part}",
        "L R",
        "spine spine.001 spine.002 spine.003 spine.004 spine.006 "
        "thigh shin foot toe shoulder upper_arm forearm hand",
    ),
    "character creator": (
        "CC_Base_{side}_{part}",
        "CC_Base_{part}",
        "L R",
        "Hip Waist Spine01 Spine02 NeckTwist01 Head Thigh Calf Foot ToeBase Clavicle Upperarm Forearm Hand",
    ),
    "cmu": (
        "{side}{part}",
        "{part}",
        "l r",
        "root lowerback upperback thorax lowerneck head femur tibia foot toes clavicle humerus radius wrist",
    ),
    "biped": (
        "Bip01 {side} {part}",
        "Bip01 {part}",
        "L R",
        "Pelvis Spine Spine1 Spine2 Neck Head Thigh Calf Foot Toe0 Clavicle UpperArm Forearm Hand",
    ),
    "vroid": (
        "J_Bip_{side}_{part}",
        "J_Bip_C_{part}",
        "L R",
        "Hips Spine Chest UpperChest Neck Head UpperLeg LowerLeg Foot ToeBase "
        "Shoulder UpperArm LowerArm Hand",
    ),
    "xsens": (
        "{side}{part}",
        "{part}",
        "Left Right",
        "Hips L5 L3 T8 Neck Head Hip Knee Ankle Toe Collar Shoulder Elbow Wrist",
    ),
    "german": (
        "{part}.{side}",
        "{part}",
        "L R",
        "Becken Lende Bauch Brust Hals Kopf Oberschenkel Unterschenkel Fuss Zehe "
        "Schulter Oberarm Unterarm Hand",
    ),
}


def renamed(rig):
    sided, central, sides, words = RIGS[rig]
    word_for = dict(zip(PARTS, words.split(), strict=True))
    side_for = dict(zip(("left", "right"), sides.split(), strict=True))
    pieces = [name.rpartition("_") for name in WALK.names]
    names = [
        (sided if side else central).format(side=side_for.get(side), part=word_for[part])
        for side, _, part in pieces
    ]
    return replace(WALK, names=tuple(names))


def anonymous(body):
    return replace(body, names=tuple(f"Bone.{index:03}" for index in range(len(body.names))))


def cluttered():
    """With twist joints in the limbs, and the extra bones of a game character."""
    body = WALK
    for side in ("left", "right"):
        for top, end in (("hip", "knee"), ("knee", "ankle"), ("shoulder", "elbow"), ("elbow", "wrist")):
            half = WALK.offsets[INDEX[f"{side}_{end}"]] / 2
            body = body.with_joint(f"{side}_{top}_twist", f"{side}_{top}", half, adopting=f"{side}_{end}")
        sign = 1 if side == "left" else -1
        body = body.with_joint(f"ik_foot_{side}", "pelvis", [0.1 * sign, -0.9, 0])
        body = body.with_joint(f"{side}_eye", "head", [0.03 * sign, 0.08, 0.08])
        body = body.with_joint(f"{side}_breast", "spine3", [0.08 * sign, 0, 0.12])
    return body.with_joint("tail", "pelvis", [0, 0, -0.3]).with_joint("tail2", "tail", [0, 0, -0.3])


@pytest.mark.parametrize("rig", RIGS)
def test_every_joint_of_a_known_rig_is_found(rig, tmp_path):
    (tmp_path / "a.bvh").write_text(bodies.bvh(renamed(rig)))
    (reading,) = inspect_file(str(tmp_path / "a.bvh"))
    assert tuple(reading.joint_map.values()) == renamed(rig).names
    assert reading.rig == ("hierarchy" if rig == "german" else "names")


@pytest.mark.parametrize("rig", sorted(RIGS.keys() - {"german"}))
def test_names_are_enough_without_a_hierarchy(rig):
    motion = read("a.csv", bodies.wide_csv(renamed(rig)))
    assert_allclose(motion.positions[:, LIMBS], TRUTH[:, LIMBS], atol=1e-4)


@given(seed=st.integers(0, 1000), up=st.sampled_from(AXES), clutter=st.booleans())
def test_a_rig_without_names_is_found_whichever_side_comes_first(seed, up, clutter):
    document, buffer = bodies.gltf_parts({"": anonymous(cluttered() if clutter else WALK).converted(100, up)})
    order = np.random.default_rng(seed).permutation(len(document["nodes"])).tolist()
    document["nodes"] = [document["nodes"][node] for node in order]
    for node in document["nodes"]:
        node["children"] = [order.index(child) for child in node["children"]]
    for channel in document["animations"][0]["channels"]:
        channel["target"]["node"] = order.index(channel["target"]["node"])
    assert_allclose(read("a.gltf", bodies.embedded_gltf(document, buffer)).positions, TRUTH, atol=1e-4)


def test_names_that_contradict_the_hierarchy_yield_to_it():
    names = tuple(name.replace("hip", "leg1").replace("knee", "leg2") for name in WALK.names)
    assert_allclose(read("a.bvh", bodies.bvh(replace(WALK, names=names))).positions, TRUTH, atol=1e-4)


def test_helpers_and_a_dummy_root_are_passed_over():
    body = cluttered()
    floor = replace(
        body,
        names=("Root", *body.names),
        parents=(-1, *(parent + 1 for parent in body.parents)),
        offsets=np.vstack([[0, 0, 0], [0, 0.92, 0], body.offsets[1:]]),
        rotations=np.pad(body.rotations, ((0, 0), (1, 0), (0, 0))),
        path=body.path * [1, 0, 1],
    )
    assert_allclose(read("a.bvh", bodies.bvh(floor)).positions, TRUTH, atol=1e-4)


@pytest.mark.parametrize(
    "pattern",
    [
        "{side}Hand{Finger}{knuckle}",
        "{finger}_0{knuckle}_{s}",
        "f_{finger}.0{knuckle}.{s}",
        "Bip01 {s} Finger{biped}",
    ],
)
def test_fingers_are_kept(pattern):
    def rename(name):
        side, finger, knuckle = name.partition("_")[0], name.partition("_")[2][:-1], int(name[-1])
        biped = f"{['thumb', 'index', 'middle', 'ring', 'pinky'].index(finger)}{knuckle - 1 or ''}"
        return pattern.format(
            side=side.title(),
            s=side[0].upper(),
            finger=finger,
            Finger=finger.title(),
            knuckle=knuckle,
            biped=biped,
        )

    body = performer(fingers=True)
    body = replace(body, names=body.names[:22] + tuple(map(rename, body.names[22:])))
    assert_allclose(read("a.bvh", bodies.bvh(body)).positions, body.positions(), atol=1e-4)


def test_a_joint_map_serves_an_array_in_any_order():
    pairs = tuple((joint, str(index)) for index, joint in enumerate(LIMB_JOINTS))
    motion = read("a.npy", bodies.npy(TRUTH[:, LIMBS]), fps=30, joint_map=pairs)
    assert_allclose(motion.positions[:, LIMBS], TRUTH[:, LIMBS], atol=1e-5)
    assert np.linalg.norm(motion.positions - TRUTH, axis=-1).max() < 0.12


def test_a_joint_map_overrules_one_joint():
    motion = read("a.bvh", bodies.bvh(WALK), joint_map=(("head", "head end"),))
    assert (motion["head"][:, 1] > TRUTH[:, INDEX["head"], 1] + 0.02).all()
    with pytest.raises(MocaptionError, match="names 'Kopf', which is not a joint"):
        read("a.bvh", bodies.bvh(WALK), joint_map=(("head", "Kopf"),))


def test_one_of_two_people_must_be_chosen():
    pair = replace(WALK, names=tuple(f"Ann:{name}" for name in WALK.names))
    for joint, name in enumerate(WALK.names):
        parent = f"Bob:{WALK.names[WALK.parents[joint]]}" if joint else "Ann:pelvis"
        pair = pair.with_joint(f"Bob:{name}", parent, WALK.offsets[joint] if joint else [2, 0, 0])
    with pytest.raises(MocaptionError, match=r"several bodies.*--joint-map"):
        read("a.bvh", bodies.bvh(pair))
    bob = read("a.bvh", bodies.bvh(pair), joint_map=(("pelvis", "Bob:pelvis"),))
    assert_allclose(bob["left_knee"], pair.positions()[:, pair.names.index("Bob:left_knee")], atol=1e-4)


@pytest.mark.parametrize(
    "body",
    [
        replace(anonymous(WALK), parents=tuple(range(-1, 21))),
        replace(WALK, names=tuple(f"{'Hind' if index < 12 else 'Front'}Leg{index}" for index in range(22))),
    ],
    ids=["snake", "dog"],
)
def test_a_rig_that_is_not_humanoid_is_refused(body):
    with pytest.raises(MocaptionError, match=r"no humanoid rig \(no left_hip.*--joint-map"):
        read("a.bvh", bodies.bvh(body))


@pytest.mark.parametrize("pattern", ["accad/*B09*", "bandai-namco/*wave-left-hand_normal*", "cmu/10_03.bvh"])
def test_real_rigs_are_found_without_their_names(real_data, tmp_path, pattern):
    (file,) = (real_data / "files").glob(pattern)
    lines = file.read_text().splitlines()
    hidden = [
        f"JOINT b{number}" if "JOINT" in line or "ROOT" in line else line for number, line in enumerate(lines)
    ]
    (tmp_path / "a.bvh").write_text("\n".join(hidden))
    named, unnamed = (inspect_file(str(path), ReadOptions())[0].motion for path in (file, tmp_path / "a.bvh"))
    assert_allclose(unnamed.positions[:, LIMBS], named.positions[:, LIMBS], atol=1e-6)
    assert_allclose(unnamed.positions, named.positions[:, :22], atol=0.13)
