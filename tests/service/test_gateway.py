"""How requests are led through stages that fail, die or are slow. The stages here only mark their Work."""

import asyncio
from dataclasses import replace
from types import SimpleNamespace

import pytest
from hypothesis import given
from hypothesis import strategies as st
from ray.exceptions import ActorDiedError

from mocaption.config import ModelConfig
from mocaption.datasets.synthetic import perform
from mocaption.errors import MocaptionError
from mocaption.motion import Motion
from mocaption.motion.readers import ReadOptions
from mocaption.serving import packing, uploads
from mocaption.serving.config import load_serving_config
from mocaption.serving.deployed import DeployedModel
from mocaption.serving.deployments import Reader, run_together
from mocaption.serving.edition import Edition
from mocaption.serving.errors import Superseded, Unavailable
from mocaption.serving.gateway import Gateway
from mocaption.stages import BATCH_SIZE
from mocaption.timing.splicing import splice

ORDER = uploads.Order("take.safetensors", ReadOptions())
WALK = perform("walk", seconds=2)
SHORT = packing.pack(WALK)


def deployed(name, timeout=60, **stages):
    async def mark(parcel):
        assert {work.caption for work in parcel} <= {None, name}, "two models met in one request"
        return [replace(work, caption=name) for work in parcel]

    edition = Edition(None, name, ModelConfig(), name, None)
    calls = dict.fromkeys(edition.stages, mark) | {"read": Reader(edition)} | stages
    handles = {
        stage: SimpleNamespace(remote=lambda *given, call=call: asyncio.ensure_future(call(*given)))
        for stage, call in calls.items()
    }
    return DeployedModel(edition, name, handles, timeout)


def caption_by(*models):
    gateway = Gateway()
    gateway.models = list(models)
    (result,), _ = asyncio.run(gateway.answer(ORDER, SHORT))
    assert not any(model.requests_in_hand for model in models)
    return result.caption


@given(st.lists(st.lists(st.integers(0, 9), min_size=1, max_size=4), min_size=1, max_size=6))
def test_a_work_that_fails_its_stage_fails_no_other_request(parcels):
    answers = run_together("caption", lambda batch: [1 / number for number in batch], parcels)
    for parcel, answer in zip(parcels, answers, strict=True):
        if 0 in parcel:
            assert (type(answer), str(answer)) == (Unavailable, "the caption stage failed: ZeroDivisionError")
        else:
            assert answer == [1 / number for number in parcel]


def test_when_the_database_moves_a_request_starts_again_on_the_next_model():
    async def superseded(_):
        return Superseded("another encoder")

    assert caption_by(deployed("old"), deployed("new")) == "old"
    assert caption_by(deployed("old", retrieve=superseded), deployed("new")) == "new"
    with pytest.raises(Unavailable, match="another encoder"):
        caption_by(deployed("old", retrieve=superseded))


def test_a_call_outlives_one_replica_but_does_not_go_on_killing_them():
    def dying(deaths):
        async def stage(parcel):
            if deaths:
                raise deaths.pop()
            return parcel

        return stage

    assert caption_by(deployed("model", align=dying([ActorDiedError()]))) == "model"
    with pytest.raises(Unavailable, match="align stage lost a replica"):
        caption_by(deployed("model", align=dying([ActorDiedError(), ActorDiedError()])))


def test_a_stage_that_never_answers_gives_a_retryable_error():
    with pytest.raises(Unavailable, match="encode stage gave no answer"):
        caption_by(deployed("model", timeout=1, encode=lambda _: asyncio.Event().wait()))


def test_a_short_take_waits_for_one_batch_of_a_long_one_at_most():
    queued = []

    async def race():
        full, short_is_queued = asyncio.Event(), asyncio.Event()

        async def encode(parcel):
            queued.append(len(parcel))
            (short_is_queued if full.is_set() else full).set()
            await short_is_queued.wait()
            return parcel

        model = deployed("model", encode=encode)
        long = splice([perform(action, seconds=3) for action in ("walk", "wave", "run", "squat") * 12], 0.3)
        first = asyncio.create_task(model.answer(ORDER, packing.pack(long)))
        await asyncio.sleep(0)
        await full.wait()
        ahead = sum(queued)
        await asyncio.gather(first, model.answer(ORDER, SHORT))
        return ahead

    assert asyncio.run(race()) <= BATCH_SIZE < sum(queued) - 1


def test_a_packed_motion_comes_back_exactly():
    part = WALK.cut(0.35, 1.8)
    back = packing.unpack(packing.pack(part))
    assert (back.fps, back.start, back.positions.tobytes()) == (
        part.fps,
        part.start,
        part.positions.tobytes(),
    )


@given(st.integers(0, 250), st.binary(min_size=1, max_size=8))
def test_a_damaged_packed_motion_is_read_or_refused_by_name(at, noise):
    try:
        (loaded,) = uploads.read(ORDER, SHORT[:at] + noise + SHORT[at + len(noise) :])
    except MocaptionError as error:
        refusal = str(error)
    else:
        refusal = None
    assert refusal.startswith(ORDER.name) if refusal else len(loaded.motion) == len(WALK)


def test_a_small_file_that_lasts_for_days_is_refused():
    with pytest.raises(MocaptionError, match="8 hours"):
        uploads.read(ORDER, packing.pack(Motion(WALK.positions.repeat(750, axis=0), fps=1)))


def test_a_stage_takes_its_own_settings_over_those_for_all(tmp_path):
    (tmp_path / "serve.yaml").write_text("stages: {all: {cpus: 2, max_replicas: 3}, caption: {gpus: 1}}")
    config = load_serving_config(str(tmp_path / "serve.yaml"), ["stages.caption.max_replicas=9"])
    sizes = [(stage.cpus, stage.gpus, stage.max_replicas) for stage in map(config.stage, ("read", "caption"))]
    assert sizes == [(2, None, 3), (2, 1, 9)]


@pytest.mark.parametrize(
    ("setting", "cause"),
    [
        ("max_requests=0", "max_requests must be at least 1"),
        ("max_request=9", "max_request"),
        ("stages=3", "mappings"),
        ("stages.captions.cpus=1", "stages.captions"),
        ("stages.read=1", "stages.read"),
        ("stages.read.cpu=1", "stages.read: cpu"),
        ("stages.all.cpus=.nan", "stages.all: cpus"),
        ("stages.all={min_replicas: 3, max_replicas: 2}", "max_replicas must be at least 3"),
        ("stages.all={", "YAML"),
        ("runs/mine", "key=value"),
    ],
)
def test_a_bad_setting_is_named(setting, cause):
    with pytest.raises(MocaptionError, match=cause):
        load_serving_config(None, [setting])
