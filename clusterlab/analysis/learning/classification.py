"""Classify every row from a few labeled rows that are representative of their classes.

1. Weight the search's candidate clusterings by their predicted quality and by the
   Dirichlet-multinomial likelihood of the labels, and let their clusters vote.
2. Multiply the votes by a logistic regression on the labeled rows.
3. With that as each row's prior, self-train a linear and then a quadratic discriminant.

The models are fitted to bounded samples, so the cost is linear in the number of rows. Ties go to
the lowest class. The constants were chosen on the design tables of `benchmarks/steering.py`.
"""

from dataclasses import replace

import numpy as np
from scipy.special import gammaln, softmax

from clusterlab.analysis.learning.discriminants import (
    encode_one_hot,
    fit_linear_discriminant,
    fit_quadratic_discriminant,
)
from clusterlab.analysis.learning.embedding import get_embedding, get_nearest_references
from clusterlab.analysis.partition import Partition
from clusterlab.methods.numbering import to_cluster_numbers
from clusterlab.methods.settings import Settings
from clusterlab.runtime import progress
from clusterlab.runtime.array_types import FloatArray, IntArray
from clusterlab.runtime.sampling import sample_per_cluster
from clusterlab.selection.search import search_candidates

_CONCENTRATION = 0.4
"""The total pseudo-count of the Dirichlet prior on the classes within one cluster."""
_QUALITY_WEIGHT, _LIKELIHOOD_WEIGHT, _VOTE_WEIGHT = 25.0, 0.5, 2.0
_RIDGE_PENALTY = 1 / 30
_LABEL_WEIGHT = 10.0
"""In self-training, a labeled row counts as this many unlabeled rows."""
_CLASS_SIZE_WEIGHT = 2.0
_SELF_TRAINING_STEPS = (fit_linear_discriminant,) * 3 + (fit_quadratic_discriminant,) * 2
_MAX_TRAINING_ROWS = 3000


def classify_rows(partition: Partition, settings: Settings, classes: IntArray) -> IntArray:
    """Return `classes`, which run from 0 without gaps, with each -1 replaced by a prediction."""
    if (class_count := int(classes.max()) + 1) == 1:
        return np.zeros_like(classes)
    points, max_per_class = get_embedding(partition.space), _MAX_TRAINING_ROWS // class_count
    labeled_rows = np.concatenate(sample_per_cluster(classes + 1, max_per_class)[1:])
    targets = encode_one_hot(classes[labeled_rows], class_count)
    log_priors = _VOTE_WEIGHT * np.log(_collect_votes(partition, settings, labeled_rows, targets))
    progress.report_progress(0.7)
    log_priors += _compute_logits(points, labeled_rows, classes[labeled_rows])

    sample = partition.space.sample_indices(_MAX_TRAINING_ROWS)
    sample = sample[classes[sample] < 0]
    training_points, scores = points[np.r_[labeled_rows, sample]], log_priors[sample]
    for fit_discriminant in _SELF_TRAINING_STEPS:
        weights = np.vstack([_LABEL_WEIGHT * targets, softmax(scores, axis=1)])
        model = fit_discriminant(training_points, weights)
        log_sizes = _CLASS_SIZE_WEIGHT * np.log(weights.sum(axis=0))
        scores = model.compute_scores(points[sample]) + log_sizes + log_priors[sample]
    predictions = (model.compute_scores(points) + log_sizes + log_priors).argmax(axis=1)
    return np.where(classes >= 0, classes, predictions[partition.space.first_duplicate])


def _collect_votes(
    partition: Partition, settings: Settings, labeled_rows: IntArray, targets: FloatArray
) -> FloatArray:
    """Return each row's class probabilities, averaged over the candidate clusterings."""
    search = search_candidates(partition.prepared, replace(settings, k=None))
    if search is None:
        return np.ones((partition.row_count, targets.shape[1]))
    sample = partition.get_prepared_indices()[search.table_rows]
    nearest = get_nearest_references(partition.space, sample)
    pseudo_count, log_weights, all_votes = _CONCENTRATION / targets.shape[1], [], []
    for candidate in search.result.candidates:
        clusters = to_cluster_numbers(candidate.labels)  # Noise votes as one more cluster.
        counts = encode_one_hot(clusters[nearest[labeled_rows]], candidate.k + 1).T @ targets
        totals = counts.sum(axis=1, keepdims=True) + _CONCENTRATION
        log_likelihood = (gammaln(counts + pseudo_count) - gammaln(pseudo_count)).sum()
        log_likelihood += (gammaln(_CONCENTRATION) - gammaln(totals)).sum()
        log_weights.append(
            _LIKELIHOOD_WEIGHT * log_likelihood + _QUALITY_WEIGHT * candidate.quality
        )
        all_votes.append(((counts + pseudo_count) / totals, clusters))
    votes = np.zeros((len(sample), targets.shape[1]))
    for weight, (probabilities, clusters) in zip(softmax(log_weights), all_votes, strict=True):
        votes += weight * probabilities[clusters]
    return votes[nearest]


def _compute_logits(points: FloatArray, labeled_rows: IntArray, classes: IntArray) -> FloatArray:
    """Return each row's class log-probabilities, up to a constant, by logistic regression."""
    from sklearn.linear_model import LogisticRegression

    # A binary model has one coefficient vector in place of two, and so twice the penalty.
    is_binary = classes.max() == 1
    model = LogisticRegression(
        alpha=_RIDGE_PENALTY / (2 if is_binary else 1), class_weight="balanced", max_iter=1000
    )
    # Repeated rows keep scikit-learn from warning that one row per class looks like regression.
    rows, weights = np.tile(labeled_rows, 2), np.full(2 * len(classes), 0.5)
    logits = model.fit(points[rows], np.tile(classes, 2), weights).decision_function(points)
    return np.column_stack([np.zeros(len(points)), logits]) if is_binary else logits
