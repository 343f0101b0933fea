"""What the database offers a `ranked` model for one motion, by each of its three views."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import zip_longest
from typing import TYPE_CHECKING

from mocaption.results import SCORE_DECIMALS, Retrieved

if TYPE_CHECKING:
    from mocaption.database.entries import Match

BY_MOVEMENT, BY_MEANING = 8, 15  # entries fetched


@dataclass(frozen=True)
class Leads:
    lesson: str | None = None  # the caption that a user gave this very description
    voters: tuple[Retrieved, ...] = ()
    candidates: tuple[str, ...] = ()


def fuse(
    description: str,
    k: int,
    by_wording: Sequence["Match"],
    by_movement: Sequence["Match"],
    by_meaning: Sequence["Match"],
) -> tuple[tuple[Retrieved, ...], Leads]:
    """The k entries to show, which the views pick in turn, and all that the choice of a caption uses."""
    from mocaption.database.entries import TRAINING

    by_movement = [match for match in by_movement if match.score > 0]
    # The recogniser has learned from the training entries, and by far more than their wording.
    by_wording = [match for match in by_wording if match.entry.source != TRAINING]
    taught = [match.entry for match in by_wording if match.entry.low_level.lower().rstrip(".") == description]
    in_turn: dict[str, Retrieved] = {}
    for match in filter(
        None, (each for rank in zip_longest(by_wording, by_meaning, by_movement) for each in rank)
    ):
        in_turn.setdefault(match.entry.caption, as_retrieved(match))
    shown = sorted(list(in_turn.values())[:k], key=lambda found: -found.score)
    leads = Leads(
        lesson=max(taught, key=lambda entry: entry.added).caption if taught else None,
        voters=tuple(map(as_retrieved, by_movement)),
        candidates=tuple(match.entry.caption for match in (*by_meaning, *by_wording)),
    )
    return tuple(shown), leads


def as_retrieved(match: "Match") -> Retrieved:
    return Retrieved(match.entry.caption, round(match.score, SCORE_DECIMALS), match.entry.source)
