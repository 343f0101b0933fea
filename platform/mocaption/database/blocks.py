"""A Markdown or HTML page as a flat series of headings, paragraphs, items and table rows."""

import re
import warnings
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, replace

from bs4 import BeautifulSoup, NavigableString, Tag
from bs4.element import PreformattedString
from bs4.exceptions import ParserRejectedMarkup
from markdown_it import MarkdownIt

from mocaption.errors import MocaptionError

HEADINGS = ("h1", "h2", "h3", "h4", "h5", "h6")

_ROLES = {*HEADINGS, "dt", "dd", "summary", "ul", "ol"}
_BREAKS = _ROLES | {
    "p",
    "div",
    "li",
    "dl",
    "section",
    "article",
    "blockquote",
    "details",
    "hr",
    "table",
    "td",
}
_NOT_CONTENT = {
    *("script", "style", "noscript", "template", "title", "svg", "iframe", "pre", "sup", "caption"),
    *("nav", "aside", "footer", "menu", "button", "select", "textarea", "figcaption"),
}
_FURNITURE = re.compile(  # as a whole class, id or role
    r"(?:site-|main-|top-)?(?:nav|navbar|navigation|menu|sidebar|footer)|breadcrumbs?|toc|banner|contentinfo"
    r"|headerlink|mw-editsection|navbox",
    re.IGNORECASE,
)
_FRONT_MATTER = re.compile(r"\A---\n(?:\w+:.*\n)(?:.*\n){0,100}?---\n")


@dataclass
class Block:
    role: str  # a heading's tag, "dt", "dd", "summary", "ul" or "ol" for an item, "tr", or else "p"
    line: int
    pieces: list[str] = field(default_factory=list)
    bold: int = 0  # how many of the first pieces are bold
    cells: list[list[str]] = field(default_factory=list)  # the pieces of each, in a "tr"
    is_header: bool = True  # whether all the cells are "th"


@dataclass(frozen=True)
class _Place:
    role: str = "p"
    line: int = 1
    bold: bool = False
    in_table: bool = False


def html_blocks(content: bytes) -> Iterator[Block]:
    if not content.strip():
        raise MocaptionError("the file is empty")
    return _blocks(content, lambda tag: tag.sourceline)


def markdown_blocks(text: str) -> Iterator[Block]:
    parser = MarkdownIt("commonmark").enable("table")
    text = _FRONT_MATTER.sub(lambda found: "\n" * found[0].count("\n"), text)
    # A definition list may have a blank line after each term. It moves to the end, to keep the line numbers.
    tokens = parser.parse(re.sub(r"\n\n(: .*)", r"\n\1\n", text))
    for token in tokens:
        if token.map:
            token.attrSet("data-line", token.map[0] + 1)
    return _blocks(parser.renderer.render(tokens, parser.options, {}), _markdown_line)


def _markdown_line(tag: Tag) -> int | None:
    line = str(tag.get("data-line"))
    return int(line) if re.fullmatch(r"[0-9]{1,9}", line) else None


def _blocks(markup: bytes | str, line_of: Callable[[Tag], int | None]) -> Iterator[Block]:
    """Walks with a stack of its own, as pages that leave their tags open nest without end."""
    page = _parsed(markup)
    block = Block("p", 1)
    stack: list[tuple[object, _Place]] = [(page.find("main") or page, _Place())]
    while stack:
        node, place = stack.pop()
        if node is None:  # the end of an element that is a block
            yield block
            block = Block(place.role, place.line)
        elif isinstance(node, NavigableString) and not isinstance(node, PreformattedString):
            _add_text(block, node, place)
        elif isinstance(node, Tag) and _is_content(node):
            inner = _inside(node, place, line_of(node))
            if place.in_table and node.name in ("td", "th"):
                block.cells.append([])
                block.is_header &= node.name == "th"
            elif node.name == "tr" or (node.name in _BREAKS and not place.in_table):
                yield block
                block = Block("tr" if place.in_table else inner.role, inner.line)
                stack.append((None, place))
            elif node.name == "br" or node.name in _BREAKS:
                _add_text(block, "\n", place)
            stack += [(child, inner) for child in reversed(node.contents)]
    yield block


def _parsed(markup: bytes | str) -> BeautifulSoup:
    try:
        with warnings.catch_warnings(action="ignore"):  # that a short page looks like a file name, or XML
            return BeautifulSoup(markup, "html.parser")
    except ParserRejectedMarkup as error:
        raise MocaptionError("this can't be read as HTML") from error


def _inside(tag: Tag, place: _Place, line: int | None) -> _Place:
    # A table that holds headings or other tables only lays out the page.
    is_data = tag.name == "table" and not tag.find([*HEADINGS, "table", "dl"])
    return replace(
        place,
        role=tag.name if tag.name in _ROLES else place.role,
        line=line or place.line,
        bold=place.bold or tag.name in ("b", "strong", "dfn"),
        in_table=place.in_table or is_data,
    )


def _add_text(block: Block, text: str, place: _Place) -> None:
    if block.cells:
        block.cells[-1].append(text)
    elif block.pieces or text.strip():
        block.bold += place.bold and block.bold == len(block.pieces)
        block.pieces.append(text)


def _is_content(tag: Tag) -> bool:
    if tag.name in ("html", "body", *HEADINGS):
        return True
    if tag.name == "header" and tag.parent and tag.parent.name not in ("article", "section", "main"):
        return False
    labels = (label for key in ("class", "id", "role") for label in tag.get_attribute_list(key) if label)
    hidden = tag.has_attr("hidden") or tag.get("aria-hidden") == "true"
    return not (tag.name in _NOT_CONTENT or hidden or any(map(_FURNITURE.fullmatch, labels)))
