import pytest


@pytest.fixture(autouse=True)
def private_home(tmp_path, monkeypatch):
    monkeypatch.setenv("MOCAPTION_HOME", str(tmp_path / "home"))
    for name in ("MOCAPTION_DB", "MOCAPTION_MODEL", "QDRANT_API_KEY"):
        monkeypatch.delenv(name, raising=False)
