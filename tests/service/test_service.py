"""One real `mocaption serve`, beside Python and the command line. The last tests kill, swap and stop it."""

import json
import os
import signal
import socket
from concurrent.futures import ThreadPoolExecutor
from dataclasses import asdict

import pytest

from cluster.rig import until
from commands import mocaption, rows
from mocaption import Captioner, ReadOptions, writers
from mocaption.datasets.synthetic import perform
from mocaption.models.folder import ModelFolder
from mocaption.models.saving import save_model
from mocaption.timing.splicing import splice
from readers.bodies import glb, gltf_parts, npy, performer
from service.fuzzing import find_server_errors
from service.load import Load, right_answers
from service.running import alive, words_and_times

ACTIONS = ["walk", "run", "kick", "wave", "jump", "squat"]
SHORT = {
    f"{action}.npy": npy(perform(action, seconds=2 + index, seed=99).positions)
    for index, action in enumerate(ACTIONS)
}
LONG = npy(splice([perform(action, seconds=6) for action in ACTIONS], 0.3).positions)
FILES = SHORT | {"long.npy": LONG}
AT_20 = ReadOptions(fps=20.0)


@pytest.fixture(scope="module", autouse=True)
def files_on_disk(place):
    for name, content in FILES.items():
        (place.folder / name).write_bytes(content)


@pytest.fixture
def captioner(service, place, tiny_model, monkeypatch):
    monkeypatch.chdir(place.folder)
    with Captioner.load(tiny_model, place.db) as loaded:
        yield loaded


def test_python_the_command_and_http_agree_alone_and_in_a_batch(service, place, captioner):
    batch = [asdict(result) for result in captioner.caption(list(FILES), AT_20)]
    alone = [asdict(captioner.caption(file, AT_20)[0]) for file in FILES]
    printed = rows(mocaption("caption", *FILES, *place.flags, "--fps", 20, "--format", "jsonl").stdout)
    one_by_one = [service.post(*file).json() for file in FILES.items()]
    with ThreadPoolExecutor(len(FILES)) as pool:
        at_once = [response.json() for response in pool.map(service.post, FILES, FILES.values())]
    for other in (alone, printed, one_by_one, at_once):
        assert list(map(words_and_times, other)) == list(map(words_and_times, batch))
        assert other[0].keys() == batch[0].keys()
    assert len({result["caption"] for result in batch}) > 1
    assert len(batch[-1]["segments"]) > 1


def test_the_command_as_a_client_says_what_a_local_run_does_without_torch(service, place, captioner):
    manifest = [
        {"id": "a part", "motion": "long.npy", "start": 6.5, "end": 11, "captions": ["a person runs"]},
        {"id": "absent", "motion": "absent.npy", "captions": ["a person hides"]},
        {"id": "no words", "motion": "kick.npy"},
    ]
    (place.folder / "rows.jsonl").write_text("".join(json.dumps(row) + "\n" for row in manifest))
    (place.folder / "takes").mkdir()
    (place.folder / "takes/two.glb").write_bytes(glb(slow=performer(3), quick=performer(2)))
    inputs, flags = ["rows.jsonl", "takes", "long.npy"], ["--server", service.url, "--fps", 20]
    timing_imports = os.environ | {"PYTHONPROFILEIMPORTTIME": "1"}

    remote = mocaption("caption", *inputs, *flags, env=timing_imports)
    assert remote.stdout.encode() == writers.render(captioner.captions_with_motions(inputs, AT_20), "text")
    assert remote.returncode == 1
    assert not {"torch", "ray"} & {line.rpartition("|")[2].strip() for line in remote.stderr.splitlines()}

    remote = mocaption("align", "rows.jsonl", *flags, "--format", "html")
    local = captioner.alignments_with_motions("rows.jsonl", None, AT_20)
    assert remote.stdout.encode() == writers.render(local, "html")


