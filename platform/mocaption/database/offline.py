"""The default expander, which needs no language model."""

from collections.abc import Sequence
from typing import Protocol

from mocaption.database.entries import Entry
from mocaption.database.expansion import Expander


class Examples(Protocol):
    def entries(self) -> list[Entry]:
        """A model's own captions, with their low-level text."""


def offline_expander(model: Examples) -> Expander:
    """The low-level text of the model's own entry with the same caption."""

    def expand(captions: Sequence[str]) -> list[str | None]:
        known = {entry.caption.casefold(): entry.low_level for entry in model.entries()}
        return [known.get(caption.casefold()) for caption in captions]

    return expand
