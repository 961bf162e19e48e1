"""Read survey weights, which apply to cluster shares, profiles and the outcome."""

import numpy as np

from clusterlab.preparation import PreparedData
from clusterlab.runtime.array_types import FloatArray, IntArray
from clusterlab.tables import Role
from clusterlab.tables.inference.reserved import describe_invalid_weights


def find_reserved_column(prepared: PreparedData, role: Role) -> str | None:
    """Return the first column with `role` that is not clustered, or None."""
    return next((name for name in prepared.table.names(role) if name not in prepared.columns), None)


def _read_raw_weights(prepared: PreparedData) -> FloatArray | None:
    name = find_reserved_column(prepared, Role.WEIGHT)
    values = None if name is None else prepared.table.numbers(name)
    return None if values is None else values[prepared.rows]


def compute_survey_weights(prepared: PreparedData) -> FloatArray | None:
    """Return weights for `prepared.rows` with mean 1, or None if there are none.

    As in SPSS, a missing or negative weight counts as 0.
    """
    if (raw_weights := _read_raw_weights(prepared)) is None:
        return None
    weights = np.where(np.isfinite(raw_weights) & (raw_weights > 0), raw_weights, 0.0)
    return weights / weights.mean() if weights.any() else None


def compute_cluster_shares(prepared: PreparedData, labels: IntArray) -> FloatArray:
    """Return the weighted fraction of rows in clusters 1 to k; the total includes noise."""
    return np.bincount(labels, compute_survey_weights(prepared))[1:] / len(labels)


def format_weighting_note(prepared: PreparedData) -> str:
    """Describe which results are weighted, or return "" for a table without weights."""
    if (raw_weights := _read_raw_weights(prepared)) is None:
        return ""
    name, weights = find_reserved_column(prepared, Role.WEIGHT), compute_survey_weights(prepared)
    if weights is None:
        return f"No clustered row has a weight above 0 in “{name}”, so nothing is weighted."
    note = (
        f"Shares, profiles and the outcome are weighted by “{name}”; intervals and tests use the "
        f"effective sample size, {len(weights) / np.mean(weights**2):,.0f} of {len(weights):,}. "
        "The clustering itself is not weighted."
    )
    if faults := describe_invalid_weights(raw_weights):
        note += f" “{name}” has {faults}: such rows count for nothing until you correct the file."
    return note
