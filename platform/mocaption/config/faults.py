"""What the types can't say: each setting's range, and which settings rule each other out."""

from collections.abc import Iterator
from dataclasses import fields, is_dataclass
from typing import Any

from mocaption.config.schema import Config, Method, Tuned


def faults_in(config: Config) -> Iterator[str]:
    yield from _out_of_range(config)
    yield from _contradictions(config)


def _out_of_range(section: Any, prefix: str = "") -> Iterator[str]:
    for setting in fields(section):
        value = getattr(section, setting.name)
        if is_dataclass(value):
            yield from _out_of_range(value, f"{prefix}{setting.name}.")
        elif value is not None and "range" in setting.metadata:
            low, high = setting.metadata["range"]
            if not low <= value <= high:
                allowed = f"at least {low}" if high == float("inf") else f"from {low} to {high}"
                yield f"{prefix}{setting.name} must be {allowed}, not {value}"


def _contradictions(config: Config) -> Iterator[str]:
    train, model = config.train, config.model
    if train.batch_size % (train.workers * train.accumulation):
        yield (
            f"train.batch_size ({train.batch_size}) is the global batch, so it must be a multiple of "
            f"train.workers x train.accumulation ({train.workers} x {train.accumulation})"
        )
    for name, part in (("motion_encoder", model.motion_encoder), ("decoder", model.decoder)):
        if part.width % (2 * part.heads):
            yield f"model.{name}.width ({part.width}) must be a multiple of twice its heads ({part.heads})"
    if model.method is Method.sync and (model.decoder.pretrained or model.aligner):
        yield "model.method=sync needs model.decoder.pretrained=null and model.aligner=null"
    if model.motion_encoder.summary_token and (
        model.motion_encoder.window is not None or model.method is Method.sync
    ):
        yield "a summary token has no place in time: set model.motion_encoder.summary_token=false"
    if model.aligner and not config.loss.alignment:
        yield "loss.alignment=0 would leave the aligner untrained: to do without it, set model.aligner=null"
    if model.method is not Method.sync and model.decoder.window is not None:
        yield "model.decoder.window belongs to model.method=sync"
    if model.method is Method.ranked and model.text_encoder.tuned is not Tuned.none:
        yield "model.method=ranked needs model.text_encoder.tuned=none"
    if model.method is Method.ranked and model.decoder.pretrained:
        yield "model.method=ranked needs model.decoder.pretrained=null"
    data = config.data
    if model.method is not Method.ranked and (data.rough or data.glossary or not data.keep_captions):
        yield "data.rough, data.glossary and data.keep_captions belong to model.method=ranked"
    if not (data.keep_captions or data.rough or data.glossary or config.init):
        yield "data.keep_captions=false needs data.rough or data.glossary, or the database would be empty"
    if model.writes_query and not config.loss.low_level:
        yield "model.query=generated needs loss.low_level above 0, or the decoder never learns to write it"
