"""Encode an angle or a time of day as a point on a circle, so that 359° lies beside 1°."""

from dataclasses import dataclass

import numpy as np

from clusterlab.runtime.array_types import FloatArray
from clusterlab.tables.inference.circular import to_unit_circle


@dataclass(frozen=True, eq=False)
class CircularEncoder:
    index: int
    """The index of the input."""
    period: float
    center: FloatArray
    """The mean cosine and sine of the training values."""
    radius: float

    def transform(self, values: FloatArray) -> FloatArray:
        """Return two columns for input `index` of `values`, both NaN if it is missing."""
        return (to_unit_circle(values[:, self.index], self.period).T - self.center) * self.radius


def fit_circular_encoder(
    values: FloatArray, index: int, period: float, target_std: float
) -> CircularEncoder:
    """Fit two columns for input `index` whose variances sum to `target_std ** 2`."""
    points = to_unit_circle(values[:, index], period).T
    spread = np.sqrt(np.nanvar(points, axis=0).sum())
    radius = float(target_std / spread) if spread > 1e-9 else 1.0
    return CircularEncoder(index, period, np.nanmean(points, axis=0), radius)
