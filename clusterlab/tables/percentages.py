"""Convert the percentages of new rows to the scale of a reference table.

The text "34.7%" is read as 34.7, whereas a workbook stores the same cell as the number 0.347. A
column's percent scale is the value that stands for 100%: 100 with signs, and 1 with a cell format.
Plain numbers may have either scale.
"""

from collections.abc import Iterator, Mapping
from dataclasses import replace
from typing import NamedTuple

import numpy as np
import pandas as pd

from clusterlab.runtime.formatting import format_list
from clusterlab.tables.cells.strings import match_cells, to_string_array
from clusterlab.tables.inference.parsing import PERCENT_DIVISION_REMARK
from clusterlab.tables.metadata import Kind
from clusterlab.tables.table import Table

_SAMPLE_SIZE = 2000
_MAX_SCANNED_COLUMNS = 1000
"""Bounds the time that a reshape of a wide matrix spends looking for percentages."""
_MIN_BATCH_SIZE = 5
"""From this many values, their median is evidence of the scale."""


def get_percent_scale(table: Table, name: str) -> float:
    """Return the percent scale of most cells of the column `name`, or 0 if they are plain."""
    if table.column(name).kind != Kind.MEASURE:
        return 0
    rows = np.flatnonzero(table.frame[name].notna())[:_SAMPLE_SIZE]
    scales, counts = np.unique(_get_cell_scales(table, name, rows), return_counts=True)
    return float(scales[counts.argmax()]) if len(rows) else 0


def get_percent_scales(table: Table) -> dict[str, float]:
    """Return the percent scale of each column of `table` that has one."""
    names = sorted(_find_possible_percent_columns(table))[:_MAX_SCANNED_COLUMNS]
    return {name: scale for name in names if (scale := get_percent_scale(table, name))}


def convert_percent_scales(table: Table, target_scales: Mapping[str, float]) -> Table:
    """Convert the percentages of `table` to `target_scales`, before it is reshaped.

    The typed cells are replaced too, so that parsing them again keeps the scale.
    """
    converted_columns = {
        name: _rescale_values(table.frame[name].to_numpy(), is_fraction=scale == 1)
        for name, scale in (get_percent_scales(table) if target_scales else {}).items()
        if scale != target_scales.get(name, scale)
    }
    table = _replace_values(table, converted_columns)
    return replace(table, typed=_assign_columns(table.typed, converted_columns))


def match_percent_scale(table: Table, reference: Table) -> Table:
    """Convert the cells of `table` whose percent scale differs from that of `reference`.

    If either side is plain, they are converted only if that brings them closer to `reference`.
    """
    candidates = dict(_generate_candidates(table, reference))
    # Where both scales are within range, the median decides only if there is other evidence.
    has_evidence = any(
        candidate.is_certain or candidate.is_closer(use_median=False)
        for candidate in candidates.values()
    )
    converted_columns = {
        name: np.where(candidate.mask, candidate.rescaled, candidate.values)
        for name, candidate in candidates.items()
        if candidate.needs_rescaling(has_evidence)
    }
    return _replace_values(table, converted_columns)


def _rescale_values(values: np.ndarray, is_fraction: bool) -> np.ndarray:
    # Rounding removes the binary error of the product, so that known rows match exactly.
    return np.round(values * 100, 11) if is_fraction else np.round(values / 100, 13)


def _assign_columns(frame: pd.DataFrame, columns: Mapping[str, np.ndarray]) -> pd.DataFrame:
    frame = frame.copy(deep=False)
    for name, values in columns.items():
        frame[name] = values
    return frame


def _replace_values(table: Table, converted_columns: Mapping[str, np.ndarray]) -> Table:
    if not converted_columns:
        return table
    frame = _assign_columns(table.frame, converted_columns)
    note = (
        f"The percentages in {format_list(converted_columns)} were converted to the scale of the "
        "known rows (0.25 is 25%)."
    )
    return replace(table, frame=frame, notes=(*table.notes, note))


