"""Which of a rig's joints is which: by the user's word, by name, and by the hierarchy, in that order."""

from dataclasses import dataclass
from itertools import combinations, pairwise

import numpy as np

from mocaption.errors import MocaptionError
from mocaption.motion.rigs import anatomy, names, structure
from mocaption.motion.rigs.completion import SPINE_HEIGHTS
from mocaption.motion.rigs.layouts import UNUSED, Layout
from mocaption.motion.rigs.rig import ARM, LEG, LIMB_JOINTS, SIDES, JointMap, Rig, typical, unit


@dataclass(frozen=True)
class Match:
    joints: JointMap
    method: str  # how the limbs were found
    sides_known: bool  # if not, left and right may yet have to change places


def match_layout(rig: Rig, layout: Layout, given: tuple[tuple[str, str], ...]) -> Match:
    joints = {name: index for index, name in enumerate(layout.joints) if name != UNUSED} | _chosen(rig, given)
    if fault := anatomy.fault(rig.poses, joints):
        raise MocaptionError(
            f"as {layout.name} positions these are not a human body ({fault}); "
            "say what they are with --skeleton or --joint-map"
        )
    return Match(joints, layout.name, layout.sides_known or bool(given))


def match_rig(rig: Rig, given: tuple[tuple[str, str], ...]) -> Match:
    chosen = _chosen(rig, given)
    body = _one_body(rig, chosen)
    named = names.named_joints(rig, set(body) - set(chosen.values())) | chosen
    joints, sides_known = named, True
    method = "joint map" if chosen.keys() >= set(LIMB_JOINTS) else "names"
    if fault := anatomy.fault(rig.poses, named) or _misordered(rig, named):
        limbs, sides_known = structure.find_limbs(rig, body)
        central = {role: joint for role, joint in named.items() if not role.startswith(SIDES)}
        joints, method = central | limbs | chosen, "hierarchy"
        if not limbs or anatomy.fault(rig.poses, joints):
            raise MocaptionError(f"found no humanoid rig ({fault}); name its joints with --joint-map")
        sides_known = sides_known or any(role.startswith(SIDES) for role in chosen)

    leg = anatomy.leg_length(rig.poses, joints)
    joints = _with_pelvis(rig, joints, leg)
    joints = _extremities(rig, joints, leg) | _neck_and_head(rig, joints, leg) | joints | chosen
    hands = [joint for side in SIDES for joint in rig.subtree(joints[f"{side}_wrist"])[1:]]
    fingers = names.named_fingers(rig, hands) or names.named_fingers(rig, body)
    return Match(fingers | _spine(rig, body, joints) | joints, method, sides_known)


def _chosen(rig: Rig, given: tuple[tuple[str, str], ...]) -> JointMap:
    if absent := [name for _, name in given if name not in rig.names]:
        raise MocaptionError(f"the joint map names {absent[0]!r}, which is not a joint of this file")
    return {role: rig.names.index(name) for role, name in given}


def _one_body(rig: Rig, chosen: JointMap) -> list[int]:
    """The joints to search. Where there are several people, the user's pelvis says which."""
    everything = list(range(len(rig.names)))
    knees, ankles = (_namesakes(rig, part) for part in ("knee", "ankle"))
    if not (knees and ankles) or chosen.keys() >= set(LIMB_JOINTS):
        return everything
    if "pelvis" not in chosen:
        raise MocaptionError(
            f"there are several bodies (with knees {rig.names[knees[0]]!r} and {rig.names[knees[1]]!r}); "
            'choose one by giving its "pelvis" in --joint-map'
        )
    return rig.subtree(chosen["pelvis"])


def _namesakes(rig: Rig, part: str) -> tuple[int, ...]:
    """Two joints that could each be the left one of these, and that are neither together nor in one chain."""
    groups = names.candidates(rig, range(len(rig.names)), "left", names.ALIASES["paired"][part])
    size = typical(np.ptp(rig.poses, axis=1).max(axis=1))
    for other in groups[0][1:] if groups else ():
        first = groups[0][0]
        if rig.fork(first, other) != first and rig.distance(first, other) > 0.02 * size:
            return first, other
    return ()


def _misordered(rig: Rig, joints: JointMap) -> str | None:
    for side in SIDES:
        for upper, lower in (*pairwise(LEG), *pairwise(ARM)):
            if joints[f"{side}_{lower}"] in rig.lineage(joints[f"{side}_{upper}"]):
                return f"{side}_{upper} hangs from {side}_{lower}"
    return None


