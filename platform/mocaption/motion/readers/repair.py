"""Mending what capture leaves in a take: gaps in tracking, and a calibration pose at the start."""

import numpy as np

from mocaption.errors import MocaptionError
from mocaption.motion.motion import MIN_FRAMES
from mocaption.motion.readers.recording import Recording
from mocaption.motion.rigs.anatomy import limbs
from mocaption.motion.rigs.names import is_pelvis
from mocaption.motion.rigs.rig import ARM, LEG, LIMB_JOINTS, JointMap

LONGEST_LEAD_IN_SECONDS = 2.0
LONGEST_BLEND_SECONDS = 0.1
FARTHEST = 1e12  # a larger coordinate is no measurement


def with_gaps_marked(positions: np.ndarray, recording: Recording) -> np.ndarray:
    """NaN wherever a joint has no position. Trackers write a lost joint as 0, 0, 0."""
    zeros = recording.parents is None and (positions[..., 1] == 0).any()
    if not zeros and -FARTHEST < positions.min() <= positions.max() < FARTHEST:
        return positions
    lost = ~(np.abs(positions) < FARTHEST).all(axis=-1)
    if zeros:
        at_origin = np.all(positions == 0, axis=2)
        # The pelvis alone may truly be there, as positions are often relative to it.
        names = recording.layout.joints if recording.layout else recording.names
        may_be_origin = np.array([is_pelvis(name) for name in names])
        lost |= at_origin & (~may_be_origin | at_origin.all(axis=1, keepdims=True))
    return np.where(lost[..., None], np.float32(np.nan), positions)


def lead_in(positions: np.ndarray, joints: JointMap, fps: float, leg: float) -> int:
    """How many frames at the start are a T-pose or A-pose, and the snap out of it that no body could make."""
    points = limbs(positions[: round((LONGEST_LEAD_IN_SECONDS + 1) * fps)], joints, LEG + ARM) / leg
    tops, middles, ends = points[0::3, 0], points[1::3, 0], points[2::3, 0]
    reach, upper, lower = np.linalg.norm([ends - tops, middles - tops, ends - middles], axis=-1)
    if not (reach > 0.9 * (upper + lower)).all():
        return 0
    steps = np.linalg.norm(np.diff(points, axis=1), axis=-1).max(axis=(0, 2))
    held = int(np.argmax(steps > 1e-3))
    following = steps[held + 1 : held + 1 + max(round(0.25 * fps), 4)]
    if held > LONGEST_LEAD_IN_SECONDS * fps or len(following) < MIN_FRAMES:
        return 0
    too_fast = steps[held:] > max(3 * np.median(following), 4 / fps)
    if not too_fast[0] or steps[held] < 0.15:
        return 0
    return held + min(int(np.argmin(too_fast)), max(round(LONGEST_BLEND_SECONDS * fps), 1))


def bridged(
    positions: np.ndarray, joints: JointMap, fps: float, max_gap: float
) -> tuple[np.ndarray, JointMap, int, list[str]]:
    """The take without gaps, the joints that could be kept, the first frame kept, and what was done."""
    if not np.isnan(positions.min()):
        return positions, joints, 0, []
    seen = ~np.isnan(positions[..., 0])
    in_view = np.flatnonzero(seen[:, [joints[role] for role in LIMB_JOINTS]].any(axis=1))
    if not len(in_view):
        raise MocaptionError("no frame has positions")
    longest, notes = max_gap * fps, []
    first = int(in_view[0]) if in_view[0] > longest else 0
    last = int(in_view[-1]) + 1 if len(seen) - in_view[-1] - 1 > longest else len(seen)
    if last - first < len(seen):
        notes.append(f"nobody is in view outside {first / fps:.2f} to {last / fps:.2f} s")
    positions, seen, kept = positions[first:last].copy(), seen[first:last], dict(joints)

    for role, joint in joints.items():
        known, lost = np.flatnonzero(seen[:, joint]), np.flatnonzero(~seen[:, joint])
        edges = np.concatenate([[-1], known, [len(seen)]])
        gaps = np.diff(edges) - 1
        if len(known) and gaps.max() <= longest:
            for axis in range(3):
                positions[lost, joint, axis] = np.interp(lost, known, positions[known, joint, axis])
        elif role in LIMB_JOINTS:
            since = (first + edges[gaps.argmax()] + 1) / fps
            raise MocaptionError(
                f"{role} is missing for {gaps.max() / fps:.2f} s from {since:.2f} s; "
                f"--max-gap allows {max_gap:g} s"
            )
        else:
            del kept[role]
    if count := (~seen[:, list(kept.values())]).sum():
        notes.append(f"bridged {count:,} missing position(s)")
    if dropped := [role for role in joints if role not in kept]:
        notes.append(f"too often missing to use: {', '.join(dropped)}")
    return positions, kept, first, notes
