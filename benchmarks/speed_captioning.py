"""The rows of speed.py that caption in this process, and the cost of the approximations in quality."""

import json
import statistics
from functools import cache, partial
from pathlib import Path
from types import SimpleNamespace
from unittest.mock import patch

import torch
from speed_baselines import DirectDecoder, Engine
from speed_setting import Row, Setting, fix_lengths, motion_of

from mocaption import Captioner, takes
from mocaption.evaluation import METRICS, score_captions
from mocaption.models import bert
from mocaption.models.decoder import TextDecoder
from mocaption.models.shortcuts import Shortcuts
from mocaption.results import Detail
from mocaption.stages import BATCH_SIZE, Stages, Work

FULL_LENGTH = (17, 60)  # seconds: such a clip has all the motion tokens that the kit preset allows
STARTER_CLIPS = 128


def latency(setting: Setting) -> Row:
    return _kit_row(setting, clips=1)


def batches(setting: Setting) -> Row:
    return _kit_row(setting, BATCH_SIZE)


def starter(setting: Setting) -> Row:
    """From joints to timed words. Each clip is captioned once, as the sentence encoder remembers texts."""
    motions = [motion_of(clip) for clip in setting.clips("train", BATCH_SIZE + STARTER_CLIPS, (2, 20))]
    with Captioner.load(setting.starter, device="cpu") as captioner:
        captioner.caption(motions[-BATCH_SIZE:])
        ours = setting.seconds(lambda: captioner.caption(motions[:STARTER_CLIPS])) / STARTER_CLIPS
    direct = _kit_seconds(setting, BATCH_SIZE).direct
    return f"{direct / ours:.1f}x direct", f"{1 / ours:.0f} clips a second; direct {1 / direct:.1f}"


def _kit_row(setting: Setting, clips: int) -> Row:
    times = _kit_seconds(setting, clips)
    ours, direct, decoder, engine = (f"{1000 * seconds:.0f}" for seconds in vars(times).values())
    return (
        f"{times.direct / times.ours:.1f}x direct, {times.engine / times.decoder:.1f}x engine",
        f"{ours} ms a clip; direct {direct}. The decoder alone {decoder}; engine {engine}",
    )


@cache
def _engine(setting: Setting, pretrained: str) -> Engine:
    return Engine(pretrained, setting.scratch)


@cache
def _kit_seconds(setting: Setting, clips: int) -> SimpleNamespace:
    """For each clip, from its features to its caption, and in the decoder alone."""
    with Captioner.load(setting.kit, device="cpu") as captioner:
        model, database = captioner.model, captioner.database
        fix_lengths(model.decoder)
        plain = SimpleNamespace(
            config=model.config, motion_encoder=model.motion_encoder, decoder=DirectDecoder(model.decoder)
        )
        ours, direct = Stages(model, database), Stages(plain, database)
        works = [
            takes.plan(clip.id, motion_of(clip), model.config, Detail.SUMMARY, timed=False).whole
            for clip in setting.clips("train", clips, FULL_LENGTH)
        ]
        done = ours.run(works)
        direct.run(works[:1])
        motions, queries, retrieved = _inputs(done)
        prompts = [plain.decoder.prompt(w.low_level, [r.caption for r in w.retrieved]) for w in done]
        shape = clips, len(motions[0]), round(statistics.fmean(map(len, prompts)))
        engine = partial(_engine(setting, model.config.decoder.pretrained).both_passes, *shape)

        def decode() -> None:
            model.decoder.describe(motions)
            model.decoder.caption(motions, queries, retrieved)

        slow_runs = 3 if clips == 1 else 1
        return SimpleNamespace(
            ours=setting.seconds(lambda: ours.run(works), 3) / clips,
            direct=setting.seconds(lambda: direct.run(works), slow_runs) / clips,
            decoder=setting.seconds(decode, 3) / clips,
            engine=setting.seconds(engine, 3) / clips,
        )


def _inputs(works: list[Work]) -> tuple[list, list, list]:
    return [torch.tensor(w.motion) for w in works], [w.low_level for w in works], [w.retrieved for w in works]


def print_scores(setting: Setting, model: str | None, folder: Path) -> None:
    """Exact is fp32 throughout, with the whole vocabulary."""
    clips = setting.clips("val")
    motions, references = [motion_of(clip) for clip in clips], [list(clip.captions) for clip in clips]
    variants = {
        "exact": (Shortcuts(int8=False, shortlist=False), lambda _: False),
        "no-drafts": (Shortcuts(drafts=False), bert.cpu_has),
        "default": (Shortcuts(), bert.cpu_has),
    }
    folder.mkdir(parents=True, exist_ok=True)
    print(f"| Variant | {' | '.join(METRICS)} | As exact | ms a clip |\n|{' --- |' * (len(METRICS) + 3)}")
    exact: list[str] = []
    for name, (shortcuts, cpu_has) in variants.items():
        with (
            patch.object(TextDecoder, "shortcuts", shortcuts),
            patch.object(bert, "cpu_has", cpu_has),
            Captioner.load(model, device="cpu") as captioner,
        ):
            captioner.caption(motions[:1])
            began = setting.clock()
            captions = [result.caption for result in captioner.caption(motions, detail=Detail.SUMMARY)]
            milliseconds = 1000 * (setting.clock() - began) / len(clips)
        exact = exact or captions
        lines = (json.dumps({"id": c.id, "caption": text}) for c, text in zip(clips, captions, strict=True))
        (folder / f"{name}.jsonl").write_text("".join(f"{line}\n" for line in lines))
        scores = " | ".join(f"{score:.1f}" for score in score_captions(references, captions, "raw").values())
        same = statistics.fmean(map(str.__eq__, captions, exact))
        print(f"| {name} | {scores} | {same:.0%} | {milliseconds:.0f} |", flush=True)
