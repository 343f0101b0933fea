import io
import json
import zipfile

import pytest

from cluster.rig import free_port
from mocaption.errors import MocaptionError
from mocaption.jobs.jobs_api import JobsApi
from mocaption.jobs.submission import JOB_FILE, Submission

SECRET = "s3cr3t/0123456789abcdef"


def archive(location):
    submission = Submission("train", "target", {"data": {"path": location}}, [], [])
    return zipfile.ZipFile(io.BytesIO(submission.archive()))


def test_the_archive_is_the_whole_package_and_the_job():
    shipped = archive("s3://bucket/take@2.jsonl")
    names = set(shipped.namelist())
    expected = ("pipeline.py", "jobs/train/worker.py", "serving/owner.py", "configs/tiny.yaml")
    assert names >= {f"mocaption/{name}" for name in expected}
    assert not [name for name in names if name.endswith(".pyc")]
    assert json.loads(shipped.read(f"mocaption/{JOB_FILE}"))["parameters"]["data"]["path"].endswith(
        "@2.jsonl"
    )


@pytest.mark.parametrize(
    "location",
    [
        "s3://key:s3cr3t/x@bucket/data",
        "https://s3cr3t@qdrant",
        "http://qdrant?api-key=s3cr3t",
        f"/x/{SECRET}",
    ],
)
def test_a_secret_is_neither_shipped_nor_repeated(monkeypatch, location):
    monkeypatch.setenv("HF_TOKEN", SECRET)
    with pytest.raises(MocaptionError) as refusal:
        archive(location)
    assert "s3cr3t" not in str(refusal.value)


def test_a_malformed_token_is_not_repeated(monkeypatch):
    monkeypatch.setenv("RAY_AUTH_TOKEN", "s3cr3t\nand more")
    with pytest.raises(MocaptionError, match=r"^the token in RAY_AUTH_TOKEN is not one line of ASCII$"):
        JobsApi("http://127.0.0.1:8265")


def test_a_cluster_that_is_down_is_named(monkeypatch):
    monkeypatch.setenv("RAY_AUTH_MODE", "disabled")
    address = f"http://127.0.0.1:{free_port()}"
    with pytest.raises(MocaptionError, match=f"cannot reach a Ray cluster's Jobs API at {address}"):
        JobsApi(address).jobs()
