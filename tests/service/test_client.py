"""The command's client, against a stand-in on loopback that gives the answers it is told to."""

import json
import threading
import time
from dataclasses import asdict
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

from cluster.rig import HOST, free_port
from commands import mocaption
from mocaption import Failure, MocaptionError, Result
from mocaption.datasets.synthetic import perform
from mocaption.jobs import client

WALK = perform("walk", seconds=1)
RESULT = asdict(Result("motion.safetensors", 1.0, "a person walks", 0.5, "walks", [], []))
BUSY = (503, {"error": "the service is busy"})


class Scripted(BaseHTTPRequestHandler):
    def do_GET(self):
        self.answer(200, {"status": "ok"})

    def do_POST(self):
        self.rfile.read(int(self.headers["Content-Length"]))
        self.server.seen.append((time.monotonic(), self.headers["Authorization"]))
        self.answer(*self.server.script.pop(0))

    def answer(self, status, body):
        self.send_response(status)
        self.send_header("Retry-After", "1")
        self.end_headers()
        self.wfile.write(json.dumps(body).encode())

    def log_message(self, *_):
        """Keep the tests' output clean."""


@pytest.fixture
def server():
    with ThreadingHTTPServer((HOST, 0), Scripted) as server:
        server.seen = []
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield server
        server.shutdown()


def caption(server, *script):
    server.script = list(script)
    with client.Client(f"http://{HOST}:{server.server_port}") as remote:
        return next(remote.captions_with_motions(WALK))


def test_a_503_is_tried_again_no_sooner_than_asked_and_with_the_key(server, monkeypatch):
    monkeypatch.setenv("MOCAPTION_API_KEY", "secret-0123456789\n")
    result, motion = caption(server, BUSY, (200, RESULT))
    assert (result.id, result.caption, motion) == ("0", "a person walks", WALK)
    (first, _), (second, key) = server.seen
    assert second - first >= 1
    assert key == "Bearer secret-0123456789"


def test_a_refused_input_fails_alone_but_a_refused_key_ends_the_run(server, monkeypatch):
    monkeypatch.setattr(client, "RETRY_SECONDS", 0)
    assert caption(server, BUSY) == Failure("0", "0: the service is busy")
    assert caption(server, (422, {"error": "motion.safetensors: no legs"})) == Failure("0", "0: no legs")
    with pytest.raises(MocaptionError, match="set MOCAPTION_API_KEY"):
        caption(server, (401, {"error": "this needs a key"}))
    with pytest.raises(MocaptionError, match="not a result"):
        caption(server, (200, ["something", "else"]))


@pytest.mark.parametrize(
    "url", ["127.0.0.1:8000", "http://me:hunter2@127.0.0.1", "http://127.0.0.1:port", ""]
)
def test_a_bad_url_is_refused_and_not_echoed(url):
    with pytest.raises(MocaptionError, match="HOST:PORT") as refusal:
        client.Client(url)
    assert "hunter2" not in str(refusal.value)


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["caption", "take.bvh", "--server", "http://127.0.0.1:{}"], "no service answers"),
        (["caption", "take.bvh", "--server", "http://127.0.0.1:{}", "--model", "mine"], "no --model"),
        (["swap", "--port", "{}"], "no `mocaption serve`"),
    ],
)
def test_a_command_says_when_there_is_no_service(arguments, cause):
    run = mocaption(*(argument.format(free_port()) for argument in arguments))
    assert run.returncode == 1
    assert cause in run.stderr
