"""Fit the encoding of numeric, categorical and text columns into one matrix."""

from collections.abc import Callable, Sequence
from dataclasses import replace

import numpy as np

from clusterlab.geometry.axes import compute_principal_axes, compute_whitening_matrix
from clusterlab.preparation.circular import fit_circular_encoder
from clusterlab.preparation.config import ROW_SCALINGS, PreprocessingConfig
from clusterlab.preparation.imputation import fit_imputer
from clusterlab.preparation.inputs import InputColumn, check_non_negative
from clusterlab.preparation.one_hot import fit_one_hot_encoder
from clusterlab.preparation.ordering import sample_evenly
from clusterlab.preparation.scaling import (
    ColumnScaler,
    compute_moments,
    compute_sorted_quantile,
    create_identity_scaler,
    fit_scaler,
    scale_rows,
)
from clusterlab.preparation.series import Timeline, fit_shared_scaler
from clusterlab.preparation.text_encoding import fit_text_encoder
from clusterlab.preparation.tfidf import TextEncoder
from clusterlab.preparation.transform import Encoding, Transform
from clusterlab.runtime.array_types import FloatArray
from clusterlab.runtime.errors import ClusterlabError
from clusterlab.runtime.formatting import format_count, format_list
from clusterlab.runtime.limits import MAX_CELLS, MAX_COLUMNS
from clusterlab.tables.table import Kind

_MAX_INDICATOR_COLUMNS = 50
_MAX_MATRIX_COLUMNS = 3 * MAX_COLUMNS
"""The methods' working memory grows with the column count, regardless of the row count."""

ScalerFit = tuple[ColumnScaler, list[str]]
"""A fitted scaler, and the messages that describe it."""


def fit_encoding(
    kind: str,
    inputs: tuple[InputColumn, ...],
    kinds: Sequence[Kind],
    values: FloatArray,
    texts: list[str],
    config: PreprocessingConfig,
    timeline: Timeline | None = None,
    fixed_scaler: ScalerFit | None = None,
) -> tuple[Transform, FloatArray]:
    """Fit the transform to the canonically ordered `values`, and return it with their matrix.

    `fixed_scaler`, if given, replaces the scaler that `config` would fit to the numeric columns.
    """
    encoding, messages = _fit_numeric_encoding(
        inputs, kinds, values, config, timeline, fixed_scaler
    )
    encoding, category_messages = _fit_non_numeric_encoding(encoding, inputs, values, texts, config)
    sources = np.array(Transform(kind, inputs, (), encoding).get_feature_layout()[1])
    matrix = encoding.encode_values(values, texts)
    imputer = fit_imputer(
        matrix, _compute_fill_values(encoding, matrix), sources, config.gaps != "typical"
    )
    imputer.impute_in_place(matrix)
    messages += category_messages
    if config.whiten and config.components is None:
        encoding = replace(encoding, whitening=_fit_whitening(matrix))
        messages.append("Correlation between the columns was removed (whitening).")
    weights = get_input_weights(inputs, config)
    if weight_labels := [
        f"{inputs[index].name} × {weights[index]:g}" for index in np.flatnonzero(weights != 1)
    ]:
        encoding = replace(encoding, weight_factors=np.sqrt(weights[sources]))
        messages.append(f"Columns were weighted: {format_list(weight_labels, 8)}.")
    if config.components is not None:
        projection, explained_variance = _fit_pca_projection(
            encoding.postprocess_matrix(sample_evenly(matrix)), config
        )
        encoding = replace(encoding, projection=projection)
        whitening_suffix = ", each with an equal say (whitening)" if config.whiten else ""
        messages.append(
            "The columns were reduced to "
            f"{format_count(projection.shape[1], 'leading component')}, "
            f"which keep {explained_variance:.0%} of their variation{whitening_suffix}."
        )
    transform = Transform(kind, inputs, tuple(messages), replace(encoding, imputer=imputer))
    return transform, encoding.postprocess_matrix(matrix)


def get_input_weights(inputs: Sequence[InputColumn], config: PreprocessingConfig) -> FloatArray:
    weights = dict(config.weights)
    return np.array([weights.get(column.name, 1.0) for column in inputs])


def _fit_numeric_encoding(
    inputs: Sequence[InputColumn],
    kinds: Sequence[Kind],
    values: FloatArray,
    config: PreprocessingConfig,
    timeline: Timeline | None,
    fixed_scaler: ScalerFit | None,
) -> tuple[Encoding, list[str]]:
    numeric_indices = np.flatnonzero([column.is_linear for column in inputs])
    if config.scale_rows != "none" and len(numeric_indices) < 2:
        raise ClusterlabError(
            "Scaling each row needs at least two columns of numbers. Add some, or turn it off."
        )
    if config.scale_rows == "hellinger":
        check_non_negative(inputs, values, "Hellinger scaling")
        if config.scaling == "auto":  # Standardizing the columns would undo the transformation.
            config = replace(config, scaling="none")
    categorical_indices = np.flatnonzero([column.levels is not None for column in inputs])
    encoding = Encoding(
        numeric_indices,
        config.scale_rows,
        create_identity_scaler(len(numeric_indices)),
        categorical_indices,
        (),
        timeline=timeline,
    )
    if fixed_scaler is not None:
        scaler, messages = fixed_scaler
        return replace(encoding, scaler=scaler), messages
    names = [inputs[index].name for index in numeric_indices.tolist()]
    is_measure = np.array(
        [kinds[index] == Kind.MEASURE for index in numeric_indices.tolist()], np.bool_
    )

    def fit_block_scaler(block: FloatArray) -> ScalerFit:
        if timeline is not None:
            return fit_shared_scaler(timeline, block, config)
        is_net = [inputs[index].is_net for index in numeric_indices.tolist()]
        if any(is_net) and config.scaling in ("auto", "log"):
            # The fitted logarithm keeps the sign, so it also applies to the negative values.
            block = np.where(is_net, block.clip(0), block)
        return fit_scaler(block, names, config, is_measure)

    scaler, messages = _fit_scaler_with_units(
        fit_block_scaler, encoding.extract_numeric_block(values), names, config
    )
    if config.scale_rows != "none" and timeline is None:
        title = ROW_SCALINGS[config.scale_rows].title
        messages.insert(0, f"Each row was scaled first: {title[0].lower()}{title[1:]}.")
    return replace(encoding, scaler=scaler), messages


