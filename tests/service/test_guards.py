"""What is refused at the door. The API is the real one; behind it, requests wait until they are let go."""

import asyncio
from types import SimpleNamespace

import httpx
import pytest

from commands import mocaption
from mocaption.errors import MocaptionError
from mocaption.serving import guards
from mocaption.serving.api import build_api
from mocaption.serving.config import ServingConfig
from mocaption.serving.keys import Keys, Right

READER, WRITER = "reader-0123456789", "writer-0123456789"
KEYS, NO_KEYS = Keys({READER: Right.READ, WRITER: Right.WRITE}), Keys({})
MIB = 2**20


class Waiting:
    model = SimpleNamespace(edition=SimpleNamespace(id="the-model"))

    def __init__(self):
        self.arrived, self.let_go = asyncio.Semaphore(0), asyncio.Event()

    async def answer(self, order, content):
        self.arrived.release()
        await self.let_go.wait()
        raise MocaptionError("it was let in")


def client_of(gateway, keys=NO_KEYS, **limits):
    api = build_api(gateway, ServingConfig(**limits), keys)
    return httpx.AsyncClient(transport=httpx.ASGITransport(api), base_url="http://127.0.0.1:8000")


def ask(keys, method, path, key=None, **options):
    headers = options.pop("headers", {}) | ({"Authorization": f"Bearer {key}"} if key else {})
    return asyncio.run(client_of(Waiting(), keys).request(method, path, headers=headers, **options))


async def never_read():
    pytest.fail("the body was read")
    yield


def test_every_operation_but_the_probes_needs_a_key_and_changes_need_the_right_to_write():
    paths = ask(KEYS, "GET", "/openapi.json").json()["paths"]
    operations = {(method.upper(), path) for path in paths for method in paths[path]}
    operations -= {("GET", "/healthz"), ("GET", "/readyz")}
    assert len(operations) >= 7
    for method, path in [*operations, ("GET", "/-/routes")]:
        for key in (None, "wrong-0123456789"):
            response = ask(KEYS, method, path, key, content=never_read())
            assert (response.status_code, response.headers["WWW-Authenticate"]) == (401, "Bearer")
        if method != "GET" and path.startswith("/v1/entries"):
            assert ask(KEYS, method, path, READER, content=never_read()).status_code == 403
            assert ask(KEYS, method, path, WRITER).status_code == 422
    assert {ask(KEYS, "POST", "/v1/captions", key).status_code for key in (READER, WRITER)} == {422}


def test_without_a_key_there_is_the_page_and_a_sign_of_life_but_no_model():
    assert {ask(KEYS, "GET", path).status_code for path in ("/", "/docs", "/assets/app.js")} == {200}
    assert ask(KEYS, "GET", "/healthz").json() == {"status": "ok"}
    for keys, key in ((KEYS, READER), (NO_KEYS, None)):
        assert ask(keys, "GET", "/healthz", key).json() == {"status": "ok", "model": "the-model"}


@pytest.mark.parametrize(
    ("headers", "status"),
    [
        ({"Origin": "http://localhost:1"}, 403),
        ({"Origin": "null"}, 403),
        ({"Origin": "http://["}, 403),
        ({"Host": "elsewhere.invalid"}, 403),
        ({"Host": "127.0.0.1.elsewhere.invalid"}, 403),
        ({"Host": "["}, 403),
        ({"Origin": "http://127.0.0.1:8000"}, 422),
        ({"Host": "[::1]:8000"}, 422),
        ({"Host": "LOCALHOST"}, 422),
    ],
)
def test_without_keys_another_origin_or_host_name_is_refused(headers, status):
    assert ask(NO_KEYS, "POST", "/v1/entries", headers=headers).status_code == status


@pytest.mark.parametrize(("limits", "size"), [({"max_requests": 4}, 1), ({"max_upload_mib": 1}, MIB - 500)])
def test_an_overload_is_refused_unread_and_passes(limits, size):
    async def overload():
        client = client_of(gateway := Waiting(), **limits)
        upload = {"files": {"file": ("take.npy", bytes(size))}}
        admitted = [asyncio.create_task(client.post("/v1/captions", **upload)) for _ in range(4)]
        for _ in admitted:
            await gateway.arrived.acquire()
        refused = await client.post("/v1/captions", content=never_read(), headers={"Content-Length": "9999"})
        assert (refused.status_code, refused.headers["Retry-After"]) == (503, "1")
        assert (await client.get("/healthz")).is_success
        gateway.let_go.set()
        await asyncio.gather(*admitted)
        assert (await client.post("/v1/captions", **upload)).json() == {"error": "it was let in"}

    asyncio.run(overload())


@pytest.mark.parametrize(
    ("piece", "pause", "status"), [(bytes(MIB // 4), 0, 413), (b" ", 1, 408)], ids=["large", "slow"]
)
def test_a_body_that_never_ends_is_cut_off(piece, pause, status, monkeypatch):
    async def endless():
        while True:
            yield piece
            await asyncio.sleep(pause)

    monkeypatch.setattr(guards, "SILENT_SECONDS", 0.2)
    sent = client_of(Waiting(), max_upload_mib=1).post("/v1/entries", content=endless())
    assert asyncio.run(sent).status_code == status


def test_keys_come_from_the_environment_or_a_file_and_are_never_shown(monkeypatch, tmp_path):
    (tmp_path / "keys").write_text(f"\ufeff{WRITER}\r\n")
    monkeypatch.setenv("MOCAPTION_READ_KEYS", f"{READER}, {WRITER}")
    monkeypatch.setenv("MOCAPTION_WRITE_KEYS_FILE", str(tmp_path / "keys"))
    keys = Keys.from_environment()
    rights = [keys.right({"authorization": f"bearer {key}"}) for key in (READER, WRITER, "")]
    assert rights == [Right.READ, Right.WRITE, Right.NONE]

    (tmp_path / "keys").write_text("hunter2")
    with pytest.raises(MocaptionError, match="at least 16") as refusal:
        Keys.from_environment()
    assert "hunter2" not in str(refusal.value)


def test_serve_refuses_another_address_without_keys_before_it_listens():
    run = mocaption("serve", "--host", "0.0.0.0", "--model", "no-such-model")
    assert run.returncode == 1
    assert "MOCAPTION_READ_KEYS" in run.stderr
