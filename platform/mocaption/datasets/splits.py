"""Splitting by group, so that no recording is both trained on and tested on."""

import hashlib
import logging
from dataclasses import replace

from mocaption.datasets.clip import Clip

log = logging.getLogger(__name__)

HELD_OUT_SHARE = 0.1  # of the groups, for each of val and test


def with_splits(clips: list[Clip]) -> list[Clip]:
    """Give every clip a split. Where some rows state one, the rest follow their group, or else train."""
    stated: dict[str, str] = {}
    straddling = {
        clip.group for clip in clips if clip.split and stated.setdefault(clip.group, clip.split) != clip.split
    }
    if straddling:
        log.warning(
            "%d group(s), such as %r, are in more than one split, which inflates scores",
            len(straddling),
            min(straddling),
        )
    splits = stated or _draw({clip.group for clip in clips})
    return [replace(clip, split=clip.split or splits.get(clip.group, "train")) for clip in clips]


def _draw(groups: set[str]) -> dict[str, str]:
    """A group's name alone settles its split, so adding rows moves none. Tiny sets still get all three."""
    lots = {
        group: int.from_bytes(hashlib.sha256(ascii(group).encode()).digest()[:8]) / 2**64 for group in groups
    }
    splits = {
        group: "val" if lot < HELD_OUT_SHARE else "test" if lot > 1 - HELD_OUT_SHARE else "train"
        for group, lot in lots.items()
    }
    ranked = sorted(groups, key=lots.__getitem__)
    if len(ranked) < 3:
        return dict(zip(ranked, ("train", "val"), strict=False))
    splits |= {ranked[0]: "val", ranked[-1]: "test"}
    return splits if "train" in splits.values() else splits | {ranked[len(ranked) // 2]: "train"}
