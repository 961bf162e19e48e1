import numpy as np
import pytest
from sklearn.decomposition import PCA

import clusterlab as cl
from clusterlab.analysis.serialization import serialize_analysis

ROWS = np.random.default_rng(0).normal(size=(2000, 6)) * [9, 5, 3, 1, 1, 1]


@pytest.mark.parametrize("whiten", [False, True])
def test_pca_matches_scikit_learn_and_applies_to_new_rows(whiten):
    rows = ROWS[:90]
    analysis = cl.analyze(rows, "kmeans", 3, scaling="none", components=2, whiten=whiten)
    expected = PCA(2, whiten=whiten).fit_transform(rows)[analysis.prepared.rows]
    distances = analysis.partition.space.compute_distances()
    np.testing.assert_allclose(distances, cl.pairwise_distances(expected), atol=1e-8)
    predictions = cl.load(serialize_analysis(analysis)).assign(rows + 1e-6)
    assert predictions["cluster"].tolist() == analysis.clusters.tolist()
    assert analysis.prepared.get_column_contributions()["after"].sum() == pytest.approx(1)


@pytest.mark.parametrize(
    ("shifted_count", "shift", "excluded_count"), [(8, 14, 8), (1, 99, 1), (1, 14, 0), (40, 99, 0)]
)
def test_only_rare_extreme_outliers_are_excluded_and_reported(shifted_count, shift, excluded_count):
    rows = ROWS.copy()
    rows[:shifted_count, 4] += shift
    analysis = cl.analyze(rows, "kmeans", 2, set_aside=True)
    assert np.flatnonzero(analysis.clusters == 0).tolist() == list(range(excluded_count))
    assert analysis.prepared.exclusion_reasons.tolist() == ["far from all others"] * excluded_count
    assert ("“Row 1”" in " ".join(analysis.prepared.receipt)) == bool(excluded_count)


def test_long_tail_is_not_excluded_as_outliers():
    assert cl.analyze(np.exp(2 * ROWS[:, 3:]), "kmeans", 2, set_aside=True).clusters.all()
