"""Format numbers for lesson text."""

import numpy as np

from clusterlab.explanation.traits import format_number
from clusterlab.runtime.array_types import FloatArray, IntArray


def format_quantity(value: float) -> str:
    return format_number(round(value, 9) + 0.0).replace("-", "−")


def format_score(value: float) -> str:
    return f"{value:z.2f}".replace("-", "−")


def format_matrix(
    values: FloatArray, decimals: int = 2, strip_zeros: bool = False
) -> list[list[str]]:
    """Format `values` to `decimals` places, with more places if all magnitudes are below 1."""
    max_magnitude = np.abs(values).max(initial=0)
    decimals += int(np.clip(-np.floor(np.log10(max_magnitude or 1.0)), 0, 12))
    cells = [[f"{value:z.{decimals}f}" for value in row] for row in values.tolist()]
    if strip_zeros:
        cells = [[cell.rstrip("0").rstrip(".") for cell in row] for row in cells]
    return [[cell.replace("-", "−") for cell in row] for row in cells]


def format_cluster_sizes(labels: IntArray) -> str:
    return ", ".join(map(str, np.bincount(labels[labels >= 0]))) or "none"


def format_point(point: FloatArray) -> str:
    return f"({format_quantity(round(point[0], 2))}, {format_quantity(round(point[1], 2))})"
