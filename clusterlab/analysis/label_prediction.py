"""Predict the cluster numbers of new rows so that they follow the edits of a clustering.

A classifier gives each new row a class: the fitted model, or a linear discriminant if that
reproduces learned clusters better. Where the training rows of one class lie in several clusters,
as after a split or a move, the nearest of those rows decides.
"""

import numpy as np

from clusterlab.analysis.clustering import Clustering
from clusterlab.analysis.learning.discriminants import (
    LinearDiscriminant,
    encode_one_hot,
    fit_linear_discriminant,
)
from clusterlab.analysis.learning.embedding import embed_rows, get_embedding
from clusterlab.analysis.row_edits import Learn
from clusterlab.geometry.neighbors import query_nearest
from clusterlab.geometry.space import MetricSpace
from clusterlab.runtime.array_types import FloatArray, IntArray
from clusterlab.runtime.indices import sample_evenly_spaced_indices

_MAX_REFERENCE_ROWS, _MAX_PINNED_ROWS, _MAX_TRAINING_ROWS = 3000, 1000, 20_000


def predict_labels(
    clustering: Clustering, queries: MetricSpace
) -> tuple[IntArray, FloatArray | None]:
    """Return the cluster numbers of `queries`, and their memberships if the model has any."""
    learned = None
    if any(isinstance(edit, Learn) and edit.changed_count for edit in clustering.edits):
        learned = clustering.cache.get_or_compute("classifier", lambda: _fit_classifier(clustering))
    if learned is None:
        prediction = clustering.fit.predict(queries)
        classes, training_classes = prediction.labels, clustering.fit.raw_labels
        labels, divided_classes = clustering.label_mapping[classes], clustering.divided_labels
        memberships = clustering.remap_memberships(prediction.memberships)
    else:
        classifier, training_classes = learned
        classes = classifier.compute_scores(embed_rows(clustering.space, queries)).argmax(axis=1)
        labels, memberships = classes.copy(), None
        divided_classes = np.unique(training_classes[training_classes != clustering.labels])
    for divided_class in divided_classes:
        if len(rows := np.flatnonzero(classes == divided_class)):
            members = np.flatnonzero(training_classes == divided_class)
            nearest = _find_nearest_members(clustering, members, queries.take_rows(rows))
            labels[rows] = clustering.labels[nearest]
    return labels, memberships


def _fit_classifier(clustering: Clustering) -> tuple[LinearDiscriminant, IntArray] | None:
    """Return a discriminant and its training predictions, unless the model agrees as often."""
    points, labels = get_embedding(clustering.space), clustering.labels
    rows = clustering.space.sample_indices(_MAX_TRAINING_ROWS)
    weights = encode_one_hot(labels[rows], int(labels.max()) + 1)
    weights[:, 0] = 0  # Rows in no cluster do not form one Gaussian.
    if not weights.any():
        return None
    classifier = fit_linear_discriminant(points[rows], weights)
    classes = classifier.compute_scores(points).argmax(axis=1)
    model_labels = clustering.label_mapping[clustering.fit.raw_labels]
    is_better = (classes == labels).sum() > (model_labels == labels).sum()
    return (classifier, classes) if is_better else None


def _find_nearest_members(
    clustering: Clustering, members: IntArray, queries: MetricSpace
) -> IntArray:
    """Return the nearest of the training rows `members`, searching a sample if they are many."""

    def search_rows(rows: IntArray, space: MetricSpace) -> IntArray:
        return rows[query_nearest(clustering.space.take_rows(rows), space).rows[:, 0]]

    pinned = members[clustering.is_pinned[members]]
    sample = members[sample_evenly_spaced_indices(len(members), _MAX_REFERENCE_ROWS)]
    added = np.setdiff1d(
        pinned[sample_evenly_spaced_indices(len(pinned), _MAX_PINNED_ROWS)], sample
    )
    nearest = search_rows(np.union1d(sample, added), queries)
    # Pinned rows are overrepresented, so a match with one is checked against all the members.
    if len(rows := np.flatnonzero(np.isin(nearest, added))):
        nearest[rows] = search_rows(members, queries.take_rows(rows))
    return nearest
