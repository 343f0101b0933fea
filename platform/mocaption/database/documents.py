"""The terms of a glossary or manual, each with its description."""

import logging
import re
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field

from mocaption import tables
from mocaption.database.blocks import HEADINGS, Block
from mocaption.database.entries import MAX_CHARACTERS, tidy
from mocaption.database.rows import CAPTION, LOW_LEVEL, TERM
from mocaption.database.terms import split_definition
from mocaption.database.words import mentions_body, mentions_movement

BELOW_HEADINGS = len(HEADINGS) + 1  # the rank of a term that stands on a line of its own
INLINE = BELOW_HEADINGS + 1  # and of one whose description follows on the same line
LABEL_REPEATS = 3  # a name that comes this often labels a part of each entry

# Names of a part of the entry above, of a group of entries, and of what is not about how to move.
_PART = re.compile(
    r"how to(?: do| perform)?(?: it| this.*)?|(?:step|phase) \d+|steps?|instructions?|directions|technique"
    r"|form|execution|description|definition|procedure|method|movement|action|set-?up|finish"
    r"|start(?:ing position)?|introduction|overview|summary|about(?: .*)?"
)
_BODY_REGION = r"arms|legs|feet|hands|head|core|(?:\w+ )?body"
_GROUP = re.compile(
    r"(?:.* )?(?:exercises|moves|movements|terms|poses|stretches|drills|techniques|positions|glossary)"
    rf"|beginner|intermediate|advanced|basics|[a-z]|{_BODY_REGION}"
)
_ASIDE = re.compile(
    r"(?:table of )?contents|index|conclusion|history|references"
    r"|see also|external links|further reading|sources?|licen[cs]e|faq|notes?|(?:\w+ )?tips?|benefits|safety"
    r"|warning|caution|(?:common )?mistakes|muscles(?: \w+)?|equipment|difficulty|level|sets|reps|variations"
)
# What follows a bold term, as against a word that is only stressed.
_AFTER_TERM = re.compile(
    r"\s*(?:\([^()]*\)\s*)?(?:[-:=\u2013\u2014]+|(?:is|are|means)\s|(?=an?\s|[A-Z]))|\s*\n", re.ASCII
)

log = logging.getLogger(__name__)


@dataclass
class Definition:
    term: str
    line: int
    rank: int
    paragraphs: list[str] = field(default_factory=list)
    heads_others: bool = False

    @property
    def is_group(self) -> bool:
        """Whether it looks like a title, or the name of a kind of entries."""
        return self.rank <= 1 or bool(_GROUP.fullmatch(self.term.lower()))

    @property
    def description(self) -> str:
        """The paragraphs that fit an entry. The first always stays, to be refused if it is too long."""
        text = ""
        for paragraph in self.paragraphs:
            if text and len(text) + len(paragraph) >= MAX_CHARACTERS["low_level"]:
                break
            text = f"{text} {paragraph}".strip()
        return text

    @property
    def fault(self) -> str | None:
        if not (text := self.description):
            return f"{self.term[:60]!r} has no description"
        if not (mentions_body(text) or mentions_movement(text)):
            return f"the description of {self.term[:60]!r} says nothing of how the body moves"
        return None


@dataclass(frozen=True)
class _Item:
    role: str
    line: int
    text: str
    term: str = ""
    rank: int = INLINE


def definitions(blocks: Iterable[Block]) -> list[Definition]:
    """Titles, and headings that only group other terms, are left out."""
    return [each for each in _outline(list(_items(blocks))) if not each.heads_others or _is_movement(each)]


def _is_movement(heading: Definition) -> bool:
    text = heading.description
    return not heading.is_group and mentions_body(text) and mentions_movement(text)


def _is_part(item: _Item) -> bool:
    name = item.term.lower()
    return bool(_PART.fullmatch(name) or (item.rank == INLINE and re.fullmatch(_BODY_REGION, name)))


