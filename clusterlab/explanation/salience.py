"""Find the salient traits of each cluster, and those that discriminate it from the others."""

from collections.abc import Iterator

import numpy as np

from clusterlab.explanation.profiles import Profile
from clusterlab.explanation.traits import TraitType

EFFECT_THRESHOLD = 0.35
"""The minimum effect, in standard deviations, for a trait to be salient."""
MAX_CANDIDATE_TRAITS = 12
"""The number of a cluster's strongest traits that are considered for its name."""


def find_salient_traits(profile: Profile, max_count: int = MAX_CANDIDATE_TRAITS) -> list[list[int]]:
    """Return up to `max_count` salient trait indices for each group, strongest first."""
    is_share, is_word = (
        profile.get_form_mask(TraitType.LEVEL, TraitType.WORD),
        profile.get_form_mask(TraitType.WORD),
    )
    means = np.nan_to_num(profile.means)
    # A level is salient only if most rows of the cluster have it, however rare elsewhere.
    gain = 3 * (means - profile.overall_means) * (is_word | (means > 0.5))
    strength = np.where(is_share, gain, np.abs(profile.effects))
    thresholds = np.where(
        is_word,
        0.03,
        np.where(profile.get_form_mask(TraitType.RATING), 0.5, 1.0) * EFFECT_THRESHOLD,
    )
    # Drop traits whose effect (by rank or centered rating) has the opposite sign to the displayed
    # mean difference, which would look like an error.
    uses_mean = profile.get_form_mask(TraitType.RATING, TraitType.AMOUNT) & ~profile.uses_median
    is_inconsistent = uses_mean & (profile.effects * (means - profile.overall_means) <= 0)
    strength[(strength < thresholds) | is_inconsistent] = 0.0
    # Down-weight negative effects, which are less informative than positive ones.
    strength[profile.effects < 0] *= 0.8
    orders = np.argsort(-strength, kind="stable")[:, :max_count]
    return [
        _drop_duplicate_levels(profile, order[group_strength[order] > 0].tolist())
        for group_strength, order in zip(strength, orders, strict=True)
    ]


def _drop_duplicate_levels(profile: Profile, traits: list[int]) -> list[int]:
    """Drop repeats of a level such as "No internet service" that occurs in many columns."""
    negative_levels = [
        index
        for index in traits
        if profile.traits[index].level.casefold().split()[:1] in (["no"], ["not"])
    ]
    index_by_means = {
        profile.means[:, index].tobytes(): index
        for index in negative_levels[::-1]
        if " " in profile.traits[index].level
    }
    duplicates = {
        index
        for index in negative_levels
        if index_by_means.get(profile.means[:, index].tobytes(), index) != index
    }
    return [index for index in traits if index not in duplicates]


def generate_discriminating_traits(
    profile: Profile, cluster: int, salient: list[int]
) -> Iterator[set[int]]:
    """Yield single traits and pairs, by fewest other clusters matched, then by strength."""
    effects = profile.effects[cluster, salient]
    has_similar_effect = profile.effects[1:, salient] * np.sign(effects) >= 0.7 * np.abs(effects)
    is_share = np.array([profile.traits[index].is_share for index in salient])
    matches = np.where(is_share, profile.means[1:, salient] > 0.5, has_similar_effect)
    other_matches = np.delete(matches, cluster - 1, axis=0).astype(float)
    first, second = np.triu_indices(len(salient))
    # Rank a single trait after its pairs with the three strongest, and before the rest.
    partner_rank = np.where(first == second, 2.5, second)
    for index in np.lexsort(
        (partner_rank, first, (other_matches.T @ other_matches)[first, second])
    ):
        yield {salient[first[index]], salient[second[index]]}
