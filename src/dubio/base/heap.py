"""Keeping freed memory for the next step of training."""

import ctypes
import platform
from collections.abc import Iterator
from contextlib import contextmanager

# Options of glibc's mallopt. Left alone, glibc would itself raise the two thresholds to the `_USUAL` values.
_TRIM_THRESHOLD, _MMAP_THRESHOLD, _MMAP_MAX = -1, -3, -4
_KEEPING = {_MMAP_MAX: 0, _TRIM_THRESHOLD: 2**31 - 1}
_USUAL = {_MMAP_MAX: 65_536, _TRIM_THRESHOLD: 2**26, _MMAP_THRESHOLD: 2**25}


@contextmanager
def reusing_memory() -> Iterator[None]:
    """Hand no memory back to the system until the block ends.

    glibc returns each large tensor as it is freed, and the system clears its pages again for the next. For a large
    network on a CPU, that is a third of the time. Other C libraries are left as they are.
    """
    if platform.libc_ver()[0] != "glibc":
        yield
        return
    libc = ctypes.CDLL(None)
    for option in _KEEPING.items():
        libc.mallopt(*option)
    try:
        yield
    finally:
        for option in _USUAL.items():
            libc.mallopt(*option)
        libc.malloc_trim(0)
