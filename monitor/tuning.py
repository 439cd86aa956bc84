"""Process settings for work that makes and drops millions of small objects."""

import ctypes
import gc
import sys

_M_TRIM_THRESHOLD, _M_MMAP_THRESHOLD = -1, -3


def tune_for_batches() -> None:
    """Call it once the modules and the long-lived state are loaded."""
    # Rows hold no cycles, so the collector would only walk them for nothing.
    gc.freeze()
    gc.set_threshold(200_000)
    # glibc would hand each batch's memory back to the kernel, and fault it in again for the next.
    if sys.platform == "linux" and (mallopt := getattr(ctypes.CDLL(None), "mallopt", None)):
        mallopt(_M_TRIM_THRESHOLD, 16 << 20)
        mallopt(_M_MMAP_THRESHOLD, 4 << 20)
