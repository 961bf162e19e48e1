import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import adjusted_rand_score

import clusterlab as cl


def make_survey(row_count=400, seed=0):
    rng = np.random.default_rng(seed)
    true_labels = rng.integers(3, size=row_count)
    log_probabilities = np.log(rng.dirichlet(np.full(3, 0.5), (8, 3)) + 0.02)[:, true_labels]
    codes = (log_probabilities + rng.gumbel(size=log_probabilities.shape)).argmax(axis=2).T
    frame = pd.DataFrame(np.array(["no", "maybe", "yes"])[codes]).add_prefix("q")
    frame["spend"] = rng.normal(100 + 40 * true_labels, 15)
    return frame.mask(rng.random(frame.shape) < 0.1), true_labels


def test_single_class_likelihood_uses_observed_level_frequencies():
    frame = pd.DataFrame({"a": ["x", "x", "y", None], "b": [True, False, False, False]})
    model = cl.LatentClass(1).fit(frame)
    expected = 2 * np.log(2 / 3) + np.log(1 / 3) + np.log(1 / 4) + 3 * np.log(3 / 4)
    assert model.log_likelihood_ == pytest.approx(expected)
    assert model.bic_ == pytest.approx(2 * np.log(4) - 2 * expected)


@pytest.mark.filterwarnings("ignore")
def test_likelihood_and_bic_match_stepmix_with_missing_values():
    from stepmix import StepMix

    frame, _ = make_survey()
    codes = frame.iloc[:, :8].apply(lambda column: column.map({"no": 0, "maybe": 1, "yes": 2}))
    values = np.c_[codes.to_numpy(float), frame["spend"]]
    measurement = {
        "answers": {"model": "categorical_nan", "n_columns": 8},
        "spend": {"model": "continuous_nan", "n_columns": 1},
    }
    reference = StepMix(
        3, measurement=measurement, n_init=3, abs_tol=1e-7, random_state=0, progress_bar=0
    )
    reference.fit(values)
    model = cl.LatentClass(3).fit(frame)
    assert model.log_likelihood_ == pytest.approx(reference.score(values) * len(values), abs=0.05)
    assert model.bic_ == pytest.approx(reference.bic(values), abs=0.1)


def test_analysis_omits_missing_values_and_unseen_levels_from_likelihood():
    frame, true_labels = make_survey()
    analysis = cl.analyze(frame, "latent", 3)
    assert adjusted_rand_score(true_labels, analysis.clusters) > 0.8
    assert adjusted_rand_score(cl.LatentClass(3).fit_predict(frame), analysis.clusters) == 1
    unseen, missing = (
        analysis.assign(frame.head(5).assign(q0=answer)) for answer in ("banana", None)
    )
    np.testing.assert_allclose(unseen.filter(like="membership"), missing.filter(like="membership"))


def test_mixture_bic_does_not_reward_collapse_onto_integers():
    rng = np.random.default_rng(0)
    points = np.c_[rng.normal(3, 1, 600).round().clip(1, 5), rng.normal(size=(600, 2))]
    bics = [cl.GaussianMixture(k).fit(points).bic_ for k in (1, 3, 5)]
    assert bics[0] == min(bics)


def test_mixture_separates_parallel_elongated_clusters():
    rng, true_labels = np.random.default_rng(0), np.arange(240) % 4
    offsets = 5.0 * np.c_[true_labels % 2, true_labels // 2, np.zeros((240, 3))] + rng.normal(
        size=(240, 5)
    )
    points = rng.normal(0, 40, (240, 1)) + offsets
    assert adjusted_rand_score(true_labels, cl.GaussianMixture(4).fit_predict(points)) > 0.85
