"""What HTTP requests and answers hold. A result is the library's own type."""

from datetime import datetime
from typing import Annotated

from fastapi import UploadFile
from pydantic import BaseModel, ConfigDict, Field

from mocaption.database import TRAINING, Draft, Entry, Rejection
from mocaption.database.entries import tidy
from mocaption.errors import MocaptionError
from mocaption.motion.readers import ReadOptions
from mocaption.motion.readers.options import parse_joint_map
from mocaption.results import Detail

from .uploads import MAX_FRAMES, Format, Order

MAX_ENTRIES = 10_000

Seconds = Annotated[float | None, Field(ge=0, le=1e9, description="In seconds of the file.")]


class _ReadFields(BaseModel):
    """What a file doesn't say. The options are those of the command line."""

    fps: float | None = None
    skeleton: str | None = None
    force_fps: float | None = None
    units: str | None = None
    up: str | None = None
    handedness: str | None = None
    joint_map: Annotated[str | None, Field(description='JSON, such as {"left_knee": "Bone.012"}')] = None
    animation: str | None = None
    lead_in: int | None = None
    max_gap: float | None = None


class Upload(_ReadFields):
    model_config = ConfigDict(extra="forbid")

    file: UploadFile
    start: Seconds = None
    end: Seconds = None
    format: Format = Format.JSON

    def order(self, detail: Detail | None = None, text: str | None = None) -> Order:
        given = self.model_dump(include=set(_ReadFields.model_fields), exclude_none=True)
        if self.joint_map is not None:
            given["joint_map"] = parse_joint_map(self.joint_map)
        options = ReadOptions(**given, max_frames=MAX_FRAMES)
        return Order(self.file.filename or "upload", options, self.start, self.end, detail, text, self.format)


class CaptionRequest(Upload):
    detail: Detail | None = None


class AlignmentRequest(Upload):
    text: str


class NewEntry(BaseModel):
    model_config = ConfigDict(extra="forbid")

    caption: str
    low_level: Annotated[str | None, Field(description="What the limbs do. Default: written for you.")] = None
    source: str = "http"

    def draft(self) -> Draft:
        draft = Draft(self.caption, self.low_level, users_source(self.source))
        draft.entry().check()
        return draft


def users_source(source: str) -> str:
    if tidy(source) == TRAINING:
        raise MocaptionError(f"the source {TRAINING!r} is kept for a model's own entries")
    return source


class NewEntries(BaseModel):
    entries: Annotated[list[NewEntry], Field(max_length=MAX_ENTRIES)]


class Added(BaseModel):
    """The last two are left out when there are none."""

    added: int
    duplicates: int
    rejected: list[Rejection] = []
    unexpanded: int = 0


class Removed(BaseModel):
    removed: int


class StoredEntry(BaseModel):
    id: str
    caption: str
    low_level: str
    source: str
    added: datetime

    @classmethod
    def of(cls, entry: Entry) -> "StoredEntry":
        return cls.model_validate(entry, from_attributes=True)


class FoundEntry(StoredEntry):
    score: float


class EntryPage(BaseModel):
    entries: list[StoredEntry]
    cursor: Annotated[str | None, Field(description="Of the next page, if there is one.")]


class Problem(BaseModel):
    error: str
