"""Detect and apply matrix layouts: distances, affinities, ratings, series and counts.

`frame` is a table's parsed values, and `typed` its original cells.
"""

from dataclasses import replace

import numpy as np
import pandas as pd

from clusterlab.runtime.errors import ClusterlabError
from clusterlab.runtime.formatting import format_count
from clusterlab.tables.cells.names import normalize_text
from clusterlab.tables.inference.counts import find_count_columns, is_sparse_count_table
from clusterlab.tables.inference.kinds import infer_measure_or_constant, to_labels
from clusterlab.tables.inference.parsing import to_numbers
from clusterlab.tables.inference.periods import find_dated_headers, parse_periods
from clusterlab.tables.inference.roles import assign_default_roles
from clusterlab.tables.metadata import Column, Kind, Layout, Role

Columns = tuple[Column, ...]

LAYOUT_NOTES = {
    Layout.DISTANCES: "The table is square and was taken to hold distances between its rows.",
    Layout.AFFINITIES: "The table is square and was taken to hold similarities between its rows.",
    Layout.RATINGS: "The table was taken to hold ratings: a blank means “not rated”, not zero.",
    Layout.SERIES: "The columns are periods, so each row was taken to be a series over time.",
    Layout.COUNTS: "The table was taken to hold counts, so rows are compared by their mix, "
    "not by their total.",
}
_LAYOUT_REASONS = {
    Layout.DISTANCES: "distances to one row",
    Layout.AFFINITIES: "similarities to one row",
    Layout.RATINGS: "ratings of one item",
    Layout.SERIES: "one period of a series",
    Layout.COUNTS: "counts of one kind",
}
_MIN_ITEMS = 5


def detect_layout(columns: Columns, frame: pd.DataFrame, typed: pd.DataFrame) -> Layout:
    if square_layout := _detect_square_layout(columns, frame, typed):
        return square_layout
    if find_dated_headers([column.name for column in columns if column.role == Role.CLUSTER]):
        is_numeric = len(_find_period_columns(columns, frame)) > 1
        return Layout.SERIES if is_numeric else Layout.RECORDS
    if is_sparse_count_table(columns, frame):
        return Layout.COUNTS
    return Layout.RATINGS if _is_ratings_table(columns, frame) else Layout.RECORDS


def apply_layout(
    layout: Layout, columns: Columns, frame: pd.DataFrame, typed: pd.DataFrame
) -> tuple[Columns, pd.DataFrame]:
    """Return `columns` and `frame` under `layout`.

    In a matrix layout only the matrix is clustered.
    """
    if layout == Layout.RECORDS:
        return assign_default_roles(
            [_reset_measure_column(column, frame) for column in columns], frame
        ), frame
    if layout == Layout.RATINGS:
        names, label_column = _find_item_columns(columns, frame), None
        if len(names) < 2:
            raise ClusterlabError(
                "A table of ratings needs a column of numbers for each item, and at least two "
                f"items; this one has {format_count(len(names), 'such column')}."
            )
        values = _extract_matrix(frame, names)
    elif layout == Layout.SERIES:
        names, label_column = _find_period_columns(columns, frame), None
        if len(names) < 2:
            raise ClusterlabError(
                "Series need a column of numbers for each period, and at least two periods; this "
                f"table has {format_count(len(names), 'such column')}. "
                "If each period has a row of its "
                "own, change the shape to one row for each series."
            )
        values = _extract_matrix(frame, names)
    elif layout == Layout.COUNTS:
        names, label_column = find_count_columns(columns), None
        if len(names) < 2:
            raise ClusterlabError(
                "A table of counts needs at least two columns of numbers that are used to "
                f"cluster; this one has {format_count(len(names), 'such column')}."
            )
        values = _extract_matrix(frame, names)
    elif square_block := _find_square_block(columns, frame, typed):
        names, label_column = square_block
        values = _complete_matrix(_extract_matrix(frame, names), layout, names)
    else:
        raise ClusterlabError(
            f"A table of {layout} needs one column of numbers for each row, but this one has "
            f"{format_count(len(frame), 'row')} and "
            f"{format_count(len(_find_numeric_columns(columns, frame)), 'column')} "
            "of numbers. Remove the extra ones, or keep it as an ordinary table."
        )
    block = pd.DataFrame(values, index=frame.index, columns=names, copy=False)
    frame = pd.concat([frame.drop(columns=names), block], axis=1)[frame.columns]
    if label_column:
        frame[label_column] = to_labels(typed[label_column])

    def assign_role(column: Column) -> Column:
        if column.name in block:
            block_column = replace(
                column, kind=Kind.MEASURE, role=Role.CLUSTER, levels=(), option=""
            )
            return replace(block_column, reason=_LAYOUT_REASONS[layout], role_chosen=False)
        if column.name == label_column:
            return Column(label_column, column.header, Kind.ID, Role.NAME, "the names of the rows")
        if label_column and column.role == Role.NAME:
            return replace(column, role=Role.IGNORE)
        return replace(column, role=Role.DESCRIBE) if column.role == Role.CLUSTER else column

    return tuple(map(assign_role, columns)), frame


