"""Estimate the outcome variable per cluster and overall, with confidence intervals."""

import re
from dataclasses import dataclass

import numpy as np
import pandas as pd

from clusterlab.explanation.estimates import Estimates, apply_holm_correction
from clusterlab.explanation.profiles import ALL_ROWS
from clusterlab.explanation.rating_scales import detect_rating_scales
from clusterlab.explanation.titles import humanize_header
from clusterlab.explanation.traits import Trait, TraitType, build_level_traits, read_trait_values
from clusterlab.explanation.weighting import compute_survey_weights, find_reserved_column
from clusterlab.preparation import PreparedData
from clusterlab.runtime.array_types import BoolArray, FloatArray, IntArray
from clusterlab.runtime.errors import ClusterlabError
from clusterlab.runtime.formatting import format_list, format_value
from clusterlab.tables import Kind, Role
from clusterlab.tables.cells.names import normalize_text
from clusterlab.tables.inference.reserved import EVENT_PATTERN

_EVENT_PATTERN = re.compile(rf"(?i)(?:{EVENT_PATTERN})\b")
_RATING_PATTERN = re.compile(
    r"(?i)rating|(?<![a-z])(rate|stars?|nps|csat|note|nota|voto|sterne)(?![a-z])|score|satisf"
    r"|sentiment|recommend|bewertung"
)
_MAX_RATING_VALUES = 21


@dataclass(frozen=True)
class Outcome:
    """Outcome estimates. Each array holds clusters 1 to k, then all clustered rows."""

    title: str
    trait: Trait
    values: FloatArray
    low: FloatArray
    high: FloatArray
    effective_sizes: FloatArray
    spread: float
    totals: FloatArray
    """The weighted sum of the values, which for a share is the number of events."""
    is_significant: BoolArray
    """For clusters 1 to k only: whether it differs from the other rows, by Holm's procedure."""

    def format_value(self, index: int) -> str:
        """Format the value of cluster `index + 1`, or the overall value if `index` is -1."""
        return self.trait.format_value(self.values[index], self.spread)

    def format_interval(self, index: int) -> str:
        if np.isnan(self.low[index]):
            return "unknown"
        bound_texts = (
            self.trait.format_value(bounds[index], self.spread) for bounds in (self.low, self.high)
        )
        return " to ".join(bound_texts)

    def format_sentence(self, index: int) -> str:
        comparison = (
            f"{self.format_value(index)} (95% interval {self.format_interval(index)}), "
            f"against {self.format_value(-1)} overall"
        )
        return f"{self.title}: {comparison}."

    @property
    def is_adverse(self) -> bool:
        """Whether the values are the share of an event, such as churn, so that high is bad."""
        return self.trait.raw_level is not None

    @property
    def ranked_clusters(self) -> IntArray:
        """The clusters that have a value: highest first if `is_adverse`, else lowest first."""
        values = self.values[:-1] * (-1 if self.is_adverse else 1)
        return np.argsort(values, kind="stable")[: np.isfinite(values).sum()] + 1

    @property
    def frame(self) -> pd.DataFrame:
        columns = {self.title: self.values, "95% low": self.low, "95% high": self.high}
        index = pd.Index([*range(1, len(self.values)), ALL_ROWS], name="cluster")
        return pd.DataFrame(columns | {"effective rows": self.effective_sizes}, index)

    @property
    def headline(self) -> str:
        finite_indices = np.flatnonzero(np.isfinite(self.values[:-1]))
        if len(finite_indices) < 2:
            return f"{self.title} is {self.format_value(-1)} overall."
        order = finite_indices[np.argsort(self.values[finite_indices])]
        return (
            f"{self.title} runs from {self.format_value(order[0])} to "
            f"{self.format_value(order[-1])} across the "
            f"clusters, and is {self.format_value(-1)} overall."
        )


def find_outcome_column(prepared: PreparedData) -> str | None:
    """Return the column with the outcome role or, for texts, a rating that describes them."""
    name = find_reserved_column(prepared, Role.OUTCOME)
    if name is not None or not prepared.data_kind.has_themes:
        return name
    table = prepared.table
    ratings = (
        name
        for name in table.names(Role.DESCRIBE)
        if _RATING_PATTERN.search(name)
        and table.column(name).kind in (Kind.MEASURE, Kind.ORDERED)
        and 1 < table.frame[name].iloc[prepared.rows].nunique() <= _MAX_RATING_VALUES
    )
    return next(ratings, None)


