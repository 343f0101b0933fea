"""One real `mocaption serve`, beside Python and the command line."""

import json
import signal
import socket
import subprocess
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import asdict
from types import SimpleNamespace

import httpx
import numpy as np
import psutil
import pytest

from commands import COMMAND, mocaption, rows
from mocaption import Captioner, ReadOptions
from mocaption.datasets.synthetic import perform
from mocaption.timing.splicing import splice

ACTIONS = ["walk", "run", "kick", "wave", "jump", "squat"]


@pytest.fixture(scope="module")
def service(tiny_model, tmp_path_factory):
    folder = tmp_path_factory.mktemp("service")
    motions = {action: perform(action, seconds=2 + index, seed=99) for index, action in enumerate(ACTIONS)}
    motions["long"] = splice([perform(action, seconds=6) for action in ACTIONS], 0.3)
    for name, motion in motions.items():
        np.save(folder / f"{name}.npy", motion.positions)
    with socket.create_server(("127.0.0.1", 0)) as listener:
        port = listener.getsockname()[1]
    common = ["--model", str(tiny_model), "--db", str(folder / "db")]
    with (
        subprocess.Popen([*COMMAND, "serve", *common, "--port", str(port)]) as server,
        httpx.Client(base_url=f"http://127.0.0.1:{port}", timeout=60, trust_env=False) as client,
    ):

        def post(name, path="/v1/captions", **fields):
            return client.post(
                path, files={"file": (name, (folder / name).read_bytes())}, data={"fps": 20} | fields
            )

        try:
            for _ in range(400):
                assert server.poll() is None
                with suppress(httpx.TransportError):
                    if client.get("/healthz").is_success:
                        break
                time.sleep(0.5)
            files = [f"{name}.npy" for name in motions]
            yield SimpleNamespace(**locals())
        finally:
            server.terminate()


def words_and_times(results):
    """Scores may differ in their last digit between batches; nothing else may."""
    return [
        (r["id"], r["caption"], r["low_level"], r["segments"], [e["caption"] for e in r["retrieved"]])
        for r in results
    ]


def test_python_the_command_and_http_agree_alone_and_in_a_batch(service, tiny_model, monkeypatch):
    monkeypatch.chdir(service.folder)
    with Captioner.load(tiny_model, "db") as captioner:
        batch = [asdict(result) for result in captioner.caption(service.files, ReadOptions(fps=20))]
        alone = [asdict(captioner.caption(file, ReadOptions(fps=20))[0]) for file in service.files]
    printed = rows(
        mocaption("caption", *service.files, *service.common, "--fps", 20, "--format", "jsonl").stdout
    )
    one_by_one = [service.post(file).json() for file in service.files]
    with ThreadPoolExecutor(len(service.files)) as pool:
        at_once = [response.json() for response in pool.map(service.post, service.files)]
    for other in (alone, printed, one_by_one, at_once):
        assert words_and_times(other) == words_and_times(batch)
        assert other[0].keys() == batch[0].keys()
    assert len({result["caption"] for result in batch}) > 1
    assert len(batch[-1]["segments"]) > 1


def test_a_bad_upload_is_refused_by_name_and_fails_no_other(service):
    (service.folder / "empty.bvh").touch()
    with ThreadPoolExecutor(6) as pool:
        responses = list(pool.map(service.post, ["empty.bvh", "walk.npy"] * 3))
    assert [response.status_code for response in responses] == [422, 200] * 3
    assert responses[0].json() == {"id": "empty.bvh", "error": "empty.bvh: the file is empty"}


@pytest.mark.parametrize(
    ("fields", "cause"),
    [
        ({"fps": "fast"}, "fps"),
        ({"fps": -1}, "frame rate"),
        ({"fsp": 20}, "fsp"),
        ({"joint_map": "[1]"}, "joint map"),
    ],
)
def test_a_bad_field_is_named(service, fields, cause):
    response = service.post("walk.npy", **fields)
    assert response.status_code == 422
    assert cause in response.json()["error"]


def test_details_and_alignment(service):
    limbs = service.post("kick.npy", detail="limbs").json()
    assert any("kicks" in segment["caption"] for segment in limbs["segments"])
    (segment,) = service.post("long.npy", "/v1/alignments", text="a person walks, then runs").json()[
        "segments"
    ]
    assert [word["word"] for word in segment["words"]] == ["a", "person", "walks,", "then", "runs"]


def test_added_text_is_used_by_the_next_caption(service):
    low_level = service.post("wave.npy").json()["low_level"]
    body = {"entries": [{"caption": "a person semaphores", "low_level": low_level}]}
    assert service.client.post("/v1/entries", json=body).json() == {"added": 1, "duplicates": 0}
    assert service.post("wave.npy").json()["retrieved"][0] == {
        "caption": "a person semaphores",
        "score": 1,
        "source": "http",
    }

    file = service.folder / "more.jsonl"
    file.write_text(json.dumps({"caption": "a person hails a cab", "low_level": low_level}))
    assert mocaption("db", "add", file, *service.common).returncode == 0
    assert service.post("wave.npy").json()["retrieved"][0]["caption"] == "a person hails a cab"
    assert service.post("wave.npy").json()["caption"].startswith("a person hails a cab")  # two new words
    found = service.client.get("/v1/entries", params={"query": low_level, "k": 2}).json()
    assert [entry["caption"] for entry in found] == ["a person hails a cab", "a person semaphores"]


def test_another_origin_or_host_name_is_refused(service):
    for headers in ({"Origin": "http://localhost:1"}, {"Host": "elsewhere.invalid"}):
        assert service.client.post("/v1/entries", json={"entries": []}, headers=headers).status_code == 403


def test_an_oversized_upload_is_refused_before_it_is_sent(service):
    with socket.create_connection(("127.0.0.1", service.port), timeout=30) as connection:
        connection.sendall(
            b"POST /v1/captions HTTP/1.1\r\nHost: localhost\r\nContent-Length: 9999999999\r\n\r\n"
        )
        assert connection.recv(100).startswith(b"HTTP/1.1 413")


def test_the_schema_is_published_and_the_port_is_not_shared(service):
    assert "/v1/captions" in service.client.get("/openapi.json").json()["paths"]
    second = mocaption("serve", *service.common, "--port", service.port)
    assert second.returncode == 1
    assert "--port" in second.stderr


def test_each_stage_is_a_process_of_its_own_and_sigterm_ends_them_all(service):
    family = psutil.Process(service.server.pid).children(recursive=True)
    titles = " ".join(
        word for process in family if process.status() != "zombie" for word in process.cmdline()
    )
    assert all(f":{stage}" in titles for stage in ("read", "encode", "retrieve", "caption", "align"))
    service.server.send_signal(signal.SIGTERM)
    assert service.server.wait(60) == 0
    assert not [process for process in family if process.is_running() and process.status() != "zombie"]
