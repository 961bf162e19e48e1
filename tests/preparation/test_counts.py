"""Tables of counts: their detection, the Hellinger transformation and Bray-Curtis distance."""

import numpy as np
import pandas as pd
import pytest
from scipy.spatial.distance import cdist
from sklearn.metrics import adjusted_rand_score

import clusterlab as cl
from clusterlab.geometry.metrics import make_space
from clusterlab.tables import as_table

GROUPS = np.arange(90) % 3


@pytest.fixture(scope="module")
def counts():
    """Three communities of 40 species, sampled at depths that differ a hundredfold."""
    rng = np.random.default_rng(0)
    mixes, depths = rng.dirichlet(np.full(40, 0.1), 3), 10 ** rng.uniform(1.3, 3.3, len(GROUPS))
    values = rng.poisson(mixes[GROUPS] * depths[:, None])
    return pd.DataFrame(values).add_prefix("species ").loc[:, values.any(axis=0)]


def compute_hellinger(values):
    return np.sqrt(values / values.sum(axis=1, keepdims=True))


def test_bray_curtis_by_hand():
    distances = make_space([[6, 7, 4], [10, 0, 6], [0, 0, 0], [0, 0, 0]], "braycurtis")
    distances = distances.compute_distances()
    assert distances[0, 1] == pytest.approx(13 / 33)
    assert (distances[0, 2], distances[2, 3]) == (1, 0)


@pytest.mark.parametrize(
    ("keywords", "transform"),
    [
        ({}, lambda values: values),
        ({"scaling": "log"}, np.log1p),
        ({"scaling": "minmax"}, lambda values: values / values.max(axis=0)),
        ({"scale_rows": "hellinger"}, compute_hellinger),
    ],
)
@pytest.mark.parametrize("layout", ["counts", "records"])
def test_bray_curtis_matches_scipy(counts, layout, keywords, transform):
    table = as_table(counts).with_layout(layout)
    analysis = cl.analyze(table, "kmedoids", 3, metric="braycurtis", columns=counts, **keywords)
    values = transform(counts.to_numpy(float))[analysis.prepared.rows]
    distances = analysis.prepared.get_space("braycurtis").compute_distances()
    np.testing.assert_allclose(distances, cdist(values, values, "braycurtis"), atol=1e-9)
    assert any(note.startswith("Bray-Curtis distance was measured") for note in analysis.notes)
    assert analysis.assign(counts)["cluster"].tolist() == analysis.clusters.tolist()


def test_hellinger_columns_are_not_standardized():
    values = np.random.default_rng(1).gamma(2, [1, 10, 100], (30, 3))
    prepared = cl.analyze(values, "kmeans", 2, scale_rows="hellinger").prepared
    np.testing.assert_allclose(prepared.matrix, compute_hellinger(values)[prepared.rows])


@pytest.mark.parametrize("keywords", [{"scale_rows": "hellinger"}, {"metric": "braycurtis"}])
def test_negative_amount_is_refused(keywords):
    frame = pd.DataFrame({"oak": [1.5, 2, 0, 4], "ash": [3, -2.5, 1, 0]})
    with pytest.raises(cl.ClusterlabError, match=r"“ash” holds -2\.5"):
        cl.analyze(frame, "kmedoids", 2, **keywords)


def test_bray_curtis_refuses_centered_columns(counts):
    with pytest.raises(cl.ClusterlabError, match="needs the amounts themselves"):
        cl.analyze(counts, "kmedoids", 3, metric="braycurtis", scaling="standard")


@pytest.mark.parametrize("metric", [None, "braycurtis"])
def test_automatic_choice_groups_by_composition(counts, metric):
    analysis = cl.analyze(counts, metric=metric, scale_rows="shares" if metric else None)
    assert analysis.table.layout == "counts"
    assert adjusted_rand_score(GROUPS, analysis.clusters) > 0.95
    assert analysis.verdict.level != "none"


def test_other_sparse_tables_are_not_counts(counts):
    for frame in (
        counts.clip(upper=1),
        counts.iloc[:, :10],
        counts.assign(income=np.linspace(2e4, 9e4, len(counts)) + 0.5),
        counts - counts.shift(1, fill_value=0),
    ):
        assert as_table(frame).layout == "records"
