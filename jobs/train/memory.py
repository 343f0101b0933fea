"""A worker's memory, under glibc. Elsewhere none of this has any effect.

Each step frees gigabytes that the next needs. Returning them to the system cost a third of a large step.
"""

import ctypes

KEEP_WHAT_IS_FREED = {
    "GLIBC_TUNABLES": f"glibc.malloc.mmap_max=0:glibc.malloc.arena_max=1:glibc.malloc.trim_threshold={2**36}"
}


def return_what_is_freed() -> None:
    """Between jobs whose blocks differ in size, or each would add to what the last left behind."""
    if trim := getattr(ctypes.CDLL(None), "malloc_trim", None):
        trim(0)
