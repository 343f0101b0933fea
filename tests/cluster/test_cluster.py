"""Jobs on a head and two worker nodes, which all these tests share."""

import io
import json
import shutil
import zipfile
from pathlib import Path

import numpy as np
import pytest
import safetensors.numpy
from pyarrow import parquet

from cluster.rig import BUCKET
from commands import mocaption, rows
from mocaption.datasets.synthetic import perform
from mocaption.jobs.library import CLIPS_PER_PART
from mocaption.jobs.submission import Submission

ARRAYS = ("--fps", "20", "--skeleton", "smpl22")


def probed_package(folder):
    """The package as a wheel lays it out, with a probe in its training workers."""
    zipfile.ZipFile(io.BytesIO(Submission("train", "", {}, [], []).archive())).extractall(folder / "site")
    package = folder / "site/mocaption"
    shutil.copy(Path(__file__).with_name("probe.py"), package)
    (package / "folder.txt").write_text(str(folder))
    with (package / "jobs/train/worker.py").open("a") as worker:
        worker.write("\nimport mocaption.probe\n")
    return str(folder / "site")


def lines(file):
    return file.read_text().splitlines() if file.exists() else []


def weights(model):
    (file,) = model.glob("parts-*/decoder.safetensors")
    return np.concatenate([array.ravel() for _, array in sorted(safetensors.numpy.load_file(file).items())])


def test_a_wrong_or_missing_token_is_refused_in_one_line(rig):
    wrong = rig.jobs("submit", "train", "tiny", "data.path=x", "output=y", RAY_AUTH_TOKEN="not-the-token")
    missing = rig.jobs("list", RAY_AUTH_TOKEN="")
    assert (wrong.returncode, missing.returncode) == (1, 1)
    assert wrong.stderr.splitlines() == [
        f"error: {rig.address} refused the token in RAY_AUTH_TOKEN: it is not this cluster's"
    ]
    assert missing.stderr.startswith(f"error: {rig.address} needs a token")


def test_the_token_may_be_in_a_file(rig, tmp_path):
    (tmp_path / "token").write_text(rig.secrets["RAY_AUTH_TOKEN"] + "\n")
    assert rig.jobs("list", RAY_AUTH_TOKEN="", RAY_AUTH_TOKEN_PATH=str(tmp_path / "token")).returncode == 0


def test_a_path_that_the_cluster_lacks_is_refused_and_stays_text(rig, tmp_path):
    path = f"{tmp_path}/$(touch {tmp_path}/ran); 'a b'.jsonl"
    run = rig.jobs("submit", "evaluate", "--model", tmp_path, "--data", path)
    assert run.returncode == 1
    assert f"the cluster cannot see {path}" in run.stderr.splitlines()[-1]
    assert not (tmp_path / "ran").exists()


def test_import_and_evaluation_run_while_an_impossible_job_fails(rig, synthetic, tiny_model, tmp_path):
    (tmp_path / "new.csv").write_text("caption,low_level\na person mimes a wall,both hands press forward\n")
    model = ("--model", tiny_model)
    impossible = rig.submit("caption", synthetic, *model, "--output", tmp_path / "rows", "--gpu")
    adding = rig.submit("db", "add", tmp_path / "new.csv", *model, "--db", tmp_path / "db")
    scoring = rig.submit("evaluate", *model, "--data", synthetic, "--predictions", tmp_path / "said.jsonl")

    job, log = rig.wait(adding)
    assert (job["status"], "added: 1" in log) == ("SUCCEEDED", True), log
    assert "mimes a wall" in mocaption("db", "export", "--db", tmp_path / "db").stdout
    job, log = rig.wait(scoring)
    assert (job["status"], "cider" in log.lower()) == ("SUCCEEDED", True), log
    assert all(row["caption"] for row in rows((tmp_path / "said.jsonl").read_text()))
    job, log = rig.wait(impossible)
    assert job["status"] == "FAILED"
    assert "needs 1 worker(s) with 1 CPU and 1 GPU each, but there is room for 0" in job["reason"], log


def test_a_library_gets_one_row_a_file_and_continues_where_it_stopped(rig, tiny_model, tmp_path):
    library, output = tmp_path / "library", tmp_path / "rows"
    library.mkdir()
    files = [library / f"{number:03}.npy" for number in range(CLIPS_PER_PART + 4)]
    for file in files:
        np.save(file, perform("walk", seconds=1, fps=20).positions)
    bad = [files[3], files[-1]]
    for file in bad:
        file.write_bytes(b"not an array")
    arguments = ("caption", library, "--model", tiny_model, "--output", output, *ARRAYS)
    run = rig.jobs("submit", *arguments)
    assert f"{len(files)} rows are in {output}; 2 failed" in run.stderr
    assert run.returncode == 1

    # What a kill leaves. The job is then finished without the cluster.
    first, last = sorted(output.glob("part-*"))
    last.rename(f"{last}.1.partial")
    written = first.stat().st_mtime_ns
    run = mocaption("jobs", *arguments, env=rig.environment)
    assert "captioning 4 clips" in run.stderr
    assert (run.stdout, first.stat().st_mtime_ns) == ("", written)

    table = parquet.read_table(output).to_pylist()
    assert [row["id"] for row in table] == list(map(str, files))
    assert [row["id"] for row in table if row["error"]] == list(map(str, bad))
    assert all(row["caption"] and row["segments"] for row in table if not row["error"])
    assert [row["id"] for row in rows((output / "_failures.ndjson").read_text())] == list(map(str, bad))


def test_training_on_s3_outlives_a_stop_and_a_lost_node(rig, synthetic, tiny_model, tmp_path):
    data = rig.upload(synthetic.parent.rglob("*"), synthetic.parent, "data")
    settings = (f"data.path={data}/{synthetic.name}", f"output=s3://{BUCKET}/model", "train.workers=2")
    site = probed_package(tmp_path)
    (tmp_path / "hold").touch()

    stopped = rig.submit("train", "tiny", *settings, PYTHONPATH=site)
    rig.wait_for(stopped, lambda: len(lines(tmp_path / "arrivals")) == 1)
    assert len(set(lines(tmp_path / "nodes"))) == 2
    assert "STOPPED" in rig.jobs("stop", stopped).stdout

    resumed = rig.submit("train", "tiny", *settings, PYTHONPATH=site)
    rig.wait_for(resumed, lambda: len(lines(tmp_path / "arrivals")) == 2)
    rig.replace_worker(rig.workers[0])
    rig.wait_for(resumed, lambda: "restarting the workers (1 of 3)" in rig.log(resumed))
    (tmp_path / "hold").unlink()
    job, log = rig.wait(resumed)

    assert (job["status"], log.count("resuming after epoch 1")) == ("SUCCEEDED", 2), log
    assert set(lines(tmp_path / "audits")) == {"True"}
    model = rig.download("model", tmp_path / "model")
    # Not bit for bit: the undisturbed run may have had more threads.
    assert weights(model) == pytest.approx(weights(tiny_model), abs=1e-3)

    shown = [rig.jobs("list").stdout, json.dumps(rig.api("jobs/")), log, (model / "config.yaml").read_text()]
    assert resumed in shown[0]
    assert not [name for name, secret in rig.secrets.items() if secret in "".join(shown)]
