"""Contract tests, parametrized over every method registered in `METHODS`."""

import joblib
import numpy as np
import pytest
from sklearn.datasets import make_blobs
from sklearn.metrics import adjusted_rand_score
from sklearn.utils.estimator_checks import parametrize_with_checks

import clusterlab as cl
from clusterlab import estimators
from clusterlab.geometry.metrics import METRICS, make_space
from clusterlab.methods import METHODS, fuzzy, kmeans, mixture
from clusterlab.runtime import progress, threads

VARIANTS = [(name, {}) for name in METHODS] + [
    (name, {parameter.name: choice})
    for name, method in METHODS.items()
    for parameter in method.parameters
    for choice in parameter.choices or ()
    if choice not in (parameter.default, "precomputed")
]
parametrize_variants = pytest.mark.parametrize(("name", "options"), VARIANTS, ids=str)
parametrize_methods = pytest.mark.parametrize("name", METHODS)
X, TRUE_LABELS = make_blobs(240, centers=6 * np.eye(3), cluster_std=0.6, random_state=1)


def fit_method(name, points, k, metric="euclidean", **options):
    method = METHODS[name]
    return method.fit(make_space(points, metric), k if method.takes_k else None, **options)


@parametrize_with_checks([getattr(cl, name)() for name in estimators.__all__])
def test_estimator_passes_sklearn_checks(estimator, check):
    check(estimator)


@parametrize_variants
def test_method_recovers_blobs_and_predicts_training_labels(name, options):
    model = fit_method(name, X, 3, **options)
    assert adjusted_rand_score(TRUE_LABELS, model.labels) > 0.85
    prediction = model.predict(make_space(X), make_space(X))
    np.testing.assert_array_equal(prediction.labels, model.labels)
    if model.memberships is not None:
        assert model.memberships.min() >= 0
        np.testing.assert_allclose(model.memberships.sum(axis=1), 1)
        np.testing.assert_allclose(prediction.memberships, model.memberships)


@parametrize_variants
@pytest.mark.parametrize("seed", range(3))
def test_labels_are_invariant_to_translation_and_scale(name, options, seed):
    if options.get("affinity") in ("cosine", "inner_product"):
        pytest.skip("this affinity is not translation invariant")
    points = make_blobs(150, 3, centers=4, cluster_std=2.5, random_state=seed)[0]
    expected = fit_method(name, points, 4, **options).labels
    for transformed in (points + 1e6, points * 1e-7, points * 1e9):
        assert (
            adjusted_rand_score(expected, fit_method(name, transformed, 4, **options).labels) == 1
        )


@parametrize_variants
@pytest.mark.parametrize(
    "points",
    [
        np.ones((1, 2)),
        np.array([[0.0], [5000.0]]),
        np.ones((30, 2)),
        np.repeat(np.arange(6.0), [1, 1, 2, 3, 5, 8])[:, None],
        np.random.default_rng(0).normal(size=(5, 40)),
        np.column_stack([X[:40], X[:40].sum(axis=1), np.full(40, 3.37)]),
    ],
    ids=["one row", "two rows", "all equal", "copies", "wide", "dependent columns"],
)
def test_degenerate_tables_give_exactly_k_clusters(name, options, points):
    distinct_count = len(np.unique(points, axis=0))
    for k in range(1, min(distinct_count, 6) + 1):
        model = fit_method(name, points, k, **options)
        assert len(model.labels) == len(points)
        assert not METHODS[name].takes_k or set(model.labels) == set(range(k))
        assert model.memberships is None or np.isfinite(model.memberships).all()
    if METHODS[name].takes_k:
        with pytest.raises(cl.ClusterlabError, match=f"only {distinct_count} distinct row"):
            fit_method(name, points, distinct_count + 1, **options)


@parametrize_methods
@pytest.mark.parametrize("metric", METRICS)
def test_metric_is_supported_or_raises_error_with_reason(name, metric):
    points = X[:, :2] if metric in ("haversine", "mahalanobis") else X
    points = make_space(X).compute_distances() if metric == "precomputed" else points
    points = X > 3 if metric in ("hamming", "jaccard") else points
    points = X.clip(0) + 5 if metric == "braycurtis" else points
    method = METHODS[name]
    if metric in method.get_metrics(method.resolve_options({})):
        assert adjusted_rand_score(TRUE_LABELS, fit_method(name, points, 3, metric).labels) > 0.75
    else:
        with pytest.raises(cl.ClusterlabError, match="not a centre"):
            fit_method(name, points, 3, metric)


@pytest.mark.parametrize(
    ("name", "parameter"), [(name, p) for name, m in METHODS.items() for p in m.parameters]
)
def test_invalid_value_error_names_parameter(name, parameter):
    for value in ("nonsense", parameter.low - 1, np.nan, np.inf):
        with pytest.raises(cl.ClusterlabError, match=parameter.name):
            fit_method(name, X, 3, **{parameter.name: value})


@parametrize_methods
def test_results_are_independent_of_thread_count(name, monkeypatch):
    points = make_blobs(2500 if name == "divisive" else 9000, 4, cluster_std=4, random_state=0)[0]
    expected = fit_method(name, points, 5)
    monkeypatch.setattr(threads, "THREAD_COUNT", 1)
    single_threaded = fit_method(name, points, 5)
    np.testing.assert_array_equal(single_threaded.labels, expected.labels)
    np.testing.assert_array_equal(single_threaded.memberships, expected.memberships)


@parametrize_methods
def test_progress_listener_can_cancel_fit(name):
    def cancel_fit(text, fraction):
        raise InterruptedError

    with progress.use_listener(cancel_fit), pytest.raises(InterruptedError):
        fit_method(name, X, 3)


@pytest.mark.parametrize("seed", range(5))
def test_objectives_decrease_monotonically(seed):
    points = make_blobs(400, 3, centers=5, cluster_std=3, random_state=seed)[0]
    initial_centers, floor = points[:4].copy(), mixture.compute_variance_floor(points)
    objective_histories = [
        [step.inertia for step in kmeans.iter_lloyd_steps(points, initial_centers)]
    ]
    objective_histories += [
        [step.objective for step in fuzzy.iter_fuzzy_steps(points, initial_centers, m)]
        for m in (1.3, 2)
    ]
    for covariance_type in ("full", "tied", "diag", "spherical"):
        model = mixture.initialize_gaussians(points, initial_centers, covariance_type, floor)
        objective_histories.append(
            [
                -step.log_likelihood
                for step in mixture.iter_em_steps(points, model, covariance_type, floor)
            ]
        )
    for objectives in objective_histories:
        assert len(objectives) > 2
        assert np.diff(objectives).max() <= 1e-9 * abs(objectives[0])


def test_memory_mapped_estimator_has_writable_arrays(tmp_path):
    joblib.dump(cl.KMeans(3).fit(X), tmp_path / "model")
    assert joblib.load(tmp_path / "model", mmap_mode="r").cluster_centers_.flags.writeable


def test_estimator_rejects_input_above_row_limit():
    with pytest.raises(cl.ClusterlabError, match="at most 15,000"):
        cl.Divisive().fit(np.arange(15_001.0)[:, None])
