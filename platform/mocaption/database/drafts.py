"""What is offered to the database, and what becomes of it."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from datetime import UTC, datetime

from mocaption.database.entries import Entry, tidy


@dataclass(frozen=True)
class Rejection:
    origin: str
    reason: str

    def __str__(self) -> str:
        return f"{self.origin}: {self.reason}"


@dataclass(frozen=True)
class Draft:
    """An entry whose low-level text may be yet to write."""

    caption: str
    low_level: str | None = None
    source: str = "python"
    added: datetime = field(default_factory=lambda: datetime.now(UTC))
    origin: str = ""  # how a report names it, such as "moves.csv: line 3". Default: by its caption

    def __post_init__(self) -> None:
        object.__setattr__(self, "caption", tidy(self.caption))
        object.__setattr__(self, "low_level", tidy(self.low_level or "") or None)

    def entry(self) -> Entry:
        """Until there is a low-level text, the caption stands in for it."""
        return Entry(self.caption, self.low_level or self.caption, self.source, self.added)

    def rejection(self, reason: str) -> Rejection:
        return Rejection(self.origin or repr(self.caption[:60]), reason)


@dataclass(frozen=True)
class ImportReport:
    added: int = 0
    duplicates: int = 0
    rejected: list[Rejection] = field(default_factory=list)
    unexpanded: int = 0  # captions that stand as their own low-level text, as nothing like them is known

    @classmethod
    def total(cls, reports: Iterable["ImportReport"]) -> "ImportReport":
        parts = list(reports)
        return cls(
            added=sum(part.added for part in parts),
            duplicates=sum(part.duplicates for part in parts),
            rejected=[rejection for part in parts for rejection in part.rejected],
            unexpanded=sum(part.unexpanded for part in parts),
        )
