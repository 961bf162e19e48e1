"""Validate the consistency of a saved analysis, since kernels index without bounds checks."""

import numpy as np

from clusterlab.geometry.space import MetricSpace
from clusterlab.methods import get_method
from clusterlab.methods.declaration import is_finite_with_shape, is_in_range
from clusterlab.preparation.kinds import DATA_KINDS
from clusterlab.preparation.transform import Encoding
from clusterlab.runtime import limits
from clusterlab.storage.archive import check_integrity
from clusterlab.storage.schema import SavedAnalysis
from clusterlab.tables import Kind, Table

_INVALID_PREPROCESSING_MESSAGE = "its preparation is not valid"
_DTYPE_BY_KIND = {
    **dict.fromkeys((Kind.MEASURE, Kind.YEAR, Kind.LATITUDE, Kind.LONGITUDE), "float64"),
    **dict.fromkeys((Kind.CATEGORY, Kind.ORDERED), "category"),
    Kind.DATE: "datetime64",
}


def validate_preprocessing(saved: SavedAnalysis) -> None:
    transform, row_indices = saved.transform, saved.rows
    _validate_table(saved.table)
    _check_index_range(row_indices, 0, len(saved.table))
    check_integrity(
        len(row_indices) and np.bincount(row_indices).max() == 1, "its rows do not add up"
    )
    names = [column.name for column in transform.inputs]
    check_integrity(
        len(set(names) & set(saved.table.frame)) == len(names) > 0, "a column is missing"
    )
    check_integrity(transform.kind in DATA_KINDS, _INVALID_PREPROCESSING_MESSAGE)
    fitted_attributes = {
        name for name in ("encoding", "rating_factors", "timeline") if getattr(transform, name)
    }
    check_integrity(
        fitted_attributes == set(DATA_KINDS[transform.kind].fitted_attributes),
        _INVALID_PREPROCESSING_MESSAGE,
    )
    if transform.encoding is not None:
        level_counts = [len(column.levels or ()) for column in transform.inputs]
        _validate_encoding(transform.encoding, level_counts, len(row_indices))
    elif transform.rating_factors is not None:
        _check_shape(transform.rating_factors.item_means, len(names))
        _check_shape(
            transform.rating_factors.factors,
            len(names),
            min(transform.rating_factors.factors.shape[1], 100),
        )
    else:
        check_integrity(len(names) == len(row_indices), _INVALID_PREPROCESSING_MESSAGE)


def _validate_encoding(encoding: Encoding, level_counts: list[int], row_count: int) -> None:
    _check_index_range(
        np.r_[encoding.numeric_indices, encoding.categorical_indices], 0, len(level_counts)
    )
    scaler, column_count = encoding.scaler, len(encoding.numeric_indices)
    for values in (scaler.log_offsets, scaler.centers, scaler.scales):
        _check_shape(values, column_count)
    check_integrity(
        scaler.clip_bounds is None or scaler.clip_bounds.shape == (2, column_count),
        _INVALID_PREPROCESSING_MESSAGE,
    )
    if (timeline := encoding.timeline) is not None:
        _check_index_range(timeline.period_counts, 1, column_count + 1, len(timeline.measures))
        _check_shape(timeline.times, column_count)
        is_consistent = (
            timeline.period_counts.sum()
            == len(timeline.labels)
            == len(level_counts)
            == column_count
        )
        check_integrity(
            is_consistent and np.isfinite(timeline.times).all(), _INVALID_PREPROCESSING_MESSAGE
        )
    for index, encoder in zip(encoding.categorical_indices, encoding.one_hot_encoders, strict=True):
        _check_index_range(encoder.encoded_levels, 0, level_counts[index])
        _check_shape(encoder.level_vectors, level_counts[index] + 1, len(encoder.encoded_levels))
        column_count += len(encoder.encoded_levels)
    for circle in encoding.circular_encoders:
        _check_index_range(np.array([circle.index]), 0, len(level_counts))
        _check_shape(circle.center, 2)
        check_integrity(circle.period > 0, _INVALID_PREPROCESSING_MESSAGE)
        column_count += 2
    if (tfidf := encoding.tfidf) is not None:
        _check_shape(tfidf.idf, len(tfidf.vocabulary))
        _check_shape(tfidf.components, len(tfidf.vocabulary), tfidf.components.shape[1])
        column_count += tfidf.components.shape[1]
    if (sentences := encoding.sentence_encoder) is not None:
        check_integrity(
            tfidf is None and sentences.text_hashes.size > 0, _INVALID_PREPROCESSING_MESSAGE
        )
        _check_shape(sentences.text_hashes, len(sentences.text_hashes))
        _check_shape(sentences.mean, len(sentences.mean))
        _check_shape(sentences.components, len(sentences.mean), sentences.components.shape[1])
        _check_shape(sentences.vectors, len(sentences.text_hashes), sentences.components.shape[1])
        column_count += sentences.components.shape[1]
    limits.check_unpacked_size(8 * row_count * column_count)
    if (imputer := encoding.imputer) is not None:
        _check_shape(imputer.fallback_values, column_count)
        _check_shape(imputer.column_weights, column_count)
        check_integrity(
            imputer.donors.ndim == 2 and len(imputer.donors) == column_count,
            _INVALID_PREPROCESSING_MESSAGE,
        )
    if encoding.whitening is not None:
        _check_shape(encoding.whitening, column_count, column_count)
    if encoding.weight_factors is not None:
        _check_shape(encoding.weight_factors, column_count)
    if encoding.projection is not None:
        _check_shape(
            encoding.projection, column_count, min(encoding.projection.shape[1], column_count)
        )


