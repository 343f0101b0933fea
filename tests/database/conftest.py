import json
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest


@pytest.fixture(autouse=True)
def private_home(tmp_path, monkeypatch):
    monkeypatch.setenv("MOCAPTION_HOME", str(tmp_path / "home"))
    for name in ("MOCAPTION_DB", "MOCAPTION_MODEL", "QDRANT_API_KEY", "MOCAPTION_LLM_API_KEY"):
        monkeypatch.delenv(name, raising=False)


class _Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        self.body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        self.server.requests.append(self)
        status, headers, content = self.server.answer(self)
        self.send_response(status)
        for name, value in headers.items():
            self.send_header(name, value)
        self.end_headers()
        for chunk in [content] if isinstance(content, bytes) else content:
            self.wfile.write(chunk)

    do_POST = do_GET

    @property
    def caption(self):
        return json.loads(self.body)["messages"][-1]["content"]

    def completion(self, text):
        return 200, {}, json.dumps({"choices": [{"message": {"content": text}}]}).encode()

    def log_message(self, *_):
        pass


class _Server(ThreadingHTTPServer):
    request_queue_size = 64

    def handle_error(self, *_):
        """A client that gives up breaks the pipe."""


@pytest.fixture
def web(monkeypatch):
    """A server on loopback. Set its `answer`, from a request to a status, headers and content."""
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    with _Server(("127.0.0.1", 0), _Handler) as server:
        server.url, server.requests = f"http://127.0.0.1:{server.server_port}", []
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield server
        server.shutdown()
