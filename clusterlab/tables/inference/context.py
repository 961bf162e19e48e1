"""Refine each column's inferred kind using the other columns of the table."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from clusterlab.runtime.formatting import format_value
from clusterlab.tables.cells.names import normalize_text
from clusterlab.tables.inference.kinds import (
    InferredColumn,
    build_code_column,
    build_id_column,
    infer_measure_or_constant,
)
from clusterlab.tables.inference.multiple_choice import parse_checkbox
from clusterlab.tables.inference.parsing import is_integral
from clusterlab.tables.metadata import IdType, Kind

_CHECKED_TOKENS = {"x", "y", "yes", "ja", "oui", "sí", "true", "checked", "selected", "✓", "✔", "☑"}
_MAX_CLASSES = 10


def refine_with_context(
    inferred: Sequence[InferredColumn], cells: Sequence[pd.Series], headers: Sequence[str]
) -> list[InferredColumn]:
    """Refine `inferred`, the results of inferring each column independently."""
    refined = list(inferred)
    for index, option in _find_checkboxes(inferred, headers).items():
        refined[index] = parse_checkbox(cells[index], option)
    for index in {0, len(refined) - 1} if len(refined) > 1 else ():
        if any(map(str.strip, headers)):
            refined[index] = (
                not headers[index].strip() and _infer_exported_index(refined[index])
            ) or refined[index]
        else:
            refined[index] = (
                _infer_class_column(refined, index)
                or _reinfer_serial_as_measure(refined, index)
                or refined[index]
            )
    for index, column in enumerate(inferred):
        for neighbor_index in (index - 1, index + 1) if column.kind == Kind.ID else ():
            if 0 <= neighbor_index < len(refined) and _is_id_suffix(
                refined[neighbor_index], column
            ):
                refined[neighbor_index] = build_id_column(
                    refined[neighbor_index].values, "a code, also part of the id beside it"
                )
    return refined


def _find_checkboxes(inferred: Sequence[InferredColumn], headers: Sequence[str]) -> dict[int, str]:
    """Map each checkbox column's index to its option, excluding constants with missing values."""
    missing_masks = {
        index: pd.isna(column.values)
        for index, column in enumerate(inferred)
        if column.kind == Kind.CONSTANT
    }
    missing_masks = {
        index: missing_mask
        for index, missing_mask in missing_masks.items()
        if 0 < missing_mask.sum() < len(missing_mask)
    }
    # A rarely rated item may also have a single distinct value.
    options = {
        index: format_value(inferred[index].values[np.argmin(missing_mask)])
        for index, missing_mask in missing_masks.items()
        if inferred[index].values.dtype.kind == "O"
        or (
            inferred[index].values.dtype.kind == "f"
            and (~missing_mask).sum() >= max(2, 0.02 * len(missing_mask))
        )
    }

    def is_checkbox(index: int, option: str) -> bool:
        neighbors = [
            neighbor_index
            for neighbor_index in range(index - 2, index + 3)
            if neighbor_index in options
            and (missing_masks[neighbor_index] != missing_masks[index]).any()
        ]
        if inferred[index].values.dtype.kind == "f":
            return option.isdigit() and len(neighbors) >= (1 if option == "1" else 2)
        return (
            bool(neighbors)
            or normalize_text(option) in _CHECKED_TOKENS
            or normalize_text(option) in normalize_text(headers[index])
        )

    return {index: option for index, option in options.items() if is_checkbox(index, option)}


def _get_code_values(column: InferredColumn) -> np.ndarray | None:
    """Return the values of `column` if they are non-negative integers with none
    missing, else None.
    """
    if column.kind == Kind.MEASURE and is_integral(column.values):
        return column.values if 0 <= column.values.min() <= column.values.max() < 1e15 else None
    return None


def _infer_exported_index(column: InferredColumn) -> InferredColumn | None:
    """Return `column` as row numbers if it is an index written by pandas or R,
    possibly filtered.
    """
    if (values := _get_code_values(column)) is None:
        return None
    unique_count = len(pd.unique(values))
    is_row_number = unique_count == len(values) or (
        values.min() == 0 and 2 * unique_count >= len(values)
    )
    return build_id_column(values, "row numbers", IdType.ROW_NUMBER) if is_row_number else None


def _infer_class_column(inferred: Sequence[InferredColumn], index: int) -> InferredColumn | None:
    """Return column `index` as a category if it holds class codes (1, 2, 3) of a
    headerless file.
    """

    def has_few_values(column: InferredColumn) -> bool:
        has_few_in_sample = len(pd.unique(column.values[:1000])) <= _MAX_CLASSES and is_integral(
            column.values
        )
        return has_few_in_sample and len(pd.unique(column.values)) <= min(
            _MAX_CLASSES, len(column.values) / 5
        )

    if (values := _get_code_values(inferred[index])) is None or not has_few_values(inferred[index]):
        return None
    other_measures = [
        column
        for column in inferred[:200]
        if column.kind == Kind.MEASURE and column is not inferred[index]
    ]
    if values.max() > _MAX_CLASSES or 4 * sum(map(has_few_values, other_measures)) > len(
        other_measures
    ):
        return None
    if len(other_measures) < 3 and (
        len(other_measures) < 2 or all(is_integral(column.values) for column in other_measures)
    ):
        return None  # Two node columns and one of small weights are an edge list.
    note = f"Column {index + 1} holds a few small whole numbers, and was taken for a known class."
    return replace(build_code_column(values, "codes for groups"), note=note)


def _reinfer_serial_as_measure(
    inferred: Sequence[InferredColumn], index: int
) -> InferredColumn | None:
    """Return a leading serial id as a measure if the next column holds integers of similar size."""
    if index or inferred[0].id_type != IdType.SERIAL or inferred[1].kind != Kind.MEASURE:
        return None
    values, next_values = np.asarray(inferred[0].values, np.float64), inferred[1].values
    is_similar = (next_values == np.floor(next_values)).all() and np.median(
        next_values
    ) / np.nanmedian(values) > 0.1
    return infer_measure_or_constant(values) if is_similar else None


def _is_id_suffix(numbers: InferredColumn, ids: InferredColumn) -> bool:
    """Return whether `numbers` are suffixes of `ids`, as 41007 is of the census id
    "0500000US41007".
    """
    if numbers.kind != Kind.MEASURE:
        return False
    rows = zip(numbers.values[:50].tolist(), ids.values[:50], strict=True)
    is_suffix = all(
        number >= 100 and str(identifier).endswith(format_value(number))
        for number, identifier in rows
    )
    return is_suffix and _get_code_values(numbers) is not None
