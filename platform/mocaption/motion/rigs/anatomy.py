"""What holds for any human body, in any units and axes. Poses are frames x the rig's joints x 3."""

import numpy as np

from mocaption.motion.rigs.rig import ARM, LEG, LIMB_JOINTS, SIDES, JointMap, typical, unit

MAX_STRETCH = 0.15  # of a bone's length, on average; pose estimators stay well under it


def limbs(poses: np.ndarray, joints: JointMap, parts: tuple[str, ...]) -> np.ndarray:
    """Parts x frames x sides x 3."""
    return poses[:, [[joints[f"{side}_{part}"] for side in SIDES] for part in parts]].swapaxes(0, 1)


def leg_length(poses: np.ndarray, joints: JointMap) -> float:
    return typical(np.linalg.norm(np.diff(limbs(poses, joints, LEG), axis=0), axis=-1).sum(axis=0))


def fault(poses: np.ndarray, joints: JointMap) -> str | None:
    """Why these joints can't be a person's limbs, if they can't."""
    if missing := [role for role in LIMB_JOINTS if role not in joints]:
        return "no " + ", ".join(missing[:4]) + (f" or {len(missing) - 4} more" if missing[4:] else "")
    points = limbs(poses, joints, LEG + ARM)
    seen = np.isfinite(points).all(axis=-1)
    if not seen.all():
        if not seen.all(axis=(0, 2)).any():
            part, side = np.unravel_index(seen.sum(axis=1).argmin(), (len(points), len(SIDES)))
            return f"{SIDES[side]}_{(LEG + ARM)[part]} has no position"
        points = points[:, seen.all(axis=(0, 2))]

    # Thigh, shin, flank, upper arm and forearm.
    lengths = np.linalg.norm(points[[0, 1, 0, 3, 4]] - points[[1, 2, 3, 4, 5]], axis=-1)
    usual = np.sort(lengths, axis=1)[:, lengths.shape[1] // 2]
    if usual.min() <= 1e-9:
        return "a limb has no length"
    if np.sort(np.abs(lengths / usual[:, None] - 1).mean(axis=(0, 2)))[lengths.shape[1] // 2] > MAX_STRETCH:
        return "the bones change length"
    thigh, shin, flank, upper_arm, forearm = usual.mean(axis=1)
    leg, hips = thigh + shin, typical(np.linalg.norm(points[0, :, 0] - points[0, :, 1], axis=-1))
    proportionate = (
        (usual.max(axis=1) < 1.5 * usual.min(axis=1))[[0, 1, 3, 4]].all()
        and 0.5 < thigh / shin < 2
        and 0.4 < upper_arm / forearm < 2.5
        and 0.3 < (upper_arm + forearm) / leg < 1.8
        and 0.15 < flank / leg < 2
        and 0 < hips / leg < 0.9
    )
    return None if proportionate else "the limbs are out of proportion"


def chirality(poses: np.ndarray, joints: JointMap) -> float:
    """Up to 1 if knees, toes and nose point forwards, down to -1 for a mirror image, and near 0 if unsure."""
    hip, knee, ankle = limbs(poses, joints, LEG)
    leftward = unit(hip[:, :1] - hip[:, 1:])
    forward = np.cross(leftward, unit(knee - ankle))  # of each shin
    cues = [unit(knee - hip) * forward]
    if "left_foot" in joints and "right_foot" in joints:
        cues.append(unit(limbs(poses, joints, ("foot",))[0] - ankle) * forward)
    if "nose" in joints:
        shoulders = limbs(poses, joints, ("shoulder",))[0]
        neck = shoulders.mean(axis=1)
        chest = np.cross(unit(shoulders[:, 0] - shoulders[:, 1]), unit(neck - hip.mean(axis=1)))
        cues.append(unit(poses[:, joints["nose"]] - neck) * chest)
    return float(np.mean([_telling_mean(cue.sum(axis=-1)) for cue in cues]))


def _telling_mean(cosines: np.ndarray) -> float:
    """A straight knee says nothing, so each value counts by its size."""
    return float(np.nansum(cosines * np.abs(cosines)) / max(np.nansum(np.abs(cosines)), 1e-9))
