"""Pretrained models, from a folder or the Hugging Face hub."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from mocaption.errors import MocaptionError

# Pickled weights are never fetched.
FILE_PATTERNS = ["*.json", "*.txt", "*.model", "*.safetensors"]


def fetch(name: str) -> Path:
    """The model's folder on this machine. A model that is already here costs no request."""
    from huggingface_hub import snapshot_download

    if Path(name).expanduser().is_dir():
        return Path(name).expanduser()
    try:
        try:
            folder = Path(snapshot_download(name, allow_patterns=FILE_PATTERNS, local_files_only=True))
            if any(folder.glob("*.safetensors")):
                return folder
        except FileNotFoundError:
            pass
        return Path(snapshot_download(name, allow_patterns=FILE_PATTERNS))
    except (OSError, ValueError) as error:
        cause = str(error).splitlines()[0]
        raise MocaptionError(
            f"{name} is no folder, and could not be fetched from the hub: {cause}"
        ) from error


@contextmanager
def without_progress_bars() -> Iterator[None]:
    """transformers draws a bar for every load and save, however brief."""
    from transformers.utils import logging

    shown = logging.is_progress_bar_enabled()
    logging.disable_progress_bar()
    try:
        yield
    finally:
        if shown:
            logging.enable_progress_bar()
