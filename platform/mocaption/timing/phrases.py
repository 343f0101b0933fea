"""A sentence as a run of phrases, one for each thing that is done, found by the cues of English."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache


def _words(text: str) -> frozenset[str]:
    return frozenset(re.findall(r"\S+", text))


ARTICLES = _words("a an the")
_SEQUENCE = _words("then before after afterwards afterward finally followed until lastly")
_LINKS = _SEQUENCE | _words("and but first next by")
_DETERMINERS = ARTICLES | _words("this that his her their its both one two some each")
_PEOPLE = _words(
    "person persons human man woman guy figure someone somebody he she they it people subject individual "
    "character boy girl lady child"
)
_AUXILIARIES = _words("is are was were has have who be been")
_PREPOSITIONS = _words("to of in on at with from into onto for as like towards toward while or")
# After "and" or a comma these carry on the same action: "up and down", "arms and legs".
_NOT_VERBS = (
    _DETERMINERS
    | _PREPOSITIONS
    | _words(
        "up down left right forth back forward forwards backward backwards out off over around sideways "
        "again arm arms hand hands leg legs foot feet knee knees elbow elbows shoulder shoulders hips head "
        "torso body"
    )
)
_SMALL_WORDS = _LINKS | _DETERMINERS | _PEOPLE | _AUXILIARIES | _PREPOSITIONS
_EMPTY = re.compile(
    r"do|does|doing|did|perform\w*|mak\w+|made|tak\w+|took|start\w*|begin\w*|appear\w*|seem\w*|something|\w{3,}ly"
)
_LONGEST_SUBJECT = 3  # "the tall man"


@dataclass(frozen=True)
class Phrase:
    words: tuple[str, ...]  # as written, with any subject before the action and any "then" after it
    first: int  # where the action starts among them
    stop: int

    @property
    def action(self) -> str:
        """What is done, in lower case, without subject, links or punctuation."""
        return " ".join(filter(None, map(bare, self.words[self.first : self.stop])))


@lru_cache(maxsize=2**12)
def bare(word: str) -> str:
    return "-".join(re.findall(r"[^\W_]+", word.lower()))


def is_small(word: str) -> bool:
    """Whether a word only holds the sentence together."""
    return not bare(word) or bare(word) in _SMALL_WORDS


def telling_words(action: str) -> list[str]:
    """The words that name what is done: "walks" of "slowly walks forward", "flip" of "does a flip"."""
    words = map(bare, action.split())
    return [word for word in words if not (is_small(word) or word in _NOT_VERBS or _EMPTY.fullmatch(word))]


def split_phrases(text: str) -> list[Phrase]:
    """The phrases in the order written. Their words, end to end, are `text.split()`."""
    words = text.split()
    plain = [bare(word) for word in words]
    last_content = max((i for i, word in enumerate(words) if not is_small(word)), default=-1)
    phrases, start, has_content = [], 0, False
    for index, word in enumerate(words):
        if has_content and index <= last_content and _opens_phrase(words, plain, index):
            phrases.append(_phrase(words[start:index], plain[start:index]))
            start, has_content = index, False
        has_content |= not is_small(word)
    return [*phrases, _phrase(words[start:], plain[start:])] if words else []


def _opens_phrase(words: Sequence[str], plain: Sequence[str], index: int) -> bool:
    before, word = plain[index - 1], plain[index]
    if not word or word in _LINKS:
        return False
    if before == "by":
        return plain[index - 2] == "followed"
    if before in _SEQUENCE or words[index - 1].endswith((".", ";", "!", "?")):
        return True
    if before in ("and", "but") or words[index - 1].endswith(","):
        new_subject = word in _DETERMINERS and not _PEOPLE.isdisjoint(plain[index + 1 : index + 2])
        return new_subject or word not in _NOT_VERBS
    return False


def _phrase(words: Sequence[str], plain: Sequence[str]) -> Phrase:
    first, stop = 0, len(words)
    while first < stop and (not plain[first] or plain[first] in _LINKS):
        first += 1
    if first < stop and (plain[first] in _DETERMINERS or plain[first] in _PEOPLE):
        opening = plain[first : first + _LONGEST_SUBJECT]
        first += next((place + 1 for place, word in enumerate(opening) if word in _PEOPLE), 0)
    while first < stop and (plain[first] in _AUXILIARIES or plain[first] in _LINKS):
        first += 1
    while first < stop and (not plain[stop - 1] or plain[stop - 1] in _LINKS):
        stop -= 1
    return Phrase(tuple(words), first, stop) if first < stop else Phrase(tuple(words), 0, len(words))