def _reset_measure_column(column: Column, frame: pd.DataFrame) -> Column:
    if column.kind != Kind.MEASURE:
        return column
    inferred = infer_measure_or_constant(frame[column.name].to_numpy())
    return replace(column, kind=inferred.kind, reason=inferred.reason, role_chosen=False)


def _find_numeric_columns(columns: Columns, frame: pd.DataFrame) -> list[str]:
    return [
        candidate.name
        for candidate in columns
        if candidate.kind == Kind.MEASURE
        or (
            candidate.kind not in (Kind.DATE, Kind.TEXT)
            and to_numbers(frame[candidate.name]) is not None
        )
    ]


def _extract_matrix(frame: pd.DataFrame, names: list[str]) -> np.ndarray:
    return np.array([to_numbers(frame[name]) for name in names]).T


def _find_square_block(
    columns: Columns, frame: pd.DataFrame, typed: pd.DataFrame
) -> tuple[list[str], str | None] | None:
    """Return one numeric column name per row, in row order, and the row label column; else None."""
    if len(columns) < len(frame):
        return None
    numeric_names, first_name = _find_numeric_columns(columns, frame), columns[0].name
    has_row_numbers = len(numeric_names) == len(frame) + 1 and numeric_names[0] == first_name
    names = _match_columns_to_rows(typed, numeric_names) or (
        numeric_names[1:] if has_row_numbers else numeric_names
    )
    return (
        (names, None if first_name in names else first_name) if len(names) == len(frame) else None
    )


def _match_columns_to_rows(typed: pd.DataFrame, numeric_names: list[str]) -> list[str] | None:
    """Return the `numeric_names` that equal the row labels, if all rows match in order.

    Else None.
    """
    for labels in (typed.iloc[:, 0], typed.index.to_series()):
        row_labels = dict.fromkeys(normalize_text(str(label)) for label in to_labels(labels))
        names = [name for name in numeric_names if normalize_text(name) in row_labels]
        if len(names) == len(typed) and list(map(normalize_text, names)) == list(row_labels):
            return names
    return None


def _detect_square_layout(
    columns: Columns, frame: pd.DataFrame, typed: pd.DataFrame
) -> Layout | None:
    square_block = (
        _find_square_block(columns, frame, typed) if 3 <= len(frame) >= len(columns) - 10 else None
    )
    if square_block is None:
        return None
    values = _extract_matrix(frame, square_block[0])
    has_matching_labels = (
        _match_columns_to_rows(typed, square_block[0]) is not None and square_block[0][0] != "0"
    )
    off_diagonal = ~np.eye(len(values), dtype=bool)
    pair_values, diagonal = np.fmax(values, values.T)[off_diagonal], np.diag(values)
    if np.isinf(values).any() or not np.nan_to_num(pair_values).any():
        return None
    with np.errstate(over="ignore"):
        asymmetry = np.nansum(np.abs(values - values.T)) / max(np.nansum(np.abs(values)), 1e-300)
    if asymmetry > (0.25 if has_matching_labels else 1e-6) or (
        not has_matching_labels and np.isnan(pair_values).any()
    ):
        return None
    # Off-diagonal zeros are rare in a distance matrix, but common in an adjacency matrix.
    is_adjacency = (np.nan_to_num(pair_values) == 0).mean() > 0.3 or np.nanmax(
        pair_values
    ) == np.nanmin(pair_values) == 1
    if not np.nan_to_num(diagonal).any() and not is_adjacency and np.nanmin(pair_values) >= 0:
        return Layout.DISTANCES if not np.isnan(pair_values).any() else None
    return Layout.AFFINITIES if has_matching_labels or len(frame) > 3 else None


