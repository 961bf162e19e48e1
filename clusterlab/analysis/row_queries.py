"""The methods of `Analysis` that explain one row, find its neighbors, or describe several."""

from __future__ import annotations  # inspect.signature cannot evaluate `Analysis` here.

from dataclasses import dataclass
from numbers import Integral, Real
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from clusterlab.analysis.edits import validate_cluster_number
from clusterlab.analysis.row_lookup import (
    get_index_labels,
    resolve_prepared_row,
    resolve_prepared_rows,
)
from clusterlab.explanation.cards import build_selection_card
from clusterlab.explanation.row_comparison import (
    SUPPORT,
    VALUE,
    compare_row,
    compute_cluster_distances,
)
from clusterlab.explanation.rows import compute_row_distances, select_nearest_rows
from clusterlab.runtime.errors import ClusterlabError
from clusterlab.runtime.formatting import format_list

if TYPE_CHECKING:
    from clusterlab.analysis.result import Analysis

_MIN_MENTIONED_SUPPORT = 0.1
_MAX_MENTIONED_COLUMNS = 3


@dataclass(frozen=True, eq=False)
class RowsDescription:
    row_count: int
    cluster_counts: pd.Series
    """The number of the rows in each cluster that has any, largest first; 0 is no cluster."""
    facts: tuple[str, ...]
    """Sentences on what sets the rows apart from the rest."""
    note: str
    """Any sampling behind `facts`."""


def explain_row(analysis: Analysis, row: Any, other: int | None = None) -> pd.DataFrame:
    """Show a row against its own cluster and the next nearest, the deciding columns first.

    Parameters
    ----------
    row : label
        A label of the table's index, or a name from its column of names.
    other : int, optional
        The cluster to compare with. By default, the one whose rows are nearest. A row in no
        cluster has all clustered rows as its own, and so has any row as its other if k is 1.

    Returns
    -------
    DataFrame
        Indexed by column, or by word if only text was clustered. "value" is the row's, and "own
        cluster" and "next cluster" are medians or commonest levels, in the table's units.
        "support" is positive where the column speaks for the row's own cluster, and its absolute
        values sum to 1. `attrs` has the numbers "cluster" and "next cluster", and a "summary".

    Examples
    --------
    >>> import clusterlab as cl
    >>> table = cl.read_table(b"age,spend\\n30.5,1.5\\n41.5,2.5\\n31.5,9.5\\n40.5,8.5\\n")
    >>> analysis = cl.analyze(table, "kmeans", k=2, weights={"spend": 4})
    >>> analysis.explain_row(0).iloc[0].to_dict()
    {'value': 1.5, 'own cluster': 2.0, 'next cluster': 9.0, 'support': 1.0}
    """
    partition, labels = analysis.partition, analysis.partition.labels
    index = resolve_prepared_row(partition, row)
    cluster = int(labels[index])
    distances = compute_cluster_distances(compute_row_distances(partition.space, index), labels)
    nearest_cluster = int(distances.argmin())
    if other is None:
        distances[cluster] = np.inf
        other = int(distances.argmin())
    else:
        validate_cluster_number(labels, other)
        if other == cluster:
            raise ClusterlabError(f"The row is in cluster {other}. Give another one as other.")
    own_rows, other_rows = (
        partition.get_members(number) if number else np.arange(len(labels))
        for number in (cluster, other)
    )
    frame = compare_row(analysis.prepared, index, own_rows, other_rows)
    summary = _summarize_row(analysis, index, frame, other, nearest_cluster)
    frame.attrs = {"cluster": cluster, "next cluster": other, "summary": summary}
    return frame


