"""Recommend unrated items to a user from the ratings of their cluster."""

import numpy as np
import pandas as pd

from clusterlab.explanation.profiles import Profile
from clusterlab.explanation.traits import TraitType
from clusterlab.preparation import PreparedData

_MIN_RATERS = 2
_PRIOR_RATERS = 3
"""Pseudo-count that shrinks an item's mean toward the cluster's mean rating."""


def recommend_items(
    prepared: PreparedData, profile: Profile, row: int, cluster: int, count: int = 10
) -> pd.DataFrame:
    """Return up to `count` items unrated by `row` and above the `cluster` mean, best first."""
    items = np.flatnonzero(profile.get_form_mask(TraitType.RATING))
    names = np.array([profile.traits[item].column for item in items], object)
    is_unrated = prepared.table.frame.iloc[[prepared.rows[row]]][names].isna().to_numpy()[0]
    group = cluster if cluster <= profile.k else 0
    means, rater_counts = np.nan_to_num(profile.means[group, items]), profile.counts[group, items]
    cluster_mean = means @ rater_counts / max(rater_counts.sum(), 1)
    preference = (means - cluster_mean) * rater_counts / (rater_counts + _PRIOR_RATERS)
    candidates = np.flatnonzero(
        is_unrated & (rater_counts >= _MIN_RATERS) & (preference > 0) & (group > 0)
    )
    top_indices = candidates[np.argsort(-preference[candidates], kind="stable")[:count]]
    return pd.DataFrame(
        {
            "Item": names[top_indices],
            "Cluster's mean": means[top_indices],
            "Rated by": rater_counts[top_indices].astype(int),
            "Everyone's mean": profile.overall_means[items[top_indices]],
        }
    )
