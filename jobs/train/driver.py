"""A training run, from its config to its model folder."""

import logging
from copy import deepcopy
from dataclasses import asdict
from pathlib import Path

from mocaption import storage
from mocaption.config import Config, as_plain
from mocaption.datasets import Dataset, read_dataset
from mocaption.errors import MocaptionError
from mocaption.models.folder import STARTER_NAME, open_base
from mocaption.motion.readers import ReadOptions
from mocaption.pretrained import fetch
from mocaption.results import Failure

from ..claims import claim
from ..cluster import connect, cores
from .run_folder import UNUSABLE, WORK, RunFolder, flattened

FAILURES_SHOWN = 10
FREE_KEYS = (".k", ".beams", ".dropout", ".frozen", ".noise", ".max_clips")  # they shape no weight

log = logging.getLogger("mocaption")


def train(config: Config) -> None:
    """Train, or go on with the same run where it stopped. Whatever can be refused is, before Ray starts."""
    config = with_absolute_paths(config)
    dataset = _read(config)
    if config.init:
        _check_base(config, config.init)
    if not any(clip.split == "train" for clip in dataset.clips):
        raise _nothing_to_train(config, dataset.unusable)
    for name in filter(None, (config.model.decoder.pretrained, config.model.text_encoder.pretrained)):
        fetch(name)
    if not config.address and (config.train.cpus_per_worker or 1) > cores():
        raise MocaptionError(
            f"train.cpus_per_worker is {config.train.cpus_per_worker}, but this machine has {cores()} cores"
        )
    folder = RunFolder(config.output)
    with claim(config.output) as claim_file:
        if folder.check(config, dataset):
            log.info("%s already holds this run, finished", config.output)
            return
        with connect(config.address, config.train.workers * (config.train.cpus_per_worker or 1)):
            _check_cluster(config, claim_file)
            folder.begin(config, dataset)
            _train_on_ray(config, dataset, folder)
        folder.finish()
    log.info("the model is in %s", config.output)


def with_absolute_paths(config: Config) -> Config:
    """The config as a worker, which has another working directory, must read it."""
    config = deepcopy(config)
    config.output, config.data.path = storage.absolute(config.output), storage.absolute(config.data.path)
    if config.data.rough:
        config.data.rough = storage.absolute(config.data.rough)
    if config.init and config.init != STARTER_NAME:
        config.init = storage.absolute(config.init)
    for part in (config.model.decoder, config.model.text_encoder):
        if part.pretrained and Path(part.pretrained).expanduser().is_dir():
            part.pretrained = storage.absolute(part.pretrained)
    return config


def _read(config: Config) -> Dataset:
    options = ReadOptions(fps=config.data.fps, skeleton=config.data.skeleton)
    dataset = read_dataset(config.data.path, options)
    return dataset.with_rough(read_dataset(config.data.rough, options)) if config.data.rough else dataset


def _check_base(config: Config, init: str) -> None:
    base = open_base(init)
    if base.location == config.output:
        raise MocaptionError(f"{init} is both init and output: choose another output")
    own, inherited = (dict(flattened(as_plain(model), "model.")) for model in (config.model, base.config))
    if differing := [
        key for key in inherited if own.get(key) != inherited[key] and not key.endswith(FREE_KEYS)
    ]:
        settings = " ".join(f"{key}={inherited[key]}" for key in differing[:3])
        raise MocaptionError(f"{init} has {settings}: to fine-tune it, use the preset and sizes that made it")


def _check_cluster(config: Config, claim_file: str) -> None:
    from ..resources import AUTOSCALER_SECONDS, require, require_shared
    from .launch import demand

    require(demand(config), patience=AUTOSCALER_SECONDS if config.address else 0)
    if config.address:
        require_shared({config.data.path: config.data.path, config.output: claim_file})


def _train_on_ray(config: Config, dataset: Dataset, folder: RunFolder) -> None:
    from .data import prepare_corpus
    from .launch import launch

    clips = [clip for clip in dataset.clips if clip.split in ("train", "val")]
    log.info("reading %d clips, and keeping %d for testing", len(clips), len(dataset.clips) - len(clips))
    mirror = config.data.mirror and not dataset.has_mirrors
    corpus, failures = prepare_corpus(clips, folder.path(WORK, "joints"), config, mirror)
    unusable = dataset.unusable + failures
    folder.write_rows(UNUSABLE, map(asdict, unusable))
    if not corpus.train:
        raise _nothing_to_train(config, unusable)
    if unusable:
        log.warning("%d clips are unusable; %s names them all", len(unusable), folder.path(UNUSABLE))
        for failure in unusable[:FAILURES_SHOWN]:
            log.warning("  %s: %s", failure.id, failure.error)
    if not corpus.val:
        log.warning("there are no validation clips, so the last epoch will be kept")
    log.info(
        "training on %d samples, mirrors included, and validating on %d", len(corpus.train), len(corpus.val)
    )
    launch(config, corpus)


def _nothing_to_train(config: Config, unusable: list[Failure]) -> MocaptionError:
    cause = (
        f"; {len(unusable)} are unusable, such as {unusable[0].id}: {unusable[0].error}" if unusable else ""
    )
    return MocaptionError(f"{config.data.path} has no clips to train on{cause}")
