"""The shapes available in lessons: the example shapes plus two for teaching."""

import numpy as np

from clusterlab.examples import shapes
from clusterlab.examples.shapes import Shape
from clusterlab.runtime.array_types import FloatArray, IntArray

_SEVEN_BLOB_CENTERS = np.array([0, 5 + 1j, 11, 17 + 1j, 2 + 7j, 9 + 6j, 15 + 8j])
_OUTLIER_FRACTION = 0.15


def _compute_moons_with_outliers(
    groups: IntArray, uniform_draws: FloatArray, noise_draws: FloatArray
) -> np.ndarray:
    outliers = (
        3.6 * uniform_draws[0] - 1.3 + 1j * (2.1 * uniform_draws[1] / _OUTLIER_FRACTION - 0.8)
    )
    moons = shapes.SHAPES["moons"].compute_points(groups, uniform_draws, noise_draws)
    return np.where(uniform_draws[1] < _OUTLIER_FRACTION, outliers, moons)


SHAPES = shapes.SHAPES | {
    "seven": Shape(
        "Seven blobs",
        7,
        0.7,
        lambda groups, _, noise: _SEVEN_BLOB_CENTERS[groups] + noise[0] + 1j * noise[1],
    ),
    "strays": Shape("Moons and strays", 2, 0.06, _compute_moons_with_outliers),
}
