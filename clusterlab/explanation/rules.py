"""Approximate the clusters with if-then rules from a shallow decision tree.

The tree is trained on two thirds of the rows. The rules, with thresholds rounded as displayed, are
evaluated on the held-out third.
"""

import math
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from clusterlab.explanation.profiles import Profile, compute_profile
from clusterlab.explanation.traits import Trait, TraitType, get_clustered_columns
from clusterlab.preparation import PreparedData
from clusterlab.runtime.array_types import FloatArray, IntArray

MIN_ROWS = 12
_MAX_CELLS = 400_000
_MAX_CONDITIONS = 4
_MAX_RULES = 12
_MIN_GAIN = 0.02
"""The minimum gain in training accuracy for which an extra rule is retained."""


@dataclass(frozen=True)
class Rule:
    conditions: tuple[str, ...]
    cluster: int
    """0 for rows in no cluster."""
    test_count: int
    """The number of held-out rows that satisfy `conditions`."""
    accuracy: float
    """The fraction of those rows that are in `cluster` (precision); NaN if there are none."""
    coverage: float
    """The fraction of the cluster's held-out rows that the rule matches (recall)."""


@dataclass(frozen=True)
class RuleSet:
    rules: tuple[Rule, ...]
    test_count: int
    accuracy: float
    baseline: float
    """The accuracy of always predicting the largest cluster."""
    note: str


class _Leaf(NamedTuple):
    cluster: int
    correct_fraction: float
    """The fraction of all training rows that this leaf classifies correctly."""
    bounds: dict[int, tuple[float, float]]
    """The interval (low, high] for each trait index."""


def fit_rules(prepared: PreparedData, labels: IntArray) -> RuleSet | None:
    """Fit and evaluate rules. Return None for too few rows or a tree with a single leaf."""
    profile = compute_profile(prepared, labels, get_clustered_columns(prepared), _MAX_CELLS)
    groups, weights = profile.sample.groups, profile.sample.weights
    if len(groups) < max(MIN_ROWS, 4 * profile.k) or not profile.traits:
        return None
    # Rows are shuffled within each cluster, so every third row is a stratified test set.
    is_test = np.arange(len(groups)) % 3 == 2
    values = np.where(
        np.isnan(profile.values), _compute_imputed_values(profile)[:, None], profile.values
    )
    leaves = _fit_tree(profile, values[:, ~is_test], groups[~is_test], weights[~is_test])
    if len(leaves) < 2:
        return None
    values, groups, weights = values[:, is_test], groups[is_test], weights[is_test]
    rules, correct_weight = [], 0.0
    for leaf in leaves:
        is_match = np.ones(len(groups), bool)
        for trait_index, (low, high) in leaf.bounds.items():
            is_match &= (values[trait_index] > low) & (values[trait_index] <= high)
        is_member = groups == leaf.cluster
        hit_weight = weights[is_match & is_member].sum()
        correct_weight += hit_weight
        conditions = tuple(
            _format_condition(profile, trait_index, *bounds)
            for trait_index, bounds in leaf.bounds.items()
        )
        precision_and_recall = (
            float(hit_weight / (weights[mask].sum() or math.nan)) for mask in (is_match, is_member)
        )
        rules.append(Rule(conditions, leaf.cluster, int(is_match.sum()), *precision_and_recall))
    rules.sort(key=lambda rule: (rule.cluster or math.inf, -rule.coverage))
    total, largest_weight = weights.sum(), np.bincount(groups, weights).max()
    return RuleSet(
        tuple(rules),
        len(groups),
        float(correct_weight / total),
        float(largest_weight / total),
        profile.sample.note,
    )


def _compute_imputed_values(profile: Profile) -> FloatArray:
    """Return each trait's fill value: the median, or 0 for a level indicator."""
    return np.where(
        profile.get_form_mask(TraitType.LEVEL), 0.0, np.nan_to_num(profile.overall_medians)
    )


