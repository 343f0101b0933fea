"""Adding captions that may lack their low-level text."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from typing import Protocol

from mocaption.database.catalogue import batches
from mocaption.database.database import CaptionDatabase
from mocaption.database.drafts import Draft, ImportReport, Rejection
from mocaption.database.entries import TRAINING
from mocaption.database.expansion import Expander, fault
from mocaption.database.offline import Examples, offline_expander
from mocaption.errors import MocaptionError
from mocaption.threads import one_numpy_thread

PART = 1024  # drafts that are expanded and then stored; an interruption loses one part's work at most


class Holdings(Protocol):
    def held_ids(self, ids: Sequence[str]) -> set[str]: ...

    def held_captions(self, captions: Sequence[str]) -> set[str]: ...


def add_captions(
    database: CaptionDatabase, model: Examples, drafts: Iterable[Draft], expander: Expander | None = None
) -> ImportReport:
    """Add what is new, and write the low-level text that is missing: by default offline, from the model."""
    fresh, passed_over = sift(drafts, database)
    expander = expander or offline_expander(model)
    parts = (add_fresh(database, part, expander) for part in batches(fresh, PART))
    return ImportReport.total([passed_over, *parts])


def sift(drafts: Iterable[Draft], holdings: Holdings) -> tuple[list[Draft], ImportReport]:
    """The drafts that are valid and new, and a report of the others.

    A bare caption is new only if no user's entry has it. So it is never expanded twice, and it makes no
    difference that an expander might answer otherwise the second time.
    """
    whole: dict[str, Draft] = {}
    bare: dict[str, Draft] = {}
    rejected, valid = [], 0
    for draft in drafts:
        entry = draft.entry()
        try:
            entry.check()
        except MocaptionError as error:
            rejected.append(draft.rejection(str(error)))
            continue
        valid += 1
        if draft.low_level:
            whole.setdefault(entry.id, draft)
        else:
            bare.setdefault(draft.caption, draft)
    held_ids = holdings.held_ids(list(whole))
    held_captions = holdings.held_captions(list(bare))
    held_captions |= {draft.caption for draft in whole.values() if draft.source != TRAINING}
    fresh = [draft for key, draft in whole.items() if key not in held_ids]
    fresh += [draft for caption, draft in bare.items() if caption not in held_captions]
    return fresh, ImportReport(duplicates=valid - len(fresh), rejected=rejected)


def expand(drafts: Sequence[Draft], expander: Expander) -> tuple[list[Draft], ImportReport]:
    """The drafts that now have low-level text, and a report of those whose expansion the filter refused."""
    captions = list(dict.fromkeys(draft.caption for draft in drafts if not draft.low_level))
    expansions = dict(zip(captions, expander(captions), strict=True)) if captions else {}
    kept: list[Draft] = []
    rejected: list[Rejection] = []
    unexpanded = 0
    for draft in drafts:
        if draft.low_level:
            kept.append(draft)
        elif (text := expansions[draft.caption]) is None:
            kept.append(replace(draft, low_level=draft.caption))
            unexpanded += 1
        elif reason := fault(draft.caption, text):
            rejected.append(draft.rejection(reason))
        else:
            kept.append(replace(draft, low_level=text))
    return kept, ImportReport(rejected=rejected, unexpanded=unexpanded)


def add_fresh(database: CaptionDatabase, drafts: Sequence[Draft], expander: Expander) -> ImportReport:
    """Expand and store drafts that `sift` has passed."""
    with one_numpy_thread():
        kept, report = expand(drafts, expander)
        stored = database.add(draft.entry() for draft in kept)
    return replace(report, added=stored.added, duplicates=stored.duplicates)
