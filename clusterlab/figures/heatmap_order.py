"""Select and order the rows and columns of a clustered heat map, and build their trees."""

from dataclasses import dataclass, replace

import numpy as np

from clusterlab.analysis import Analysis
from clusterlab.explanation.sampling import divide_safely
from clusterlab.figures.sampling import include_small_clusters
from clusterlab.geometry.metrics import make_space
from clusterlab.methods.agglomerative import build_linkage, get_default_linkage
from clusterlab.methods.hierarchy import HierarchicalModel, compute_leaf_spans, prune_tree
from clusterlab.preparation import PreparedData
from clusterlab.preparation.scaling import create_identity_scaler
from clusterlab.runtime import progress
from clusterlab.runtime.array_types import FloatArray, IntArray
from clusterlab.runtime.indices import sample_evenly_spaced_indices
from clusterlab.runtime.sampling import sample_rows

MAX_ROWS = 1000
COLUMN_CRITERIA = {"variance": "Vary most", "separation": "Separate best"}
MIN_WIDE_COLUMNS = 30
"""With at least this many numeric columns, the heat map is shown by default."""
_MAX_RANKING_CELLS = 20_000_000


@dataclass(frozen=True, eq=False)
class RowOrder:
    rows: IntArray
    """Indices of the plotted prepared rows, from top to bottom."""
    trees: list[FloatArray]
    """Linkage matrices whose leaves, laid out one tree after another, are `rows`."""
    rule: str
    is_model_tree: bool
    """Whether the tree is the fitted model's, not one built for display."""


@dataclass(frozen=True, eq=False)
class HeatmapCells:
    values: FloatArray
    """Shape (plotted rows, plotted columns); NaN for a missing value."""
    names: list[str]
    tree: FloatArray | None
    """None if the columns are periods, which stay in time order."""
    is_standardized: bool
    is_logged: bool


def get_numeric_columns(analysis: Analysis) -> list[str]:
    """Return the names of the clustered columns that a heat map can show."""
    if not analysis.prepared.data_kind.has_measurements:
        return []
    return [column.name for column in analysis.prepared.transform.inputs if column.is_number]


def is_wide(analysis: Analysis) -> bool:
    is_tabular = analysis.prepared.data_kind.has_per_column_scaling
    return is_tabular and len(get_numeric_columns(analysis)) >= MIN_WIDE_COLUMNS


def compute_row_order(analysis: Analysis) -> RowOrder:
    """Order rows by the model's tree if it is unedited, otherwise by one tree per cluster."""
    partition, fit = analysis.partition, analysis.fit.model
    if isinstance(fit, HierarchicalModel) and not analysis.edits:
        rows, tree = prune_tree(
            fit.linkage, _sample_plotted_rows(partition.labels[analysis.fit.rows])
        )
        rule = f"{fit.linkage_method} linkage" if fit.linkage_method else "divisive"
        return RowOrder(analysis.fit.rows[rows[compute_leaf_spans(tree).order]], [tree], rule, True)
    sampled_rows, rule = (
        _sample_plotted_rows(partition.labels),
        get_default_linkage(partition.space),
    )
    ordered_rows, trees = [], []
    for cluster in sorted(
        np.unique(partition.labels[sampled_rows]), key=lambda cluster: cluster == 0
    ):
        rows = sampled_rows[partition.labels[sampled_rows] == cluster]
        trees.append(build_linkage(partition.space.take_rows(rows), rule))
        ordered_rows.append(rows[compute_leaf_spans(trees[-1]).order])
    return RowOrder(np.concatenate(ordered_rows), trees, f"{rule} linkage", False)


def _sample_plotted_rows(clusters: IntArray) -> IntArray:
    return include_small_clusters(sample_rows(np.arange(len(clusters)), MAX_ROWS), clusters)


def compute_ordered_cells(
    analysis: Analysis, rows: IntArray, criterion: str, column_count: int, standardize: bool
) -> HeatmapCells:
    """Return the top `column_count` columns by `criterion` for `rows`, in dendrogram order.

    The periods of a series are instead evenly spaced, in time order.
    """
    names, prepared = get_numeric_columns(analysis), analysis.prepared
    means, deviations, separation = analysis.cache.get_or_compute(
        "column spread", lambda: _compute_column_statistics(analysis)
    )
    scores = deviations if criterion == "variance" else separation
    is_series = prepared.data_kind.is_time_series
    top_columns = (
        sample_evenly_spaced_indices(len(names), column_count)
        if is_series
        else np.sort(np.argsort(-scores, kind="stable")[:column_count])
    )
    values = _get_numeric_values(prepared, rows)[:, top_columns]
    scaled = (values - means[top_columns]) / np.where(
        deviations[top_columns] > 0, deviations[top_columns], 1.0
    )
    tree, order = None, np.arange(len(top_columns))
    if not is_series:
        with progress.track_stage("Ordering the columns"):
            tree = build_linkage(make_space(np.nan_to_num(scaled).T, "correlation"), "average")
        order = compute_leaf_spans(tree).order
    ordered_values = (scaled if standardize else values)[:, order]
    return HeatmapCells(
        ordered_values,
        [names[index] for index in top_columns[order]],
        tree,
        standardize,
        _get_common_knee(prepared) > 0,
    )


def _compute_column_statistics(analysis: Analysis) -> tuple[FloatArray, FloatArray, FloatArray]:
    """Return each column's mean, standard deviation and between-cluster variance fraction."""
    labels = analysis.partition.labels
    rows = sample_rows(np.arange(len(labels)), _MAX_RANKING_CELLS // len(analysis.columns))
    rows = rows[np.argsort(labels[rows], kind="stable")]
    values, starts = _get_numeric_values(analysis.prepared, rows), np.unique(labels[rows], True)[1]
    counts = np.add.reduceat(~np.isnan(values), starts, dtype=float)
    means = divide_safely(np.nansum(values, axis=0), counts.sum(axis=0))
    offsets = np.nan_to_num(values - means, copy=False)
    total_squares = np.einsum("ij,ij->j", offsets, offsets)
    between_squares = divide_safely(np.add.reduceat(offsets, starts) ** 2, counts).sum(axis=0)
    return (
        means,
        np.sqrt(divide_safely(total_squares, counts.sum(axis=0) - 1)),
        divide_safely(between_squares, total_squares),
    )


def _get_numeric_values(prepared: PreparedData, rows: IntArray) -> FloatArray:
    """Return the numeric columns after any row scaling and log transform, without imputation."""
    encoding = prepared.transform.encoding
    values = prepared.get_raw_values(rows)
    if encoding is None:
        return values
    values = encoding.extract_numeric_block(values)
    knees = np.full(values.shape[1], _get_common_knee(prepared))
    return replace(create_identity_scaler(len(knees)), log_offsets=knees).log_and_clip(values)


def _get_common_knee(prepared: PreparedData) -> float:
    """Return the median log knee, so all columns get one transform and comparable variances."""
    if (encoding := prepared.transform.encoding) is None:
        return 0.0
    return float(np.quantile(encoding.scaler.log_offsets, 0.5, method="lower"))
