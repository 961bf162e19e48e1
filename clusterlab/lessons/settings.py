"""Lesson settings. Each parses its value from an untrusted URL query parameter."""

import math
import re
from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from clusterlab.runtime.array_types import FloatArray
from clusterlab.runtime.errors import ClusterlabError

Coordinates = tuple[tuple[float, float], ...]
MAX_COORDINATE = 1e6
"""The maximum absolute coordinate of a placed point."""


@dataclass(frozen=True)
class Number:
    """A numeric slider setting. Its value has the type of `default`."""

    key: str
    label: str
    default: float
    low: float
    high: float
    step: float = 1
    help: str | None = None
    uses_number_input: bool = False
    """Whether to show a number input instead of a slider, for values of any magnitude."""

    def parse_query(self, text: str | None) -> float:
        try:
            value = float(text or "")
        except ValueError:
            return self.default
        if math.isnan(value):
            return self.default
        step_count = round((min(max(value, self.low), self.high) - self.low) / self.step)
        return type(self.default)(round(min(self.low + step_count * self.step, self.high), 6))


@dataclass(frozen=True)
class Select:
    key: str
    label: str
    titles: Mapping[str, str]
    help: str | None = None
    default: str | None = None
    """None selects the first key of `titles`."""

    def parse_query(self, text: str | None) -> str:
        default = self.default or next(iter(self.titles))
        return text if text is not None and text in self.titles else default


@dataclass(frozen=True)
class Text:
    """A free-text setting. In a query parameter, `~` encodes a newline."""

    key: str
    label: str
    max_length: int = 200
    help: str | None = None
    placeholder: str | None = None

    def parse_query(self, text: str | None) -> str:
        return (text or "")[: self.max_length].replace("~", "\n")

    @staticmethod
    def format_query(text: str) -> str:
        return "~".join(text.replace("~", "-").strip("\r\n").splitlines())


@dataclass(frozen=True)
class PointList:
    """Points that are clicked, dragged or typed. Encoded in a query parameter as `1_2~3.5_4`."""

    key: str
    label: str
    max_points: int
    depends_on: tuple[str, ...] = ()
    """Keys of the settings whose change resets these points to their defaults."""

    def parse_query(self, text: str | None) -> Coordinates:
        try:
            return self.parse_lines((text or "").replace("_", " ").replace("~", "\n"))
        except ClusterlabError:
            return ()

    def parse_lines(self, text: str) -> Coordinates:
        """Parse one point per line of `text`, such as `3, 4.5`."""
        lines = [line for line in text.splitlines() if line.strip()]
        if len(lines) > self.max_points:
            raise ClusterlabError(
                f"That is {len(lines):,} points, and there is room for {self.max_points}. "
                "Remove some."
            )
        return tuple(_parse_point(line) for line in lines)

    @staticmethod
    def format_query(coordinates: Coordinates) -> str:
        return "~".join(f"{x:.10g}_{y:.10g}" for x, y in coordinates)


Setting = Number | Select | Text | PointList


def _parse_point(line: str) -> tuple[float, float]:
    try:
        x, y = map(float, re.split(r"[\s,;]+", line.strip(" \t()")))
    except ValueError:
        x = y = math.nan
    if not (abs(x) <= MAX_COORDINATE and abs(y) <= MAX_COORDINATE):
        raise ClusterlabError(
            f"“{line[:40]}” is not a point. Type two numbers on each line, such as 3, 4.5, "
            f"between −{MAX_COORDINATE:,.0f} and {MAX_COORDINATE:,.0f}."
        )
    return round(x, 3), round(y, 3)


def build_k_setting(default: int, low: int = 1, high: int = 8) -> Number:
    return Number("k", "Clusters (k)", default, low, high)


def build_start_setting(default: int) -> Number:
    return Number("start", "Random start", default, 1, 30, help="Each number is another draw.")


def get_points_or_default(points: Coordinates, default: ArrayLike) -> FloatArray:
    """Return `points` if it has the same length as `default`, else `default`."""
    default_points = np.array(default, dtype=float)
    return np.array(points) if len(points) == len(default_points) else default_points
