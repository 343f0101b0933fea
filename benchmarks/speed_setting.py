"""The data, models and clock that the rows of speed.py share."""

import statistics
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path

import numpy as np
import torch

from mocaption.config import Config, load_config
from mocaption.datasets import Clip, read_dataset
from mocaption.models.decoder import TextDecoder
from mocaption.models.model import CaptionModel
from mocaption.models.saving import save_model
from mocaption.motion import Motion
from mocaption.training.bank import CaptionBank
from mocaption.training.corpus import Corpus, prepare

LOW_LEVEL_TOKENS, CAPTION_TOKENS = 45, 12  # the paper's usual lengths
KIT_CLIPS = 128  # whose text fills the database of a kit model that is built here

Row = tuple[str, str]  # the figure, and the measurements that it comes from


@dataclass(eq=False)
class Setting:
    data: Path
    scratch: Path
    clock: Callable[[], float]
    given_kit: str | None
    starter: str | None

    @property
    def manifest(self) -> Path:
        return self.data / "cmu" / "captions.jsonl"

    @cached_property
    def kit(self) -> str:
        if self.given_kit:
            return self.given_kit
        config = self.config("kit")
        model, bank = build(config, self.corpus(config, self.clips("train", KIT_CLIPS)))
        save_model(config.output, model, bank.entries, bank.vectors, {})
        return config.output

    def config(self, preset: str, *overrides: str) -> Config:
        return load_config(
            preset, [f"data.path={self.manifest}", f"output={self.scratch / preset}", *overrides]
        )

    def clips(
        self, split: str, count: int | None = None, seconds: tuple[float, float] = (0, np.inf)
    ) -> list[Clip]:
        """Spread evenly over those of the split whose length is in this range."""
        clips = read_dataset(str(self.manifest)).clips
        clips = [c for c in clips if c.split == split and seconds[0] <= c.end - c.start <= seconds[1]]
        return [clips[n * len(clips) // count] for n in range(count)] if count else clips

    def corpus(self, config: Config, clips: Sequence[Clip]) -> Corpus:
        prepared = [
            prepare(clip, f"{config.output}-joints/{number}.npy", config, mirror=False)
            for number, clip in enumerate(clips)
        ]
        return Corpus([own[0] for own, _ in prepared], [], sum(moments for _, moments in prepared))

    def seconds(self, work: Callable[[], object], runs: int = 1) -> float:
        """The median of so many runs."""
        times = []
        for _ in range(runs):
            began = self.clock()
            work()
            times.append(self.clock() - began)
        return statistics.median(times)


def motion_of(clip: Clip) -> Motion:
    return next(iter(clip.read().values()))


def build(config: Config, corpus: Corpus) -> tuple[CaptionModel, CaptionBank]:
    """A model as its training starts."""
    torch.manual_seed(config.seed)
    model = CaptionModel(config.model, corpus.texts()).eval()
    model.set_statistics(*corpus.statistics())
    bank = CaptionBank(corpus.train, model)
    bank.refresh(model.text_encoder.embed(bank.texts))
    return model, bank


def fix_lengths(decoder: TextDecoder) -> None:
    """Make it write as many tokens as the baselines. Drafts go, as they would guess forced text too well."""
    decoder.low_level_lengths = range(LOW_LEVEL_TOKENS, LOW_LEVEL_TOKENS + 1)
    decoder.caption_lengths = range(CAPTION_TOKENS, CAPTION_TOKENS + 1)
    decoder.shortcuts = replace(decoder.shortcuts, drafts=False)
