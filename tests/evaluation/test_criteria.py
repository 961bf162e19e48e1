"""The k that each criterion suggests on examples with a known number of clusters."""

import numpy as np
import pytest

import clusterlab as cl
from clusterlab.evaluation.criteria import compute_dispersion_criteria, compute_method_criteria
from clusterlab.evaluation.gap import _find_first_peak
from clusterlab.examples import EXAMPLES
from clusterlab.examples.shapes import SHAPES
from clusterlab.figures.curves import Curve, plot_curves_by_k
from clusterlab.geometry.metrics import make_space
from clusterlab.methods.graph_cuts import find_eigengap
from clusterlab.methods.settings import Settings
from clusterlab.methods.spectral import get_similarity_graph
from clusterlab.selection.k_selection import get_k_values

KS = np.arange(1, 13)
CONVEX_EXAMPLES = (
    "wine",
    "customers",
    "basketball",
    "survey",
    "travel_times",
    "ratings",
    "comments",
)


def load_example_space(example_name):
    return cl.analyze(
        EXAMPLES[example_name].load(), **EXAMPLES[example_name].settings
    ).partition.space


def get_suggested_ks(criteria):
    return {criterion.name: criterion.k for criterion in criteria}


@pytest.mark.parametrize("example_name", [*CONVEX_EXAMPLES, "blobs", "overlapping"])
def test_criteria_suggest_true_k_on_convex_clusters(example_name):
    space, settings = load_example_space(example_name), EXAMPLES[example_name].settings
    suggested_ks = get_suggested_ks(
        compute_dispersion_criteria(space, Settings(settings["method"]), get_k_values(space))
    )
    for method in "spectral", "agglomerative":
        suggested_ks |= get_suggested_ks(compute_method_criteria(space, Settings(method), KS))
    assert suggested_ks.pop("gap", None) in (settings["k"], None)
    if (
        example_name == "comments"
    ):  # Known failure: repeated phrases form subclusters within a topic.
        assert suggested_ks.pop("eigengap") >= settings["k"]
    assert set(suggested_ks.values()) == {settings["k"]}, suggested_ks


@pytest.mark.parametrize(("last_value", "expected_k"), [(2.03, None), (1.98, 3)])
def test_rising_gap_curve_has_no_peak_at_penultimate_k(last_value, expected_k):
    assert _find_first_peak(KS[:4], np.array([0, 1, 2, last_value]), np.full(4, 0.02)) == expected_k


@pytest.mark.parametrize("method", ["kmeans", "spectral"])
@pytest.mark.parametrize("example_name", ["rings", "moons"])
def test_dispersion_criteria_suggest_no_k_on_nonconvex_clusters(example_name, method):
    assert set(
        get_suggested_ks(
            compute_dispersion_criteria(load_example_space(example_name), Settings(method), KS)
        ).values()
    ) == {None}


@pytest.mark.parametrize("row_count", [400, 3000])
@pytest.mark.parametrize("shape", ["rings", "moons", "blobs"])
def test_eigengap_finds_true_k_across_seeds(shape, row_count):
    for seed in range(1, 4):
        points, _ = SHAPES[shape].generate_points(row_count, SHAPES[shape].noise, seed)
        assert get_similarity_graph(make_space(points)).find_eigengap() == SHAPES[shape].k


def test_only_gap_statistic_suggests_k_on_uniform_data():
    space = load_example_space("uniform")
    criteria = compute_dispersion_criteria(space, Settings("kmeans"), KS)
    criteria += compute_method_criteria(space, Settings("spectral"), KS)
    assert get_suggested_ks(criteria) == {
        "elbow": None,
        "silhouette": None,
        "gap": 1,
        "eigengap": None,
    }


@pytest.mark.parametrize(
    ("eigenvalues", "expected_k"),
    [([0, 0, 1, 1, 4, 4, 9], 2), ([0, 0, 1, 30, 40], 3), ([0, 0, 0], None), ([0], None)],
)
def test_eigengap_matches_worked_examples(eigenvalues, expected_k):
    assert find_eigengap(np.array(eigenvalues) / 1000) == expected_k


def test_current_k_is_highlighted_between_evaluated_ks():
    (band,) = plot_curves_by_k([Curve("Spread", [1, 5, 9], [3, 2, 1])], 7).layout.shapes
    assert band.x0 < 7 < band.x1 and band.label.text == "now"
