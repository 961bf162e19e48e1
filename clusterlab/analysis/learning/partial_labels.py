"""Refit the clusters to a partly filled column of labels, and keep the clear unlabeled groups."""

from __future__ import annotations  # inspect.signature cannot evaluate `Analysis` here.

from numbers import Integral
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from clusterlab.analysis.learning.classification import classify_rows
from clusterlab.analysis.learning.label_input import PartialLabels, read_partial_labels
from clusterlab.analysis.learning.refit import MAX_CLUSTERS
from clusterlab.analysis.row_edits import LearnLabels
from clusterlab.methods.numbering import build_contingency_matrix, match_clusters, to_model_labels
from clusterlab.runtime import progress
from clusterlab.runtime.array_types import BoolArray, IntArray
from clusterlab.runtime.errors import ClusterlabError
from clusterlab.selection.verdict import VerdictEvaluator

if TYPE_CHECKING:
    from clusterlab.analysis.result import Analysis


def with_labels(analysis: Analysis, labels: Any, k: int | None = None) -> Analysis:
    """Refit the clusters to the known groups of some rows, as `partial_labels` of `analyze` does.

    Parameters
    ----------
    labels : str, Series, mapping or list
        The name of a column that was not clustered, or labels on the table's index, or one for
        each row. A blank or missing value is a row whose group is not known.
    k : int, optional
        The number of clusters, if there are more than labels. By default, a cluster without
        labelled rows is kept only if it stands apart.

    Returns
    -------
    Analysis
        A new analysis. Labelled rows keep their labels, which name the clusters.

    Examples
    --------
    >>> import clusterlab as cl
    >>> analysis = cl.analyze([[0.1], [0.2], [0.4], [5.1], [5.2], [9.3]], "kmeans", k=3)
    >>> learned = analysis.with_labels({0: "low", 3: "high", 5: "high"})
    >>> learned.clusters.tolist(), learned.names
    ([1, 1, 1, 2, 2, 2], ('low', 'high'))
    """
    return apply_partial_labels(analysis, read_partial_labels(analysis.table, labels), k)


def apply_partial_labels(analysis: Analysis, labels: PartialLabels, k: int | None) -> Analysis:
    current = analysis.partition.labels
    classes, names = _encode_labels(analysis, labels)
    if k is not None and not (isinstance(k, Integral) and len(names) <= k):
        raise ClusterlabError(
            f"k cannot be {k!r}, because the labels name {len(names)} groups. "
            f"Give {len(names)} or more, or leave k out."
        )
    with progress.track_stage("Learning from the labels"):
        learned = _predict_groups(analysis, classes, k) + 1
    learned[analysis._clustering.is_pinned & (current == 0) & (classes < 0)] = 0

    # Express the groups in the current cluster numbers, so that only real changes are counted.
    numbers = np.r_[0, analysis.k + np.arange(1, learned.max() + 1)]
    for new, (old, _) in match_clusters(current, learned).items():
        numbers[new] = old
    rows = np.flatnonzero(numbers[learned] != current)
    rows = rows[np.argsort(analysis.prepared.rows[rows])]
    edit = LearnLabels(
        rows=tuple(analysis.prepared.rows[rows].tolist()),
        clusters=tuple(numbers[learned[rows]].tolist()),
        changed_count=len(rows),
        column=labels.column,
        labeled_rows=tuple(labels.values.index.tolist()),
        labels=tuple(labels.values.tolist()),
        requested_k=int(k or 0),
    )
    edited = analysis.with_edit(edit)
    first_rows = [int((classes == index).argmax()) for index in range(len(names))]
    return edited.renamed(dict(zip(edited.partition.labels[first_rows], names, strict=True)))


def _encode_labels(analysis: Analysis, labels: PartialLabels) -> tuple[IntArray, list[str]]:
    """Return each prepared row's index into the sorted distinct labels, or -1, and those labels."""
    source = f"“{labels.column}”" if labels.column else "The list of labels"
    if labels.column in analysis.columns:
        raise ClusterlabError(
            f"{source} is one of the clustered columns, so it cannot also hold the labels. "
            "Leave it out of the columns."
        )
    classes, names = pd.factorize(labels.values.reindex(analysis.prepared.rows), sort=True)
    if not len(names):
        raise ClusterlabError(f"{source} is blank in every clustered row. Fill in a few of them.")
    if len(names) > MAX_CLUSTERS:
        raise ClusterlabError(
            f"{source} names {len(names):,} groups, but at most {MAX_CLUSTERS} can be learned. "
            "Give labels that many rows share, not ids or measurements."
        )
    return classes.astype(np.int64), names.tolist()


def _predict_groups(analysis: Analysis, classes: IntArray, k: int | None) -> IntArray:
    """Return a group from 0 for each row: first the labeled classes, then the unlabeled groups.

    A current cluster that stands apart is kept whole, unless its labels conflict.
    """
    current, class_count = analysis.partition.labels, int(classes.max()) + 1
    counts = build_contingency_matrix(current, classes + 1).toarray()[:, 1:]
    distinct_counts, is_apart = np.count_nonzero(counts, axis=1), _find_clusters_apart(analysis)
    groups = classify_rows(analysis.partition, analysis.settings, classes)
    is_unanimous = (is_apart & (distinct_counts == 1))[current]
    groups[is_unanimous] = counts.argmax(axis=1)[current[is_unanimous]]

    # Order by evidence: apart and without labels, then by the smallest share of labeled rows.
    is_clear = is_apart & (distinct_counts == 0)
    order = 1 + np.lexsort((counts.sum(axis=1)[1:] / analysis.sizes, ~is_clear[1:]))
    kept_clusters = order[: is_clear.sum() if k is None else k - class_count]
    for group, cluster in enumerate(kept_clusters, class_count):
        groups[(current == cluster) & (classes < 0)] = group
    return groups


def _find_clusters_apart(analysis: Analysis) -> BoolArray:
    """Mark, by cluster number, the natural groups that are separated from all the others."""
    # The flags are fixed, so that a script with explicit settings gets the same answer.
    labels = to_model_labels(analysis.partition.labels)
    evaluator = VerdictEvaluator(analysis.prepared, analysis.settings, labels, is_searched=True)
    return np.array([False, *(evaluator.find_clusters_apart() or [False] * analysis.k)])


def has_conflicting_labels(analysis: Analysis, labels: PartialLabels) -> bool:
    """Whether over a fifth of the labeled rows differ from the commonest label of their cluster."""
    classes, _ = _encode_labels(analysis, labels)
    counts = build_contingency_matrix(analysis.partition.labels, classes + 1).toarray()[:, 1:]
    return bool(counts.max(axis=1).sum() < 0.8 * counts.sum())
