import numpy as np
import pytest
from scipy import stats

from clusterlab.explanation.estimates import Estimates

TRIAL_COUNT = 2000


def simulate_estimates(design, is_share, row_count, seed):
    """Return the estimates of `TRIAL_COUNT` samples whose true mean is 0, or whose share is 0.3."""
    rng, shape = np.random.default_rng(seed), (TRIAL_COUNT, row_count)
    is_heavy = rng.random(shape) < 0.2
    weights = np.where(is_heavy, 6.0, 1.0)
    has_more_variance = is_heavy if design == "heavy rows vary more" else ~is_heavy
    if design == "unrelated":
        weights, has_more_variance = rng.lognormal(0, 0.8, shape), np.full(shape, True)
    if is_share:  # The heavy rows hold 60% of the weight.
        heavy_rate, light_rate = {
            "heavy rows vary more": (0.48, 0.03),
            "heavy rows vary less": (0.1, 0.6),
            "unrelated": (0.3, 0.3),
        }[design]
        values = 1.0 * (rng.random(shape) < np.where(is_heavy, heavy_rate, light_rate))
    else:
        values = rng.normal(size=shape) * np.where(has_more_variance, 4, 1)
    groups = np.repeat(np.arange(TRIAL_COUNT), row_count)
    return Estimates.from_values(values.ravel(), groups, weights.ravel(), TRIAL_COUNT)


@pytest.mark.parametrize("design", ["heavy rows vary more", "heavy rows vary less", "unrelated"])
@pytest.mark.parametrize("is_share", [False, True])
@pytest.mark.parametrize("row_count", [80, 400])
def test_coverage_and_false_positive_rate_are_nominal(design, is_share, row_count):
    estimates = simulate_estimates(design, is_share, row_count, seed=0)
    low, high = estimates.compute_intervals(is_share)
    expected = 0.3 if is_share else 0.0
    coverage = np.mean((low <= expected) & (expected <= high))
    false_positive_rate = np.mean(estimates.compute_p_values(is_share) < 0.05)
    print(design, is_share, row_count, coverage, false_positive_rate)
    assert 0.935 <= coverage <= 0.985
    assert false_positive_rate <= 0.065


def test_standard_error_matches_hand_calculation():
    values, weights = np.array([1.0, 2.0, 6.0]), np.array([1.0, 1.0, 2.0])
    low, high = Estimates.from_values(values, np.zeros(3, int), weights, 1).compute_intervals(False)
    variance, kish_size = (2.75**2 + 1.75**2 + 4 * 2.25**2) / 4**2, 4**2 / 6
    half_width = stats.t.ppf(0.975, 6**2 / 18 - 1) * np.sqrt(variance * kish_size / (kish_size - 1))
    assert (low[0], high[0]) == pytest.approx((3.75 - half_width, 3.75 + half_width))
