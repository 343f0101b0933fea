"""From a folder, a URL or nothing, to an open database."""

from pathlib import Path

from mocaption import storage
from mocaption.database.database import CaptionDatabase
from mocaption.database.default import DefaultStore, default_location, is_default
from mocaption.database.edge import EdgeStore
from mocaption.database.generations import seed
from mocaption.database.model import Model
from mocaption.database.store import Store
from mocaption.errors import MocaptionError


def is_server(location: str) -> bool:
    return location.lower().startswith(("http://", "https://"))


def open_store(location: str) -> Store:
    """The store in a folder or at a URL. Nothing is created."""
    if is_server(location):
        from mocaption.database.server import ServerStore  # The client takes most of a second to import.

        return ServerStore.connect(location)
    if storage.is_remote(location):
        scheme = location.partition("://")[0]
        raise MocaptionError(
            f"a database is a local folder or a Qdrant server's http(s) URL, not {scheme}://"
        )
    folder = Path(storage.absolute(location)).resolve()
    return DefaultStore(folder) if is_default(folder) else EdgeStore(folder)


def open_database(location: str | None, model: Model) -> CaptionDatabase:
    """The database at a location, or the model's default one. A new one starts with the training entries."""
    store = open_store(location or default_location(model.id))
    database = CaptionDatabase(store, model.embedder)
    try:
        seed(store, model)
        database.check_embedder()
        if isinstance(store, DefaultStore):
            store.catch_up(model.embedder)
    except BaseException:
        store.close()
        raise
    return database
