"""Where the default databases live."""

import os
from pathlib import Path

import platformdirs

from mocaption import storage


def data_folder() -> Path:
    home = os.environ.get("MOCAPTION_HOME") or platformdirs.user_data_dir("mocaption", appauthor=False)
    return Path(storage.absolute(home))


def default_location(model_id: str) -> str:
    return str(data_folder() / "databases" / model_id)
