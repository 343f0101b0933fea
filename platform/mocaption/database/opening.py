"""From a folder, a URL or nothing, to an open database.

The backends are imported on use: the client takes most of a second, and a training step needs neither.
"""

from pathlib import Path

from mocaption import storage
from mocaption.database.database import CaptionDatabase
from mocaption.database.generations import seed
from mocaption.database.home import default_location
from mocaption.database.model import Model
from mocaption.database.store import Store
from mocaption.errors import MocaptionError


def is_server(location: str) -> bool:
    return location.lower().startswith(("http://", "https://"))


def open_store(location: str) -> Store:
    """The store in a folder or at a URL. Nothing is created."""
    if is_server(location):
        from mocaption.database.server import ServerStore

        return ServerStore.connect(location)
    if storage.is_remote(location):
        scheme = location.partition("://")[0]
        raise MocaptionError(
            f"a database is a local folder or a Qdrant server's http(s) URL, not {scheme}://"
        )
    from mocaption.database.default import DefaultStore, is_default
    from mocaption.database.edge import EdgeStore

    folder = Path(storage.absolute(location)).resolve()
    return DefaultStore(folder) if is_default(folder) else EdgeStore(folder)


def open_database(location: str | None, model: Model) -> CaptionDatabase:
    """The database at a location, or the model's default one. A new one starts with the training entries."""
    from mocaption.database.default import DefaultStore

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
