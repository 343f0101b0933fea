"""A caption's words, and left and right among them."""

import re

_WORD = re.compile(r"[^\W_]+")
_SIDE = re.compile(
    r"""\b(?:
        (?P<counter>(?:counter|anti)[-\s]?)?(?P<clockwise>clock[-\s]?wise)\b
      | (?P<side>left|right)(?=(?:wards?|most|hand(?:ed)?|side)?\b)
    )""",
    re.IGNORECASE | re.VERBOSE,
)

# What follows "right" when it means "exactly", and "left" when it is the verb.
_IDIOM_AFTER = {
    "right": re.compile(
        r"\s+(?:after(?:wards?)?|before|now|here|there|next\s+to|in\s+front|side\s+up)\b",
        re.IGNORECASE,
    ),
    "left": re.compile(r"\s+(?:off|behind|alone)\b", re.IGNORECASE),
}
# What makes it a side all the same: "turns right after a step", "to the right before stopping".
_SIDE_BEFORE = re.compile(
    r"\b(?:the|his|her|their|its|to|(?:turn|veer|spin|curv|lean|step|sidestep|look|mov|go)\w*"
    r"|(?:left|right),?(?:\s+(?:and|or|then))*)\s+$",
    re.IGNORECASE,
)
_ALWAYS_IDIOM = re.compile(r"right[-\s]+angle|(?<!the )right\s+(?:away|back)\b", re.IGNORECASE)
_LOOK_BACK_CHARACTERS = 40


def words(text: str) -> list[str]:
    """Runs of letters and digits, in lower case."""
    return _WORD.findall(text.lower())


def swap_sides(text: str) -> str:
    """The caption of the mirror image: left for right, and clockwise for counterclockwise."""
    return _SIDE.sub(_opposite, text)


def sides_in(text: str) -> frozenset[str]:
    """The sides that a text names. Clockwise, seen from above, is to the right."""
    return frozenset(
        ("left" if match["counter"] else "right") if match["clockwise"] else match["side"].lower()
        for match in _SIDE.finditer(text)
        if match["clockwise"] or not _is_idiom(match)
    )


def _opposite(match: re.Match[str]) -> str:
    if match["clockwise"]:
        other = "clockwise" if match["counter"] else "counterclockwise"
    elif _is_idiom(match):
        return match[0]
    else:
        other = "right" if match["side"].lower() == "left" else "left"
    return other.upper() if match[0].isupper() else other.capitalize() if match[0][0].isupper() else other


def _is_idiom(match: re.Match[str]) -> bool:
    text, start = match.string, match.start()
    if _ALWAYS_IDIOM.match(text, start):
        return True
    idiom = _IDIOM_AFTER[match["side"].lower()].match(text, match.end())
    return bool(idiom) and not _SIDE_BEFORE.search(text, max(start - _LOOK_BACK_CHARACTERS, 0), start)