def _fit_tree(
    profile: Profile, values: FloatArray, groups: IntArray, weights: FloatArray
) -> list[_Leaf]:
    from sklearn.tree import DecisionTreeClassifier

    # Fit on ranks: the tree uses float32, which loses precision on large offsets.
    ranks = np.array([np.unique(trait_values, return_inverse=True)[1] for trait_values in values])
    model = DecisionTreeClassifier(
        # Conditions on one column merge, so with few columns a rule stays short at any depth.
        max_depth=_MAX_CONDITIONS if len(values) > _MAX_CONDITIONS else None,
        max_leaf_nodes=_MAX_RULES,
        min_samples_leaf=2,
        random_state=0,
    ).fit(ranks.T, groups, weights)
    tree: Any = model.tree_

    def collect_leaves(
        node: int, rows: IntArray, bounds: dict[int, tuple[float, float]]
    ) -> list[_Leaf]:
        class_fractions = np.bincount(groups[rows], weights[rows]) / weights.sum()
        node_leaf = _Leaf(int(class_fractions.argmax()), class_fractions.max(), bounds)
        if tree.children_left[node] < 0:
            return [node_leaf]
        trait_index = int(tree.feature[node])
        is_left, trait_values = (
            ranks[trait_index, rows] <= tree.threshold[node],
            values[trait_index, rows],
        )
        threshold = _round_threshold(
            profile.traits[trait_index], trait_values[is_left].max(), trait_values[~is_left].min()
        )
        low, high = bounds.get(trait_index, (-math.inf, math.inf))
        child_leaves = collect_leaves(
            tree.children_left[node], rows[is_left], bounds | {trait_index: (low, threshold)}
        )
        child_leaves += collect_leaves(
            tree.children_right[node], rows[~is_left], bounds | {trait_index: (threshold, high)}
        )
        return (
            child_leaves
            if sum(leaf.correct_fraction - _MIN_GAIN for leaf in child_leaves)
            > node_leaf.correct_fraction - _MIN_GAIN
            else [node_leaf]
        )

    return collect_leaves(0, np.arange(len(groups)), {})


def _round_threshold(trait: Trait, low: float, high: float) -> float:
    """Return the number with the fewest digits near the midpoint of `low` and `high`."""
    if trait.is_share or trait.form == TraitType.STEP:
        return low
    if high - low == 1 and low.is_integer():
        return low
    midpoint, gap = low / 2 + high / 2, high - low
    min_digits = -math.ceil(math.log10(gap))
    rounded = (round(midpoint, digits) for digits in range(min_digits, min_digits + 3))
    return next((threshold for threshold in rounded if abs(threshold - midpoint) <= 0.3 * gap), low)


def _format_condition(profile: Profile, trait_index: int, low: float, high: float) -> str:
    trait = profile.traits[trait_index]
    if trait.form == TraitType.WORD:
        return f"{trait.column} {'has' if low >= 0 else 'lacks'} the word “{trait.level}”"
    if trait.form == TraitType.LEVEL:
        return f"{trait.column_title} is {'' if low >= 0 else 'not '}“{trait.level}”"
    words = ("after", "no later than") if trait.form == TraitType.DATE else ("above", "at most")
    bound_texts = [
        f"{word} {_format_threshold(trait, bound)}"
        for word, bound in zip(words, (low, high), strict=True)
        if math.isfinite(bound)
    ]
    if trait.period:  # An open end is the point where the circle was cut.
        arc = np.clip([low, high], trait.cut_point, trait.cut_point + trait.period)
        bound_texts = ["from {} round to {}".format(*map(trait.format_value, arc))]
    includes_missing = (
        np.isnan(profile.values[trait_index]).any()
        and low < _compute_imputed_values(profile)[trait_index] <= high
    )
    return (
        f"{trait.column_title} is "
        f"{' but '.join(bound_texts)}{' (or blank)' if includes_missing else ''}"
    )


def _format_threshold(trait: Trait, value: float) -> str:
    if trait.form == TraitType.STEP:
        return f"“{trait.format_value(value)}”"
    if trait.form == TraitType.DATE:
        return trait.format_value(value, math.inf if value.is_integer() else 0.0)
    return f"{value + 0.0:{'' if trait.form == TraitType.YEAR else ','}.15g}"