def _find_possible_percent_columns(table: Table) -> set[str]:
    """Return the measures that have a percent format or were typed as text."""
    text_names = {name for name, dtype in table.typed.dtypes.items() if dtype.kind not in "fiub"}
    return {
        column.name
        for column in table.columns
        if column.kind == Kind.MEASURE and (column.has_percent_format or column.name in text_names)
    }


def _get_cell_scales(table: Table, name: str, rows: np.ndarray) -> np.ndarray:
    """Return the percent scale of each of the `rows` of the column `name`; 0 if it is plain."""
    cells, scales = table.typed[name], np.full(len(rows), table.column(name).has_percent_format * 1)
    if cells.dtype.kind in "fiub":
        return scales
    texts = to_string_array(cells.iloc[rows])
    has_sign = match_cells(texts, r".*[%％].*")
    # Among fractions, the parser has already divided the cells with a sign by 100.
    is_divided = has_sign.any() and PERCENT_DIVISION_REMARK in table.column(name).note
    return np.ones_like(scales) if is_divided else np.where(has_sign, 100, scales)


class _Candidate(NamedTuple):
    """A column of new rows whose cells in `mask` may need the `rescaled` values."""

    values: np.ndarray
    rescaled: np.ndarray
    mask: np.ndarray
    scale: float
    """The percent scale of those cells, or 0 if they are plain."""
    known_scale: float
    known_values: np.ndarray

    @property
    def is_certain(self) -> bool:
        return bool(self.scale and self.known_scale)

    def needs_rescaling(self, has_evidence: bool) -> bool:
        """Return whether to rescale. `has_evidence` is whether another column is rescaled."""
        if self.is_certain:
            return True
        # Most plain numbers beside a cell format are the same fractions, so only the range counts.
        if 1 in (self.scale, self.known_scale):
            return self.is_closer(use_median=False)
        return self.is_closer(has_evidence or self.scale > 0 or self.mask.sum() >= _MIN_BATCH_SIZE)

    def is_closer(self, use_median: bool) -> bool:
        """Return whether the rescaled cells resemble `known_values` more than the others do.

        Compare the fractions within the known range. If they are similar and `use_median`,
        compare the median magnitudes of the nonzero values.
        """
        rescaled, current, known = (
            self.rescaled[self.mask],
            self.values[self.mask],
            self.known_values,
        )
        if not (known.any() and current.any() and rescaled.any()):
            return False
        margin = 0.2 * np.ptp(known)
        low, high = known.min() - min(margin, abs(known.min()) / 2), known.max() + margin
        rescaled_fraction, current_fraction = (
            np.mean((low <= values) & (values <= high)) for values in (rescaled, current)
        )
        if abs(rescaled_fraction - current_fraction) > 0.25:
            return bool(rescaled_fraction > current_fraction)
        rescaled_size, current_size, known_size = (
            np.log(np.median(np.abs(values[values != 0]))) for values in (rescaled, current, known)
        )
        return use_median and bool(abs(rescaled_size - known_size) < abs(current_size - known_size))


def _generate_candidates(table: Table, reference: Table) -> Iterator[tuple[str, _Candidate]]:
    possible_names = set().union(*map(_find_possible_percent_columns, (table, reference)))
    for column in reference.columns:
        if column.kind != Kind.MEASURE or (name := column.name) not in possible_names:
            continue
        if name not in table.frame or table.frame[name].dtype.kind != "f":
            continue
        known_scale, values = get_percent_scale(reference, name), table.frame[name].to_numpy()
        scales = _get_cell_scales(table, name, np.arange(len(table)))
        mask = (scales != known_scale) & ~np.isnan(values)
        if mask.any():
            scale = scales[mask].max()
            rescaled = _rescale_values(values, is_fraction=scale == 1 or known_scale == 100)
            known_values = reference.frame[name].dropna().to_numpy()
            mask &= scales == scale
            yield name, _Candidate(values, rescaled, mask, scale, known_scale, known_values)
