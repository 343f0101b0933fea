"""How text is prepared for scoring. Scores of different protocols can't be compared."""

from functools import lru_cache

from mocaption.errors import MocaptionError
from mocaption.text import words

PROTOCOLS = ("raw", "lemmatised")

# The protocol changes main verbs and nouns only, but simplemma sees no parts of speech.
_UNTOUCHED = frozenset((
    "left", "an", "me", "him", "us", "them", "these", "those", "am", "is", "are", "was", "were", "been",
    "being", "could", "would", "should", "might", "better", "best", "more", "most", "less", "higher",
    "highest", "faster", "slower", "wider", "closer", "further", "farther", "longer", "shorter",
    "larger", "smaller", "bigger", "deeper", "quicker", "lower", "later",
))  # fmt: skip
# Verb forms that simplemma takes for words of their own.
_BASE_FORMS = {
    "bent": "bend", "rose": "rise", "sitting": "sit", "crossing": "cross", "hanging": "hang",
    "backing": "back", "setting": "set", "drawing": "draw", "acting": "act", "remains": "remain",
}  # fmt: skip


def check_protocol(protocol: str) -> None:
    if protocol not in PROTOCOLS:
        raise MocaptionError(f"unknown protocol {protocol!r}; choose from {', '.join(PROTOCOLS)}")


def normalise(text: str, protocol: str = "raw") -> str:
    """The words that are scored, in lower case, with one space between them."""
    check_protocol(protocol)
    return " ".join(map(_base_form, words(text)) if protocol == "lemmatised" else words(text))


@lru_cache(maxsize=65536)
def _base_form(word: str) -> str:
    import simplemma  # Loads a dictionary, which the raw protocol has no use for.

    if word in _UNTOUCHED or not word.isalpha():
        return word
    base = _BASE_FORMS.get(word) or simplemma.lemmatize(word, lang="en").lower()
    return base if base.isalpha() else word
