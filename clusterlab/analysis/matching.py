"""Match the clusters of two analyses, and copy colors and custom names between the matches."""

from dataclasses import replace
from itertools import count
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from clusterlab.methods.numbering import Matches, match_clusters
from clusterlab.runtime.array_types import IntArray
from clusterlab.tables import Table

if TYPE_CHECKING:
    from clusterlab.analysis.result import Analysis

MIN_NAME_JACCARD = 0.4
"""The minimum Jaccard index with a previous cluster for its custom name to be inherited."""
_STRONG_COLOR_COUNT, _MIN_COLOR_JACCARD = 6, 0.5


def match_analyses(previous: Analysis, current: Analysis) -> Matches:
    """Match clusters on the rows that both analyses clustered, so that filters have no effect."""
    if previous.prepared is current.prepared:
        return match_clusters(previous.partition.labels, current.partition.labels)
    previous_labels, previous_table, current_table = (
        previous.clusters.to_numpy(),
        previous.table,
        current.table,
    )
    previous_labels = np.append(previous_labels, 0)[match_rows(current_table, previous_table)]
    shared_rows = current.prepared.rows
    if len(previous_table) == len(current_table):
        shared_rows = np.intersect1d(shared_rows, previous.prepared.rows, assume_unique=True)
    return (
        match_clusters(previous_labels[shared_rows], current.clusters.to_numpy()[shared_rows])
        if len(shared_rows)
        else {}
    )


def match_rows(source: Table, target: Table) -> IntArray:
    """Return the position in `target` of each row of `source`, or -1 if it has none.

    Rows match by position if the tables have the same sheet and length, else by their cells.
    """
    sheets = {table.reading and table.reading.sheet for table in (source, target)}
    if len(source) == len(target) and len(sheets) == 1:
        return np.arange(len(source))
    positions = pd.Series(np.arange(len(target)), _hash_rows(target))
    positions = positions[~positions.index.duplicated()]
    return positions.reindex(_hash_rows(source), fill_value=-1).to_numpy()


def _hash_rows(table: Table) -> pd.Index:
    return pd.Index(pd.util.hash_pandas_object(table.typed.astype("str"), index=False))


def compact_colors(analysis: Analysis, previous: Analysis) -> Analysis:
    """Replace the late colors that a refit inherited from a `previous` with more clusters.

    The end of the palette is pale and changes the marker. A color beyond the first k is kept only
    if it is among the first `_STRONG_COLOR_COUNT` and its cluster is still much the same.
    """
    if max(analysis.colors, default=-1) < analysis.k:
        return analysis
    matches = match_analyses(previous, analysis)
    free_colors = (color for color in range(analysis.k) if color not in analysis.colors)
    colors = []
    for number, color in enumerate(analysis.colors, 1):
        similarity = matches[number][1] if number in matches else 0.0
        is_same = similarity >= _MIN_COLOR_JACCARD and color < _STRONG_COLOR_COUNT
        is_unchanged = similarity == 1 and analysis.k == previous.k
        colors.append(color if color < analysis.k or is_same or is_unchanged else next(free_colors))
    return replace(analysis, palette_indices=tuple(colors))


def inherit_names_and_colors(analysis: Analysis, previous: Analysis) -> Analysis:
    """Give each cluster of `analysis` the color and custom name of its match in `previous`."""
    matches, previous_colors = match_analyses(previous, analysis), previous.colors
    inherited_colors = {new: previous_colors[old - 1] for new, (old, _) in matches.items()}
    used_colors = set(inherited_colors.values())
    unused_colors = (color for color in count() if color not in used_colors)
    names = {
        new: previous.custom_names[old]
        for new, (old, similarity) in matches.items()
        if old in previous.custom_names and similarity >= MIN_NAME_JACCARD
    }
    colors = tuple(
        inherited_colors[number] if number in inherited_colors else next(unused_colors)
        for number in range(1, analysis.k + 1)
    )
    custom_names = {**analysis.custom_names, **names}
    return replace(analysis, palette_indices=colors, custom_names=custom_names)
