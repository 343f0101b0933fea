"""The HTTP side of the server store, against a stand-in on the loopback interface."""

import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest
from qdrant_client import QdrantClient, models

from database.hashing import HashingModel
from mocaption.database import CaptionDatabase, open_store
from mocaption.database.generations import seed
from mocaption.database.server import ServerStore
from mocaption.errors import MocaptionError

KEY = "s3cret-key"

pytestmark = pytest.mark.filterwarnings("ignore:Api key is used with an insecure")


class EchoingTheKey(BaseHTTPRequestHandler):
    def do_GET(self):
        self.server.seen.append((self.path, self.headers["api-key"]))
        self.send_response(self.server.status)
        self.end_headers()
        self.wfile.write(f"bad\nkey {self.headers['api-key']}".encode())

    def log_message(self, *_):
        """Keep the tests' output clean."""


@pytest.fixture
def server():
    with HTTPServer(("127.0.0.1", 0), EchoingTheKey) as server:
        server.seen = []
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield server
        server.shutdown()


@pytest.mark.parametrize(
    ("status", "message"), [(403, "check QDRANT_API_KEY"), (500, "answered 500"), (200, "request failed")]
)
def test_the_key_is_sent_but_never_shown(server, monkeypatch, status, message):
    monkeypatch.setenv("QDRANT_API_KEY", KEY)
    server.status = status
    with pytest.raises(MocaptionError, match=message) as caught:
        open_store(f"http://127.0.0.1:{server.server_port}/collections/dance").current()
    assert server.seen == [("/collections/dance/exists", KEY)]
    assert KEY not in str(caught.value)
    assert "\n" not in str(caught.value)


@pytest.mark.parametrize(
    "url",
    [
        f"http://me:{KEY}@127.0.0.1:6333",
        f"http://127.0.0.1:6333?api-key={KEY}",
        "http://127.0.0.1:6333/dashboard",
        "http://127.0.0.1:port",
        "http://",
    ],
)
def test_a_bad_url_is_refused_before_connecting(url):
    with pytest.raises(MocaptionError, match=r"QDRANT_API_KEY|/collections/NAME") as caught:
        open_store(url)
    assert KEY not in str(caught.value)


@pytest.mark.parametrize(
    ("metadata", "message"), [(None, "not a mocaption database"), ({"mocaption": {"format": 2}}, "upgrade")]
)
def test_a_foreign_or_newer_collection_is_refused(metadata, message):
    client = QdrantClient(":memory:")
    client.create_collection("dance", models.VectorParams(size=4, distance="Dot"), metadata=metadata)
    with pytest.raises(MocaptionError, match=message):
        seed(ServerStore(client, "dance", "the server"), HashingModel())


def test_a_reindex_leaves_other_databases_on_the_server_alone():
    client, model = QdrantClient(":memory:"), HashingModel()
    dance, dance_two = (ServerStore(client, name, name) for name in ("dance", "dance-2"))
    seed(dance, model)
    seed(dance_two, model)
    CaptionDatabase(dance, model.embedder).reindex(model)
    names = {collection.name for collection in client.get_collections().collections}
    assert names == {f"dance.{dance.current().name}", f"dance-2.{dance_two.current().name}"}
