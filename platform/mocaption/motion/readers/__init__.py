"""Files in, Motions out. Each format is parsed into a Recording, then put on the canonical body."""

from mocaption.motion.readers.conversion import Reading
from mocaption.motion.readers.files import inspect_file, read_motions, read_upload
from mocaption.motion.readers.options import ReadOptions

__all__ = ["ReadOptions", "Reading", "inspect_file", "read_motions", "read_upload"]
