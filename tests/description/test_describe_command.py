import json
import subprocess
import sys

import numpy as np
import pytest
from typer.testing import CliRunner

from mocaption.datasets.synthetic import perform, write_dataset
from mocaption.jobs.cli import app

READING = ["--fps", "20", "--skeleton", "smpl22"]


@pytest.fixture
def jump(tmp_path):
    np.save(tmp_path / "jump.npy", perform("jump").positions)
    return str(tmp_path / "jump.npy")


def run(*arguments):
    return CliRunner().invoke(app, ["describe", *map(str, arguments)])


def test_a_file_is_described_without_importing_anything_heavy(jump):
    command = [sys.executable, "-X", "importtime", "-m", "mocaption.jobs.cli", "describe", jump, *READING]
    finished = subprocess.run(command, capture_output=True, text=True, check=True)
    imported = {line.rpartition("|")[2].strip() for line in finished.stderr.splitlines()}
    assert finished.stdout == f"{jump}: jumps up\n"
    assert "numpy" in imported
    assert not imported & {"torch", "scipy", "ray", "transformers"}


def test_a_manifest_gives_a_row_for_each_clip(tmp_path):
    result = run(write_dataset(tmp_path, 3), "--format", "csv")
    assert result.exit_code == 0
    assert [line.split(",")[0] for line in result.stdout.splitlines()] == [
        "id",
        "0000_walk",
        "0001_run",
        "0002_wave",
    ]


def test_a_bad_input_fails_alone(tmp_path, jump):
    missing = tmp_path / "missing.npy"
    result = run(missing, jump, "--format", "jsonl", *READING)
    failure, description = map(json.loads, result.stdout.splitlines())
    assert result.exit_code == 1
    assert failure.keys() == {"id", "error"}
    assert description == {"id": jump, "duration": 4.0, "low_level": "jumps up"}
    assert result.stderr == f"error: {failure['error']}\n"
    assert failure["error"].startswith(f"{missing}: no such file")
