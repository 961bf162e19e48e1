"""The methods of `Analysis` that learn from pinned rows, and suggest rows to pin."""

from __future__ import annotations  # inspect.signature cannot evaluate `Analysis` here.

from itertools import takewhile
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from clusterlab.analysis.clustering import Clustering
from clusterlab.analysis.learning.classification import classify_rows
from clusterlab.analysis.learning.correction import correct_labels
from clusterlab.analysis.learning.margins import compute_cluster_scores, compute_margins
from clusterlab.analysis.learning.suggestions import Suggestions, select_informative_rows
from clusterlab.analysis.row_edits import Learn, MoveRows
from clusterlab.analysis.row_lookup import get_index_labels
from clusterlab.analysis.row_queries import validate_count
from clusterlab.analysis.steering import apply_row_edit
from clusterlab.methods.numbering import to_cluster_numbers, to_model_labels
from clusterlab.runtime import progress
from clusterlab.runtime.array_types import BoolArray
from clusterlab.runtime.errors import ClusterlabError

if TYPE_CHECKING:
    from clusterlab.analysis.result import Analysis

MAX_CLUSTERS = 100
_MIN_PINS_PER_CLUSTER = 2
_MIN_MEAN_RANK = 0.2
"""The mean rank of random rows' margins is 0.5. That of mistakes and boundary rows is near 0."""


def can_learn(analysis: Analysis) -> bool:
    """Whether there are pinned rows in clusters, and edits that `learn` has not yet followed."""
    return bool(
        analysis.k <= MAX_CLUSTERS
        and analysis.partition.labels[analysis._clustering.is_pinned].any()
        and not isinstance(analysis.edits[-1], Learn)
    )


def learn(analysis: Analysis) -> Analysis:
    """Refit all other rows to agree with those that were moved, confirmed or labelled.

    Returns
    -------
    Analysis
        A new analysis, whose `learned_change_count` and `learned_rows` say which rows changed.
        Pinned rows keep their clusters.

    Examples
    --------
    >>> import clusterlab as cl
    >>> rows = [[0.1], [0.2], [0.4], [3.1], [3.2], [3.4], [20.1], [20.2]]
    >>> learned = cl.analyze(rows, "kmeans", k=2).move_rows([4], 3).learn()
    >>> learned.clusters.tolist(), learned.learned_change_count
    ([1, 1, 1, 2, 2, 2, 3, 3], 2)
    """
    clustering = analysis._clustering
    labels, is_pinned = clustering.labels, clustering.is_pinned
    if not labels[is_pinned].any():
        raise ClusterlabError("There is nothing to learn from. Move or confirm a few rows first.")
    if analysis.k > MAX_CLUSTERS:
        raise ClusterlabError(
            f"Learning takes at most {MAX_CLUSTERS} clusters, and there are {analysis.k:,}. "
            "Merge the small ones first."
        )
    with progress.track_stage("Learning from your answers"):
        is_moved = _find_moved_rows(clustering) & (labels > 0)
        if is_moved.any() and _are_pins_representative(clustering, is_moved):
            classes = np.where(is_pinned, to_model_labels(labels), -1)
            predictions = to_cluster_numbers(
                classify_rows(clustering.partition, clustering.settings, classes)
            )
            learned = np.where(labels > 0, predictions, 0)
        else:
            learned = correct_labels(clustering.space, labels, is_pinned, is_moved)
    rows = np.flatnonzero(learned != labels)
    return apply_row_edit(analysis, Learn, analysis.prepared.rows[rows], learned[rows])


def _find_moved_rows(clustering: Clustering) -> BoolArray:
    """Mark the prepared rows that were moved since the last `Learn` edit."""
    is_moved = np.zeros(len(clustering.prepared.table), bool)
    for edit in takewhile(lambda edit: not isinstance(edit, Learn), reversed(clustering.edits)):
        if isinstance(edit, MoveRows) and edit.changed_count:
            is_moved[list(edit.rows)] = True
    return is_moved[clustering.prepared.rows]


def _are_pins_representative(clustering: Clustering, is_moved: BoolArray) -> bool:
    """Whether the pinned rows could define every cluster, rather than only correct its edge."""
    labels = clustering.labels
    rows = np.flatnonzero(clustering.is_pinned & (labels > 0))
    counts = np.bincount(labels[rows], minlength=labels.max() + 1)[1:]
    if counts.min() < _MIN_PINS_PER_CLUSTER or clustering.is_pinned.all():
        return False
    margins = compute_margins(compute_cluster_scores(clustering.space, labels, is_moved), labels)
    ranks = np.searchsorted(np.sort(margins), margins[rows]) / len(margins)
    cluster_means = np.bincount(labels[rows], ranks)[1:] / counts
    return bool(min(ranks.mean(), cluster_means.mean()) >= _MIN_MEAN_RANK)


def suggest_rows(analysis: Analysis, count: int = 5) -> pd.DataFrame:
    """Suggest the rows whose answer would teach most: doubtful, and like many others.

    Parameters
    ----------
    count : int, default=5
        The maximum number of rows. Pinned rows are never suggested.

    Returns
    -------
    DataFrame
        On the table's index, best first: the row's "cluster", the likeliest "alternative", and
        its "uncertainty" from 0 to 1. It is empty with fewer than 2 or more than 100 clusters.

    Examples
    --------
    >>> import clusterlab as cl
    >>> rows = [[0.1], [0.2], [0.4], [2.4], [5.1], [5.2], [5.4]]
    >>> cl.analyze(rows, "kmeans", k=2).suggest_rows(1).index.tolist()
    [3]
    """
    validate_count(count)
    clustering = analysis._clustering

    def select_rows() -> Suggestions:
        if not 2 <= analysis.k <= MAX_CLUSTERS or clustering.is_pinned.all():
            return Suggestions(np.empty(0, np.int64), np.empty(0, np.int64), np.empty(0))
        return select_informative_rows(
            clustering.space, clustering.labels, clustering.is_pinned, count
        )

    suggestions = analysis.cache.get_or_compute(("suggestions", analysis.edits, count), select_rows)
    columns = {
        "cluster": clustering.labels[suggestions.rows],
        "alternative": suggestions.alternatives,
        "uncertainty": suggestions.uncertainties,
    }
    return pd.DataFrame(columns, get_index_labels(analysis.partition, suggestions.rows))
