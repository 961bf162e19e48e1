"""Select the rows and columns to cluster, and fit the preprocessing to them."""

from dataclasses import replace

import numpy as np

from clusterlab.geometry.metrics import MIN_RANGE
from clusterlab.preparation.config import PreprocessingConfig
from clusterlab.preparation.inputs import (
    InputColumn,
    build_input_column,
    compute_column_ranges,
    read_texts,
    read_values,
)
from clusterlab.preparation.kinds import DATA_KINDS, DataKind, detect_data_kind
from clusterlab.preparation.kinds.base import TrainingData
from clusterlab.preparation.ordering import compute_canonical_order
from clusterlab.preparation.outliers import detect_outliers
from clusterlab.preparation.prepared import PreparedData, compute_filter_mask
from clusterlab.preparation.transform import Transform
from clusterlab.runtime import progress
from clusterlab.runtime.array_types import BoolArray, FloatArray, IntArray
from clusterlab.runtime.errors import ClusterlabError
from clusterlab.runtime.formatting import format_count, format_list
from clusterlab.tables.table import Kind, Layout, Role, Table


def prepare_table(table: Table, config: PreprocessingConfig) -> PreparedData:
    """Preprocess `table`. The matrix is bitwise identical for any order of its rows."""
    with progress.track_stage("Preparing the table"):
        filter_mask, messages = compute_filter_mask(table, config), list[str]()
        if not filter_mask.any():
            cause = "The filters keep no row. Widen or remove them."
            raise ClusterlabError(cause if config.filters else "The table has no rows. Add some.")
        if config.subset is not None:
            messages.append(
                f"Only rows selected by hand were clustered: {filter_mask.sum():,} of "
                f"{format_count(len(table), 'row')}."
            )
        elif not filter_mask.all():
            messages.append(
                f"The filter on {format_list(row_filter.column for row_filter in config.filters)} "
                "kept "
                f"{filter_mask.sum():,} of {format_count(len(table), 'row')}."
            )
        if (kind := detect_data_kind(table, ())).is_pairwise:  # Determined by the layout alone.
            data = _select_pairwise_data(kind, table, config, filter_mask)
        else:
            kind, data = _select_columnar_data(table, config, filter_mask, messages)
        transform, rows, matrix = kind.fit(data, messages)
    receipt = (*messages, *transform.receipt)
    return PreparedData(table, config, replace(transform, receipt=receipt), rows, matrix)


def restore_prepared(
    table: Table, config: PreprocessingConfig, transform: Transform, rows: IntArray
) -> PreparedData:
    """Rebuild the result of `prepare_table` from the fitted `transform`, without refitting."""
    values = DATA_KINDS[transform.kind].restore_values(read_values(table, transform.inputs, rows))
    matrix = transform.transform_values(values, read_texts(table, transform.inputs, rows))
    return PreparedData(table, config, transform, rows, np.ascontiguousarray(matrix))


def _select_pairwise_data(
    kind: DataKind, table: Table, config: PreprocessingConfig, filter_mask: BoolArray
) -> TrainingData:
    """Select the rows in `filter_mask` and their corresponding columns."""
    names, rows = table.names(Role.CLUSTER), np.flatnonzero(filter_mask)
    if len(names) != len(table) or set(config.columns or names) != set(names):
        raise ClusterlabError(
            f"A table of {kind.name} needs all its columns, one for each of its "
            f"{format_count(len(table), 'row')}. To leave some out, filter the rows instead."
        )
    inputs = tuple(InputColumn(names[row]) for row in rows)
    values = read_values(table, inputs, rows)
    compute_column_ranges(values, inputs)
    return TrainingData(table, config, inputs, rows, values)


def _select_columnar_data(
    table: Table, config: PreprocessingConfig, filter_mask: BoolArray, messages: list[str]
) -> tuple[DataKind, TrainingData]:
    """Select the usable columns, and the usable rows in canonical order.

    The kind is detected again after columns are dropped, because it depends on them.
    """
    inputs = _select_input_columns(table, config, filter_mask, messages)
    kind, rows = detect_data_kind(table, inputs), np.flatnonzero(filter_mask)
    values = read_values(table, inputs)
    values = values if filter_mask.all() else values[rows]
    inputs, values = _drop_constant_columns(kind, inputs, values, messages)
    is_usable = _compute_usable_row_mask(
        detect_data_kind(table, inputs), inputs, values, config, messages
    )
    if not is_usable.all():
        rows = rows[is_usable]
        inputs, values = _drop_constant_columns(kind, inputs, values[is_usable], messages)
    if (final_kind := detect_data_kind(table, inputs)) is not kind:
        kind, sorted_inputs = final_kind, tuple(final_kind.sort_inputs(table, inputs))
        column_indices = {column.name: index for index, column in enumerate(inputs)}
        values = values.take([column_indices[column.name] for column in sorted_inputs], axis=1)
        inputs = sorted_inputs
    order = compute_canonical_order(values)
    rows, values = rows[order], values.take(order, axis=0)
    if (
        kind.has_per_column_scaling
        and config.set_aside
        and (is_outlier := detect_outliers(values, inputs)).any()
    ):
        messages.append(
            "Set aside for lying very far from all others: "
            f"{format_count(is_outlier.sum(), 'row')} "
            f"({format_list(table.get_row_names(np.sort(rows[is_outlier])))})."
        )
        rows = rows[~is_outlier]
        inputs, values = _drop_constant_columns(kind, inputs, values[~is_outlier], messages)
    if table.layout == Layout.SERIES and not kind.is_time_series:
        messages.append(
            "The chosen columns are not a run of periods, so they count as ordinary ones."
        )
    return kind, TrainingData(table, config, inputs, rows, values)


