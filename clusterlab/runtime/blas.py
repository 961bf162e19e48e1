"""Limit BLAS to one thread in processes that clusterlab starts."""

import os

_THREAD_COUNT_VARIABLES = ("OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS", "VECLIB_MAXIMUM_THREADS")


def limit_blas_threads() -> None:
    """Default the BLAS thread count to 1. Call this before NumPy is imported.

    clusterlab's thread pool already uses every core, and idle BLAS threads would busy-wait.
    """
    for name in _THREAD_COUNT_VARIABLES:
        os.environ.setdefault(name, "1")
