"""Write the sentences of a summary card: how a cluster differs, where it is and who is in it."""

from collections.abc import Sequence

import numpy as np

from clusterlab.explanation.hot_spots import HotSpot, format_distance
from clusterlab.explanation.naming import is_named_by_exemplars
from clusterlab.explanation.profiles import Profile
from clusterlab.explanation.rows import find_central_rows
from clusterlab.explanation.salience import (
    MAX_CANDIDATE_TRAITS,
    generate_discriminating_traits,
)
from clusterlab.explanation.titles import capitalize_first_word
from clusterlab.explanation.traits import TraitType
from clusterlab.preparation import PreparedData
from clusterlab.runtime.formatting import format_count, format_list
from clusterlab.tables.table import Role

MAX_FACTS = 3


def describe_differences(profile: Profile, cluster: int, salient: Sequence[int]) -> list[str]:
    if profile.sample.sizes[cluster] == profile.sample.sizes.sum():
        return ["It holds every row, so there is nothing to compare it with."]
    word_traits = [
        trait_index for trait_index in salient if profile.traits[trait_index].form == TraitType.WORD
    ][:5]
    other_traits = [
        trait_index for trait_index in salient if profile.traits[trait_index].form != TraitType.WORD
    ]
    facts = [
        describe_trait(profile, cluster, trait_index)
        for trait_index in select_informative_traits(profile, cluster, other_traits)
    ]
    if word_traits:
        word_phrases = (
            f"{profile.traits[trait_index].title} ({profile.format_value(trait_index, cluster)})"
            for trait_index in word_traits
        )
        facts.insert(
            0, f"Telling phrases, with the share that use them: {', '.join(word_phrases)}."
        )
    if facts:
        return facts
    if profile.compute_dispersion(cluster).mean() > 1.1:
        return ["No one column marks it: it lies far from the middle, on all sides."]
    amount_traits = [
        trait_index
        for trait_index in profile.rank_traits()
        if profile.traits[trait_index].form == TraitType.AMOUNT
    ]
    typical_values = ", ".join(
        f"{profile.traits[trait_index].inline_title} {profile.format_value(trait_index, cluster)}"
        for trait_index in amount_traits[:MAX_FACTS]
    )
    average_message = "No one column marks it: it lies near the middle of the table."
    return (
        [average_message, f"Typical values: {typical_values}."]
        if typical_values
        else [average_message]
    )


def select_informative_traits(profile: Profile, cluster: int, salient: list[int]) -> list[int]:
    """Select the strongest traits, plus one that separates `cluster` from similar clusters."""
    selected = _select_balanced_traits(profile, cluster, salient)
    discriminating = next(
        generate_discriminating_traits(profile, cluster, salient[:MAX_CANDIDATE_TRAITS]), set()
    )
    return (
        selected
        + [
            trait_index
            for trait_index in salient[MAX_FACTS:MAX_CANDIDATE_TRAITS]
            if trait_index in discriminating - set(selected)
        ][:1]
    )


def _select_balanced_traits(profile: Profile, cluster: int, salient: Sequence[int]) -> list[int]:
    """Select the strongest traits; if all have one sign, replace the last with an opposite one."""
    selected, is_positive = list(salient[:MAX_FACTS]), profile.effects[cluster] > 0
    opposite_traits = [
        trait_index
        for trait_index in salient
        if is_positive[trait_index] != is_positive[salient[0]]
    ]
    if opposite_traits and opposite_traits[0] not in selected:
        selected[-1] = opposite_traits[0]
    return selected


