"""From a glossary's term to a caption.

The captioner copies words from the captions that it retrieves, and was trained on sentences. So it is
shown "a person does a burpee", and not "Burpee".
"""

import re

from mocaption.database.entries import tidy
from mocaption.text import words

MAX_TERM_WORDS = 5
MAX_TERM_CHARACTERS = 80

_SUBJECT = re.compile(
    r"(?:(?:an?|the|this)\s+(?:\w+\s+)?)?"
    r"(?:person|human|man|woman|figure|subject|guy|individual|character|someone|somebody|he|she|they)\b",
    re.IGNORECASE,
)
_DETERMINER = r"an?|the|one's|your|his|her|their|both|some\w*"
_ADVERB = (
    r"up|down|on|in|into|to|with|at|from|over|around|back|off|away|across|left|right|sideways"
    r"|(?:up|down)stairs|\w+wards?|\w+wise|\w{3,}ly"
)
# A word with nothing after it, or with what follows a verb: "walking backwards", but not "walking lunge".
_AS_VERB = rf"(?:$|\s+(?:{_DETERMINER}|{_ADVERB})\b)"
_GERUND = re.compile(rf"\w*[aeiouy]\w*(?<!sw)(?<!spr)(?<!str)ing{_AS_VERB}")
_THIRD_PERSON = re.compile(rf"\w+[^su\W]s(?!$){_AS_VERB}")
_SEPARATOR = re.compile(r":\s|\t|\s[-=\u2013]{1,2}\s|\u2014")
_UNCOUNTED = re.compile(r"(?:[^sui]s|\w{2}(?<!sw)(?<!spr)(?<!str)ing)$")


def is_term(text: str) -> bool:
    return (
        len(text) <= MAX_TERM_CHARACTERS
        and 0 < len(text.split()) <= MAX_TERM_WORDS
        and not _SUBJECT.match(text)
    )


def caption_for(term: str) -> str:
    """A sentence for a noun or a verb. Anything longer is taken to be one already."""
    term = tidy(term)
    name = re.sub(r"(?<=\w) ?\([^()]*\)$", "", term).rstrip(".:").lower()  # less a note, as of pronunciation
    name = re.sub(r"^(?:how to (?:do|perform) )?(?:(?:an?|the) )?", "", name)
    if _SUBJECT.match(term) or not is_term(name) or not words(name):
        return term
    if _GERUND.match(name):
        return f"a person is {name}"
    if _THIRD_PERSON.match(name):
        return f"a person {name}"
    if re.search(rf"^how to |\s(?:{_DETERMINER})\s", name):  # an instruction, as in "touch your toes"
        return term
    article = "" if _UNCOUNTED.search(name) else "an " if re.match(r"(?!one)[aeiouéè]", name) else "a "
    return f"a person does {article}{name}"


def split_definition(text: str) -> tuple[str, str] | None:
    """The two halves of "Term: description", also with a dash or a tab between them."""
    term, *description = (part.strip() for part in _SEPARATOR.split(text, maxsplit=1))
    return (term, description[0]) if any(description) and is_term(term) else None
