"""Files in, Motions out. A format's parser gives a Recording, which `conversion` puts on the canonical body."""

from mocaption.motion.readers.conversion import Reading
from mocaption.motion.readers.files import inspect_file, read_motions, read_upload
from mocaption.motion.readers.options import ReadOptions

__all__ = ["ReadOptions", "Reading", "inspect_file", "read_motions", "read_upload"]
