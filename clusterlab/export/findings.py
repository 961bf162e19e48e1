"""State the main finding of an analysis for a non-technical reader.

The first of these that applies leads: the outcome, which for texts may be a rating, the shares of
revenue, the column that separates the clusters best, and the sizes.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from clusterlab.analysis import Analysis
from clusterlab.explanation.naming import build_inline_titles
from clusterlab.explanation.nouns import Noun
from clusterlab.explanation.outcomes import Outcome
from clusterlab.explanation.revenue import compute_revenue_shares
from clusterlab.explanation.titles import capitalize_first_word, humanize_header
from clusterlab.explanation.traits import TraitType, format_percent
from clusterlab.runtime.array_types import BoolArray, FloatArray
from clusterlab.runtime.formatting import join_phrases

_MAX_NAMED_CLUSTERS = 3
_MIN_EXCESS_SHARE = 0.05
"""A cluster is named only if its share of a total exceeds its share of the rows by this much."""
_NUMBER_WORDS = ("no", "one", "two", "three", "four", "five", "six", "seven", "eight", "nine")
_MASS_NOUNS = frozenset({"attrition", "churn", "fraud", "turnover"})
"""Outcomes of which one can say "72% of the churn"."""


@dataclass(frozen=True)
class ClusterMeasure:
    """One figure for each of clusters 1 to k, as a column of bars."""

    title: str
    values: FloatArray
    texts: tuple[str, ...]
    is_share: bool
    overall: float = np.nan
    """The figure for all rows; NaN where `values` are parts of a total."""
    overall_text: str = ""
    subject: str = ""
    """What `values` are the parts of, such as "customers" or "churn"."""
    is_clustered: bool = False
    """Whether it is a clustered column, and so differs between clusters by construction."""

    @classmethod
    def from_shares(cls, subject: str, shares: FloatArray) -> ClusterMeasure:
        texts = tuple(map(format_percent, shares))
        return cls(f"Share of {subject}", shares, texts, True, subject=subject)


@dataclass(frozen=True)
class KeyFinding:
    headline: str
    """One sentence without a full stop, for a title."""
    detail: str
    """Names the clusters that `headline` refers to."""
    clusters: tuple[int, ...]
    """The numbers of those clusters."""
    size: ClusterMeasure
    contrast: ClusterMeasure | None = None
    """The rate or typical value on which the clusters are compared."""
    contribution: ClusterMeasure | None = None
    """Each cluster's share of a total, such as all churn or all revenue."""
    is_concentrated: bool = False
    """Whether `headline` compares `contribution` with `size`."""
    order: tuple[int, ...] = ()
    """All cluster numbers, most relevant to `headline` first."""

    @property
    def measures(self) -> list[ClusterMeasure]:
        return list(filter(None, [self.size, self.contrast, self.contribution]))

    def select_leading_clusters(self, count: int) -> list[int]:
        """Return up to `count` of `order`, always with the clusters that `detail` names."""
        selected = set(list(dict.fromkeys([*self.clusters, *self.order]))[:count])
        return [cluster for cluster in self.order if cluster in selected]

    def sum_named_shares(self, measure: ClusterMeasure) -> float:
        return float(measure.values[np.array(self.clusters) - 1].sum())

    def get_axis(self, measure: ClusterMeasure) -> tuple[float, float]:
        """Return limits that include zero. All shares have the same, so their bars compare."""
        peers = [other for other in self.measures if other.is_share] if measure.is_share else []
        values = np.hstack([0, *(np.append(m.values, m.overall) for m in [measure, *peers])])
        return float(np.nanmin(values)), float(np.nanmax(values))

    def locate_bar(self, measure: ClusterMeasure, value: float) -> tuple[float, float]:
        """Return the start and length of a bar from zero to `value`, as fractions of the axis."""
        (low, high), value = self.get_axis(measure), float(np.nan_to_num(value))
        return (min(value, 0) - low) / (high - low or 1), abs(value) / (high - low or 1)


def build_key_finding(analysis: Analysis, rows: Noun, groups: Noun) -> KeyFinding:
    """Build the finding, with `rows` and `groups` as the nouns for rows and clusters."""
    return _FindingBuilder(analysis, rows, groups).build_finding()