def describe_trait(profile: Profile, cluster: int, trait_index: int) -> str:
    trait, cluster_text, overall_text = (
        profile.traits[trait_index],
        profile.format_value(trait_index, cluster),
        profile.format_value(trait_index),
    )
    is_higher = bool(profile.effects[cluster, trait_index] > 0)
    if trait.is_share:
        separator = " " if trait.short_title.endswith("?") else ": "
        answer = trait.level if trait.is_absence else trait.short_title + separator + trait.level
        return f"{capitalize_first_word(answer)} ({cluster_text}), against {overall_text} overall."
    if trait.form == TraitType.CIRCULAR:
        return f"{capitalize_first_word(trait.inline_title)} is centred on {cluster_text}."
    if trait.form == TraitType.RATING:
        rating_count_text = format_count(int(profile.counts[cluster, trait_index]), "rating")
        return (
            f"{'Keener' if is_higher else 'Cooler'} on {trait.column_title}: "
            f"mean {cluster_text} from {rating_count_text}, against {overall_text} overall."
        )
    statistic = (
        "" if profile.sample.sizes[cluster] == 1 else f"{profile.get_statistic_name(trait_index)} "
    )
    comparison = f"{statistic}{cluster_text} against {overall_text} overall"
    if cluster_text == overall_text or is_higher != (
        profile.typical[cluster, trait_index] > profile.overall[trait_index]
    ):
        return f"Leans {'higher' if is_higher else 'lower'} on {trait.inline_title} than the rest."
    if trait.form == TraitType.STEP and not trait.scale:
        return f"Typically “{cluster_text}” for {trait.inline_title} (“{overall_text}” overall)."
    if ratio_text := _format_ratio(profile, cluster, trait_index):
        return f"{ratio_text} the typical {trait.inline_title}: {comparison}."
    lower_word, higher_word = (
        ("Earlier", "Later")
        if trait.form in (TraitType.DATE, TraitType.YEAR)
        else ("Lower", "Higher")
    )
    return f"{higher_word if is_higher else lower_word} {trait.inline_title}: {comparison}."


def _format_ratio(profile: Profile, cluster: int, trait_index: int) -> str:
    """Format the cluster-to-overall ratio, such as "About 3 times".

    Return "" if the ratio is near 1 or the trait is not on a ratio scale.
    """
    cluster_value, overall_value = (
        profile.typical[cluster, trait_index],
        profile.overall[trait_index],
    )
    if (
        profile.traits[trait_index].scale
        or profile.traits[trait_index].form != TraitType.AMOUNT
        or min(cluster_value, overall_value) <= 0
        or profile.minimums[trait_index] < 0
    ):
        return ""
    ratio = cluster_value / overall_value
    if ratio >= 1.5:
        rounded = float(f"{ratio:.2g}")
        return "About twice" if rounded == 2 else f"About {rounded:,.10g} times"
    for denominator, phrase in (
        (2, "half"),
        (3, "a third of"),
        (4, "a quarter of"),
        (5, "a fifth of"),
    ):
        if abs(ratio * denominator - 1) < 0.12:
            return f"About {phrase}"
    return f"About {ratio:.0%} of" if 0.01 <= ratio < 0.5 else ""


def describe_location(hot_spot: HotSpot) -> str:
    if hot_spot.radius < 0.5:
        return f"At {hot_spot.position}."
    return (
        f"Centred on {hot_spot.position}; "
        f"9 in 10 lie within {format_distance(hot_spot.radius)} of there."
    )


def describe_members(prepared: PreparedData, profile: Profile, cluster: int) -> list[str]:
    """Describe the most central rows by name. Return [] if they have none."""
    table = prepared.table
    if not (table.names(Role.NAME) or is_named_by_exemplars(prepared)):
        return []
    rows = profile.sample.rows[profile.sample.get_group_slice(cluster)]
    max_rows = int(np.clip(2000 / np.sqrt(profile.k * prepared.get_space().width / 10), 20, 500))
    central_rows = prepared.rows[find_central_rows(prepared.get_space(), rows[:max_rows], 3)]
    return [
        f"{'Members' if len(rows) <= 3 else 'For example'}: "
        f"{format_list(table.get_row_names(central_rows))}."
    ]
