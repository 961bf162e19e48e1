"""The constraints on candidates, as listed in `docs/automatic.md`."""

import numpy as np

from clusterlab.evaluation.scores import compute_adjusted_rand
from clusterlab.runtime.array_types import IntArray
from clusterlab.selection.boundaries import LIKELY_REAL, Boundaries
from clusterlab.selection.candidates import Candidate
from clusterlab.selection.sampling import TableSample
from clusterlab.selection.variants import MIN_ROWS

MAX_UNSUPPORTED_K = 8
_OVERWHELMING_PROBABILITY = 0.9


def is_supported(candidate: Candidate, sizes: IntArray, boundaries: Boundaries) -> bool:
    """Return whether real boundaries support any tiny cluster, noise, or more than 8 clusters."""
    if sizes.sum() < MIN_ROWS:
        return len(sizes) <= MAX_UNSUPPORTED_K
    is_separated = boundaries.find_separated()
    if candidate.labels.min() < 0 and boundaries.real_fraction < LIKELY_REAL:
        return False
    if len(sizes) > MAX_UNSUPPORTED_K and boundaries.real_fraction < 0.65:
        return False
    return bool(is_separated[sizes < min(0.05, 0.3 / len(sizes)) * sizes.sum()].all())


def is_single_column(sample: TableSample, labels: IntArray, boundaries: Boundaries) -> bool:
    """Return whether `labels` restate one column's levels or intervals, and follow no others.

    Intervals that real boundaries separate are natural groups, and pass.
    """
    if not sample.has_column_profile or len(sample.inputs) < 2:
        return False
    effect_sizes = sample.compute_effect_sizes(labels)
    order = np.argsort(-effect_sizes, kind="stable")
    # Two other columns must follow, since one may measure the same quantity again.
    if effect_sizes[order[0]] < 0.5 or effect_sizes[order[:3]].min() >= 0.4:
        return False
    values, sizes = sample.values[:, order[0]], np.bincount(labels)
    _, codes, level_counts = np.unique(values, return_inverse=True, return_counts=True)
    is_discrete = np.sort(level_counts)[-len(sizes) :].sum() >= 0.8 * len(labels)
    if is_discrete or not sample.inputs[order[0]].is_number:
        counts = np.zeros((len(level_counts), len(sizes)), np.int64)
        np.add.at(counts, (codes, labels), 1)
        return compute_adjusted_rand(labels, counts.argmax(axis=1)[codes]) >= 0.85
    if boundaries.find_separated().all():
        return False
    cluster_order = np.argsort(np.bincount(labels, codes) / sizes)
    intervals = np.repeat(cluster_order, sizes[cluster_order])
    return compute_adjusted_rand(labels[np.argsort(codes, kind="stable")], intervals) >= 0.85


def is_screening_justified(
    sample: TableSample, candidate: Candidate, boundaries: Boundaries
) -> bool:
    """Return whether the evidence for dropping the columns that `candidate` omits is overwhelming.

    Two or more continuous columns must hold plain groups, to which the others are unrelated.
    """
    names = set(candidate.variant.config.columns or ())
    is_kept = np.array([column.name in names for column in sample.inputs])
    if is_kept.sum() < 2 or boundaries.probabilities.min() < _OVERWHELMING_PROBABILITY:
        return False
    row_count = len(sample.rows)
    modes = [np.unique(v, return_counts=True)[1].max() for v in sample.values[:, is_kept].T]
    chance_level = (2 * candidate.k + 4 * np.log(len(is_kept)) + 8) / row_count
    dropped_effects = sample.compute_effect_sizes(candidate.labels)[~is_kept]
    return bool(max(modes) < row_count / 4 and dropped_effects.max() < max(chance_level, 0.05))
