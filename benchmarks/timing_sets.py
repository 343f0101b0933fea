"""Make the sets that word timing and cutting are tuned on, from the `val` split alone.

    MOCAPTION_DATA=DIR python benchmarks/timing_sets.py OUTPUT

It writes three manifests. `cuts.jsonl` and `blends.jsonl` hold the same splices of one-action clips, with
hard and with blended seams. `events.jsonl` holds unspliced stretches around a measured turn, jump or
pick-up. The action list and every caption are model-written. It then prints how well `cut_take` finds
the seams.
"""

import json
import os
import re
import sys
from collections import defaultdict
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import numpy as np
from scipy.ndimage import uniform_filter1d
from scipy.signal import find_peaks

from mocaption.datasets import Clip
from mocaption.datasets.manifest import read_manifest
from mocaption.motion import Motion
from mocaption.motion.body import heading, standardised
from mocaption.motion.readers import ReadOptions
from mocaption.timing import cut_take
from mocaption.timing.splicing import splice

SPLICES = 150
LONGEST_CLIP_SECONDS = 12.0
CUT_TOLERANCE_SECONDS = 0.5
BLEND_SECONDS = 0.5
EVENTS_PER_TAKE = 3
WALKING_METRES_PER_SECOND = 0.35
RUNNING_METRES_PER_SECOND = 2.0

# A phrase, and what marks a clip as showing it.
ACTIONS = {
    "walks": r"walk|march|goes forward",
    "runs": r"\brun|jog",
    "jumps": r"jump|\bhop",
    "dances": r"danc|salsa|charleston",
    "kicks": r"kick",
    "punches": r"punch|boxes|boxing",
    "swims": r"swim|stroke",
    "does a cartwheel": r"cartwheel",
    "sits down": r"\bsit",
    "picks something up": r"pick",
    "throws something": r"throw|pitch",
    "swings a golf club": r"golf",
    "stretches": r"stretch|range of motion|warming up",
    "gets up from the floor": r"get up|lying",
    "climbs": r"climb|uneven|slope",
    "drinks": r"drink",
    "laughs": r"laugh",
    "stirs something": r"stir|mixing",
    "bows": r"\bbow",
}


def one_action_clips(clips: Sequence[Clip]) -> dict[str, list[Motion]]:
    by_phrase = defaultdict(list)
    for clip in clips:
        text = " ".join((*clip.captions, clip.label or "")).lower()
        named = [phrase for phrase, marks in ACTIONS.items() if re.search(marks, text)]
        if len(named) == 1:
            (motion,) = clip.read().values()
            by_phrase[named[0]].append(motion.cut(end=motion.start + LONGEST_CLIP_SECONDS))
    return by_phrase


def splices(by_phrase: dict[str, list[Motion]], blend: float) -> Iterator[tuple[Motion, dict[str, Any]]]:
    random = np.random.default_rng(0)
    for _ in range(SPLICES):
        phrases = random.choice(sorted(by_phrase), random.integers(2, 5), replace=False).tolist()
        parts = [by_phrase[phrase][random.integers(len(by_phrase[phrase]))] for phrase in phrases]
        edges = np.cumsum([0] + [part.duration for part in parts]).round(3).tolist()
        spans = [{"phrase": p, "start": edges[i], "end": edges[i + 1]} for i, p in enumerate(phrases)]
        yield splice(parts, blend), {"captions": [_caption(phrases)], "spans": spans}


