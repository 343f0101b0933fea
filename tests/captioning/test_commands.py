import json
import subprocess
import sys

import numpy as np
import pytest

from commands import COMMAND, mocaption, rows
from humanml3d_layout import from_manifest
from mocaption.datasets import read_dataset
from mocaption.datasets.synthetic import perform
from mocaption.timing.splicing import splice


def test_a_run_leaves_a_model_its_records_and_nothing_else(tiny_model):
    names = {path.name.partition("-")[0] for path in tiny_model.iterdir()} - {"predictions"}
    assert names == {
        "model.json",
        "parts",
        "config.yaml",
        "run.json",
        "history.jsonl",
        "unusable.jsonl",
        "tensorboard",
    }
    first, last = rows((tiny_model / "history.jsonl").read_text())
    assert all(last["loss"][name] < loss for name, loss in first["loss"].items())
    (events,) = (tiny_model / "tensorboard").iterdir()
    assert b"loss/caption" in events.read_bytes()
    assert b"val/cider" in events.read_bytes()


def test_evaluate_scores_exactly_the_split_and_score_agrees(tiny_model, synthetic, tmp_path):
    predictions = tmp_path / "predictions.jsonl"
    common = ["--protocol", "lemmatised", "--format", "jsonl"]
    evaluated = mocaption(
        "evaluate", "--model", tiny_model, "--data", synthetic, "--predictions", predictions, *common
    )
    assert evaluated.returncode == 0, evaluated.stderr
    expected = [clip.id for clip in read_dataset(str(synthetic)).clips if clip.split == "test"]
    assert [row["id"] for row in rows(predictions.read_text())] == expected
    assert json.loads(evaluated.stdout) == json.loads(
        mocaption("score", synthetic, predictions, *common).stdout
    )


def test_evaluate_times_a_manifest_that_has_spans(tiny_model, tmp_path):
    np.save(
        tmp_path / "take.npy", splice([perform("run", seconds=2), perform("wave", seconds=8)], 0).positions
    )
    spans = [{"phrase": "runs", "start": 0, "end": 2}, {"phrase": "waves", "start": 2, "end": 10}]
    row = {
        "motion": "take.npy",
        "fps": 20,
        "split": "test",
        "captions": ["a person runs, then waves"],
        "spans": spans,
    }
    (tmp_path / "timed.jsonl").write_text(json.dumps(row))
    run = mocaption(
        "evaluate", "--model", tiny_model, "--data", tmp_path / "timed.jsonl", "--format", "jsonl"
    )
    scores = json.loads(run.stdout)
    assert scores["iou"] > 70  # equal parts score 51
    assert {"iop", "element_of", "generated_coverage"} <= scores.keys()


def test_two_captions_at_once_share_a_new_database_and_start_no_ray(tiny_model, synthetic, tmp_path):
    arguments = [
        "caption",
        synthetic,
        tmp_path / "missing.bvh",
        "--model",
        tiny_model,
        "--db",
        tmp_path / "db",
    ]
    without_ray = [
        sys.executable,
        "-c",
        "import sys; sys.modules['ray'] = None; from mocaption.jobs.cli import main; main()",
    ]
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    processes = [
        subprocess.Popen([*start, *map(str, arguments)], **pipes) for start in (COMMAND, without_ray)
    ]
    (first, errors), (second, _) = (process.communicate(timeout=300) for process in processes)
    assert first == second
    assert len(first.splitlines()) == 48
    assert "missing.bvh" in errors
    assert [process.returncode for process in processes] == [1, 1]


@pytest.mark.parametrize(
    ("setting", "cause"), [("train.epoch=1", "train.epoch"), ("seed=5", "holds another run")]
)
def test_train_refuses_in_one_line_before_anything_starts(tiny_model, synthetic, setting, cause):
    run = mocaption("train", "tiny", f"data.path={synthetic}", f"output={tiny_model}", setting, timeout=30)
    assert run.returncode == 1
    assert cause in run.stderr
    assert len(run.stderr.splitlines()) == 1


def test_the_cmu_data_in_the_humanml3d_layout_trains_and_evaluates(real_data, tmp_path):
    data, output = tmp_path / "HumanML3D", tmp_path / "run"
    from_manifest(real_data / "cmu" / "captions.jsonl", data, per_split=8)
    trained = mocaption("train", "tiny", f"data.path={data}", f"output={output}", "train.epochs=1")
    assert trained.returncode == 0, trained.stderr
    unusable = rows((output / "unusable.jsonl").read_text())
    assert f"{len(unusable)} clips are unusable" in trained.stderr
    assert all(row["id"] in trained.stderr for row in unusable)

    evaluated = mocaption("evaluate", "--model", output, "--data", data, "--format", "jsonl")
    assert evaluated.returncode == 0, evaluated.stderr
    scores = json.loads(evaluated.stdout)
    assert scores["clips"] == len(read_dataset(str(data)).for_scoring("test")[0]) > 0
    assert scores["bleu1"] > 0