@pytest.mark.parametrize("form", ["text", "jsonl", "csv", "srt", "vtt", "html", "png"])
def test_each_format_is_what_the_command_writes(service, captioner, form):
    text = "a person walks, then runs"
    response = service.post("long.npy", LONG, "/v1/alignments", text=text, format=form)
    assert response.content == writers.render(
        captioner.alignments_with_motions("long.npy", text, AT_20), form
    )


def test_details_parts_and_several_animations(service):
    limbs = service.post("kick.npy", SHORT["kick.npy"], detail="limbs").json()
    assert any("kicks" in segment["caption"] for segment in limbs["segments"])
    (segment,) = service.post("long.npy", LONG, start=6.5, end=11).json()["segments"]
    assert (segment["start"], segment["end"]) == (6.5, 11)

    two = glb(slow=performer(3), quick=performer(2))
    assert [result["id"] for result in service.post("two.glb", two).json()] == [
        "two.glb#slow",
        "two.glb#quick",
    ]
    takes = service.post("two.glb", two, format="viewer").json()["takes"]
    assert [(take["result"]["duration"], take["viewer"]["motion"]["end"]) for take in takes] == [
        (3, 3),
        (2, 2),
    ]
    assert "`animation`" in service.post("two.glb", two, format="srt").json()["error"]


def test_a_bad_upload_is_refused_by_name_and_fails_no_other(service):
    with ThreadPoolExecutor(6) as pool:
        responses = list(pool.map(service.post, ["empty.bvh", "walk.npy"] * 3, [b"", SHORT["walk.npy"]] * 3))
    assert [response.status_code for response in responses] == [422, 200] * 3
    assert responses[0].json() == {"id": "empty.bvh", "error": "empty.bvh: the file is empty"}


@pytest.mark.parametrize(
    ("fields", "cause"),
    [
        ({"fps": "fast"}, "fps"),
        ({"fps": -1}, "frame rate"),
        ({"fsp": 20}, "fsp"),
        ({"joint_map": "[1]"}, "joint map"),
        ({"format": "gif"}, "format"),
        ({"start": 50}, "start=50"),
    ],
)
def test_a_bad_field_is_named(service, fields, cause):
    response = service.post("walk.npy", SHORT["walk.npy"], **fields)
    assert response.status_code == 422
    assert cause in response.json()["error"]


def test_no_request_makes_the_service_open_a_path(service, place):
    document, buffer = gltf_parts({"take": performer()})
    (place.folder / "keys.bin").write_bytes(buffer)
    (place.folder / "map.json").write_text("{}")
    refers = json.dumps(document | {"buffers": [{"uri": "keys.bin"}]}).encode()
    assert "upload a .glb" in service.post(str(place.folder / "take.gltf"), refers).json()["error"]
    assert "empty" in service.post(str(place.folder / "walk.npy"), b"").json()["error"]
    for field in ("joint_map", "skeleton", "model"):
        fields = {field: str(place.folder / "map.json")}
        assert service.post("walk.npy", SHORT["walk.npy"], **fields).status_code == 422


def test_added_text_is_used_by_the_next_caption_until_it_is_removed(service, place):
    def wave():
        return service.post("wave.npy", SHORT["wave.npy"]).json()

    before = wave()
    low_level = before["low_level"]
    body = {"entries": [{"caption": "a person semaphores", "low_level": low_level}]}
    assert service.http.post("/v1/entries", json=body).json() == {"added": 1, "duplicates": 0}
    assert wave()["retrieved"][0] == {"caption": "a person semaphores", "score": 1, "source": "http"}

    file = place.folder / "more.jsonl"
    file.write_text(json.dumps({"caption": "a person hails a cab", "low_level": low_level}))
    assert mocaption("db", "add", file, "--source", "more", *place.flags).returncode == 0
    assert wave()["retrieved"][0]["caption"] == "a person hails a cab"
    assert wave()["caption"].startswith("a person hails a cab")  # two new words
    cab, flags = service.http.get("/v1/entries", params={"query": low_level, "k": 2}).json()
    assert (cab["caption"], cab["low_level"]) == ("a person hails a cab", low_level)

    assert service.http.delete("/v1/entries", params={"source": "more"}).json() == {"removed": 1}
    assert [service.http.delete(f"/v1/entries/{flags['id']}").status_code for _ in range(2)] == [200, 404]
    assert words_and_times(wave()) == words_and_times(before)


