"""Exception handling for jobs on background threads."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager


@contextmanager
def log_exceptions(job_name: str) -> Iterator[None]:
    """Log and suppress any exception raised in the block, with `job_name` and the traceback."""
    try:
        yield
    except Exception:
        logging.getLogger("clusterlab").exception("%s failed.", job_name)