def _validate_table(table: Table) -> None:
    limits.check_table_size(*table.frame.shape)
    for column, dtype in zip(table.columns, table.frame.dtypes, strict=True):
        expected = _DTYPE_BY_KIND.get(column.kind, "")
        check_integrity(dtype.name.startswith(expected), "a column does not hold what it should")


def validate_results(saved: SavedAnalysis, space: MetricSpace) -> None:
    row_count, fitted_count = len(space), len(saved.fitted_rows)
    check_integrity(space.width, _INVALID_PREPROCESSING_MESSAGE)
    check_integrity(
        not space.has_coordinates or np.isfinite(space.points).all(), _INVALID_PREPROCESSING_MESSAGE
    )
    _check_index_range(saved.fitted_rows, 0, row_count)
    check_integrity(
        fitted_count and (np.diff(saved.fitted_rows) > 0).all(), "its sample is not valid"
    )
    settings = saved.settings
    method = get_method(settings.method)
    check_integrity(isinstance(saved.model, method.model_type), "its model is of another method")
    check_integrity(
        space.metric in method.get_metrics(method.resolve_options(dict(settings.options))),
        "its distance does not suit its method",
    )
    _check_index_range(saved.model.labels, -1, fitted_count, fitted_count)
    raw_cluster_count = int(saved.model.labels.max()) + 1
    if saved.model.memberships is not None:
        _check_shape(saved.model.memberships, fitted_count, raw_cluster_count)
    check_integrity(
        saved.model.is_valid(fitted_count, raw_cluster_count, space.width), "its model is not valid"
    )
    _check_index_range(saved.raw_labels, -1, raw_cluster_count, row_count)
    _check_index_range(saved.labels, 0, row_count + 1, row_count)
    sizes = np.bincount(saved.labels)[1:]
    k = len(sizes)
    check_integrity(sizes.all(), "a cluster is empty")
    check_integrity(len(saved.suggested_names) == k == len(saved.colors), "its names do not add up")
    check_integrity(min(saved.colors, default=0) >= 0, "its colours are not valid")
    check_integrity(
        all(0 < number <= k for number in saved.custom_names), "its names do not add up"
    )
    check_integrity(
        not saved.verdict or len(saved.verdict.stability) == k, "its verdict does not add up"
    )
    if saved.choice is not None:
        _check_index_range(saved.choice.rows, 0, row_count)
        for alternative in saved.choice.alternatives:
            _check_index_range(alternative.labels, -1, row_count, len(saved.choice.rows))


def _check_shape(values: np.ndarray, *shape: int) -> None:
    check_integrity(is_finite_with_shape(values, *shape), "an array is not valid")


def _check_index_range(
    values: np.ndarray, start: int, stop: int, length: int | None = None
) -> None:
    _check_shape(values, len(values) if length is None else length)
    check_integrity(is_in_range(values, start, stop), "it refers to rows or clusters that it lacks")