def _fit_scaler_with_units(
    fit_block_scaler: Callable[[FloatArray], ScalerFit],
    values: FloatArray,
    names: list[str],
    config: PreprocessingConfig,
) -> ScalerFit:
    """Fit a scaler to `values` multiplied by the factors in `config.units`."""
    units = {name: factor for name, factor in config.units if name in names}
    if not units:
        return fit_block_scaler(values)
    factors = np.array([units.get(name, 1.0) for name in names])
    scaler, messages = fit_block_scaler(values * factors)
    unit_labels = format_list((f"{name} × {factor:g}" for name, factor in units.items()), 8)
    return scaler.with_unit_factors(factors), [f"Units were changed: {unit_labels}.", *messages]


def _fit_non_numeric_encoding(
    encoding: Encoding,
    inputs: Sequence[InputColumn],
    values: FloatArray,
    texts: list[str],
    config: PreprocessingConfig,
) -> tuple[Encoding, list[str]]:
    """Fit the category, circle and text encoders, scaled to the median numeric variance."""
    non_numeric_count, messages, target_std = (
        len(encoding.categorical_indices) + bool(texts),
        [],
        1.0,
    )
    circular_indices = [index for index, column in enumerate(inputs) if column.period]
    if not (non_numeric_count or circular_indices):
        return encoding, []
    if len(encoding.numeric_indices):
        scaled = encoding.scaler.transform(encoding.extract_numeric_block(sample_evenly(values)))
        target_std = float(np.sqrt(np.median(compute_moments(scaled)[1]))) or 1.0
    column_budget = (
        min(MAX_CELLS // len(values), _MAX_MATRIX_COLUMNS) - len(encoding.numeric_indices)
    ) // max(non_numeric_count, 1)
    max_columns = int(np.clip(column_budget, 2, _MAX_INDICATOR_COLUMNS))
    categorical_columns = [
        (index, inputs[index].name, len(inputs[index].levels or ()))
        for index in encoding.categorical_indices
    ]
    encoders = tuple(
        fit_one_hot_encoder(values[:, index], level_count, max_columns, target_std)
        for index, _, level_count in categorical_columns
    )
    if categorical_columns:
        messages.append(
            f"The categories in {format_list(name for _, name, _ in categorical_columns)} became "
            "yes/no "
            "columns; each category column weighs as much as one measurement."
        )
    if truncated_names := [
        name for _, name, level_count in categorical_columns if level_count > max_columns
    ]:
        messages.append(
            f"In {format_list(truncated_names)}, "
            f"all but the {max_columns} commonest levels count as one."
        )
    circular_encoders = tuple(
        fit_circular_encoder(values, index, inputs[index].period, target_std)
        for index in circular_indices
    )
    if circular_indices:
        messages.append(
            f"The values of {format_list(inputs[index].name for index in circular_indices)} wrap "
            "around, so each became a cosine and a sine that weigh as much as one measurement."
        )
    encoding = replace(encoding, one_hot_encoders=encoders, circular_encoders=circular_encoders)
    if texts:
        names = [column.name for column in inputs if column.is_text]
        encoder = fit_text_encoder(texts, names[0], max_columns, config, messages)
        if isinstance(encoder, TextEncoder):
            encoding = replace(encoding, tfidf=encoder, text_scale=target_std)
        else:
            encoding = replace(encoding, sentence_encoder=encoder, text_scale=target_std)
        messages.append(f"The text in {format_list(names)} became {encoder.description}.")
    return encoding, messages


def _compute_fill_values(encoding: Encoding, matrix: FloatArray) -> FloatArray:
    """Return the median of each numeric column and the encoded mode of each categorical column."""
    numeric_block = matrix[:, : len(encoding.numeric_indices)]
    medians = compute_sorted_quantile(np.sort(sample_evenly(numeric_block), axis=0), 0.5)
    is_undefined = np.isnan(medians)  # The sample can miss every value of a nearly empty column.
    medians[is_undefined] = compute_moments(numeric_block[:, is_undefined])[0]
    fill_values = np.concatenate(
        [
            medians,
            *(encoder.level_vectors[encoder.mode_code] for encoder in encoding.one_hot_encoders),
        ]
    )
    return np.pad(fill_values, (0, matrix.shape[1] - len(fill_values)))


def _fit_pca_projection(
    matrix: FloatArray, config: PreprocessingConfig
) -> tuple[FloatArray, float]:
    """Return the projection onto the leading principal axes, and the explained variance ratio."""
    axes = compute_principal_axes(matrix, config.components)
    has_variance = axes.variances > 1e-10 * axes.variances[0]
    scales = np.sqrt(axes.variances[has_variance]) if config.whiten else 1.0
    return np.ascontiguousarray(axes.directions[:, has_variance] / scales), float(
        axes.explained_variance_ratio.sum()
    )


def _fit_whitening(matrix: FloatArray) -> FloatArray:
    """Fit a whitening matrix rotated back to the input axes, so columns keep names and weights."""
    factors = compute_whitening_matrix(matrix)
    return factors @ scale_rows((factors * matrix.std(axis=0)[:, None]).T, "length")
