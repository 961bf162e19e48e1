"""A trial on the Compare page matches the full analysis with the same method."""

import numpy as np
import pandas as pd
import pytest
from sklearn import metrics

from clusterlab.analysis import analyze, run_analysis, trials
from clusterlab.analysis.trials import TrialRunner, build_trial_settings
from clusterlab.evaluation.scores import compute_internal_scores
from clusterlab.methods import METHODS
from clusterlab.methods.declaration import RowLimits


def make_blobs(row_count, column_count, center_std):
    rng = np.random.default_rng(column_count)
    centers = rng.normal(0, center_std, (3, column_count))
    return centers[rng.integers(3, size=row_count)] + rng.normal(size=(row_count, column_count))


@pytest.fixture
def small_samples(monkeypatch):
    monkeypatch.setattr(trials, "MAX_SCORED_ROWS", 60)
    for name, method in METHODS.items():
        if name != "kmeans":
            monkeypatch.setitem(
                vars(method), "get_row_limits", lambda space, options: RowLimits(100, 10**6)
            )


def make_mixed_frame():
    frame = pd.DataFrame(make_blobs(400, 4, 3).round(), columns=[*"abcd"])
    return frame.assign(a=np.where(frame["a"] > frame["a"].median(), "north", "south"))


@pytest.mark.parametrize(
    ("make_table", "metric"),
    [
        (make_mixed_frame, "euclidean"),
        (make_mixed_frame, "gower"),
        (lambda: make_blobs(120, 2001, 0.3), "cosine"),
    ],
)
def test_trial_matches_the_clusters_and_scores_of_the_full_analysis(
    small_samples, make_table, metric
):
    analysis = analyze(make_table(), "kmedoids", 3, metric=metric)
    runner, space = TrialRunner(analysis, np.arange(0, 120, 7)), analysis.partition.space
    scored_rows = space.sample_indices(60)
    for name, settings in build_trial_settings(analysis).items():
        if runner.is_slow(settings):
            assert name in ("mixture", "latent") and space.width > 2000
            continue
        trial, full_analysis = runner.run_trial(settings), run_analysis(analysis.prepared, settings)
        labels = full_analysis.partition.labels
        assert metrics.adjusted_rand_score(trial.labels, labels[trial.rows]) == 1
        assert np.array_equal(trial.labels == 0, labels[trial.rows] == 0)
        assert (trial.k, trial.is_sampled) == (full_analysis.k, name != "kmeans")
        assert (len(trial.rows) < len(labels)) == trial.is_sampled
        assert trial.proportions[0] == np.mean(labels[scored_rows] == 0)
        expected = {
            s.name: s.value
            for s in compute_internal_scores(space.get_sample(60), labels[scored_rows] - 1)
        }
        reference_labels = analysis.partition.labels[scored_rows]
        expected["agreement"] = metrics.adjusted_rand_score(reference_labels, labels[scored_rows])
        for score, value in vars(trial.scores).items():
            assert value == pytest.approx(expected[score], rel=1e-6, nan_ok=True)


def test_the_current_trial_has_the_edits_of_the_analysis():
    analysis = analyze(make_blobs(90, 2, 9), "kmeans", 3).merged(1, 2)
    trial = TrialRunner(analysis, np.arange(90)).score_current()
    assert (trial.k, trial.scores.agreement) == (2, 1)
    assert trial.proportions.tolist() == [0, *(analysis.partition.sizes / 90)]
