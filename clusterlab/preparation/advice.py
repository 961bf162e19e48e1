"""Compute each column's contribution to the distances, and suggest fixes for imbalances."""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from clusterlab.preparation.config import PreprocessingConfig
from clusterlab.preparation.one_hot import compute_level_proportions
from clusterlab.preparation.ordering import sample_evenly
from clusterlab.preparation.prepared_matrix import PreparedMatrix
from clusterlab.preparation.scaling import compute_moments
from clusterlab.runtime.array_types import FloatArray

_DUPLICATE_CORRELATION_THRESHOLD = 0.97
_MAX_COMPARED_COLUMNS = 100
"""Above this column count, a duplicated column has a negligible effect on the distances."""
_MIN_ROWS = 10


@dataclass(frozen=True)
class Advice:
    message: str
    button_label: str
    config: PreprocessingConfig
    """The preprocessing config with the suggested fix applied."""


def compute_column_contributions(prepared: PreparedMatrix) -> pd.DataFrame:
    """Return each column's fraction of the total squared distance, i.e. of the total variance."""
    inputs, values = prepared.transform.inputs, prepared.get_raw_values()
    units = dict(prepared.config.units)
    before = after = compute_moments(values)[1] * np.square(
        [units.get(column.name, 1) for column in inputs]
    )
    for index, column in enumerate(inputs):
        if column.levels is not None:  # Treat a category mismatch as a difference of 1.
            before[index] = (
                1 - (compute_level_proportions(values[:, index], len(column.levels)) ** 2).sum()
            ) / 2
        elif column.is_text:
            before[index] = 0.5
    if (encoding := prepared.transform.encoding) is not None:
        variances = compute_moments(prepared.matrix)[1]
        if encoding.projection is not None:
            variances = encoding.projection**2 / (encoding.projection**2).sum(axis=0) @ variances
        after = np.bincount(
            prepared.transform.get_feature_layout()[1], variances, len(inputs)
        ).astype(float)
    elif prepared.transform.rating_factors is not None:
        after = (prepared.transform.rating_factors.factors**2).sum(axis=1)
    fractions = {"before": before / (before.sum() or 1), "after": after / (after.sum() or 1)}
    return pd.DataFrame(fractions, pd.Index(prepared.columns, name="column"))


def build_advice(prepared: PreparedMatrix) -> tuple[Advice, ...]:
    is_projected = prepared.config.whiten or prepared.config.components is not None
    if not prepared.data_kind.has_per_column_scaling or len(prepared.columns) < 2 or is_projected:
        return ()
    return tuple(
        filter(None, (_detect_dominant_column(prepared), _detect_duplicate_columns(prepared)))
    )


def is_dominated(variances: FloatArray) -> bool:
    """Return whether one of the columns' `variances` makes up most of the distances."""
    return bool(variances.max() >= max(0.5, min(0.9, 2.4 / len(variances))) * variances.sum() > 0)


def _detect_dominant_column(prepared: PreparedMatrix) -> Advice | None:
    config, sources = prepared.config, prepared.transform.get_feature_layout()[1]
    variances = np.bincount(sources, compute_moments(sample_evenly(prepared.matrix))[1])
    name, fraction = prepared.columns[variances.argmax()], variances.max() / (variances.sum() or 1)
    # Do not report a column that the user weighted explicitly.
    if not is_dominated(variances) or name in dict(config.weights):
        return None
    if config.scaling in (
        "auto",
        "standard",
        "sample",
        "log",
    ):  # These scalings already equalize the variances.
        return None
    sentence = (
        f"“{name}” makes up {fraction:.0%} of the distances, so the other columns hardly count."
    )
    return Advice(sentence, "Give every column an equal say", replace(config, scaling="standard"))


def _detect_duplicate_columns(prepared: PreparedMatrix) -> Advice | None:
    names = [column.name for column in prepared.transform.inputs if column.is_linear]
    is_comparable = 3 <= len(prepared.columns) <= _MAX_COMPARED_COLUMNS
    if len(names) < 2 or not is_comparable or len(prepared.rows) < _MIN_ROWS:
        return None
    sample = sample_evenly(prepared.matrix[:, : len(names)], 5000)
    means, variances = compute_moments(sample)
    z_scores = (sample - means) / np.sqrt(np.where(variances > 0, variances, np.inf))
    correlations = np.triu(z_scores.T @ z_scores / len(z_scores), 1)
    first, second = divmod(int(np.abs(correlations).argmax()), len(names))
    if abs(correlations[first, second]) < _DUPLICATE_CORRELATION_THRESHOLD:
        return None
    return Advice(
        f"“{names[first]}” and “{names[second]}” say nearly the same thing (correlation "
        f"{correlations[first, second]:.2f}), so it counts twice.",
        f"Leave out “{names[second]}”",
        replace(prepared.config, columns=tuple(n for n in prepared.columns if n != names[second])),
    )
