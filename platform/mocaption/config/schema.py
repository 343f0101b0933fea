"""The typed schema of a training run. Its defaults are the `compact` preset."""

from dataclasses import dataclass, field
from enum import StrEnum, auto
from typing import Any

from omegaconf import MISSING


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
