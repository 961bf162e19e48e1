"""Declare which table rows the marks of a figure stand for.

In the app, a figure with links joins the selection: a click or a lasso selects the rows of its
marks, and the marks of selected rows are highlighted. Links are not part of the figure's JSON, so
they never reach an exported file.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import plotly.graph_objects as go

from clusterlab.runtime.array_types import IntArray


@dataclass(frozen=True, eq=False)
class RowLink:
    """Mark i of `trace` stands for the table positions `positions[starts[i] : stops[i]]`."""

    trace: Any
    positions: IntArray
    starts: IntArray
    stops: IntArray


def link_rows(figure: go.Figure, trace: Any, positions: IntArray) -> None:
    """Declare that mark i of `trace`, an element of `figure.data`, is table row `positions[i]`.

    A mark is a point, a bar, a region of a map, a vertex of a line or a row of a heat map.
    """
    starts = np.arange(len(positions))
    link_row_spans(figure, trace, positions, starts, starts + 1)


def link_row_groups(figure: go.Figure, trace: Any, groups: Sequence[IntArray]) -> None:
    """Declare that mark i of `trace` stands for all the table positions in `groups[i]`."""
    bounds = np.cumsum([0, *map(len, groups)])
    positions = np.concatenate([np.arange(0), *groups]).astype(np.int64)
    link_row_spans(figure, trace, positions, bounds[:-1], bounds[1:])


def link_row_spans(
    figure: go.Figure, trace: Any, positions: IntArray, starts: IntArray, stops: IntArray
) -> None:
    """Declare that mark i of `trace` stands for `positions[starts[i] : stops[i]]`."""
    figure._row_links = (*get_row_links(figure), RowLink(trace, positions, starts, stops))


def link_row_numbers(figure: go.Figure) -> None:
    """Link each trace whose "customdata" holds 1-based row numbers, as from `plot_scatter`."""
    for trace in figure.data:
        if trace.customdata is not None:
            link_rows(figure, trace, np.asarray(trace.customdata) - 1)


def get_row_links(figure: go.Figure) -> tuple[RowLink, ...]:
    return getattr(figure, "_row_links", ())
