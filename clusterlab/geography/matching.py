"""Find the column of a table that holds countries or US states."""

from dataclasses import dataclass
from weakref import WeakKeyDictionary

import numpy as np
import pandas as pd

from clusterlab.geography.atlas import Atlas, load_atlases
from clusterlab.runtime.array_types import IntArray
from clusterlab.tables import Kind, Role, Table

_MIN_REGIONS, _MAX_DISTINCT_NAMES, _MAX_COLUMNS = 4, 600, 50
_MIN_MATCHED_SHARE = 2 / 3
"""Below 1, because tables of countries also list aggregates such as "Euro area"."""
_MIN_TWO_LETTER_SHARE, _MIN_TWO_LETTER_REGIONS = 0.9, 8
"""Stricter, because 37% of all pairs of letters, such as initials, are country codes."""
_MAX_REPEATED_SHARE = 0.05
"""Tolerates a few rows for one region, such as "Congo" twice, in a table of regions."""
_NAME_KINDS = (Kind.ID, Kind.CATEGORY, Kind.TEXT)


@dataclass(frozen=True, eq=False)
class RegionColumn:
    name: str | None
    """None for the table's index."""
    atlas: Atlas
    region_indices: IntArray
    """For each table row, an index into `atlas.regions`, or -1."""
    labels: pd.Series
    """For each table row, its cell."""

    @property
    def region_count(self) -> int:
        return len(np.unique(self.region_indices[self.region_indices >= 0]))

    @property
    def is_one_row_per_region(self) -> bool:
        matched_count = int((self.region_indices >= 0).sum())
        return self.region_count >= (
            1 - _MAX_REPEATED_SHARE
        ) * matched_count and matched_count >= _MIN_MATCHED_SHARE * len(self.region_indices)


_columns_by_table: WeakKeyDictionary[Table, RegionColumn | None] = WeakKeyDictionary()


def find_region_column(table: Table) -> RegionColumn | None:
    """Return the column, or the index, that names the most regions. Ignored columns are skipped."""
    if table not in _columns_by_table:
        columns = [
            column
            for column in table.columns
            if column.kind in _NAME_KINDS and column.role != Role.IGNORE
        ]
        columns.sort(key=lambda column: column.role != Role.NAME)
        names = [*(column.name for column in columns[:_MAX_COLUMNS]), None]
        matches = filter(None, (match_column(table, name) for name in names))
        _columns_by_table[table] = max(matches, key=lambda match: match.region_count, default=None)
    return _columns_by_table[table]


def is_region_column(table: Table, name: str | None) -> bool:
    """Return whether column `name` (None for the index) gives each row its own country or state.

    Such row names are not personal data.
    """
    match = match_column(table, name)
    return match is not None and match.is_one_row_per_region


def match_column(table: Table, name: str | None) -> RegionColumn | None:
    """Match column `name` (None for the index) to the atlas that knows most of its values."""
    labels = table.frame.index.to_series() if name is None else table.frame[name]
    if labels.dtype.kind != "O" or labels.iloc[: 2 * _MAX_DISTINCT_NAMES].nunique() > (
        _MAX_DISTINCT_NAMES
    ):
        return None
    codes, levels = pd.factorize(labels)
    if not _MIN_REGIONS <= len(levels) <= _MAX_DISTINCT_NAMES:
        return None
    texts = [str(level).strip() for level in levels]
    # On a tie, as for the codes CA, DE, IN and PA, the first atlas wins.
    atlas, indices = max(
        ((atlas, _find_regions(atlas, texts)) for atlas in load_atlases()),
        key=lambda pair: (pair[1] >= 0).sum(),
    )
    is_two_letter = np.median([len(text) if text.isascii() else 3 for text in texts]) <= 2
    min_share, min_regions = (
        (_MIN_TWO_LETTER_SHARE, _MIN_TWO_LETTER_REGIONS)
        if is_two_letter
        else (_MIN_MATCHED_SHARE, _MIN_REGIONS)
    )
    match = RegionColumn(name, atlas, np.append(indices, -1)[codes], labels)
    return (
        match if (indices >= 0).mean() >= min_share and match.region_count >= min_regions else None
    )


def _find_regions(atlas: Atlas, names: list[str]) -> IntArray:
    return np.array([-1 if (index := atlas.find_region(name)) is None else index for name in names])
