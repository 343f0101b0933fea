"""File names for results, whose ids may be paths, URIs or anything that a manifest holds."""

import hashlib
import re
from collections import Counter

_MAX_LETTERS = 100
_UNSAFE = re.compile(r"[^A-Za-z0-9_.-]+")
_WINDOWS_DEVICE = re.compile(r"(con|prn|aux|nul|com\d|lpt\d)(\.|$)", re.IGNORECASE)


class FileNames:
    """Names that stay inside one folder and never repeat, even on a disk that ignores case."""

    def __init__(self, extension: str) -> None:
        self._extension = extension
        self._uses: Counter[str] = Counter()

    def claim(self, result_id: str) -> str:
        stem = _stem(result_id)
        self._uses[stem.lower()] += 1
        uses = self._uses[stem.lower()]
        return f"{stem}.{self._extension}" if uses == 1 else f"{stem}~{uses}.{self._extension}"


def _stem(result_id: str) -> str:
    """The id if that is a safe name. Otherwise its last part, and a digest to tell it from its namesakes."""
    stem = _UNSAFE.sub("_", result_id.rpartition("/")[2])[:_MAX_LETTERS].lstrip(".-")
    if not stem or _WINDOWS_DEVICE.match(stem):
        stem = f"_{stem}"
    if stem == result_id:
        return stem
    return f"{stem}-{hashlib.sha256(result_id.encode(errors='surrogatepass')).hexdigest()[:8]}"
