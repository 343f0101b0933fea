"""Where the default databases live."""

import os
from pathlib import Path

import platformdirs

from mocaption import storage


def default_location(model_id: str) -> str:
    home = os.environ.get("MOCAPTION_HOME") or platformdirs.user_data_dir("mocaption", appauthor=False)
    return str(Path(storage.absolute(home), "databases", model_id))
