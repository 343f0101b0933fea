"""Writes motions and captions in the layout of HumanML3D, oddities included."""

import re

import numpy as np

from mocaption.datasets import read_dataset
from mocaption.motion import Motion
from mocaption.motion.body import facing_frame, heading

FPS = 20
OTHER_SIDE = {"left": "right", "right": "left"}
ALL_NAN, ONE_FRAME, NO_MOTION = "900001", "900002", "900003"


def feature_vectors(positions, headings, width=263):
    """The columns that positions are recovered from, and zeros for the rest. Starts at heading 0."""
    root = positions[:, 0]
    vectors = np.zeros((len(positions), width), np.float32)
    vectors[:-1, 0] = -np.diff(headings) / 2
    vectors[:-1, 1:3] = facing_frame(np.diff(root, axis=0), headings[1:])[:, [0, 2]]
    vectors[:, 3] = root[:, 1]
    others = facing_frame(positions[:, 1:] - root[:, None] * [1, 0, 1], headings).reshape(len(root), -1)
    vectors[:, 4 : 4 + others.shape[1]] = others
    return vectors


def text_line(caption, start=0.0, end=0.0):
    words = re.findall(r"[a-z0-9]+", caption.lower())
    tagged = " ".join(
        f"{word.removesuffix('s')}/VERB" if word.endswith("ks") else f"{word}/X" for word in words
    )
    return f"{caption}#{tagged}#{start}#{end}"


def write_layout(folder, items, kinds=("new_joints", "new_joint_vecs")):
    """From (motion, captions, split) triples.

    Every clip gets a mirror, and every third a caption with times. Each split also lists a clip of NaN, a
    clip of one frame, and a text with no motion.
    """
    for name in (*kinds, "texts"):
        (folder / name).mkdir(parents=True)
    lists = {"train": [], "val": [], "test": []}

    def add(name, split, lines, positions=None, headings=None):
        lists[split].append(name)
        (folder / "texts" / f"{name}.txt").write_text("\n".join(lines) + "\n", encoding="utf-8")
        for kind in kinds if positions is not None else ():
            array = positions if kind == "new_joints" else feature_vectors(positions, headings)
            np.save(folder / kind / f"{name}.npy", array)

    for number, (motion, captions, split) in enumerate(items):
        motion = motion.resampled(FPS)
        swapped = [re.sub(r"\b(left|right)\b", lambda side: OTHER_SIDE[side[0]], text) for text in captions]
        for prefix, view, texts in (("", motion, captions), ("M", motion.mirrored(), swapped)):
            lines = [text_line(text, *(("nan", "nan") if number % 2 else (0.0, 0.0))) for text in texts]
            if number % 3 == 0:
                lines.append(text_line(texts[0], 0.0, round(0.75 * view.duration, 1)))
            add(f"{prefix}{number:06}", split, lines, view.positions[:, :22], heading(view))

    pose, lines = motion.positions[:1, :22], [text_line("a person stands")]
    for digit, split in zip("987", lists, strict=True):
        add(digit + ALL_NAN[1:], split, lines, np.full((50, 22, 3), np.nan, np.float32), np.zeros(50))
        add(digit + ONE_FRAME[1:], split, lines, pose, np.zeros(1))
        add(digit + NO_MOTION[1:], split, lines)
    for split, names in lists.items():
        (folder / f"{split}.txt").write_text("\n".join(names) + "\n")
    return folder


def from_manifest(manifest, folder, per_split=None, kinds=("new_joints", "new_joint_vecs")):
    """Rewrite a manifest's clips, or the first `per_split` of each split."""
    clips = read_dataset(str(manifest)).clips
    items = [
        (Motion(motion.positions, motion.fps), clip.captions, split)
        for split in ("train", "val", "test")
        for clip in [clip for clip in clips if clip.split == split][:per_split]
        for motion in clip.read().values()
    ]
    return write_layout(folder, items, kinds)
