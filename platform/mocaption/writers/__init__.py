"""Results as text, tables, subtitles, a web page or a picture. Importing this loads nothing heavy."""

from mocaption.writers.documents import Captioned, render, save, to_png
from mocaption.writers.formats import FORMATS, Kind, Outcome, write
from mocaption.writers.page import to_html, viewer_data, viewer_file
from mocaption.writers.subtitles import to_srt, to_vtt

__all__ = [
    "FORMATS",
    "Captioned",
    "Kind",
    "Outcome",
    "render",
    "save",
    "to_html",
    "to_png",
    "to_srt",
    "to_vtt",
    "viewer_data",
    "viewer_file",
    "write",
]
