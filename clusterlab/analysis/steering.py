"""The methods of `Analysis` that move rows, confirm them, or cluster a subset of them."""

from __future__ import annotations  # inspect.signature cannot evaluate `Analysis` here.

from collections.abc import Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, Any

import numpy as np

from clusterlab.analysis.row_edits import KeepSubclusters, MoveRows, RowEdit
from clusterlab.analysis.row_lookup import (
    resolve_positions,
    resolve_prepared_rows,
)
from clusterlab.runtime.array_types import IntArray
from clusterlab.runtime.errors import ClusterlabError

if TYPE_CHECKING:
    from clusterlab.analysis.result import Analysis


def move_rows(analysis: Analysis, rows: Any, cluster: int | Sequence[int]) -> Analysis:
    """Put rows in a cluster, and pin them there so that `learn` follows them.

    Parameters
    ----------
    rows : label, list of labels or boolean mask
        Labels of the table's index, or names from its column of names.
    cluster : int or list of int
        A cluster number, `k + 1` for a new cluster, or 0 for none. A list gives one for each row.

    Returns
    -------
    Analysis
        A new analysis, with the clusters numbered by size again.

    Examples
    --------
    >>> import clusterlab as cl
    >>> analysis = cl.analyze([[0.1], [0.2], [0.4], [5.1], [5.2], [9.3]], "kmeans", k=3)
    >>> analysis.move_rows([5], 2).clusters.tolist()
    [1, 1, 1, 2, 2, 2]
    """
    indices, clusters = resolve_prepared_rows(analysis.partition, rows), np.asarray(cluster)
    if clusters.dtype.kind not in "iu" or not np.isin(clusters, range(analysis.k + 2)).all():
        raise ClusterlabError(
            f"cluster cannot be {cluster!r}. Give a number from 1 to {analysis.k}, "
            f"{analysis.k + 1} for a new cluster, or 0 for none."
        )
    if clusters.shape not in ((), indices.shape):
        raise ClusterlabError(
            f"cluster has {clusters.size:,} numbers for {len(indices):,} rows. Give one number, or "
            "one for each row."
        )
    positions = analysis.prepared.rows[indices]
    return apply_row_edit(analysis, MoveRows, positions, np.broadcast_to(clusters, indices.shape))


def confirm_rows(analysis: Analysis, rows: Any) -> Analysis:
    """Pin rows to the clusters that they are in, so that `learn` keeps them there.

    Parameters
    ----------
    rows : label, list of labels or boolean mask
        As for `move_rows`.

    Returns
    -------
    Analysis
        A new analysis with the same clusters.

    Examples
    --------
    >>> import clusterlab as cl
    >>> analysis = cl.analyze([[0.1], [0.2], [0.4], [5.1], [5.2], [9.3]], "kmeans", k=3)
    >>> analysis.confirm_rows([0, 3]).pinned_rows.to_dict()
    {0: 1, 3: 2}
    """
    indices = resolve_prepared_rows(analysis.partition, rows)
    positions, clusters = analysis.prepared.rows[indices], analysis.partition.labels[indices]
    return apply_row_edit(analysis, MoveRows, positions, clusters)


def analyze_subset(analysis: Analysis, rows: Any, **keywords: Any) -> Analysis:
    """Cluster only some rows, on the same columns, scaled afresh.

    Parameters
    ----------
    rows : label, list of labels or boolean mask
        As for `move_rows`.
    **keywords
        As for `analyze`. By default the method and k are chosen for these rows, and the distance,
        the seed and the requested preparation are those of this analysis.

    Returns
    -------
    Analysis
        An analysis of the same table, in which the other rows are in no cluster.

    Examples
    --------
    >>> import clusterlab as cl
    >>> analysis = cl.analyze([[0.1], [0.2], [0.4], [5.1], [5.2], [9.3]], "kmeans", k=3)
    >>> analysis.analyze_subset([0, 1, 2], method="kmeans", k=2).clusters.tolist()
    [1, 1, 2, 0, 0, 0]
    """
    from clusterlab.analysis.pipeline import (
        analyze_table,
        split_keywords,
    )  # It imports this module.

    config, settings = analysis.requested_config, analysis.requested_settings
    positions = np.unique(resolve_positions(analysis.table, rows))
    inherited = replace(config, subset=tuple(positions.tolist())).to_keywords()
    inherited |= {"metric": settings.metric, "p": settings.p, "seed": settings.seed}
    partial_labels = keywords.pop("partial_labels", None)
    return analyze_table(
        analysis.table, *split_keywords(inherited | keywords), partial_labels
    ).with_row_noun(analysis.custom_row_noun)


def with_subclusters(analysis: Analysis, subclusters: Analysis | Sequence[Any]) -> Analysis:
    """Keep the clusters of a subset as a split of the clusters that its rows came from.

    Parameters
    ----------
    subclusters : Analysis or list of lists of labels
        The result of `analyze_subset`, whose custom names are kept too, or the rows of each
        sub-cluster. Rows that are in no sub-cluster stay where they are.

    Returns
    -------
    Analysis
        A new analysis, with the clusters numbered by size again.

    Examples
    --------
    >>> import clusterlab as cl
    >>> analysis = cl.analyze([[0.1], [0.2], [0.4], [5.1], [5.2], [9.3]], "kmeans", k=3)
    >>> subset = analysis.analyze_subset(analysis.clusters == 1, method="kmeans", k=2)
    >>> analysis.with_subclusters(subset).sizes.tolist()
    [2, 2, 1, 1]
    """
    names: dict[int, str] = {}
    if isinstance(subclusters, Sequence):
        labels = np.zeros(len(analysis.table), np.int64)
        for number, rows in enumerate(subclusters, 1):
            labels[resolve_positions(analysis.table, rows)] = number
    elif subclusters.table.frame.index.equals(analysis.table.frame.index):
        labels, names = subclusters.partition.get_table_labels(), dict(subclusters.custom_names)
    else:
        raise ClusterlabError(
            "The sub-clusters are of another table. Find them with analyze_subset."
        )
    labels[analysis.partition.get_prepared_indices() < 0] = 0
    if not len(positions := np.flatnonzero(labels)):
        raise ClusterlabError("There are no sub-clusters to keep. Change their settings.")
    edited = apply_row_edit(analysis, KeepSubclusters, positions, analysis.k + labels[positions])
    numbers = dict(zip(labels[positions], edited.clusters.to_numpy()[positions], strict=True))
    return edited.renamed({numbers[old]: name for old, name in names.items() if old in numbers})


def apply_row_edit(
    analysis: Analysis, edit_type: type[RowEdit], positions: IntArray, clusters: IntArray
) -> Analysis:
    """Assign the rows at the table `positions` to `clusters`, as one edit of `edit_type`."""
    positions, first_indices = np.unique(positions, return_index=True)
    clusters, current = clusters[first_indices], analysis.partition.get_table_labels(-1)[positions]
    changed_count = int(((clusters != current) & (current >= 0)).sum())
    return analysis.with_edit(
        edit_type(tuple(positions.tolist()), tuple(clusters.tolist()), changed_count)
    )
