"""Detect angles and times of day, whose scales wrap around."""

import math
import re

import numpy as np

from clusterlab.tables.inference.cues import normalize_header

DEGREES, RADIANS, HOURS = 360.0, math.tau, 24.0
_ANGLE_PATTERN = re.compile(
    r"\b(?:dir|direction|bearing|heading|course|azimuth|aspect|angle|orientation|hue|phase|yaw"
    r"|theta|wd|wdir|winddir|deg|degrees?|rad|radians?|\w*richtung|winkel)\b(?! (?:[cfk]|days?)\b)"
)
_HOUR_PATTERN = re.compile(r"(?<!per )\bhour(?: of(?: the)? day)?$|^(?:hr|time of day)$")
_DURATION_PATTERN = re.compile(r"\b(?:duration|elapsed|spent|total|length|hours|hrs)\b")
_BIN_COUNT = 72


def detect_period(values: np.ndarray, header: str, unit: str) -> float:
    """Return the period at which `values` wrap around, or 0 if they are linear.

    They must fit in one turn, span over half of it, and reach its last quarter. `unit` is that
    of a column of times, else "".
    """
    words = normalize_header(header)
    if unit or _HOUR_PATTERN.search(words):
        period = HOURS * (unit in ("", "hours") and not _DURATION_PATTERN.search(words))
    else:
        period = DEGREES * bool(_ANGLE_PATTERN.search(words))
    if not period:
        return 0.0
    if re.search(r"\brad(?:ians?)?\b", words):
        period = RADIANS
    low, high = np.nanmin(values) / period, np.nanmax(values) / period
    start = -0.5 if low < 0 and period != HOURS else 0.0
    is_one_turn = start - 1e-3 <= low and start + 0.75 <= high <= start + 1 + 1e-3
    return period if is_one_turn and high - low > 0.5 else 0.0


def describe_period(period: float) -> str:
    return "a time of day" if period == HOURS else "an angle"


def find_cut_point(values: np.ndarray, period: float) -> float:
    """Return the point of the circle where `values` are sparsest; of equal points, the first."""
    bins = (values[np.isfinite(values)] % period * (_BIN_COUNT / period)).astype(int)
    counts = np.bincount(bins % _BIN_COUNT, minlength=_BIN_COUNT)
    offsets = np.arange(_BIN_COUNT)[:, None] - np.arange(_BIN_COUNT) - 0.5
    densities = np.exp(30 * (np.cos(offsets * math.tau / _BIN_COUNT) - 1)) @ counts
    # Evenly spread values are cut at 0, where their reader expects it.
    is_sparse = densities <= 1.25 * densities.min()
    return float(np.argmax(is_sparse) * period / _BIN_COUNT)


def format_circular_value(value: float, period: float) -> str:
    """Format `value` as a time such as 23:30, or as an angle."""
    if period == HOURS:
        return "{:02}:{:02}".format(*divmod(round(value * 60) % (24 * 60), 60))
    return f"{round(value) % 360}°" if period == DEGREES else f"{value % period:.2f}"


def to_unit_circle(values: np.ndarray, period: float) -> np.ndarray:
    """Return the cosines and sines of `values`, with shape (2, values)."""
    radians = values % period * (math.tau / period)
    return np.array([np.cos(radians), np.sin(radians)])


def from_unit_circle(points: np.ndarray, period: float) -> np.ndarray:
    """Return the direction, from 0 to `period`, of `points` with shape (points, 2)."""
    return np.arctan2(points[:, 1], points[:, 0]) * (period / math.tau) % period


def unwrap_values(values: np.ndarray, period: float, cut_point: float) -> np.ndarray:
    """Shift `values` by whole periods into [`cut_point`, `cut_point` + `period`)."""
    return values - period * np.floor((values - cut_point) / period)
