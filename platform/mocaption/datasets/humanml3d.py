"""The folder layout that HumanML3D and KIT-ML share."""

import math
import posixpath
from collections.abc import Iterator
from dataclasses import replace

from mocaption import storage, tables
from mocaption.datasets.clip import Clip
from mocaption.datasets.dataset import SPLITS, Dataset
from mocaption.errors import MocaptionError
from mocaption.motion.readers import ReadOptions, inspect_file
from mocaption.motion.readers.vectors import JOINTS_FOLDER, PUBLIC_SETS, VECTORS_FOLDER, PublicSet
from mocaption.results import Failure

STATISTICS_FILES = ("Mean.npy", "Std.npy")
FILES_TO_TRY = 50  # to find a whole one, which tells the two sets apart


def read_folder(folder: str, options: ReadOptions) -> Dataset:
    files = {
        name.removesuffix(".npy"): storage.join(folder, kind, name)
        for kind in (VECTORS_FOLDER, JOINTS_FOLDER)  # where a clip has both, its joints win
        for name in storage.list_names(storage.join(folder, kind))
        if name.endswith(".npy") and not name.startswith(".")
    }
    lists = {
        split: location
        for split in SPLITS
        if storage.exists(location := storage.join(folder, f"{split}.txt"))
    }
    if not files or not lists:
        raise MocaptionError(
            f"{folder}: a dataset is a manifest, or a folder with train.txt, texts/ and "
            f"{JOINTS_FOLDER}/ or {VECTORS_FOLDER}/"
        )
    if not storage.is_folder(storage.join(folder, "texts")):
        raise MocaptionError(f"{folder}: there is no texts/ folder; unzip texts.zip here")
    public = _identify(folder, sorted(files.values()))
    options = replace(
        options,
        fps=options.fps or public.fps,
        skeleton=public.skeleton,
        up=options.up or "y",
        handedness="right",
    )
    recordings = _recordings(folder)

    outcomes: list[Clip | Failure] = []
    for split, location in lists.items():
        for name in dict.fromkeys(_read_text(location).split()):
            original = name.removeprefix("M")
            try:
                if name not in files:
                    raise MocaptionError(f"{location}: there is no motion file for {name}")
                whole = Clip(
                    name, files[name], options, split=split, group=recordings.get(original, original)
                )
                outcomes += _captioned(whole, storage.join(folder, "texts", f"{name}.txt"))
            except MocaptionError as error:
                outcomes.append(Failure(name, str(error)))
    clips = [outcome for outcome in outcomes if isinstance(outcome, Clip)]
    unusable = [outcome for outcome in outcomes if isinstance(outcome, Failure)]
    return Dataset(clips, unusable, any(clip.id.startswith("M") for clip in clips), public)


def _identify(folder: str, files: list[str]) -> PublicSet:
    by_skeleton = {public.skeleton: public for public in PUBLIC_SETS}
    for file in files[:FILES_TO_TRY]:
        try:
            rig = inspect_file(file)[0].rig
        except MocaptionError as error:
            fault = str(error)
            continue
        if rig in by_skeleton:
            return by_skeleton[rig]
        fault = f"{file} is {rig}"
    raise MocaptionError(f"{folder}: these are neither HumanML3D's nor KIT-ML's motions ({fault})")


def _recordings(folder: str) -> dict[str, str]:
    """The recording that each clip was cut from, if HumanML3D's index.csv is in the folder."""
    index = storage.join(folder, "index.csv")
    rows = tables.read_rows(index, ("source_path", "new_name")) if storage.exists(index) else ()
    return {posixpath.splitext(row["new_name"])[0]: row["source_path"] for _, row in rows}


def _read_text(location: str) -> str:
    content = storage.read_bytes(location)
    with tables.naming(location):
        return tables.decode(content) if content.strip() else ""


def _captioned(whole: Clip, location: str) -> Iterator[Clip | Failure]:
    """One clip with the captions of the whole motion, and one for each caption that has times."""
    lines = [
        (number, line) for number, line in enumerate(_read_text(location).split("\n"), 1) if line.strip()
    ]
    if not lines:
        raise MocaptionError(f"{location}: there are no captions")
    others: list[Clip | Failure] = []
    for number, line in lines:
        name = f"{whole.id}:{number}"
        try:
            caption, lemmas, start, end = _parse(line)
        except ValueError:
            others.append(Failure(name, f"{location}: line {number} is not caption#word/POS ...#start#end"))
            continue
        if start == end == 0:
            whole = replace(whole, captions=(*whole.captions, caption), lemmas=(*whole.lemmas, lemmas))
        else:
            others.append(
                replace(whole, id=name, start=start, end=end, captions=(caption,), lemmas=(lemmas,))
            )
    if whole.captions:
        yield whole
    yield from others


def _parse(line: str) -> tuple[str, str, float, float]:
    caption, tagged, *tags = line.strip().rsplit("#", 3)  # a caption may hold a # of its own
    start, end = (0.0 if math.isnan(time) else time for time in map(float, tags))
    if not caption.strip() or not (0 <= start < end < math.inf or start == end == 0):
        raise ValueError(line)
    return caption.strip(), " ".join(token.rsplit("/", 1)[0] for token in tagged.split()), start, end