def _complete_matrix(values: np.ndarray, layout: Layout, names: list[str]) -> np.ndarray:
    """Fill missing `values` from the transpose. Remaining missing affinities become 0."""
    values = np.where(np.isnan(values), values.T, values)
    if layout == Layout.AFFINITIES:
        return np.where(np.isnan(values), 0, values)
    np.fill_diagonal(values, np.where(np.isnan(np.diag(values)), 0, np.diag(values)))
    if len(invalid_indices := np.argwhere(~(values >= 0))):
        row, column = invalid_indices[0]
        raise ClusterlabError(
            f"The distance from “{names[row]}” to “{names[column]}” is "
            f"{'missing' if np.isnan(values[row, column]) else 'negative'}. Every pair needs a "
            "distance of zero or more."
        )
    return values


def _drop_hidden(columns: Columns) -> Columns:
    """Drop the hidden `columns`, unless the user has given them a role."""
    return tuple(column for column in columns if not column.is_hidden or column.role != Role.IGNORE)


def _find_item_columns(columns: Columns, frame: pd.DataFrame) -> list[str]:
    """Return the columns on the rating scale, excluding larger values such as age or income."""
    kinds = (Kind.MEASURE, Kind.ORDERED, Kind.CATEGORY, Kind.CONSTANT)
    numeric_names = _find_numeric_columns(
        tuple(column for column in _drop_hidden(columns) if column.kind in kinds), frame
    )
    maxima = np.fmax.reduce(_extract_matrix(frame, numeric_names)) if numeric_names else np.empty(0)
    if np.isnan(maxima).all():
        return []
    limit = max(2 * np.nanmedian(maxima), 10)
    return [name for name, maximum in zip(numeric_names, maxima, strict=True) if maximum <= limit]


def _find_period_columns(columns: Columns, frame: pd.DataFrame) -> list[str]:
    """Return the numeric columns that form the series, excluding others such as an
    area or a code.
    """
    numeric_names = _find_numeric_columns(_drop_hidden(columns), frame)
    if not (names := find_dated_headers(numeric_names)):
        unclustered_columns = [column for column in columns if column.role != Role.CLUSTER]
        excluded_names = {
            candidate.name
            for candidate in unclustered_columns
            if candidate.role_chosen or candidate.kind == Kind.ID
        }
        names = list(parse_periods([name for name in numeric_names if name not in excluded_names]))
    return [name for name in names if frame[name].notna().any()]


def _is_ratings_table(columns: Columns, frame: pd.DataFrame) -> bool:
    if min(frame.shape) < _MIN_ITEMS:
        return False
    sample = frame.iloc[:: len(frame) // 10_000 + 1, :: len(columns) // 50 + 1]
    if sample.isna().to_numpy().mean() < 0.25:
        return False
    names = _find_item_columns(columns, frame)
    measure_count = sum(column.kind == Kind.MEASURE for column in columns)
    if len(names) < max(_MIN_ITEMS, 0.8 * measure_count) or 2 * measure_count < len(names) / 2:
        return False
    values = _extract_matrix(frame, names)
    ratings = values[~np.isnan(values)]
    is_rating_scale = np.abs(ratings).max() <= 10 and not (ratings * 2 % 1).any()
    return bool(is_rating_scale and ratings.size <= 0.6 * values.size)