def moments(body: Motion) -> Iterator[tuple[int, str]]:
    """The frame of each turn, jump and pick-up, by rules that share nothing with the training events'."""
    second = round(body.fps)
    facing = np.pad(uniform_filter1d(np.degrees(heading(body)), second // 2), second * 3 // 4, mode="edge")
    turned = facing[second * 3 // 4 * 2 :] - facing[: len(body)]
    lowest = body.positions[..., 1].min(axis=1)
    hips = body["pelvis"][:, 1]
    hands = np.minimum(body["left_wrist"][:, 1], body["right_wrist"][:, 1])
    for frame in find_peaks(np.abs(turned), height=65, distance=2 * second)[0]:
        yield frame, "turns left" if turned[frame] > 0 else "turns right"
    for frame in find_peaks(lowest, prominence=0.12, width=(0, 0.6 * second))[0]:
        if hips[frame] > np.median(hips) + 0.12:
            yield frame, "jumps"
    for frame in find_peaks(-hands, height=-0.5, prominence=0.25, distance=second)[0]:
        if hips[frame] > 0.3:
            yield frame, "picks something up"


def events(takes: Sequence[Clip]) -> Iterator[tuple[Motion, dict[str, Any]]]:
    """Stretches with one event, placed where cutting them into thirds would miss it."""
    random = np.random.default_rng(0)
    for take in takes:
        (motion,) = take.read().values()
        body = standardised(motion)
        found, kept, second = list(moments(body)), 0, round(body.fps)
        for frame, phrase in found:
            near, far = (random.uniform([1.3, 3.0], [2.0, 7.0]) * second).astype(int)
            before, after = random.permutation([near, far])
            others = [other for other, _ in found if other != frame]
            first = max([frame - before, 0] + [other + second for other in others if other < frame])
            stop = min([frame + after, len(body)] + [other - second for other in others if other > frame])
            share = (frame - first) / max(stop - first, 1)
            if min(frame - first, stop - frame) < 1.2 * second or 1 / 3 < share < 2 / 3:
                continue
            sides = [_gait(body, first, frame - second), _gait(body, frame + second, stop)]
            if all(sides) and (kept := kept + 1) <= EVENTS_PER_TAKE:
                caption = _caption([sides[0], phrase, sides[1]])
                event = {"phrase": 1, "at": float((frame - first) / body.fps)}
                yield Motion(motion.positions[first:stop], body.fps), {"captions": [caption], "event": event}


def _gait(body: Motion, first: int, stop: int) -> str:
    """What an upright body does between two frames, or nothing if it stoops or turns."""
    hips = body["pelvis"][first:stop]
    if hips[:, 1].min() < 0.75 or np.ptp(np.degrees(heading(body)[first:stop])) > 45:
        return ""
    speed = np.linalg.norm(np.diff(hips[:, ::2], axis=0), axis=1).mean() * body.fps
    if speed > RUNNING_METRES_PER_SECOND:
        return "runs"
    return "walks" if speed > WALKING_METRES_PER_SECOND else "stands"


def _caption(phrases: Sequence[str]) -> str:
    return "a person " + ", then ".join(phrases)


def write(folder: Path, name: str, rows: Iterator[tuple[Motion, dict[str, Any]]]) -> None:
    (folder / name).mkdir(parents=True, exist_ok=True)
    with (folder / f"{name}.jsonl").open("w") as manifest:
        for number, (motion, fields) in enumerate(rows):
            file = f"{name}/{number:03d}.npy"
            np.save(folder / file, motion.positions)
            reading = {"motion": file, "fps": motion.fps, "skeleton": "smpl22", "split": "val"}
            print(json.dumps({"id": f"{name}-{number:03d}"} | reading | fields), file=manifest)


def score_cuts(rows: Iterator[tuple[Motion, dict[str, Any]]]) -> str:
    found = cuts = seams = 0
    for motion, fields in rows:
        made = [piece.start for piece in cut_take(motion, LONGEST_CLIP_SECONDS)[1:]]
        true = [span["start"] for span in fields["spans"][1:]]
        found += sum(any(abs(cut - seam) <= CUT_TOLERANCE_SECONDS for cut in made) for seam in true)
        cuts, seams = cuts + len(made), seams + len(true)
    return f"precision {100 * found / cuts:.1f}, recall {100 * found / seams:.1f}"


def main() -> None:
    data, output = Path(os.environ["MOCAPTION_DATA"], "cmu"), Path(sys.argv[1])
    clips, takes = (
        [
            c
            for c in read_manifest(str(data / name), ReadOptions())
            if isinstance(c, Clip) and c.split == "val"
        ]
        for name in ("captions.jsonl", "takes.jsonl")
    )
    by_phrase = one_action_clips([*clips, *takes])
    write(output, "events", events(takes))
    for name, blend in (("cuts", 0.0), ("blends", BLEND_SECONDS)):
        write(output, name, splices(by_phrase, blend))
        print(f"{name}: {score_cuts(splices(by_phrase, blend))}")
    pieces = [len(cut_take(clip, LONGEST_CLIP_SECONDS)) for some in by_phrase.values() for clip in some]
    print(f"{pieces.count(1)} of {len(pieces)} one-action clips stay whole")


if __name__ == "__main__":
    main()
