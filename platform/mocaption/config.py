"""The typed schema of a training run. Its defaults are the `compact` preset."""

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, fields, is_dataclass
from enum import StrEnum, auto
from importlib import resources
from typing import Any, TypeVar, cast

import yaml
from omegaconf import MISSING, OmegaConf
from omegaconf.errors import MissingMandatoryValue, OmegaConfBaseException

from mocaption import storage
from mocaption.errors import MocaptionError

Section = TypeVar("Section")


def _within(default: Any, low: float, high: float = float("inf")) -> Any:
    return field(default=default, metadata={"range": (low, high)})


# Members are lower case because OmegaConf reads an enum by its name.
class Method(StrEnum):
    complete = auto()
    top1 = auto()  # the best retrieved caption is the answer
    base = auto()  # motion straight to caption
    sync = auto()  # the Synchronous Transformer
    ranked = auto()  # a recogniser chooses among written and retrieved captions


class Query(StrEnum):
    generated = auto()
    measured = auto()


class Tuned(StrEnum):
    all = auto()
    head = auto()
    none = auto()


class Positive(StrEnum):
    low_level = auto()
    caption = auto()


class Precision(StrEnum):
    fp32 = auto()
    bf16 = auto()


@dataclass
class DataConfig:
    path: str = MISSING
    rough: str | None = None
    keep_captions: bool = True
    glossary: bool = False
    fps: float | None = _within(None, 1)
    skeleton: str | None = None
    mirror: bool = True
    lemmatise: bool = False
    crop: float = _within(0.25, 0, 0.9)
    stretch: float = _within(0.15, 0, 1)
    captions_per_clip: int = _within(3, 1, 16)
    loaders: int = _within(1, 1)


@dataclass
class FeatureConfig:
    fps: float = _within(10.0, 1, 240)
    fingers: bool = False
    patch_frames: int = _within(4, 1)
    max_patches: int = _within(32, 1)


@dataclass
class TransformerConfig:
    width: int = _within(128, 8)
    layers: int = _within(2, 1)
    heads: int = _within(4, 1)
    expansion: int = _within(4, 1)
    window: int | None = _within(None, 0)
    dropout: float = _within(0.15, 0, 0.9)
    frozen: bool = False


@dataclass
class MotionEncoderConfig(TransformerConfig):
    patch_channels: int | None = _within(None, 1)
    summary_token: bool = True


@dataclass
class DecoderConfig(TransformerConfig):
    pretrained: str | None = None
    reads_query: bool = True
    beams: int = _within(6, 1, 32)


@dataclass
class TextEncoderConfig:
    pretrained: str = "sentence-transformers/all-MiniLM-L6-v2"
    tuned: Tuned = Tuned.head


@dataclass
class AlignerConfig:
    width: int = _within(96, 8)
    layers: int = _within(4, 1, 8)


@dataclass
class RecogniserConfig:
    code: int = _within(256, 8, 1024)
    noise: float = _within(0.25, 0.01)
    max_clips: int = _within(8000, 2, 30_000)


@dataclass
class ModelConfig:
    method: Method = Method.complete
    query: Query = Query.measured
    k: int = _within(4, 1, 8)
    features: FeatureConfig = field(default_factory=FeatureConfig)
    motion_encoder: MotionEncoderConfig = field(default_factory=MotionEncoderConfig)
    decoder: DecoderConfig = field(default_factory=DecoderConfig)
    text_encoder: TextEncoderConfig = field(default_factory=TextEncoderConfig)
    aligner: AlignerConfig | None = field(default_factory=AlignerConfig)
    recogniser: RecogniserConfig = field(default_factory=RecogniserConfig)

    @property
    def retrieves(self) -> bool:
        return self.learns_to_query or self.method is Method.ranked

    @property
    def learns_to_query(self) -> bool:
        """As in HiCAM2T: the decoder learns the low-level text, and the text encoder to search by it."""
        return self.method in (Method.complete, Method.top1)

    @property
    def times_words(self) -> bool:
        return self.aligner is not None or self.method is Method.sync

    @property
    def writes_query(self) -> bool:
        return self.learns_to_query and self.query is Query.generated


