"""Deterministic, bounded sampling of indices."""

import numpy as np
from numpy.typing import NDArray


def sample_evenly_spaced_indices(count: int, max_count: int) -> NDArray[np.int64]:
    """Return at most `max_count` evenly spaced indices from `range(count)`."""
    sample_size = min(count, max_count)
    return (2 * np.arange(sample_size) + 1) * count // (2 * max(sample_size, 1))
