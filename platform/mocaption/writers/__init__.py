"""Results as text, tables, subtitles, a web page or a picture. Importing this loads nothing heavy."""

from mocaption.writers.documents import Captioned, render, save
from mocaption.writers.formats import FORMATS, Kind, Outcome, write
from mocaption.writers.subtitles import to_srt, to_vtt

__all__ = ["FORMATS", "Captioned", "Kind", "Outcome", "render", "save", "to_srt", "to_vtt", "write"]
