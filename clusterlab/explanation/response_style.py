"""Detect clusters that differ in rating-scale usage (response style), not in opinion."""

from collections import Counter
from dataclasses import replace

import numpy as np

from clusterlab.explanation.profiles import Profile
from clusterlab.explanation.sampling import divide_safely
from clusterlab.preparation import PreprocessingConfig

_MIN_QUESTIONS = 5
_EXPLAINED_FRACTION_THRESHOLD = 0.7
WARNING = (
    "These clusters differ mainly in how people use the scale: some answer higher, or more "
    "strongly, on every question. That may be a habit rather than an opinion."
)
REMEDY = "To group people by what they put first, scale each row (scale_rows = standard)."


def suggest_response_style_remedy(profile: Profile) -> PreprocessingConfig | None:
    """Return a config that standardizes each row, or None if response style is not dominant.

    It is dominant if the cluster means are mostly the overall means, shifted or scaled.
    """
    config = profile.prepared.config
    clustered_traits = [
        index
        for index, trait in enumerate(profile.traits)
        if trait.column in profile.clustered_columns
    ]
    scale_counts = Counter(
        profile.traits[index].scale for index in clustered_traits if profile.traits[index].scale
    )
    if config.scale_rows != "none" or profile.k < 2 or not scale_counts:
        return None
    battery = [
        index
        for index in clustered_traits
        if profile.traits[index].scale == scale_counts.most_common(1)[0][0]
    ]
    if len(battery) < max(_MIN_QUESTIONS, len(profile.clustered_columns) / 2):
        return None
    overall = profile.overall_means[battery]
    deviations = np.nan_to_num(profile.means[1:, battery] - overall)
    pattern = overall - overall.mean()
    # Clip the slope: a reversed or strongly amplified pattern is opinion, not style.
    slopes = divide_safely(deviations @ pattern, pattern @ pattern).clip(-1, 1)
    residuals = deviations - deviations.mean(axis=1, keepdims=True) - np.outer(slopes, pattern)
    totals = profile.sample.totals[1:]
    # Correct for the two degrees of freedom used by the shift and the slope.
    unexplained = totals @ (residuals**2).sum(axis=1) * len(battery) / (len(battery) - 2)
    if unexplained >= (1 - _EXPLAINED_FRACTION_THRESHOLD) * totals @ (deviations**2).sum(axis=1):
        return None
    columns = tuple(profile.traits[index].column for index in battery)
    weights = tuple(pair for pair in config.weights if pair[0] in columns)
    return replace(config, columns=columns, weights=weights, scale_rows="standard")