def _between(rig: Rig, joints: JointMap, part: str) -> np.ndarray:
    return (rig.poses[:, joints[f"left_{part}"]] + rig.poses[:, joints[f"right_{part}"]]) / 2


def _with_pelvis(rig: Rig, joints: JointMap, leg: float) -> JointMap:
    """A pelvis must stay by the hips, which a root on the floor doesn't."""
    others = {role: joint for role, joint in joints.items() if role != "pelvis"}
    for pelvis in (joints.get("pelvis"), rig.fork(joints["left_hip"], joints["right_hip"])):
        if pelvis is not None:
            apart = np.linalg.norm(rig.poses[:, pelvis] - _between(rig, joints, "hip"), axis=-1)
            if typical(apart) < 0.3 * leg:
                return others | {"pelvis": pelvis}
    return others


def _extremities(rig: Rig, joints: JointMap, leg: float) -> JointMap:
    """A toe is the joint after the ankle, and a collar the one before the shoulder."""
    found = {}
    chest = rig.fork(joints["left_shoulder"], joints["right_shoulder"])
    for side in SIDES:
        ankle, collar = joints[f"{side}_ankle"], rig.parents[joints[f"{side}_shoulder"]]
        toes = [joint for joint in rig.subtree(ankle) if 0.08 < rig.distance(ankle, joint) / leg < 0.35]
        if toes:
            found[f"{side}_foot"] = min(toes, key=lambda joint: abs(rig.distance(ankle, joint) / leg - 0.17))
        if chest is not None and collar != chest:
            found[f"{side}_collar"] = collar
    return found


def _neck_and_head(rig: Rig, joints: JointMap, leg: float) -> JointMap:
    """The joints at about their heights on the branch that leaves the chest upwards."""
    chest = rig.fork(joints["left_shoulder"], joints["right_shoulder"])
    if chest is None or {"neck", "head"} <= joints.keys():
        return {}
    shoulders = _between(rig, joints, "shoulder")
    upward = unit(shoulders - _between(rig, joints, "hip"))
    heights = np.median(np.einsum("fjc,fc->fj", rig.poses - shoulders[:, None], upward), axis=0) / leg
    arms = {joint for side in SIDES for joint in rig.lineage(joints[f"{side}_shoulder"])}
    above = [joint for top in rig.children[chest] if top not in arms for joint in rig.subtree(top)]
    top = joints.get("head", max(above, key=lambda joint: heights[joint], default=chest))
    line = [joint for joint in rig.lineage(top) if joint >= chest and heights[joint] > -0.08]
    if len(line) < 2:
        return {}
    neck = joints.get("neck", min(line[:-1], key=lambda joint: abs(heights[joint] - 0.07)))
    heads = [joint for joint in line if joint > neck] or [top]
    return {"neck": neck, "head": min(heads, key=lambda joint: abs(heights[joint] - 0.17))}


def _spine(rig: Rig, body: list[int], joints: JointMap) -> JointMap:
    """Up to three joints between the pelvis and the neck, each in the place nearest its height."""
    top = joints.get("neck", joints["left_shoulder"])
    fork = rig.fork(top, joints["left_hip"])
    chain = [joint for joint in rig.lineage(top) if fork is not None and joint > fork]
    if len(chain) < 2:
        chain = [
            j for group in names.candidates(rig, body, None, names.ALIASES["central"]["spine"]) for j in group
        ]

    bottom = rig.poses[:, joints["pelvis"]] if "pelvis" in joints else _between(rig, joints, "hip")
    neck = rig.poses[:, top] if "neck" in joints else _between(rig, joints, "shoulder")
    length = typical(np.linalg.norm(neck - bottom, axis=-1))
    heights = {
        joint: typical(np.linalg.norm(rig.poses[:, joint] - bottom, axis=-1)) / length
        for joint in chain[: structure.MAX_CHAIN]
        if joint not in joints.values()
    }
    rising = sorted((joint for joint in heights if 0.02 < heights[joint] < 0.98), key=heights.__getitem__)
    count = min(len(rising), len(SPINE_HEIGHTS))
    placements = (
        dict(zip(roles, picked, strict=True))
        for roles in combinations(SPINE_HEIGHTS, count)
        for picked in combinations(rising, count)
    )
    return min(placements, key=lambda at: sum(abs(heights[at[role]] - SPINE_HEIGHTS[role]) for role in at))
