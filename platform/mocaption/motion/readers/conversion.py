"""From a file's own joints, units and axes to the canonical body, with a record of each decision."""

from contextlib import nullcontext
from dataclasses import dataclass

import numpy as np

from mocaption import tables
from mocaption.errors import MocaptionError
from mocaption.motion.motion import Motion
from mocaption.motion.readers import axes, repair
from mocaption.motion.readers.options import ReadOptions, check_fps, metres_per_unit
from mocaption.motion.readers.recording import Recording, Take
from mocaption.motion.rigs import anatomy, completion, mapping
from mocaption.motion.rigs.rig import JointMap, Rig, other_side

SAMPLED_FRAMES = 48  # of a file, to judge its rig by
SURE_CHIRALITY = 0.25


@dataclass(frozen=True)
class Reading:
    """A motion, and what was decided in reading it."""

    motion: Motion
    format: str
    rig: str  # a layout's name, or how the limbs were found
    joint_map: dict[str, str | None]  # the file's name for each canonical joint; None if it was filled in
    units: str
    metres_per_unit: float
    up: str
    handedness: str
    notes: tuple[str, ...]  # whatever was mended, dropped or overruled


@dataclass(frozen=True)
class _Calibration:
    """What all of a file's takes share. One swimming take among many is then not stood on end."""

    joints: JointMap
    rig: str
    leg: float
    units: str
    metres_per_unit: float
    up: str
    handedness: str
    notes: tuple[str, ...]


def convert(recording: Recording, options: ReadOptions) -> list[Reading]:
    takes = [
        Take(repair.with_gaps_marked(take.positions, recording), take.fps, name)
        for take, name in zip(recording.takes, _distinct_names(recording.takes), strict=True)
    ]
    calibration = _calibrate(recording, takes, options)
    readings = []
    for index in options.select([take.name for take in takes]):
        with tables.naming(takes[index].name) if len(takes) > 1 else nullcontext():
            readings.append(_convert_take(recording, takes[index], calibration, options))
    return readings


def _distinct_names(takes: list[Take]) -> list[str]:
    names = [take.name for take in takes]
    if len(names) == 1 or (all(names) and len(set(names)) == len(names)):
        return names
    return [f"{name}.{number}".lstrip(".") for number, name in enumerate(names, 1)]


def _sample(takes: list[Take]) -> np.ndarray:
    each = max(SAMPLED_FRAMES // len(takes), 2)
    picked = []
    for take in takes:
        frames = np.arange(len(take.positions))
        if np.isnan(take.positions.min()):
            seen = (~np.isnan(take.positions[..., 0])).sum(axis=1)
            frames = frames[seen >= max(np.median(seen), 1)]
        picked.append(take.positions[frames[:: len(frames) // each + 1]])
    return np.concatenate(picked)


def _calibrate(recording: Recording, takes: list[Take], options: ReadOptions) -> _Calibration:
    poses = _sample(takes)
    if not len(poses):
        raise MocaptionError("no frame has positions: they are all NaN, blank or zero")
    rig = Rig(recording.names, recording.parents or (-1,) * len(recording.names), poses)
    if recording.layout:
        match = mapping.match_layout(rig, recording.layout, options.joint_map)
    else:
        match = mapping.match_rig(rig, options.joint_map)
    joints, notes, leg = match.joints, recording.notes, anatomy.leg_length(poses, match.joints)
    if leg > 10 and recording.parents is None and np.nanmax(np.abs(poses[..., 2] - 0.5)) <= 0.5:
        raise MocaptionError(
            "these look like pixels and confidences; 2D keypoints must be lifted to 3D first"
        )

    chirality = anatomy.chirality(poses, joints)
    handedness = options.handedness or "right"
    if not match.sides_known:
        if abs(chirality) < SURE_CHIRALITY / 5:
            raise MocaptionError("neither names nor knees and toes tell left from right; give a --joint-map")
        if (chirality < 0) == (handedness == "right"):
            joints = {other_side(role): joint for role, joint in joints.items()}
    elif options.handedness is None and chirality < -SURE_CHIRALITY:
        handedness = "left"
        notes += ("the body is a mirror image, so the axes are taken as left-handed (see --handedness)",)

    units, scale = (
        (str(options.units), metres_per_unit(options.units)) if options.units else axes.find_units(leg)
    )
    up = options.up or axes.find_up(poses, joints, leg, recording.usual_up)
    if options.up is None and up != recording.usual_up:
        notes += (f"took {up} as the up axis (see --up)",)
    return _Calibration(joints, match.method, leg, units, scale, up, handedness, notes)


def _convert_take(recording: Recording, take: Take, found: _Calibration, options: ReadOptions) -> Reading:
    fps = options.force_fps or take.fps or options.fps or recording.usual_fps
    if fps is None:
        raise MocaptionError("the file states no frame rate; give one with --fps")
    check_fps(fps)
    notes = list(found.notes)
    if options.fps and not options.force_fps and abs(fps / options.fps - 1) > 0.01:
        notes.append(f"kept the file's own {fps:g} fps, not {options.fps:g} (--force-fps overrules it)")

    skipped = options.lead_in
    if skipped is None:
        skipped = repair.lead_in(take.positions, found.joints, fps, found.leg) if recording.parents else 0
    if skipped >= len(take.positions):
        raise MocaptionError(f"--lead-in {skipped} leaves none of the {len(take.positions)} frames")
    if skipped:
        notes.append(f"dropped {skipped} leading frame(s) of a calibration pose")
    positions, joints, unseen, mended = repair.bridged(
        take.positions[skipped:], found.joints, fps, options.max_gap
    )

    mirror = np.diag([-1 if found.handedness == "left" else 1, 1, 1])
    transform = found.metres_per_unit * mirror @ axes.TO_Y_UP[found.up]
    positions = completion.complete(positions, joints, transform, found.leg * found.metres_per_unit)
    return Reading(
        Motion(positions, fps, (skipped + unseen) / fps, take.name),
        recording.format,
        found.rig,
        {
            role: recording.names[joints[role]] if role in joints else None
            for role in completion.canonical_joints(joints)
        },
        found.units,
        found.metres_per_unit,
        found.up,
        found.handedness,
        (*notes, *mended),
    )
