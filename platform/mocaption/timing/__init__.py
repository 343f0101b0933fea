"""When things happen: a time for each word of a caption, and the cuts of a long take. Free of torch."""

from mocaption.timing.cuts import Piece, cut_take
from mocaption.timing.merging import merge_alike
from mocaption.timing.words import align

__all__ = ["Piece", "align", "cut_take", "merge_alike"]
