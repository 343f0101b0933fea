"""What captioning returns: the same fields in Python, JSON Lines and HTTP. Times are seconds of the file."""

from dataclasses import dataclass
from enum import StrEnum

SCORE_DECIMALS = 3


class Detail(StrEnum):
    """What a result's segments hold."""

    SUMMARY = "summary"
    ACTIONS = "actions"
    LIMBS = "limbs"


@dataclass(frozen=True)
class Retrieved:
    caption: str
    score: float
    source: str


@dataclass(frozen=True)
class Word:
    word: str
    start: float
    end: float


@dataclass(frozen=True)
class Segment:
    start: float
    end: float
    caption: str
    words: list[Word]


@dataclass(frozen=True)
class Description:
    id: str
    duration: float
    low_level: str


@dataclass(frozen=True)
class Result:
    id: str
    duration: float
    caption: str
    confidence: float
    low_level: str
    retrieved: list[Retrieved]
    segments: list[Segment]


@dataclass(frozen=True)
class Failure:
    id: str
    error: str
