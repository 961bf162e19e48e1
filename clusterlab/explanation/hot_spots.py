"""Compute the center, radius and compass direction of geographic clusters."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from clusterlab.explanation.profiles import Profile
from clusterlab.explanation.traits import format_number
from clusterlab.geometry.distances import EARTH_RADIUS
from clusterlab.preparation import PreparedData
from clusterlab.runtime.array_types import FloatArray
from clusterlab.tables.table import Kind

_COMPASS_DIRECTIONS = (
    ("North-west", "North", "North-east"),
    ("West", "Centre", "East"),
    ("South-west", "South", "South-east"),
)


@dataclass(frozen=True)
class HotSpot:
    latitude: float
    longitude: float
    radius: float
    """Distance from the center, in meters, that contains 90% of the rows."""
    direction: str
    """The compass region of the map that contains the center."""

    @property
    def position(self) -> str:
        latitude_suffix, longitude_suffix = (
            "S" if self.latitude < 0 else "N",
            "W" if self.longitude < 0 else "E",
        )
        return (
            f"{abs(self.latitude):.4f}° {latitude_suffix}, "
            f"{abs(self.longitude):.4f}° {longitude_suffix}"
        )


def compute_hot_spots(prepared: PreparedData, profile: Profile) -> list[HotSpot]:
    """Return the center and radius of each profiled geographic cluster, largest first."""
    kinds = [prepared.table.column(trait.column).kind for trait in profile.traits[:2]]
    latitudes, longitudes = np.radians(
        profile.values[[kinds.index(Kind.LATITUDE), kinds.index(Kind.LONGITUDE)]]
    )
    # Averaging unit vectors is also correct across the antimeridian.
    unit_vectors = np.nan_to_num(
        [
            np.cos(latitudes) * np.cos(longitudes),
            np.cos(latitudes) * np.sin(longitudes),
            np.sin(latitudes),
        ]
    )
    sample = profile.sample
    extent = _MapExtent.from_unit_vectors(unit_vectors[:, np.abs(unit_vectors).any(axis=0)])
    return [
        _compute_hot_spot(unit_vectors[:, sample.get_group_slice(cluster)], extent)
        for cluster in range(1, profile.k + 1)
    ]


class _MapExtent(NamedTuple):
    """The bounding box of all locations, in radians."""

    meridian: float
    """Reference longitude within the data, which avoids wrapping at the antimeridian."""
    midpoint: FloatArray
    half_size: FloatArray

    @classmethod
    def from_unit_vectors(cls, unit_vectors: FloatArray) -> _MapExtent:
        meridian = float(np.arctan2(unit_vectors[1].sum(), unit_vectors[0].sum()))
        angles = _to_angles(unit_vectors, meridian)
        low, high = angles.min(axis=1), angles.max(axis=1)
        return cls(meridian, (low + high) / 2, (high - low) / 2)

    def get_direction(self, center: FloatArray) -> str:
        """Name the cell of a 3 x 3 grid that contains `center`. A narrow axis is not divided."""
        axis_scale = np.array([1.0, np.cos(self.midpoint[0])])
        half_size = self.half_size * axis_scale
        offset = (_to_angles(center, self.meridian) - self.midpoint) * axis_scale
        north, east = np.sign(offset) * (
            np.abs(offset) > np.maximum(half_size, half_size.max() / 3) / 3
        )
        return _COMPASS_DIRECTIONS[1 - int(north)][1 + int(east)]


def _to_angles(unit_vectors: FloatArray, meridian: float = 0.0) -> FloatArray:
    """Convert `unit_vectors` to latitude and longitude east of `meridian`, in radians."""
    longitudes = (np.arctan2(unit_vectors[1], unit_vectors[0]) - meridian + np.pi) % (
        2 * np.pi
    ) - np.pi
    return np.array([np.arcsin(unit_vectors[2].clip(-1, 1)), longitudes])


def _compute_hot_spot(unit_vectors: FloatArray, extent: _MapExtent) -> HotSpot:
    center = _normalize_vector(unit_vectors.sum(axis=1))
    distances = np.sort(_convert_chords_to_meters(unit_vectors.T - center))
    latitude, longitude = np.degrees(_to_angles(center)).tolist()
    return HotSpot(
        latitude,
        longitude,
        distances[int(np.ceil(0.9 * len(distances))) - 1],
        extent.get_direction(center),
    )


def _normalize_vector(vector: FloatArray) -> FloatArray:
    return vector / (np.sqrt(vector @ vector) or 1.0)


def _convert_chords_to_meters(chords: FloatArray) -> FloatArray:
    return 2 * EARTH_RADIUS * np.arcsin((np.sqrt((chords**2).sum(axis=-1)) / 2).clip(0, 1))


def format_distance(meters: float) -> str:
    rounded = float(f"{meters:.2g}")
    return f"{rounded:.0f} m" if rounded < 1000 else f"{format_number(rounded / 1000)} km"
