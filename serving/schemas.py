"""What HTTP requests hold. Answers are the library's own result types."""

from typing import Annotated

from fastapi import UploadFile
from pydantic import BaseModel, ConfigDict, Field

from mocaption.database import TRAINING, Entry
from mocaption.errors import MocaptionError
from mocaption.motion.readers import ReadOptions
from mocaption.motion.readers.options import parse_joint_map
from mocaption.results import Detail

MAX_FRAMES = 500_000  # over an hour at 120 a second
MAX_ENTRIES = 10_000


class Upload(BaseModel):
    """A motion file, and what it doesn't say. The options are those of the command line."""

    model_config = ConfigDict(extra="forbid")

    file: UploadFile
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

    def read_options(self) -> ReadOptions:
        given = self.model_dump(include=set(Upload.model_fields) - {"file"}, exclude_none=True)
        if self.joint_map is not None:
            given["joint_map"] = parse_joint_map(self.joint_map)
        return ReadOptions(**given, max_frames=MAX_FRAMES)


class CaptionRequest(Upload):
    detail: Detail | None = None


class AlignmentRequest(Upload):
    text: str


class NewEntry(BaseModel):
    model_config = ConfigDict(extra="forbid")

    caption: str
    low_level: str
    source: str = "http"

    def entry(self) -> Entry:
        entry = Entry(self.caption, self.low_level, self.source)
        entry.check()
        if entry.source == TRAINING:
            raise MocaptionError(f"the source {TRAINING!r} is kept for a model's own entries")
        return entry


class NewEntries(BaseModel):
    entries: Annotated[list[NewEntry], Field(max_length=MAX_ENTRIES)]


class Problem(BaseModel):
    error: str
