"""The rows of speed.py that train."""

import json
import subprocess
import time
from collections.abc import Sequence
from functools import partial
from itertools import pairwise
from pathlib import Path
from statistics import median

import torch
from speed_baselines import DirectTrainer
from speed_commands import COMMAND
from speed_setting import Row, Setting, build, fix_lengths

from mocaption.config import Config, Precision, load_config
from mocaption.datasets import read_dataset
from mocaption.jobs.train.run_folder import HISTORY
from mocaption.models.linear import cpu_has
from mocaption.training.corpus import Corpus
from mocaption.training.examples import Example, make_example
from mocaption.training.objective import Objective
from mocaption.training.schedule import Schedule

STEP_CLIPS = 32
EPOCH_CLIPS, EPOCH_PASSES = 256, 3


class BareLoop:
    """Our training step, without Ray or DeepSpeed."""

    def __init__(self, config: Config, corpus: Corpus) -> None:
        self.config, self.corpus = config, corpus
        self.model, self.bank = build(config, corpus)
        self.objective = Objective(self.model, config.loss)
        self.schedule = Schedule(len(corpus.train), config.train, config.seed)
        self.trained = [parameter for parameter in self.model.parameters() if parameter.requires_grad]
        self.adam = torch.optim.AdamW(self.trained, config.train.learning_rate, fused=True)

    def examples(self, step: int) -> list[Example]:
        return [make_example(self.corpus.train, draw, self.config) for draw in self.schedule.draws(step, 0)]

    def step(self, examples: Sequence[Example]) -> None:
        settings = self.config.train
        batches = self.objective.batches(examples, self.model.eval(), self.bank, settings.accumulation)
        self.model.train()
        self.adam.zero_grad()
        for batch in batches:
            with torch.autocast("cpu", enabled=settings.precision is Precision.bf16):
                loss = self.objective(batch)["total"] / len(batches)
            loss.backward()
        torch.nn.utils.clip_grad_norm_(self.trained, settings.gradient_clipping)
        self.adam.step()

    def epoch(self, number: int) -> None:
        self.model.phrases.forget()
        for step in range(self.schedule.steps_per_epoch):
            self.step(self.examples(number * self.schedule.steps_per_epoch + step))


def steps(setting: Setting) -> Row:
    """One batch, the same for all. The paper has no aligner, so neither side trains one."""
    config = setting.config("kit", "model.aligner=null")
    loop = BareLoop(config, setting.corpus(config, setting.clips("train", STEP_CLIPS)))
    fix_lengths(loop.model.decoder)
    examples, rates = loop.examples(0), {}
    for precision in Precision if cpu_has("avx512_bf16") else [Precision.fp32]:
        config.train.precision = precision
        loop.step(examples)
        rates[precision.name] = len(examples) / setting.seconds(partial(loop.step, examples), 3)
    trainer = DirectTrainer(loop.model, loop.bank, config)
    trainer.step(examples[:1])
    direct = len(examples) / setting.seconds(partial(trainer.step, examples))
    return (
        ", ".join(f"{rate / direct:.1f}x direct in {name}" for name, rate in rates.items()),
        f"{' and '.join(f'{rate:.2f}' for rate in rates.values())} clips a second; direct {direct:.2f}",
    )


def epoch(setting: Setting) -> Row:
    """The median of the middle three of five epochs of `compact`, with checkpoints and no validation."""
    chosen = {clip.id for clip in setting.clips("train", EPOCH_CLIPS)}
    rows = [row for row in map(json.loads, setting.manifest.read_text().splitlines()) if row["id"] in chosen]
    manifest, output = setting.scratch / "epoch.jsonl", setting.scratch / "epoch"
    absolute = [row | {"motion": str(setting.manifest.parent / row["motion"])} for row in rows]
    manifest.write_text("".join(f"{json.dumps(row)}\n" for row in absolute))
    overrides = [f"data.path={manifest}", f"output={output}", "data.mirror=false", "train.epochs=5"]
    overrides.append(f"train.passes_per_epoch={EPOCH_PASSES}")
    ends = _epoch_ends(overrides, output)

    config = load_config("compact", overrides)
    loop = BareLoop(config, setting.corpus(config, read_dataset(str(manifest)).clips))
    loop.model.phrases.pin()
    loop.epoch(0)
    bare = median(setting.seconds(partial(loop.epoch, number)) for number in (1, 2, 3))
    ours = median(later - earlier for earlier, later in pairwise(ends[:4]))
    return f"{bare / ours:.0%}", f"{ours:.1f} s for {EPOCH_CLIPS * EPOCH_PASSES} clips; bare {bare:.1f}"


def _epoch_ends(overrides: list[str], output: Path) -> list[float]:
    ends: list[float] = []
    log, history = output.with_suffix(".log"), output / HISTORY
    command = [*COMMAND, "train", "compact", *overrides]
    with log.open("w") as file, subprocess.Popen(command, stdout=file, stderr=file) as run:
        while run.poll() is None:
            if history.exists() and len(history.read_text().splitlines()) > len(ends):
                ends.append(time.perf_counter())
            time.sleep(0.02)
    if run.returncode:
        raise RuntimeError(f"training failed:\n{log.read_text()}")
    return ends
