"""Detect distribution drift between a batch of new rows and the training rows."""

import numpy as np
import pandas as pd
from scipy import special

from clusterlab.explanation.estimates import ALPHA, apply_holm_correction
from clusterlab.explanation.traits import format_number, format_percent
from clusterlab.preparation import PreparedData
from clusterlab.runtime.array_types import BoolArray, FloatArray
from clusterlab.runtime.formatting import format_count
from clusterlab.runtime.indices import sample_evenly_spaced_indices

_MIN_ROWS, _MAX_ROWS, _MAX_COLUMNS = 30, 20_000, 300
_PSI_THRESHOLD = 0.2
"""The minimum population stability index (PSI) of a shift that is large enough to report."""
_MIN_TIED_FRACTION = 0.1
_EXPECTED_OUTLIER_RATE = 0.1
_MAX_REPORTED_COLUMNS = 3


def build_drift_warning(
    prepared: PreparedData, new_frame: pd.DataFrame, is_inlier: BoolArray
) -> str:
    """Describe the drift in the clustered columns of `new_frame`; return "" if there is none."""
    if len(new_frame) < _MIN_ROWS:
        return ""
    causes = (
        _describe_shifted_columns(prepared, new_frame)
        if prepared.data_kind.reports_column_drift
        else []
    )
    outlier_count = len(is_inlier) - int(is_inlier.sum())
    if special.bdtrc(outlier_count - 1, len(is_inlier), _EXPECTED_OUTLIER_RATE) < ALPHA:
        causes.append(
            f"{format_percent(outlier_count / len(is_inlier))} are like none of the clusters"
        )
    if not causes:
        return ""
    return (
        f"The new rows no longer look like the old: {'; '.join(causes)}. If that is here to stay, "
        "cluster them afresh."
    )


def _describe_shifted_columns(prepared: PreparedData, new_frame: pd.DataFrame) -> list[str]:
    names = [
        prepared.columns[index]
        for index in sample_evenly_spaced_indices(len(prepared.columns), _MAX_COLUMNS)
    ]
    old_frame = prepared.table.frame[names].iloc[
        prepared.rows[sample_evenly_spaced_indices(len(prepared.rows), _MAX_ROWS)]
    ]
    new_frame = new_frame[names].sample(min(len(new_frame), _MAX_ROWS), random_state=0)
    psi_values, p_values = np.array(
        [_compute_psi(_compute_histograms(old_frame[name], new_frame[name])) for name in names]
    ).T
    shifted = np.flatnonzero((psi_values >= _PSI_THRESHOLD) & apply_holm_correction(p_values))
    shifted_names = [names[index] for index in shifted[np.argsort(-psi_values[shifted])]]
    messages = [
        _describe_shift(old_frame[name], new_frame[name])
        for name in shifted_names[:_MAX_REPORTED_COLUMNS]
    ]
    remaining_count = len(shifted_names) - len(messages)
    return (
        [*messages, f"{format_count(remaining_count, 'more column')} changed too"]
        if remaining_count
        else messages
    )


def _compute_histograms(old: pd.Series, new: pd.Series) -> FloatArray:
    """Count values by level or by quintile of `old`, shape (2, bins).

    NaN has its own bin, as does a quintile boundary that many values of `old` equal.
    """
    combined = pd.concat([old, new], ignore_index=True)
    if old.dtype.kind in "fM":
        edges = old.quantile([0.2, 0.4, 0.6, 0.8], interpolation="lower").dropna().unique()
        edges = pd.Index(edges)
        tied_edges = edges[[(old == edge).mean() >= _MIN_TIED_FRACTION for edge in edges]]
        bin_indices = edges.searchsorted(combined) + tied_edges.searchsorted(combined, "right")
        combined = pd.Series(bin_indices).where(combined.notna())
    codes, bins = pd.factorize(combined, use_na_sentinel=False)
    return np.array(
        [
            np.bincount(sample_codes, minlength=len(bins))
            for sample_codes in np.split(codes, [len(old)])
        ]
    )


def _compute_psi(counts: FloatArray) -> tuple[float, float]:
    """The population stability index, and the p-value of Pearson's test of homogeneity."""
    old_proportions, new_proportions = (counts + 0.5) / (counts + 0.5).sum(axis=1, keepdims=True)
    expected = np.outer(counts.sum(axis=1), counts.sum(axis=0)) / counts.sum()
    chi_squared = ((counts - expected) ** 2 / expected).sum()
    return (new_proportions - old_proportions) @ np.log(
        new_proportions / old_proportions
    ), special.chdtrc(max(len(old_proportions) - 1, 1), chi_squared)


def _describe_shift(old: pd.Series, new: pd.Series) -> str:
    name, missing_rates = f"“{old.name}”", (old.isna().mean(), new.isna().mean())
    if abs(missing_rates[1] - missing_rates[0]) > 0.1:
        return (
            f"{name} is blank in {format_percent(missing_rates[1])} of them, "
            f"against {format_percent(missing_rates[0])}"
        )
    if old.dtype.kind == "f" and format_number(old.median()) != format_number(new.median()):
        return (
            f"the median of {name} went from {format_number(old.median())} to "
            f"{format_number(new.median())}"
        )
    if not isinstance(old.dtype, pd.CategoricalDtype):
        return f"{name} is spread differently"
    proportions = pd.concat(
        [column.astype("str").value_counts(normalize=True) for column in (old, new)], axis=1
    )
    level, (old_proportion, new_proportion) = max(
        proportions.fillna(0).iterrows(), key=lambda row: np.ptp(row[1])
    )
    return (
        f"{name} is “{level}” for {format_percent(new_proportion)}, "
        f"against {format_percent(old_proportion)}"
    )
