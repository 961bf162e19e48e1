"""Return freed memory to the operating system, which allocators do not do by default."""

import ctypes
import gc
import os
import platform

_M_TRIM_THRESHOLD, _M_MMAP_THRESHOLD, _M_ARENA_MAX = -1, -3, -8


def configure_allocators() -> None:
    """Use a single malloc arena. Call this before any thread starts or Arrow is imported.

    glibc creates per-thread arenas and fully trims only the main one, and Arrow's allocator retains
    the memory of finished threads. Streamlit starts a thread for each script run.
    """
    if platform.libc_ver()[0] == "glibc":
        mallopt = ctypes.CDLL(None).mallopt
        mallopt(_M_ARENA_MAX, 1)
        # Allocate scratch arrays on the heap, which is faster than mapping new pages.
        mallopt(_M_MMAP_THRESHOLD, 2**25)
        mallopt(_M_TRIM_THRESHOLD, 2**27)
        os.environ.setdefault("ARROW_DEFAULT_MEMORY_POOL", "system")


def release_free_memory() -> None:
    """Collect garbage, and return the free pages of Arrow and the heap."""
    import pyarrow

    gc.collect()
    pyarrow.default_memory_pool().release_unused()
    if platform.libc_ver()[0] == "glibc":
        ctypes.CDLL(None).malloc_trim(0)
