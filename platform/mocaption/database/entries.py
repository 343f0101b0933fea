"""What the database holds: a caption, and the low-level text that it is found by."""

import hashlib
import unicodedata
import uuid
from collections.abc import Mapping
from dataclasses import dataclass, field
from datetime import UTC, datetime
from functools import cached_property

from mocaption.errors import MocaptionError

TRAINING = "training"  # the source of the entries that come with a model
MAX_CHARACTERS = {"caption": 1000, "low_level": 4000, "source": 300}


def tidy(text: str) -> str:
    """One spelling for texts that look alike: composed accents, and single spaces."""
    return " ".join(unicodedata.normalize("NFC", text).split())


@dataclass(frozen=True)
class Entry:
    caption: str
    low_level: str
    source: str
    added: datetime = field(default_factory=lambda: datetime.now(UTC))  # taken as UTC if it has no zone

    def __post_init__(self) -> None:
        for name in MAX_CHARACTERS:
            object.__setattr__(self, name, tidy(getattr(self, name)))
        added = self.added.astimezone(UTC) if self.added.tzinfo else self.added.replace(tzinfo=UTC)
        object.__setattr__(self, "added", added)

    @cached_property
    def id(self) -> str:
        """A UUID that follows from the two texts. Stored databases depend on this recipe.

        A user's copy of a training entry has an id of its own, so that it outlives the model.
        """
        owner = "model" if self.source == TRAINING else "user"
        digest = hashlib.sha256(f"{owner}\n{self.caption}\n{self.low_level}".encode()).digest()
        return str(uuid.UUID(bytes=digest[:16]))

    def check(self) -> None:
        """Refuse what may not be added. Entries that are already stored are never held to this."""
        for name, limit in MAX_CHARACTERS.items():
            text = getattr(self, name)
            if not text:
                raise MocaptionError(f"{name} is empty")
            if len(text) > limit:
                raise MocaptionError(f"{name} has {len(text):,} characters; the limit is {limit:,}")
            if not text.isprintable() and any(unicodedata.category(each) in ("Cc", "Cs") for each in text):
                raise MocaptionError(f"{name} holds a control character or broken Unicode")

    def as_json(self) -> dict[str, str]:
        """The form that is stored and exported."""
        return {
            "caption": self.caption,
            "low_level": self.low_level,
            "source": self.source,
            "added": self.added.isoformat(),
        }

    @classmethod
    def from_json(cls, row: Mapping[str, str]) -> "Entry":
        return cls(row["caption"], row["low_level"], row["source"], datetime.fromisoformat(row["added"]))


@dataclass(frozen=True)
class Match:
    entry: Entry
    score: float  # the cosine of the query and the entry, in the way that found it
