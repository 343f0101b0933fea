"""Finding arms and legs from the shape of a hierarchy alone, for rigs whose names don't tell."""

from dataclasses import dataclass
from itertools import combinations

import numpy as np

from mocaption.motion.rigs import names
from mocaption.motion.rigs.rig import ARM, LEG, SIDES, JointMap, Rig

MAX_BRANCHES = 12  # of one joint, the longest first
MAX_CHAIN = 16  # joints from the trunk in which to look for a limb's three


@dataclass(frozen=True)
class _Limb:
    joints: tuple[int, int, int]
    length: float


def find_limbs(rig: Rig, joints: list[int]) -> tuple[JointMap, bool]:
    """The twelve limb joints or none, and whether names told left from right.

    Arms and legs are the two longest pairs of matching limbs, and the legs' pair hangs nearer the root.
    """
    pairs = sorted(_matching_limbs(rig, joints), key=lambda pair: -pair[1].length)
    if not pairs:
        return {}, False
    longest = pairs[0]
    taken = {joint for limb in longest[1:] for joint in rig.subtree(limb.joints[0])}
    others = [pair for pair in pairs if taken.isdisjoint(pair[1].joints + pair[2].joints)]
    if not others:
        return {}, False
    (_, *legs), (_, *arms) = sorted([longest, others[0]], key=lambda pair: len(rig.lineage(pair[0])))
    if any(names.parse(rig.names[joint]).is_animal for limb in legs + arms for joint in limb.joints):
        return {}, False

    hips, shoulders = (rig.poses[:, a.joints[0]] - rig.poses[:, b.joints[0]] for a, b in (legs, arms))
    if np.sum(hips * shoulders) < 0:
        arms.reverse()
    votes = _leftness(rig, legs[0], arms[0]) - _leftness(rig, legs[1], arms[1])
    found = {
        f"{side}_{part}": joint
        for side, leg, arm in zip(SIDES if votes >= 0 else SIDES[::-1], legs, arms, strict=True)
        for part, joint in zip(LEG + ARM, leg.joints + arm.joints, strict=True)
    }
    return found, votes != 0


def _leftness(rig: Rig, *limbs: _Limb) -> int:
    sides = [names.parse(rig.names[joint]).side for limb in limbs for joint in limb.joints]
    return sides.count("left") - sides.count("right")


def _matching_limbs(rig: Rig, joints: list[int]) -> list[tuple[int, _Limb, _Limb]]:
    """Pairs of limbs of about one length, with the joint from which both hang."""
    reach = np.zeros(len(rig.parents))
    for joint in sorted(joints, reverse=True):
        if (parent := rig.parents[joint]) >= 0:
            reach[joint] += rig.distance(parent, joint) if _is_bone(rig, [parent, joint]) else 0
            reach[parent] = max(reach[parent], reach[joint])

    pairs = []
    for fork in joints:
        branches = sorted(rig.children[fork], key=lambda child: -reach[child])[:MAX_BRANCHES]
        limbs = [
            limb
            for top in branches
            if len(branches) > 1 and (limb := _limb(rig, _longest_chain(rig, top, reach)))
        ]
        pairs += [(fork, one, other) for one, other in combinations(limbs, 2) if _alike(one, other, reach)]
    return pairs


def _alike(one: _Limb, other: _Limb, reach: np.ndarray) -> bool:
    sizes = np.array([(limb.length, reach[limb.joints[1]]) for limb in (one, other)])
    return bool((np.ptp(sizes, axis=0) < np.array([0.08, 0.25]) * sizes.max(axis=0)).all())


def _longest_chain(rig: Rig, top: int, reach: np.ndarray) -> list[int]:
    chain = [top]
    while rig.children[chain[-1]] and len(chain) < MAX_CHAIN:
        chain.append(max(rig.children[chain[-1]], key=lambda child: reach[child]))
    return chain


def _limb(rig: Rig, chain: list[int]) -> _Limb | None:
    """The two bones in a row that are longest and most nearly equal."""
    bones = {
        (top, end): rig.distance(chain[top], chain[end])
        for top, end in combinations(range(len(chain)), 2)
        if end - top <= 4 and _is_bone(rig, chain[top : end + 1])
    }
    best, best_score = None, 0.0
    for top, middle, end in combinations(range(len(chain)), 3):
        upper, lower = bones.get((top, middle), 0), bones.get((middle, end), 0)
        twist_joints = end - top - 2
        score = (upper + lower - 1.5 * abs(upper - lower)) * 0.85**twist_joints
        if score > best_score:
            best, best_score = _Limb((chain[top], chain[middle], chain[end]), upper + lower), score
    return best


def _is_bone(rig: Rig, chain: list[int]) -> bool:
    """Whether the joints keep their distance and stay in line, as twist joints along a bone do."""
    if any(len(rig.children[joint]) > 2 for joint in chain[1:-1]):  # a hand, even if it never bends
        return False
    span = rig.distances(chain[0], chain[-1])
    along = np.linalg.norm(np.diff(rig.poses[:, chain], axis=1), axis=-1).sum(axis=1)
    return bool(np.all(along <= 1.001 * span) and span.std() <= 0.1 * span.mean())
