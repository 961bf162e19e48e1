"""Summary cards: each cluster's size, comparison bars and sentences, in original units."""

import re
from dataclasses import dataclass, replace
from itertools import chain
from typing import NamedTuple

import numpy as np

from clusterlab.explanation.card_sentences import (
    MAX_FACTS,
    describe_differences,
    describe_location,
    describe_members,
    describe_trait,
    select_informative_traits,
)
from clusterlab.explanation.composition import find_characteristic_columns
from clusterlab.explanation.hot_spots import compute_hot_spots
from clusterlab.explanation.naming import is_named_by_exemplars
from clusterlab.explanation.outcomes import find_outcome_column
from clusterlab.explanation.profiles import Profile, compute_profile
from clusterlab.explanation.revenue import compute_revenue_shares
from clusterlab.explanation.salience import (
    find_salient_traits,
)
from clusterlab.explanation.themes import NO_PHRASE_MESSAGE, select_phrase_traits, select_quotes
from clusterlab.explanation.traits import TraitType, format_percent
from clusterlab.explanation.weighting import compute_cluster_shares
from clusterlab.preparation import PreparedData
from clusterlab.runtime.array_types import IntArray
from clusterlab.runtime.formatting import format_list

_DIGIT_PATTERN = re.compile(r"\d")
_MAX_SELECTION_CELLS = 400_000
"""A lasso waits for its card, so that reads a smaller sample than a cluster's."""
_MIN_BARS, _MAX_BARS = 3, 4
_Z_THRESHOLD = 3
"""A descriptive column is mentioned only if it differs by more standard errors than this."""


@dataclass(frozen=True)
class ComparisonBar:
    """One trait's typical value in a cluster and overall. All cards share its `axis`."""

    label: str
    value: float
    overall: float
    text: str
    overall_text: str
    axis: tuple[float, float]

    def normalize_value(self, value: float) -> float:
        """Map `value` from the `axis` range to [0, 1]."""
        low, high = self.axis
        return float(np.clip(np.nan_to_num((value - low) / (high - low or 1.0)), 0, 1))


@dataclass(frozen=True)
class Card:
    number: int
    size: int
    share: float
    """The fraction of the clustered rows that are in this cluster, after any survey weights."""
    bars: tuple[ComparisonBar, ...]
    remark: str
    """The element of `facts` that adds most information to `bars`."""
    facts: tuple[str, ...]
    """Sentences about the cluster, most informative first."""
    note: str
    """Sampling note, or "" if all rows were used."""
    quotes: tuple[str, ...] = ()
    """Typical texts in full, if a text column was clustered. They are cells of the table."""
    revenue_share: float | None = None
    """The cluster's fraction of the net revenue, if the table is an aggregated log of sales."""

    @property
    def sentence(self) -> str:
        return " ".join(self.facts)


def build_cards(
    prepared: PreparedData, labels: IntArray, profile: Profile | None = None
) -> tuple[Card, ...]:
    """Build one card for each of clusters 1 to k. Pass `profile` to avoid recomputing it."""
    builder = _CardBuilder(profile or compute_profile(prepared, labels), labels)
    sizes_and_shares = zip(
        np.bincount(labels)[1:].tolist(), compute_cluster_shares(prepared, labels), strict=True
    )
    cards = tuple(
        Card(
            number,
            size,
            float(share),
            *builder.build_content(number),
            builder.note,
            quotes=builder.select_quotes(number),
        )
        for number, (size, share) in enumerate(sizes_and_shares, 1)
    )
    if (revenue_shares := compute_revenue_shares(prepared, labels)) is None:
        return cards
    return tuple(map(_add_revenue_share, cards, revenue_shares.tolist(), strict=True))


def _add_revenue_share(card: Card, share: float) -> Card:
    fact = f"Brings {format_percent(share)} of net revenue."
    if share < 0:
        fact = "Its returns exceed its purchases."
    return replace(card, remark=fact, facts=(fact, *card.facts), revenue_share=share)


class _CardContent(NamedTuple):
    bars: tuple[ComparisonBar, ...]
    remark: str
    facts: tuple[str, ...]


