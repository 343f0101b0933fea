import pytest

from mocaption.config import Config, Method, as_plain, build, load_config, presets
from mocaption.errors import MocaptionError

REQUIRED = ["data.path=clips.jsonl", "output=run"]


@pytest.mark.parametrize("preset", presets())
def test_every_preset_survives_saving(preset):
    config = load_config(preset, REQUIRED)
    assert build(Config, as_plain(config)) == config


@pytest.mark.parametrize(
    ("preset", "decoder", "patch", "k", "margin"),
    [
        ("kit", "distilgpt2", (16, 32), 2, 0.7),
        ("humanml3d", "gpt2", (32, 32), 3, 0.5),
        ("both57m", "distilgpt2", (32, 32), 1, 0.7),
    ],
)
def test_the_papers_presets_hold_its_settings(preset, decoder, patch, k, margin):
    config = load_config(preset, REQUIRED)
    model, train = config.model, config.train
    assert model.decoder.pretrained.endswith(f"/{decoder}")
    assert (model.features.patch_frames, model.motion_encoder.patch_channels) == patch
    assert (model.k, config.loss.margin) == (k, margin)
    assert (train.learning_rate, train.batch_size, train.epochs) == (1e-4, 8, 10)


def test_a_file_extends_a_preset_and_overrides_win(tmp_path):
    file = tmp_path / "mine.yaml"
    file.write_text("extends: kit\nmodel: {k: 4, method: top1}\ntrain: {epochs: 3}\n")
    config = load_config(str(file), [*REQUIRED, "train.epochs=5"])
    assert (config.model.k, config.model.method, config.train.epochs) == (4, Method.top1, 5)
    assert config.train.batch_size == 8


@pytest.mark.parametrize(
    ("override", "cause"),
    [
        ("train.epoch=3", "train.epoch"),
        ("train.epochs=many", "train.epochs"),
        ("train.zero_stage=4", "from 0 to 3"),
        ("train.precision=fp8", "fp32, bf16"),
        ("train.workers=5", "multiple of"),
        ("model.decoder.heads=5", "heads"),
        ("model.method=sync", "model.aligner=null"),
        ("loss.alignment=0", "model.aligner=null"),
        ("train=3", "TrainConfig"),
        ("workers", "key=value"),
    ],
)
def test_a_bad_setting_is_named_in_one_line(override, cause):
    with pytest.raises(MocaptionError, match=cause) as refusal:
        load_config("compact", [*REQUIRED, override])
    assert "\n" not in str(refusal.value)


def test_what_is_missing_is_named():
    with pytest.raises(MocaptionError, match=r"add data\.path="):
        load_config("compact", ["output=run"])
    with pytest.raises(MocaptionError, match="compact, finetune"):
        load_config("compcat", REQUIRED)
