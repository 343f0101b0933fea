"""Clips joined end to end, which gives motion whose boundaries are known."""

from collections.abc import Sequence

import numpy as np

from mocaption.motion import Motion
from mocaption.motion.body import facing_frame, heading

_ON_THE_FLOOR = np.array([1, 0, 1], np.float32)


def splice(clips: Sequence[Motion], blend_seconds: float = 0.0) -> Motion:
    """Each clip starts where the last one ended, facing its way, and keeps its length.

    The jump in pose at a seam fades over `blend_seconds`, half on each side. The clips share a frame rate.
    """
    fps = clips[0].fps
    parts = [clips[0].positions.copy()]
    for clip in clips[1:]:
        before, after = parts[-1], clip.positions
        last, first = heading(Motion(np.stack([before[-1], after[0]]), fps))
        after = facing_frame(after - after[0, 0] * _ON_THE_FLOOR, np.array([first - last]))
        after += (2 * before[-1, 0] - before[-2, 0]) * _ON_THE_FLOOR
        if reach := min(round(blend_seconds * fps / 2), len(before), len(after)):
            jump = after[0] - before[-1]
            jump -= jump[0] * _ON_THE_FLOOR
            fading = ((np.arange(reach) + 0.5) / (2 * reach))[:, None, None]
            before[-reach:] += jump * fading
            after[:reach] -= jump * fading[::-1]
        parts.append(after)
    return Motion(np.concatenate(parts), fps)
