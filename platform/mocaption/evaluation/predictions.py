"""Files of predicted captions, from mocaption or from any other captioner."""

from mocaption import tables
from mocaption.errors import MocaptionError


def read_predictions(location: str) -> dict[str, str]:
    """Captions by clip id. A failed clip has none, and neither has one whose caption is blank."""
    captions: dict[str, str] = {}
    lines: dict[str, int] = {}
    has_failures = False
    for line, row in tables.read_rows(location, required=("id",)):
        clip_id = str(row["id"])
        if lines.setdefault(clip_id, line) != line:
            raise MocaptionError(
                f"{location}: lines {lines[clip_id]} and {line} both have the id {clip_id!r}"
            )
        if "error" in row:
            has_failures = True
        elif isinstance(row.get("caption"), str):
            captions[clip_id] = row["caption"]
        elif "caption" in row:
            raise MocaptionError(f"{location}: line {line}: the caption must be text")
    if not captions and not has_failures:
        raise MocaptionError(f"{location}: no row has a 'caption'")
    return captions