def estimate_outcome(prepared: PreparedData, labels: IntArray, event: str = "") -> Outcome | None:
    """Estimate the outcome, skipping missing values. Return None if there is no outcome.

    `event` is the level to report for a categorical outcome, and is ignored if that lacks it.
    """
    if (name := find_outcome_column(prepared)) is None:
        return None
    title, trait, values = _read_outcome_values(prepared, name, event)
    weights = compute_survey_weights(prepared)
    group_estimates = Estimates.from_values(
        values, labels, np.ones(len(labels)) if weights is None else weights, 1
    )
    estimates = Estimates(
        np.hstack([group_estimates.sums[:, 1:], group_estimates.total.sums]), group_estimates.origin
    )
    p_values = group_estimates.compute_p_values(trait.is_share)
    if trait.is_share:
        p_values = np.where(
            np.isnan(p_values), group_estimates.compute_binomial_p_values(), p_values
        )
    spread = float(np.sqrt(estimates.variances[-1]))
    return Outcome(
        title,
        trait,
        estimates.means,
        *estimates.compute_intervals(trait.is_share),
        estimates.sizes,
        spread,
        np.nan_to_num(estimates.means) * estimates.sums[0],
        apply_holm_correction(p_values[1:]),
    )


def get_event_levels(prepared: PreparedData) -> tuple[str, ...]:
    """Return the levels of the outcome, or () unless there is a categorical outcome."""
    name = find_reserved_column(prepared, Role.OUTCOME)
    is_categorical = name is not None and prepared.table.column(name).kind == Kind.CATEGORY
    return prepared.table.column(name).levels if name and is_categorical else ()


def resolve_event_level(prepared: PreparedData, level: object) -> str:
    """Return the outcome's level that equals `level`, ignoring case."""
    if not (levels := get_event_levels(prepared)):
        raise ClusterlabError(
            f"The event “{level}” needs an outcome that holds categories. Give such a column the "
            "role “outcome”."
        )
    for candidate in levels:
        if normalize_text(candidate) == normalize_text(format_value(level)):
            return candidate
    raise ClusterlabError(f"The outcome is never “{level}”. Choose from {format_list(levels, 12)}.")


def _read_outcome_values(
    prepared: PreparedData, name: str, event: str
) -> tuple[str, Trait, FloatArray]:
    """Return the title, trait and values to average for the outcome column `name`.

    The values are numbers, indicators of a scale's top answers, or indicators of one level.
    """
    table, rows, column_title = (
        prepared.table,
        prepared.rows,
        humanize_header(prepared.table.column(name).title),
    )
    column = table.column(name)
    if column.kind == Kind.CATEGORY:
        trait = _select_event_level(prepared, name, event)
        title = column_title if trait.answer else f"{column_title} ({trait.level})"
        # An analysis that an earlier release saved may have both "Yes" and "Y" as levels.
        synonyms = [
            other
            for other in build_level_traits(table, name, rows)
            if trait.answer is not None and other.answer == trait.answer
        ]
        indicators = [read_trait_values(table, other, rows) for other in (trait, *synonyms)]
        return title, trait, np.max(indicators, axis=0)
    if column.kind != Kind.ORDERED:
        trait = Trait(name, TraitType.AMOUNT)
        return f"Mean {column_title}", trait, read_trait_values(table, trait, rows)
    scale = detect_rating_scales(table, table.frame.columns).get(name)
    steps = scale.steps if scale else column.levels
    top_steps = steps[-2:] if len(steps) > 3 else steps[-1:]
    scores = read_trait_values(table, Trait(name, TraitType.STEP, steps=steps), rows)
    values = np.where(np.isnan(scores), np.nan, scores >= len(steps) - len(top_steps))
    return f"{column_title} ({' or '.join(top_steps)})", Trait(name, TraitType.LEVEL), values


def _select_event_level(prepared: PreparedData, name: str, event: str) -> Trait:
    """Select `event`; else a level that means yes or an event, the rarer of two, or the mode."""
    table, levels = prepared.table, prepared.table.column(name).levels
    if event in levels:
        raw_level = table.frame[name].cat.categories[levels.index(event)]
        return Trait(name, TraitType.LEVEL, event, levels, raw_level=raw_level)
    traits = build_level_traits(table, name, np.arange(len(table)))
    event_traits = (trait for trait in traits if trait.answer or _EVENT_PATTERN.match(trait.level))
    counts = table.frame[name].value_counts()
    select_default = min if len(traits) == 2 else max
    return next(event_traits, None) or select_default(
        reversed(traits), key=lambda trait: counts[trait.raw_level]
    )
