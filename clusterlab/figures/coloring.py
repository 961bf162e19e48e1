"""Group rows by the values of a column, to color a plot by it."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd
from plotly.colors import sample_colorscale

from clusterlab.explanation.traits import format_number
from clusterlab.figures.style import COLORS, GRAY, SYMBOLS, Legend, escape_text
from clusterlab.runtime.array_types import IntArray
from clusterlab.runtime.formatting import format_value
from clusterlab.tables import Kind, Table

_BIN_COUNT = 6
_MAX_LEVELS = 12


@dataclass(frozen=True)
class ValueLegend(Legend):
    """The legend of a column's levels or ranges. Group 0 holds all other rows."""

    colors: Sequence[str]
    remainder_name: str
    column: str

    def format_name(self, cluster: int) -> str:
        return escape_text(self.names[cluster - 1], 30) if cluster else self.remainder_name

    def format_entry(self, cluster: int) -> str:
        return self.format_name(cluster)

    def tabulate(self, clusters: IntArray) -> pd.DataFrame:
        return pd.DataFrame({self.column: np.array([self.remainder_name, *self.names])[clusters]})

    def get_color(self, cluster: int) -> str:
        return self.colors[cluster - 1] if cluster else GRAY

    def get_symbol(self, cluster: int) -> str:
        return SYMBOLS[0]


@dataclass(frozen=True, eq=False)
class Coloring:
    groups: IntArray
    """For each row, its 1-based entry in `legend`, or 0."""
    legend: Legend
    column: str | None = None
    """None if the groups are the clusters."""


def group_by_column(table: Table, name: str, positions: IntArray) -> Coloring:
    """Group the rows at `positions` by column `name`: numbers by quantile, others by level."""
    values, kind = table.frame[name].iloc[positions], table.column(name).kind
    remainder_name = "Blank"
    if values.dtype.kind in "fM":
        groups, names = _bin_by_quantile(values, kind)
    else:
        codes, levels = pd.factorize(values, sort=True)
        counts = np.bincount(codes[codes >= 0], minlength=len(levels))
        kept_codes = np.sort(np.argsort(-counts, kind="stable")[:_MAX_LEVELS])
        groups_by_code = np.zeros(len(levels) + 1, np.int64)
        groups_by_code[kept_codes] = np.arange(1, len(kept_codes) + 1)
        groups, names = groups_by_code[codes], [format_value(levels[i]) for i in kept_codes]
        if len(levels) > _MAX_LEVELS:
            remainder_name = "Other or blank" if (codes < 0).any() else "Other"
    is_ordered = values.dtype.kind in "fM" or kind == Kind.ORDERED
    colors = _sample_sequential_colors(len(names)) if is_ordered else COLORS
    return Coloring(
        groups, ValueLegend(names, range(len(names)), colors, remainder_name, name), name
    )


def _bin_by_quantile(values: pd.Series, kind: Kind) -> tuple[IntArray, list[str]]:
    """Return bins of about equal counts, and their ranges. Equal values share a bin."""
    is_present = values.notna().to_numpy()
    present_values = values.to_numpy()[is_present]
    distinct_values, counts = np.unique(present_values, return_counts=True)
    if len(distinct_values) > _MAX_LEVELS:
        bins = (np.cumsum(counts) - counts) * _BIN_COUNT // len(present_values)
    else:
        bins = np.arange(len(distinct_values))
    first_indices, bin_sizes = np.unique(bins, return_index=True, return_counts=True)[1:]
    lows, highs = distinct_values[first_indices], distinct_values[first_indices + bin_sizes - 1]
    groups = np.zeros(len(values), np.int64)
    groups[is_present] = np.searchsorted(lows, present_values, side="right")

    def format_bound(value: np.generic) -> str:
        if kind == Kind.DATE:
            return str(pd.Timestamp(value).date())
        if kind == Kind.YEAR:
            return format_value(float(value))
        return format_number(float(value), float(highs[-1] - lows[0]) / 10 or np.inf)

    names = [
        " to ".join(dict.fromkeys(map(format_bound, bounds)))
        for bounds in zip(lows, highs, strict=True)
    ]
    return groups, names


def _sample_sequential_colors(count: int) -> list[str]:
    """Return `count` hex colors from light to dark, all legible on white and on black."""
    samples = sample_colorscale("Viridis", np.linspace(0.95, 0.12, count), colortype="tuple")
    return ["#" + bytes(round(255 * channel) for channel in rgb).hex() for rgb in samples]