def _summarize_row(
    analysis: Analysis, index: int, frame: pd.DataFrame, other: int, nearest_cluster: int
) -> str:
    cluster, is_pinned = analysis.partition.labels[index], analysis._clustering.is_pinned[index]
    names = dict(enumerate((f"“{name}”" for name in analysis.names), 1))
    if not cluster:
        cause = "It was left out by hand." if is_pinned else "The method put it in no cluster."
        return cause + (f" The nearest cluster is {names[nearest_cluster]}." if other else "")
    if not other:
        return "There is no other cluster to compare it with."
    support = frame[SUPPORT]
    in_favor, against = (
        scores.index[scores >= min(_MIN_MENTIONED_SUPPORT, scores.max())][:_MAX_MENTIONED_COLUMNS]
        for scores in (support[support > 0], -support[support < -_MIN_MENTIONED_SUPPORT][::-1])
    )
    sentences = ["Its cluster was set or confirmed by hand."] if is_pinned else []
    if len(in_favor):
        aspects = ("its use of " if frame.index.name == "word" else "") + format_list(in_favor)
        sentences.append(
            f"It is more like {names[cluster]} than {names[other]} in {aspects}"
            + (f", but not in {format_list(against)}." if len(against) else ".")
        )
    else:
        noun = frame.index.name
        sentences.append(f"No single {noun} speaks for {names[cluster]} against {names[other]}.")
    if filled := [name for name in in_favor if pd.isna(frame.at[name, VALUE])]:
        sentences.append(f"It has a gap in {format_list(filled)}, which was filled.")
    if nearest_cluster != cluster:
        sentences.append(f"The rows most like it are in {names[nearest_cluster]}.")
    elif support.sum() <= 0:
        sentences.append("The rows most like it are in its own cluster.")
    return " ".join(sentences)


def find_similar_rows(
    analysis: Analysis, row: Any, count: int = 8, radius: float | None = None
) -> pd.DataFrame:
    """List the rows most like one row, by the distance that was used for clustering.

    Parameters
    ----------
    row : label
        As for `explain_row`.
    count : int, default=8
        The maximum number of rows.
    radius : float, optional
        The maximum distance.

    Returns
    -------
    DataFrame
        On the table's index, nearest first and without `row`: "name", "cluster" and "distance".

    Examples
    --------
    >>> import clusterlab as cl
    >>> analysis = cl.analyze([[0.1], [0.2], [0.4], [5.1], [5.2], [9.3]], "kmeans", k=3)
    >>> analysis.find_similar_rows(5, count=2).index.tolist()
    [4, 3]
    """
    validate_count(count)
    if radius is not None and not (isinstance(radius, Real) and radius >= 0):
        raise ClusterlabError(f"radius cannot be {radius!r}. Give a distance of 0 or more.")
    partition = analysis.partition
    distances = compute_row_distances(partition.space, resolve_prepared_row(partition, row))
    neighbors = select_nearest_rows(distances, count, np.inf if radius is None else radius)
    columns = {
        "name": analysis.table.get_row_names(analysis.prepared.rows[neighbors.rows]),
        "cluster": partition.labels[neighbors.rows],
        "distance": neighbors.distances,
    }
    return pd.DataFrame(columns, get_index_labels(partition, neighbors.rows))


def describe_rows(analysis: Analysis, rows: Any) -> RowsDescription:
    """Say what sets some rows apart from the rest.

    Parameters
    ----------
    rows : label, list of labels or boolean mask
        As for `move_rows`.

    Returns
    -------
    RowsDescription
        `facts` holds the sentences, and `cluster_counts` the number of the rows in each cluster.

    Examples
    --------
    >>> import clusterlab as cl
    >>> analysis = cl.analyze([[0.1], [0.2], [0.4], [5.1], [5.2], [9.3]], "kmeans", k=3)
    >>> analysis.describe_rows([3, 4, 5]).cluster_counts.to_dict()
    {2: 2, 3: 1}
    """
    indices = np.unique(resolve_prepared_rows(analysis.partition, rows))
    card = build_selection_card(analysis.prepared, indices)
    counts = pd.Series(analysis.partition.labels[indices], name="cluster").value_counts()
    return RowsDescription(len(indices), counts, tuple(card.facts), card.note)


def validate_count(count: Any) -> None:
    if not isinstance(count, Integral) or count < 1:
        raise ClusterlabError(f"count cannot be {count!r}. Give a whole number of 1 or more.")
