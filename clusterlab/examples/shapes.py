"""Seeded generators of 2D points with ground-truth groups."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from clusterlab.runtime.array_types import FloatArray, IntArray


@dataclass(frozen=True)
class Shape:
    title: str
    k: int
    noise: float
    """Default standard deviation of the Gaussian noise."""
    compute_points: Callable[[IntArray, FloatArray, FloatArray], np.ndarray]
    """Map group labels, uniform draws (2, n) and noise draws (2, n) to complex coordinates."""

    def generate_points(self, size: int, noise: float, seed: int) -> tuple[FloatArray, IntArray]:
        rng, groups = np.random.default_rng(seed), np.arange(size) % self.k
        points = self.compute_points(groups, rng.random((2, size)), rng.normal(0, noise, (2, size)))
        return np.column_stack([points.real, points.imag]), groups


def _compute_blob_points(groups: IntArray, _: FloatArray, noise_draws: FloatArray) -> np.ndarray:
    return np.array([0, 6 + 1j, 2 + 6j, 7 + 7j])[groups] + noise_draws[0] + 1j * noise_draws[1]


def _compute_ring_points(
    groups: IntArray, uniform_draws: FloatArray, noise_draws: FloatArray
) -> np.ndarray:
    return (0.4 + 0.6 * groups + noise_draws[0]) * np.exp(2j * np.pi * uniform_draws[0])


def _compute_moon_points(
    groups: IntArray, uniform_draws: FloatArray, noise_draws: FloatArray
) -> np.ndarray:
    return (1 - 2 * groups + noise_draws[0]) * np.exp(1j * np.pi * uniform_draws[0]) + groups * (
        1 + 0.5j
    )


SHAPES = {
    "blobs": Shape("Blobs", 3, 0.8, _compute_blob_points),
    "overlapping": Shape("Overlapping blobs", 4, 1.6, _compute_blob_points),
    "rings": Shape("Two rings", 2, 0.04, _compute_ring_points),
    "moons": Shape("Moons", 2, 0.06, _compute_moon_points),
    "stretched": Shape(
        "Stretched blobs",
        3,
        0.4,
        lambda groups, _, noise: (8 * noise[0] + 1j * (noise[1] + 3 * groups)) * (2 + 1j),
    ),
    "unequal": Shape(
        "Unequal blobs",
        3,
        0.8,
        lambda groups, draws, noise: _compute_blob_points(
            groups, draws, noise * 2.2 ** (1.0 - groups)
        ),
    ),
    "uniform": Shape(
        "No structure",
        1,
        0.01,
        lambda _, draws, noise: draws[0] + noise[0] + 1j * (draws[1] + noise[1]),
    ),
}
