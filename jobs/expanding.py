"""Writing a training set's low-level text, as the paper does."""

import json
import posixpath
from collections.abc import Sequence
from dataclasses import asdict, replace

from mocaption import storage, tables
from mocaption.database import Draft, Expander, Rejection
from mocaption.database.importing import expand
from mocaption.datasets import Clip

ROW_OPTIONS = ("fps", "force_fps", "skeleton", "units", "up", "handedness", "animation")


def with_low_level(clips: Sequence[Clip], expander: Expander) -> tuple[list[Clip], list[Rejection]]:
    """Each clip that has no low-level text gets the expansion of its first caption that passes the filter."""
    texts = {clip.id: clip.low_level for clip in clips if clip.low_level}
    reasons: dict[str, str] = {}
    for attempt in range(max((len(clip.captions) for clip in clips), default=0)):
        waiting = [clip for clip in clips if clip.id not in texts and attempt < len(clip.captions)]
        kept, report = expand([Draft(clip.captions[attempt], origin=clip.id) for clip in waiting], expander)
        texts |= {draft.origin: str(draft.low_level) for draft in kept if draft.low_level != draft.caption}
        reasons |= {rejection.origin: rejection.reason for rejection in report.rejected}
    rejected = [
        Rejection(clip.id, reasons.get(clip.id, "the expander had nothing to add to its captions"))
        for clip in clips
        if clip.id not in texts
    ]
    return [replace(clip, low_level=texts.get(clip.id)) for clip in clips], rejected


def write_manifest(clips: Sequence[Clip], location: str) -> None:
    """Ids, groups and splits are written out, since by default they would follow the changed paths."""
    folder = storage.parent(storage.absolute(location))
    lines = (json.dumps(_row(clip, folder)) + "\n" for clip in clips)
    storage.write_bytes(location, "".join(lines).encode())


def _row(clip: Clip, folder: str) -> tables.Row:
    motion = storage.absolute(clip.motion)
    if motion.startswith(folder + "/"):  # so that the folder can be moved as a whole
        motion = posixpath.relpath(motion, folder)
    elif storage.is_remote(folder) and not storage.is_remote(motion):
        motion = f"file://{motion}"
    fields = asdict(clip)
    options = {name: fields["options"][name] for name in ROW_OPTIONS}
    row = {name: value for name, value in fields.items() if name not in ("options", "lemmas")}
    return {
        name: value for name, value in (row | options | {"motion": motion}).items() if value not in (None, ())
    }
