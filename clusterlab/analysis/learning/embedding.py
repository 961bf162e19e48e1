"""Euclidean coordinates and a reference sample for the learners, under any metric."""

import numpy as np

from clusterlab.geometry.axes import compute_principal_axes
from clusterlab.geometry.neighbors import query_nearest
from clusterlab.geometry.projections import compute_mds_layout
from clusterlab.geometry.space import MetricSpace
from clusterlab.runtime.array_types import FloatArray, IntArray

_MAX_AXES, _MAX_MDS_AXES = 100, 30
_AXES_SAMPLE_SIZE = 2000


def embed_rows(space: MetricSpace, queries: MetricSpace) -> FloatArray:
    """Project `queries` on the leading principal axes of `space`, whose total variance is 1.

    A metric without coordinates is embedded by multidimensional scaling.
    """
    sample = space.get_sample(_AXES_SAMPLE_SIZE)
    if not space.has_coordinates:
        total_variance = space.cache.get_or_compute(
            "scaling variance",
            lambda: compute_mds_layout(space, sample, _MAX_MDS_AXES).var(axis=0).sum(),
        )
        return compute_mds_layout(space, queries, _MAX_MDS_AXES) / np.sqrt(total_variance or 1.0)
    axes = space.cache.get_or_compute(
        "learning axes", lambda: compute_principal_axes(sample.points, _MAX_AXES)
    )
    axis_count = max(np.count_nonzero(axes.variances > 1e-12 * axes.variances[0]), 1)
    scale = np.sqrt(axes.variances.sum() or 1.0)
    return axes.project_points(queries.points)[:, :axis_count] / scale


def get_embedding(space: MetricSpace) -> FloatArray:
    """Return the cached `embed_rows` of `space` itself."""
    return space.cache.get_or_compute("learning embedding", lambda: embed_rows(space, space))


def get_nearest_references(space: MetricSpace, reference_rows: IntArray) -> IntArray:
    """Return, for each row of `space`, the index into `reference_rows` of the nearest one."""

    def find_nearest() -> IntArray:
        if len(reference_rows) == len(space):
            return np.argsort(reference_rows)
        return query_nearest(space.take_rows(reference_rows), space).rows[:, 0]

    return space.cache.get_or_compute(("references", reference_rows.tobytes()), find_nearest)


def compute_squared_distances(points: FloatArray, others: FloatArray) -> FloatArray:
    """Return shape (len(points), len(others))."""
    distances = points @ (-2 * others.T)
    distances += np.einsum("ij,ij->i", points, points)[:, None]
    distances += np.einsum("ij,ij->i", others, others)
    return np.maximum(distances, 0, out=distances)
