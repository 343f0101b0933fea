"""Manifests and public dataset layouts."""

from mocaption.datasets.clip import Clip
from mocaption.datasets.dataset import Dataset
from mocaption.datasets.inputs import find_clips, read_dataset

__all__ = ["Clip", "Dataset", "find_clips", "read_dataset"]
