"""From what a user points at to clips."""

import logging
from collections.abc import Iterable, Iterator

from mocaption import storage
from mocaption.datasets import humanml3d, manifest
from mocaption.datasets.clip import Clip
from mocaption.datasets.dataset import Dataset
from mocaption.datasets.splits import with_splits
from mocaption.errors import MocaptionError
from mocaption.motion.readers import ReadOptions
from mocaption.motion.readers.files import PARSERS, suffix_of
from mocaption.results import Failure

log = logging.getLogger(__name__)


def read_dataset(location: str, options: ReadOptions | None = None) -> Dataset:
    """The captioned clips of a HumanML3D or KIT-ML folder, or of a manifest, whose motions are not opened."""
    options = options or ReadOptions()
    if storage.is_folder(location):
        return humanml3d.read_folder(location, options)
    outcomes = manifest.read_manifest(location, options)
    clips = [outcome for outcome in outcomes if isinstance(outcome, Clip)]
    unusable = [outcome for outcome in outcomes if isinstance(outcome, Failure)]
    unusable += [
        Failure(clip.id, f"{location}: {clip.id} has no captions") for clip in clips if not clip.captions
    ]
    return Dataset(with_splits([clip for clip in clips if clip.captions]), unusable)


def find_clips(inputs: Iterable[str], options: ReadOptions | None = None) -> Iterator[Clip | Failure]:
    """The clips that motion files, folders and manifests name, in order. No motion is parsed yet."""
    options = options or ReadOptions()
    for location in inputs:
        try:
            if storage.is_folder(location):
                yield from (Clip(file, file, options, group=file) for file in _motion_files(location))
            elif _is_manifest(location):
                yield from manifest.read_manifest(location, options)
            else:
                yield Clip(location, location, options, group=location)
        except MocaptionError as error:
            yield Failure(location, str(error))


def _is_manifest(location: str) -> bool:
    return suffix_of(location) in manifest.SUFFIXES and manifest.is_manifest(location)


def _motion_files(folder: str) -> list[str]:
    """The files at any depth that may hold motion. Manifests aren't followed, lest a file be read twice."""
    visible = [name for name in storage.list_files(folder) if "/." not in f"/{name}"]
    motions = [
        name
        for name in visible
        if suffix_of(name) in PARSERS.keys() - {".jsonl"}
        and name.rpartition("/")[2] not in humanml3d.STATISTICS_FILES
        and not _is_manifest(storage.join(folder, name))
    ]
    if not motions:
        raise MocaptionError(f"{folder}: the folder has no motion files ({', '.join(PARSERS)})")
    if others := sorted(set(visible) - set(motions)):
        log.info("%s: passed over %d other file(s), such as %r", folder, len(others), others[0])
    return [storage.join(folder, name) for name in motions]