class _CardBuilder:
    """Select the content of each card, caching the state shared by all cards of a profile."""

    def __init__(self, profile: Profile, labels: IntArray) -> None:
        self._profile, self.note, prepared = profile, profile.note, profile.prepared
        self._compositions = (
            find_characteristic_columns(prepared, labels, profile.k)
            if prepared.data_kind.is_compositional
            else []
        )
        self._salient_traits = find_salient_traits(profile, 200)
        self._hot_spots = (
            compute_hot_spots(prepared, profile) if prepared.data_kind.is_geographic else []
        )
        self._series_spans = _find_series_spans(profile)
        self._outcome = find_outcome_column(prepared)
        self._strongest_traits = self._select_clustered_traits(profile.rank_traits(max_levels=1))
        self._has_examples = not all(
            map(_DIGIT_PATTERN.search, prepared.table.get_row_names(prepared.rows[:20]))
        )

    def build_content(self, cluster: int) -> _CardContent:
        profile, prepared = self._profile, self._profile.prepared
        if cluster > profile.k:
            message = f"Only the {profile.k} largest clusters are described."
            return _CardContent((), message, (message,))
        descriptive_traits = self._find_significant_descriptive_traits(cluster)
        extra_facts = [
            describe_trait(profile, cluster, trait_index) for trait_index in descriptive_traits[:1]
        ]
        if self._hot_spots or is_named_by_exemplars(prepared):
            location_facts = (
                [describe_location(self._hot_spots[cluster - 1])] if self._hot_spots else []
            )
            main_facts = location_facts or describe_members(prepared, profile, cluster)
            bars = tuple(
                _build_bar(profile, cluster, trait_index)
                for trait_index in descriptive_traits[:_MIN_BARS]
            )
            return _CardContent(bars, main_facts[0], (*main_facts, *extra_facts))
        if spans := self._series_spans:
            facts = (
                *(_describe_series_change(profile, cluster, span) for span in spans[:MAX_FACTS]),
                *extra_facts,
            )
            member_facts = describe_members(prepared, profile, cluster)
            endpoint_traits = [
                span.traits if len(spans) == 1 else span.traits[::2] for span in spans[:2]
            ]
            bars = tuple(
                bar
                for span in endpoint_traits
                for bar in _build_shared_axis_bars(profile, cluster, span)
            )
            remark = next(chain(member_facts if self._has_examples else (), extra_facts, facts))
            return _CardContent(bars, remark, (*facts, *member_facts))
        if self._compositions and self._compositions[cluster - 1]:
            return self._build_composition_content(cluster, extra_facts)
        if prepared.data_kind.has_themes:
            return self._build_theme_content(cluster, extra_facts)
        clustered_traits, member_facts = (
            self._select_clustered_traits(self._salient_traits[cluster]),
            describe_members(prepared, profile, cluster),
        )
        main_facts, bar_traits = (
            describe_differences(profile, cluster, clustered_traits),
            _select_bar_traits(profile, cluster, clustered_traits, self._strongest_traits),
        )
        bar_columns = {profile.traits[trait_index].column for trait_index in bar_traits}
        remaining_facts = (
            describe_trait(profile, cluster, trait_index)
            for trait_index in clustered_traits
            if profile.traits[trait_index].column not in bar_columns
        )
        remark = next(
            chain(
                extra_facts, member_facts if self._has_examples else (), remaining_facts, main_facts
            )
        )
        bars = tuple(_build_bar(profile, cluster, trait_index) for trait_index in bar_traits)
        return _CardContent(bars, remark, (*main_facts, *extra_facts, *member_facts))

    def _build_composition_content(self, cluster: int, extra_facts: list[str]) -> _CardContent:
        """Describe counts by their shares of the row, since most of their medians are 0."""
        profile, columns = self._profile, self._compositions[cluster - 1]
        axis = 0.0, max(column.share for column in chain(*self._compositions))
        bars = tuple(
            ComparisonBar(name, share, overall, f"{share:.1%}", f"{overall:.1%}", axis)
            for name, share, overall, _, _ in columns
        )
        facts = [
            f"{format_list([column.name])} makes up {column.share:.1%} of the mix "
            f"({column.overall_share:.1%} overall), and occurs in {column.presence:.0%} "
            f"({column.overall_presence:.0%} overall)."
            for column in columns[:MAX_FACTS]
        ]
        member_facts = describe_members(profile.prepared, profile, cluster)
        return _CardContent(bars, [*extra_facts, *facts][0], (*facts, *extra_facts, *member_facts))

    def _build_theme_content(self, cluster: int, extra_facts: list[str]) -> _CardContent:
        profile = self._profile
        phrase_traits = select_phrase_traits(profile, cluster)[:_MIN_BARS]
        bars = tuple(_build_bar(profile, cluster, trait_index) for trait_index in phrase_traits)
        facts = (
            describe_differences(profile, cluster, phrase_traits) if bars else [NO_PHRASE_MESSAGE]
        )
        remark = next(iter(extra_facts), "" if bars else NO_PHRASE_MESSAGE)
        return _CardContent(bars, remark, (*facts, *extra_facts))

    def select_quotes(self, cluster: int) -> tuple[str, ...]:
        profile = self._profile
        if cluster > profile.k or profile.prepared.transform.text_encoder is None:
            return ()
        rows = profile.sample.rows[profile.sample.get_group_slice(cluster)]
        return select_quotes(profile.prepared, rows)

    def _select_clustered_traits(self, traits: list[int]) -> list[int]:
        return [
            trait_index
            for trait_index in traits
            if self._profile.traits[trait_index].column in self._profile.clustered_columns
        ]

    def _find_significant_descriptive_traits(self, cluster: int) -> list[int]:
        """Return salient descriptive traits above `_Z_THRESHOLD`, excluding the outcome."""
        profile, salient = self._profile, self._salient_traits[cluster]
        z = np.abs(profile.effects[cluster]) * np.sqrt(profile.effective_counts[cluster])
        excluded = {
            *self._select_clustered_traits(salient),
            *profile.find_trait_indices(self._outcome or ""),
        }
        return [
            trait_index
            for trait_index in salient
            if trait_index not in excluded and z[trait_index] > _Z_THRESHOLD
        ]


