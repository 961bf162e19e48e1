"""Linkage distances computed directly from their textbook definitions."""

import numpy as np

from clusterlab.lessons.settings import Select
from clusterlab.runtime.array_types import FloatArray

LINKAGE_DESCRIPTIONS = {
    "average": ("Average", "the mean distance between their points"),
    "single": ("Nearest points (single)", "the distance between their nearest points"),
    "complete": ("Furthest points (complete)", "the distance between their furthest points"),
    "centroid": ("Centres (centroid)", "the distance between their centres"),
    "ward": ("Added spread (Ward)", "Ward's measure of the spread that the merge adds"),
}
CENTROID_LINKAGES = ("centroid", "ward")
LINKAGE = Select(
    "linkage",
    "Distance between clusters",
    {name: title for name, (title, _) in LINKAGE_DESCRIPTIONS.items()},
    "Also called the linkage.",
)


def compute_linkage_distance(
    distances: FloatArray, first_rows: list[int], second_rows: list[int], linkage: str
) -> float:
    """Return the distance between two clusters. Centroid and Ward need Euclidean `distances`."""
    cross_distances = distances[np.ix_(first_rows, second_rows)]
    if linkage not in CENTROID_LINKAGES:
        summaries = {
            "single": cross_distances.min(),
            "complete": cross_distances.max(),
            "average": cross_distances.mean(),
        }
        return float(summaries[linkage])
    within_mean_squares = sum(
        np.mean(distances[np.ix_(rows, rows)] ** 2) for rows in (first_rows, second_rows)
    )
    squared_distance = max(np.mean(cross_distances**2) - within_mean_squares / 2, 0)
    size_factor = (
        2 * len(first_rows) * len(second_rows) / (len(first_rows) + len(second_rows))
        if linkage == "ward"
        else 1
    )
    return float(np.sqrt(squared_distance * size_factor))


def get_linkage_segments(
    first_points: FloatArray, second_points: FloatArray, linkage: str
) -> tuple[FloatArray, FloatArray]:
    """Return the start and end points of the segments that `linkage` measures."""
    if linkage in CENTROID_LINKAGES:
        return first_points.mean(axis=0, keepdims=True), second_points.mean(axis=0, keepdims=True)
    starts, ends = (
        first_points.repeat(len(second_points), axis=0),
        np.tile(second_points, (len(first_points), 1)),
    )
    if linkage == "average":
        return starts, ends
    lengths = np.hypot(*(ends - starts).T)
    selected_indices = [lengths.argmin() if linkage == "single" else lengths.argmax()]
    return starts[selected_indices], ends[selected_indices]
