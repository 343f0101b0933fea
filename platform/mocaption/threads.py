"""NumPy and torch each have a pool of threads that spin after their work, and so starve the other's."""

from contextlib import AbstractContextManager
from functools import cache

import numpy  # noqa: F401 (its library must be loaded to be found)
from threadpoolctl import ThreadpoolController


def one_numpy_thread() -> AbstractContextManager[object]:
    """For work that goes back and forth between the two. NumPy's share is small, so it gives way."""
    return _numpy_pools().limit(limits=1)


@cache
def _numpy_pools() -> ThreadpoolController:
    return ThreadpoolController().select(prefix="libscipy_openblas")  # not the OpenBLAS that torch has on Arm