@dataclass(frozen=True)
class _FindingBuilder:
    analysis: Analysis
    rows: Noun
    groups: Noun

    def build_finding(self) -> KeyFinding:
        analysis = self.analysis
        size = ClusterMeasure.from_shares(self.rows.plural, analysis.shares)
        finding = self._describe_sizes(size)
        if analysis.k < 2:
            return finding
        if (
            shares := compute_revenue_shares(analysis.prepared, analysis.partition.labels)
        ) is not None:
            finding = replace(
                finding, contribution=ClusterMeasure.from_shares("net revenue", shares)
            )
        if outcome := analysis.description.outcome:
            return self._describe_outcome(finding, outcome)
        if finding.contribution:
            return self._describe_concentration(finding, np.ones(analysis.k, bool)) or finding
        return self._describe_best_column(finding) or finding

    def _describe_sizes(self, size: ClusterMeasure) -> KeyFinding:
        analysis = self.analysis
        rows, k = self.rows.format_count(analysis.partition.row_count), analysis.k
        noise_count = analysis.partition.row_count - int(analysis.sizes.sum())
        if not k:
            return KeyFinding(f"No {self.groups.plural} were found among the {rows}", "", (), size)
        order = _rank_clusters(size.values)
        named = order[: k if k <= _MAX_NAMED_CLUSTERS + 1 else _MAX_NAMED_CLUSTERS]
        subject = f"{int(analysis.sizes.sum()):,} of the" if noise_count else "The"
        headline = f"{subject} {rows} fall into {_spell_count(k, self.groups)}"
        if (timeline := analysis.prepared.transform.timeline) and len(timeline.measures) < 3:
            headline += f", by {join_phrases(map(humanize_header, timeline.titles))} over time"
        opening = "They are" if len(named) == k else "The largest are"
        detail = f"{opening} {self._list_clusters(named, size)}." if k > 1 else ""
        return KeyFinding(headline, detail, named, size, order=order)

    def _describe_outcome(self, finding: KeyFinding, outcome: Outcome) -> KeyFinding:
        title, k = capitalize_first_word(outcome.title), self.analysis.k
        texts = tuple(map(outcome.format_value, range(k)))
        is_share = outcome.trait.is_share
        contrast = ClusterMeasure(
            title,
            outcome.values[:-1],
            texts,
            is_share,
            outcome.values[-1],
            outcome.format_value(-1),
        )
        finding = replace(finding, contrast=contrast)
        if not outcome.is_significant.any():
            detail = (
                f"{title} is {contrast.overall_text} overall, and no {self.groups.singular} is "
                f"shown to differ by more than chance. {finding.detail}"
            )
            return replace(finding, detail=detail)
        is_below = outcome.is_significant & (contrast.values < contrast.overall)
        if (
            self.analysis.prepared.data_kind.has_themes
            and not outcome.is_adverse
            and is_below.any()
        ):
            return self._describe_lowest_scores(finding, contrast, is_below)
        if is_share:
            is_mass_noun = outcome.title.lower() in _MASS_NOUNS
            subject = outcome.title.lower() if is_mass_noun else f"“{outcome.title}” cases"
            shares = outcome.totals[:-1] / outcome.totals[-1]
            finding = replace(finding, contribution=ClusterMeasure.from_shares(subject, shares))
            is_above = outcome.is_significant & (contrast.values > contrast.overall)
            if concentration := self._describe_concentration(finding, is_above):
                return concentration
        return self._describe_extremes(finding, contrast)

    def _describe_concentration(
        self, finding: KeyFinding, is_eligible: BoolArray
    ) -> KeyFinding | None:
        """Name the eligible clusters that hold most of the total beyond their share of the rows."""
        assert finding.contribution is not None
        shares, sizes = finding.contribution.values, finding.size.values
        excess, contrast = (shares - sizes) * is_eligible, finding.contrast
        largest = _rank_clusters(excess)[:_MAX_NAMED_CLUSTERS]
        order = _rank_clusters(contrast.values if contrast else shares)
        named = tuple(c for c in order if c in largest and excess[c - 1] >= _MIN_EXCESS_SHARE)
        if not named:
            return None
        indices, is_single = np.array(named) - 1, len(named) == 1
        headline = (
            f"{_spell_count(len(named), self.groups).capitalize()} {'is' if is_single else 'are'} "
            f"{format_percent(sizes[indices].sum())} of the {self.rows.plural} but "
            f"{format_percent(shares[indices].sum())} of the {finding.contribution.subject}"
        )
        detail = (
            self._compare_with_overall(contrast.title, named, contrast)
            if contrast
            else f"{'It is' if is_single else 'They are'} {self._list_clusters(named)}."
            + self._describe_smallest_contribution(finding)
        )
        return replace(
            finding,
            headline=headline,
            detail=detail,
            clusters=named,
            is_concentrated=True,
            order=order,
        )

    def _describe_smallest_contribution(self, finding: KeyFinding) -> str:
        """Describe the cluster whose share of the total falls furthest short of its size."""
        size, contribution = finding.size, finding.contribution
        assert contribution is not None
        shortfalls = size.values - contribution.values
        if shortfalls[index := int(shortfalls.argmax())] < _MIN_EXCESS_SHARE:
            return ""
        return (
            f" At the other end, “{self.analysis.names[index]}” is {size.texts[index]} of the "
            f"{size.subject} and {contribution.texts[index]} of the {contribution.subject}."
        )

    def _describe_lowest_scores(
        self, finding: KeyFinding, contrast: ClusterMeasure, is_eligible: BoolArray
    ) -> KeyFinding:
        analysis, order = self.analysis, _rank_clusters(-contrast.values)
        named = tuple(cluster for cluster in order if is_eligible[cluster - 1])[
            :_MAX_NAMED_CLUSTERS
        ]
        # A cluster that is too small to be significant may be lower still.
        rank = "lowest" if named[0] == order[0] else "low"
        headline = (
            f"“{analysis.names[named[0] - 1]}” scores {rank} among the "
            f"{_spell_count(analysis.k, self.groups)}"
        )
        detail = self._compare_with_overall(contrast.title, named, contrast)
        return replace(finding, headline=headline, detail=detail, clusters=named, order=order)

    def _compare_with_overall(
        self, subject: str, clusters: Sequence[int], measure: ClusterMeasure
    ) -> str:
        values = join_phrases(
            f"{measure.texts[cluster - 1]} in “{self.analysis.names[cluster - 1]}”"
            for cluster in clusters
        )
        return f"{subject} is {values}, against {measure.overall_text} overall."

    def _describe_extremes(self, finding: KeyFinding, contrast: ClusterMeasure) -> KeyFinding:
        order = _rank_clusters(contrast.values)
        known = [cluster for cluster in order if np.isfinite(contrast.values[cluster - 1])]
        highest, lowest = known[0], known[-1]
        headline = (
            f"{contrast.title} runs from {contrast.texts[lowest - 1]} to "
            f"{contrast.texts[highest - 1]} across "
            f"{_spell_count(self.analysis.k, self.groups)} of {self.rows.plural}"
        )
        detail = self._compare_with_overall("It", [highest, lowest], contrast)
        return replace(
            finding, headline=headline, detail=detail, clusters=(highest, lowest), order=order
        )

    def _describe_best_column(self, finding: KeyFinding) -> KeyFinding | None:
        """Name the clustered column that separates the clusters best, for a table of records."""
        analysis, profile = self.analysis, self.analysis.description.profile
        if not analysis.prepared.data_kind.has_per_column_scaling or profile.k < analysis.k:
            return None
        ranked = profile.rank_traits(max_levels=1)
        index = next((i for i in ranked if profile.traits[i].column in analysis.columns), None)
        if index is None or profile.traits[index].form == TraitType.WORD:
            return None
        trait, values = profile.traits[index], profile.typical[1:, index]
        subject, is_question = build_inline_titles(profile)[index], trait.is_question
        subject = subject if trait.form == TraitType.AMOUNT and not is_question else f"“{subject}”"
        finding = replace(finding, headline=f"{finding.headline}, which differ most in {subject}")
        has_bar = trait.form == TraitType.AMOUNT or trait.scale is not None
        if not has_bar or len(np.unique(values[np.isfinite(values)])) < 2:
            return finding
        statistic = profile.get_statistic_name(index)
        contrast = ClusterMeasure(
            f"{capitalize_first_word(trait.label)} ({statistic})",
            values,
            tuple(profile.format_value(index, cluster) for cluster in range(1, analysis.k + 1)),
            profile.is_share(index),
            profile.overall[index],
            profile.format_value(index),
            is_clustered=True,
        )
        extremes = self._describe_extremes(replace(finding, contrast=contrast), contrast)
        opening = "The top-two share" if contrast.is_share else f"The {statistic}"
        detail = self._compare_with_overall(opening, extremes.clusters, contrast)
        return replace(extremes, headline=finding.headline, detail=detail)

    def _list_clusters(self, clusters: Sequence[int], measure: ClusterMeasure | None = None) -> str:
        return join_phrases(
            f"“{self.analysis.names[cluster - 1]}”"
            + (f" ({measure.texts[cluster - 1]})" if measure else "")
            for cluster in clusters
        )


def _rank_clusters(values: FloatArray) -> tuple[int, ...]:
    """Return the cluster numbers by descending `values`, with NaN last."""
    return tuple((np.argsort(-values, kind="stable") + 1).tolist())


def _spell_count(count: int, noun: Noun) -> str:
    number = _NUMBER_WORDS[count] if count < len(_NUMBER_WORDS) else f"{count:,}"
    return f"{number} {noun.singular if count == 1 else noun.plural}"