def test_bare_captions_are_added_once_and_listed_by_page(service):
    captions = {f"a person files invoice {number}" for number in range(20)}
    body = {"entries": [{"caption": caption, "source": "bare"} for caption in captions]}
    assert service.http.post("/v1/entries", json=body).json()["added"] == 20
    assert service.http.post("/v1/entries", json=body).json() == {"added": 0, "duplicates": 20}
    listed = list(service.entries("bare"))
    assert sorted(entry["caption"] for entry in listed) == sorted(captions)
    assert all(entry["low_level"] for entry in listed)
    assert service.http.delete("/v1/entries", params={"source": "bare"}).json() == {"removed": 20}
    assert service.http.delete("/v1/entries", params={"source": "training"}).status_code == 422


def test_an_oversized_upload_is_refused_before_it_is_sent(service):
    with socket.create_connection(("127.0.0.1", service.port), timeout=30) as connection:
        connection.sendall(
            b"POST /v1/captions HTTP/1.1\r\nHost: localhost\r\nContent-Length: 9999999999\r\n\r\n"
        )
        assert connection.recv(100).startswith(b"HTTP/1.1 413")


def test_each_stage_is_a_process_with_metrics_and_the_port_is_not_shared(service, place):
    service.post("walk.npy", SHORT["walk.npy"])
    stages = {"read", "encode", "retrieve", "caption", "align"}
    assert service.replicas().keys() == service.metric("stage_replicas").keys() == stages
    assert all(service.metric("stage_seconds_count")[stage] for stage in stages)
    assert service.http.get("/").headers["content-type"].startswith("text/html")
    second = mocaption("serve", *place.flags, "--port", service.port)
    assert second.returncode == 1
    assert "--port" in second.stderr


def test_under_load_a_stage_grows_outlives_a_killed_replica_and_shrinks(service, place, tiny_model):
    answers = {"right": right_answers(tiny_model, place.db, FILES)}
    with Load(service, FILES, answers, clients=16) as load:
        load.wait_for(lambda: service.metric("stage_replicas")["read"] == 2)
        service.replicas()["read"][0].kill()
        so_far = load.verdicts["right"]
        load.wait_for(lambda: load.verdicts["right"] > so_far + 30 and load.acknowledged)
    assert not load.wrong
    assert not load.lost()
    until(lambda: len(service.replicas().get("read", ())) == 1 and service.is_ready(), 120)


def test_a_model_is_replaced_under_load_with_no_failed_request(service, place, tiny_model, bench):
    _, model, bank = bench.build("tiny", "model.method=top1", "model.aligner=null", "loss.alignment=0")
    save_model(str(new := place.folder / "new"), model, bank.entries, bank.vectors, {})
    assert "not a model folder" in mocaption("swap", "--model", place.folder, "--port", service.port).stderr

    answers = {"old": right_answers(tiny_model, place.db, SHORT)}
    answers["new"] = right_answers(new, place.folder / "fresh", SHORT)
    old_stages = [process for each in service.replicas().values() for process in each]
    with Load(service, SHORT, answers, clients=2) as load:
        swap = mocaption("swap", "--model", new, "--port", service.port)
        assert swap.returncode == 0, swap.stderr
        load.wait_for(lambda: load.verdicts["new"])
    assert not load.wrong
    assert load.verdicts.keys() >= {"old", "new"}
    assert not load.verdicts["retryable"]
    assert not load.lost()
    assert service.model() == ModelFolder(str(new)).id
    until(lambda: not alive(old_stages), 30)


def test_schemathesis_finds_no_server_error(service):
    run = find_server_errors(service, examples=10, phases="fuzzing")
    assert run.returncode == 0, run.stdout + run.stderr


def test_ctrl_c_finishes_the_requests_in_hand_and_leaves_no_process(service):
    assert service.stop_during_requests(signal.SIGINT, "long.npy", LONG) == ({200}, 0, [])