def _select_input_columns(
    table: Table, config: PreprocessingConfig, filter_mask: BoolArray, messages: list[str]
) -> tuple[InputColumn, ...]:
    names = table.names(Role.CLUSTER) if config.columns is None else config.columns
    weights = {table.column(name).name: weight for name, weight in config.weights}
    for name, _ in config.units:
        if table.numbers(name) is None:
            raise ClusterlabError(f"“{name}” holds no numbers, so it has no unit. Leave it out.")
    inputs_by_name = {
        name: build_input_column(table, name, filter_mask)
        for name in names
        if weights.get(name) != 0
    }
    if zero_weight_names := [name for name in names if name not in inputs_by_name]:
        messages.append(f"Left out for having a weight of 0: {format_list(zero_weight_names)}.")
    if high_cardinality_names := [
        name for name, input_column in inputs_by_name.items() if input_column is None
    ]:
        messages.append(
            "Left out as labels, with too many different values to group by: "
            f"{format_list(high_cardinality_names)}."
        )
    constant_names = [
        c.name for c in table.columns if c.kind == Kind.CONSTANT and c.name not in inputs_by_name
    ]
    if config.columns is None and constant_names:
        messages.append(_format_constant_message(constant_names))
    inputs = [input_column for input_column in inputs_by_name.values() if input_column is not None]
    if not inputs:
        remedy = "Choose at least one that holds measurements, categories or text."
        raise ClusterlabError(" ".join(["There is no column to cluster by.", *messages, remedy]))
    return tuple(detect_data_kind(table, inputs).sort_inputs(table, inputs))


def _drop_constant_columns(
    kind: DataKind, inputs: tuple[InputColumn, ...], values: FloatArray, messages: list[str]
) -> tuple[tuple[InputColumn, ...], FloatArray]:
    """Drop zero-variance columns from `inputs` and `values`, except those that `kind` keeps."""
    low, high = compute_column_ranges(values, inputs)
    for index in np.flatnonzero((low < high) & (high - low < MIN_RANGE))[:1]:
        raise ClusterlabError(
            f"The values of “{inputs[index].name}” differ by at most {high[index] - low[index]:g}, "
            "too "
            "little to measure distances with. Use a smaller unit, or leave the column out."
        )
    keep_mask = kind.compute_column_mask(low, high)
    if keep_mask.all():
        return inputs, values
    constant_names = [inputs[index].name for index in np.flatnonzero(~keep_mask)]
    if len(values) == 1:
        raise ClusterlabError(
            "There is only 1 row to cluster. Clusters need at least two that differ."
        )
    if not keep_mask.any():
        raise ClusterlabError(
            f"Every row is the same in {format_list(constant_names)}, "
            "so there is only 1 distinct row and "
            "nothing to tell clusters by. Choose columns whose values differ."
        )
    messages.append(_format_constant_message(constant_names))
    return tuple(inputs[index] for index in np.flatnonzero(keep_mask)), values.compress(
        keep_mask, axis=1
    )


def _format_constant_message(names: list[str]) -> str:
    return f"Left out as constant, being the same in every row: {format_list(names)}."


def _compute_usable_row_mask(
    kind: DataKind,
    inputs: tuple[InputColumn, ...],
    values: FloatArray,
    config: PreprocessingConfig,
    messages: list[str],
) -> BoolArray:
    """Mark the rows of `values` that have enough non-missing values to be clustered."""
    is_missing = np.isnan(values)
    if not is_missing.any():
        return np.ones(len(values), bool)
    requires_complete_rows = kind.requires_complete_rows or (
        config.gaps == "drop" and not kind.is_sparse
    )
    is_usable = is_missing.sum(axis=1) < (1 if requires_complete_rows else len(inputs))
    if not is_usable.any():
        raise ClusterlabError(
            "Every row has a gap, so no row is left. Fill the gaps, or leave out columns such as "
            f"“{inputs[is_missing.sum(axis=0).argmax()].name}”."
        )
    if not is_usable.all():
        cause = "gaps" if requires_complete_rows else "no values at all"
        messages.append(f"Left out for having {cause}: {format_count((~is_usable).sum(), 'row')}.")
    imputed_counts = is_missing[:, [not column.is_text for column in inputs]].sum(axis=1)[is_usable]
    if not kind.is_sparse and imputed_counts.any():
        strategy_text = kind.describe_imputation(config)
        messages.append(
            f"Filled {format_count(imputed_counts.sum(), 'gap')} in "
            f"{format_count(np.count_nonzero(imputed_counts), 'row')} {strategy_text}."
        )
    return is_usable