class _SeriesSpan(NamedTuple):
    """One time-series measure, with the trait indices of its first, middle and last period."""

    measure: str
    traits: list[int]
    periods: list[str]


def _find_series_spans(profile: Profile) -> list[_SeriesSpan]:
    if (timeline := profile.prepared.transform.timeline) is None:
        return []
    trait_indices, spans = (
        {trait.column: trait_index for trait_index, trait in enumerate(profile.traits)},
        [],
    )
    periods = list(zip(profile.prepared.columns, timeline.period_names, strict=True))
    for measure, block in zip(timeline.measures, timeline.measure_slices, strict=True):
        if profiled_periods := [
            (trait_indices[name], period)
            for name, period in periods[block]
            if name in trait_indices
        ]:
            key_periods = (
                profiled_periods[0],
                profiled_periods[len(profiled_periods) // 2],
                profiled_periods[-1],
            )
            spans.append(
                _SeriesSpan(
                    measure,
                    [trait_index for trait_index, _ in key_periods],
                    [period for _, period in key_periods],
                )
            )
    return spans


def _build_shared_axis_bars(
    profile: Profile, cluster: int, trait_indices: list[int]
) -> list[ComparisonBar]:
    bars = [
        _build_bar(profile, cluster, trait_index) for trait_index in dict.fromkeys(trait_indices)
    ]
    axis = min(bar.axis[0] for bar in bars), max(bar.axis[1] for bar in bars)
    return [replace(bar, axis=axis) for bar in bars]


def _describe_series_change(profile: Profile, cluster: int, span: _SeriesSpan) -> str:
    first, last = (
        f"{profile.format_value(span.traits[i], cluster)} in {span.periods[i]}" for i in (0, 2)
    )
    overall = " to ".join(profile.format_value(trait_index) for trait_index in span.traits[::2])
    return f"Typical {span.measure or 'value'}: from {first} to {last} ({overall} overall)."


def _select_bar_traits(
    profile: Profile, cluster: int, salient: list[int], strongest: list[int]
) -> list[int]:
    """Select discriminating and `salient` traits, padded from `strongest` to `_MIN_BARS`."""
    selected = [*select_informative_traits(profile, cluster, salient), *salient][: 2 * _MAX_BARS]
    selected = list(dict.fromkeys(selected))[:_MAX_BARS]
    columns = {profile.traits[trait_index].column for trait_index in selected}
    fallback_traits = [
        trait_index
        for trait_index in strongest[: 2 * _MAX_BARS]
        if profile.traits[trait_index].column not in columns
    ]
    selected += fallback_traits[: max(_MIN_BARS - len(selected), 0)]
    return [
        trait_index
        for trait_index in selected
        if np.isfinite(profile.typical[cluster, trait_index])
    ]


def _build_bar(profile: Profile, cluster: int, trait_index: int) -> ComparisonBar:
    if profile.traits[trait_index].answer is False and len(profile.traits[trait_index].steps) == 2:
        trait_index = next(
            (
                other_index
                for other_index in profile.find_trait_indices(profile.traits[trait_index].column)
                if other_index != trait_index
            ),
            trait_index,
        )
    trait, values = (
        profile.traits[trait_index],
        np.append(profile.typical[1:, trait_index], profile.overall[trait_index]),
    )
    low, high = float(np.nanmin(values)), float(np.nanmax(values))
    label = trait.level if trait.is_absence else trait.label
    if profile.is_share(trait_index):
        # All words share one axis, so that equal bars mean equal shares.
        is_word = profile.get_form_mask(TraitType.WORD)
        axis = 0.0, float(np.nanmax(profile.typical[1:, is_word])) if is_word[trait_index] else 1.0
    elif trait.period:
        axis = 0.0, trait.period
    elif trait.scale:
        axis = trait.scale.low, trait.scale.high
    elif trait.form in (TraitType.AMOUNT, TraitType.RATING) and low >= 0:
        axis = 0.0, high
    else:
        axis = low - (high - low) / 4, high
    if trait.scale or (profile.uses_median[trait_index] and trait.form == TraitType.AMOUNT):
        label += f", {profile.get_statistic_name(trait_index)}"
    texts = profile.format_value(trait_index, cluster), profile.format_value(trait_index)
    return ComparisonBar(label, values[cluster - 1], values[-1], *texts, axis)


def build_selection_card(prepared: PreparedData, rows: IntArray) -> Card:
    """Build a card that compares the prepared `rows` with the whole table."""
    labels = np.zeros(len(prepared.rows), np.int64)
    labels[rows] = 1
    profile = compute_profile(prepared, labels, max_cells=_MAX_SELECTION_CELLS)
    return build_cards(prepared, labels, profile)[0]