def _has_steps(owner: Definition, role: str) -> bool:
    """Whether the named items of a numbered list here are an entry's steps, and not entries."""
    return not owner.is_group or (role == "part" and owner.rank == 1)


def _outline(items: list[_Item]) -> list[Definition]:
    counts = Counter(item.term.lower() for item in items)
    found: list[Definition] = []
    page = Definition("", 1, rank=0)
    # For each term that is open: its rank, its role, and where its text goes, which for an aside is nowhere.
    stack: list[tuple[int, str, Definition | None]] = [(0, "page", page)]
    asides = []
    for item in items:
        _, role, current = stack[-1]
        synonym = current if item.role == role == "dt" and current and not current.paragraphs else None
        while (item.term and stack[-1][0] >= item.rank) or (stack[-1][1] == "dt" and item.role == "p"):
            stack.pop()
        _, role, owner = stack[-1]
        name, text = item.term.lower(), item.text
        if not name:
            pass
        elif _ASIDE.fullmatch(name) or (owner is None and item.rank >= BELOW_HEADINGS):
            asides.append(item.term)
            stack.append((item.rank, "aside", owner := None))
        elif _is_part(item) or (counts[name] >= LABEL_REPEATS and not (owner and owner.is_group)):
            stack.append((item.rank, "part", owner))
        elif item.role == "ol" and owner and _has_steps(owner, role):
            text = f"{item.term}: {text}"
        else:
            if owner:
                owner.heads_others = True
            owner = Definition(item.term, item.line, item.rank, synonym.paragraphs if synonym else [])
            found.append(owner)
            stack.append((item.rank, item.role, owner))
        if owner and text:
            owner.paragraphs.append(text)
        if stack[-1][0] == INLINE:
            stack.pop()
    if asides:
        log.info("passed over %d section(s) on other matters, such as %r", len(asides), asides[0])
    return found


def _items(blocks: Iterable[Block]) -> Iterator[_Item]:
    header: list[str] = []
    for block in blocks:
        cells = [tidy("".join(pieces)) for pieces in block.cells]
        keys = [*map(tables.key_of, cells)]
        if cells and (block.is_header or (set(keys) & {*CAPTION, *TERM} and set(keys) & {*LOW_LEVEL})):
            header = keys
        elif len(cells) > 1 and any(cells):
            yield _row(block.line, cells, header)
        elif text := "".join(block.pieces).strip():
            header = []
            yield _paragraph(block, text)


def _row(line: int, cells: list[str], header: list[str]) -> _Item:
    """Columns go by their names. Failing that, the term comes first and its description is the longest."""
    named = dict(zip(header, cells, strict=False))
    term = next((named[key] for key in CAPTION + TERM if key in named), cells[0])
    others = [cell for cell in cells if cell != term] or [""]
    text = next((named[key] for key in LOW_LEVEL if key in named), max(others, key=len))
    return _Item("tr", line, text, _term(term))


def _paragraph(block: Block, text: str) -> _Item:
    role, line = block.role, block.line
    if role in HEADINGS:
        return _Item(role, line, "", _term(text), HEADINGS.index(role) + 1)
    bold, rest = "".join(block.pieces[: block.bold]).strip(), "".join(block.pieces[block.bold :])
    if role in ("dt", "summary") or (bold and role != "dd" and rest.strip() in ("", ":")):
        return _Item(role, line, "", _term(text), BELOW_HEADINGS)
    if bold and role != "dd":
        if bold.endswith((":", ".")):
            return _Item(role, line, tidy(rest), _term(bold))
        if gap := _AFTER_TERM.match(rest):
            return _Item(role, line, tidy(rest[gap.end() :]), _term(bold))
    if (role == "ul" or "\n: " in text) and (pair := split_definition(text)):
        return _Item(role, line, tidy(pair[1]), _term(pair[0]))
    return _Item(role, line, tidy(text))


def _term(text: str) -> str:
    return re.sub(r"^\d+(?:\.\d+)*[.)] |^\d+(?:\.\d+)+ ", "", tidy(text)).rstrip(" .:#\u00b6")