@dataclass
class LossConfig:
    low_level: float = _within(0.3, 0)
    contrastive: float = _within(1.0, 0)
    caption: float = _within(1.0, 0)
    alignment: float = _within(0.3, 0)
    summary: float = _within(2.0, 0)
    start: float = _within(0.1, 0)
    order: float = _within(1000.0, 0)
    positive: Positive = Positive.caption
    margin: float = _within(0.2, 0, 1)
    label_smoothing: float = _within(0.1, 0, 0.9)
    extra_candidates: int = _within(8, 0)
    word_dropout: float = _within(0.1, 0, 0.9)


@dataclass
class TrainConfig:
    epochs: int = _within(4, 1)
    passes_per_epoch: int = _within(6, 1)
    batch_size: int = _within(32, 1)
    learning_rate: float = _within(3e-3, 0)
    warmup: float = _within(0.05, 0, 1)
    final_rate: float = _within(0.05, 0, 1)
    weight_decay: float = _within(0.1, 0)
    gradient_clipping: float = _within(1.0, 0)
    precision: Precision = Precision.fp32
    workers: int = _within(1, 1)
    gpu: bool = False
    cpus_per_worker: int | None = _within(None, 1)
    accumulation: int = _within(2, 1)
    zero_stage: int = _within(0, 0, 3)
    max_failures: int = _within(3, 0)


@dataclass
class Config:
    output: str = MISSING
    init: str | None = None
    overwrite: bool = False
    address: str | None = None
    seed: int = _within(0, 0, 2**32 - 1)
    data: DataConfig = field(default_factory=DataConfig)
    model: ModelConfig = field(default_factory=ModelConfig)
    loss: LossConfig = field(default_factory=LossConfig)
    train: TrainConfig = field(default_factory=TrainConfig)


def presets() -> dict[str, str]:
    """Each preset's YAML, by name."""
    files = sorted(resources.files("mocaption.configs").iterdir(), key=lambda file: file.name)
    return {f.name.removesuffix(".yaml"): f.read_text("utf-8") for f in files if f.name.endswith(".yaml")}


def load_config(source: str, overrides: Sequence[str] = ()) -> Config:
    """A preset or YAML file with `key=value` overrides, checked whole before anything starts."""
    for override in overrides:
        if not re.match(r"[\w.]+=", override):
            raise MocaptionError(f"an override is written key=value, not {override!r}")
    try:
        config = build(Config, *_layers(source), OmegaConf.from_dotlist(list(overrides)))
    except yaml.YAMLError as error:
        raise MocaptionError(f"{source}: {' '.join(str(error).split())}") from error
    for fault in (*_out_of_range(config), *_contradictions(config)):
        raise MocaptionError(fault)
    return config


def build(schema: type[Section], *layers: Any) -> Section:
    try:
        return cast(Section, OmegaConf.to_object(OmegaConf.merge(OmegaConf.structured(schema), *layers)))
    except MissingMandatoryValue as error:
        raise MocaptionError(f"{error.full_key} is required: add {error.full_key}=...") from error
    except OmegaConfBaseException as error:
        raise MocaptionError(": ".join(filter(None, (error.full_key, str(error).splitlines()[0])))) from error


def as_plain(section: object) -> dict[str, Any]:
    """A config as JSON's types."""
    return cast(dict[str, Any], OmegaConf.to_container(OmegaConf.structured(section), enum_to_str=True))


def _layers(source: str) -> list[Mapping[str, Any]]:
    """The source's settings, after those of the preset that it extends."""
    known = presets()
    if source not in known and (not storage.exists(source) or storage.is_folder(source)):
        raise MocaptionError(f"{source} is neither a file nor a preset ({', '.join(known)})")
    settings = yaml.safe_load(known[source] if source in known else storage.read_bytes(source)) or {}
    if not isinstance(settings, dict):
        raise MocaptionError(f"{source}: a config is a YAML mapping of keys to values")
    if "extends" not in settings:
        return [settings]
    if (parent := str(settings.pop("extends"))) not in known:
        raise MocaptionError(f"{source}: extends names a preset ({', '.join(known)}), not {parent!r}")
    return [*_layers(parent), settings]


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
