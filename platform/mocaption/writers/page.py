"""One HTML file that plays results, with the viewer and the motion inside it."""

import base64
import hashlib
import json
import zlib
from collections.abc import Iterable
from dataclasses import asdict, replace
from importlib.resources import files
from string import Template
from typing import TYPE_CHECKING, Any

from mocaption.results import Failure, Result
from mocaption.writers.phrases import find_phrases
from mocaption.writers.subtitles import to_srt, to_vtt

if TYPE_CHECKING:
    from mocaption.motion import Motion

_MAX_FPS = 20  # the viewer blends between frames
_STEP_METRES = 0.004  # under a pixel


def to_html(outcomes: Iterable["tuple[Result, Motion] | Failure"]) -> str:
    """A page of every outcome, with a chooser if there are several."""
    takes = [asdict(each) if isinstance(each, Failure) else viewer_data(*each) for each in outcomes]
    script = viewer_file("viewer.js") + viewer_file("page.js")
    return Template(viewer_file("page.html")).substitute(
        style=viewer_file("viewer.css") + viewer_file("page.css"),
        script=script,
        script_digest=base64.b64encode(hashlib.sha256(script.encode()).digest()).decode(),
        # With no "<" in it, no text can end the element that holds the JSON.
        takes=json.dumps(takes, separators=(",", ":")).replace("<", "\\u003c"),
    )


def viewer_data(result: Result, motion: "Motion") -> dict[str, Any]:
    """What the `take` of a <mocaption-viewer> is set to: the result, with phrases in place of words."""
    segments = [
        {"start": segment.start, "end": segment.end, "phrases": [asdict(phrase) for phrase in phrases]}
        for segment, phrases in zip(result.segments, find_phrases(result), strict=True)
    ]
    return asdict(replace(result, segments=[])) | {
        "segments": segments,
        "motion": _packed(motion),
        "downloads": {"srt": to_srt(result), "vtt": to_vtt(result)},
    }


def viewer_file(name: str) -> str:
    """The text of one of the viewer's files, such as viewer.js or viewer.css."""
    return files(__package__).joinpath("viewer", name).read_text(encoding="utf-8")


def _packed(motion: "Motion") -> dict[str, Any]:
    """Each coordinate's change from frame to frame is a small integer, and those deflate well."""
    import numpy as np

    from mocaption.motion.body import heading, standardised
    from mocaption.motion.skeleton import BODY_JOINTS, PARENTS

    body = replace(motion, positions=motion.positions[:, : len(BODY_JOINTS)])
    body = standardised(body.resampled(min(motion.fps, _MAX_FPS)))
    steps = np.rint(body.positions.reshape(len(body), -1).T / _STEP_METRES).astype(np.int32)
    changes = np.diff(steps, prepend=0)
    return {
        "start": motion.start,
        "end": motion.end,
        "fps": body.fps,
        "joints": BODY_JOINTS,
        "parents": PARENTS[: len(BODY_JOINTS)],
        "heading": float(heading(body)[0]),
        "step": _STEP_METRES,
        "changes": base64.b64encode(zlib.compress(changes.astype("<i4").tobytes())).decode(),
    }
