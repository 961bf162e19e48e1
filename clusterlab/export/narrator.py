"""Write the sentences that the report and the slides share, with the user's nouns."""

import math
from collections.abc import Sequence
from functools import cached_property
from typing import TYPE_CHECKING

from clusterlab.analysis import Analysis
from clusterlab.evaluation.stability import STABILITY_THRESHOLD, floor_stability
from clusterlab.explanation.cards import Card
from clusterlab.explanation.nouns import Noun, select_cluster_noun
from clusterlab.explanation.titles import capitalize_first_word
from clusterlab.explanation.trust import DISSOLUTION_THRESHOLD, assess_trust
from clusterlab.explanation.weighting import format_weighting_note
from clusterlab.export.findings import build_key_finding
from clusterlab.tables import Role

if TYPE_CHECKING:
    from clusterlab.figures.region_map import RegionMap


class Narrator:
    def __init__(self, analysis: Analysis) -> None:
        self.analysis = analysis
        self.rows = Noun.from_plural(analysis.row_noun)
        self.groups = select_cluster_noun(analysis.prepared, self.rows)
        self.all_rows_label = f"All {self.rows.plural}"
        self.map_title = f"The {self.groups.plural} on the map"
        self.finding = build_key_finding(analysis, self.rows, self.groups)

    def format_name(self, cluster: int) -> str:
        return f"{cluster}. {self.analysis.names[cluster - 1]}"

    @property
    def bars_heading(self) -> str:
        """What the bars of a card measure, where their labels do not say."""
        has_themes = self.analysis.prepared.data_kind.has_themes
        return f"Share of the {self.rows.plural} that say" if has_themes else ""

    def describe_size(self, cluster: int) -> str:
        """Give the row count and share of `cluster`, and its share of any total."""
        analysis, contribution = self.analysis, self.finding.contribution
        weighting = " by weight" if format_weighting_note(analysis.prepared) else ""
        count = self.rows.format_count(analysis.sizes[cluster - 1])
        share = self.finding.size.texts[cluster - 1]
        if contribution is None:
            return f"{count}, {share} of the total{weighting}."
        part = f"{contribution.texts[cluster - 1]} of the {contribution.subject}"
        return f"{count} ({share}{weighting}), with {part}."

    def describe_contrast(self, cluster: int) -> str:
        """Compare the outcome of `cluster` with that of all rows, or return "" without one."""
        contrast = self.finding.contrast
        if contrast is None or contrast.is_clustered:
            return ""
        comparison = f"{contrast.texts[cluster - 1]}, against {contrast.overall_text} overall"
        return f"{contrast.title}: {comparison}."

    def select_remarks(self, card: Card, has_bars: bool) -> list[str]:
        """Return the sentences to show beside the bars of `card`, or instead of them."""
        # If the rows have names, the last fact lists typical members.
        member_facts = card.facts[-1:] if self.analysis.table.names(Role.NAME) else ()
        # `describe_size` has the first fact of a sales log, and `list_members` all the members.
        redundant = {"", *card.facts[: card.revenue_share is not None]}
        redundant.update(member_facts if self.region_map else ())
        remarks = dict.fromkeys([card.remark, *member_facts] if has_bars else card.facts)
        return [remark for remark in remarks if remark not in redundant]

    @cached_property
    def region_map(self) -> RegionMap | None:
        """The filled map, if each row is a country or a state."""
        from clusterlab.figures.region_map import get_region_map  # Plotly is slow to import.

        region_map = get_region_map(self.analysis)
        return region_map if region_map and region_map.is_one_row_per_region else None

    def list_members(self, cluster: int) -> str:
        """List the countries or states in `cluster`, or return "" for other rows."""
        if self.region_map is None:
            return ""
        positions = self.analysis.prepared.rows[self.analysis.partition.labels == cluster]
        names = sorted(map(str, self.region_map.column.labels.iloc[positions].dropna()))
        return ("; " if any("," in name for name in names) else ", ").join(names) + "."

    def describe_source(self) -> str:
        analysis = self.analysis
        row_count = analysis.partition.row_count
        text = f"Source: {analysis.table.name}, {self.rows.format_count(row_count)}."
        if noise_count := row_count - int(analysis.sizes.sum()):
            text += f" In no {self.groups.singular}: {noise_count:,}."
        if excluded_count := len(analysis.table) - row_count:
            text += f" Left out: {excluded_count:,} more."
        return text + " Shares are weighted." * bool(format_weighting_note(analysis.prepared))

    def describe_omissions(self, count: int, predicate: str) -> str:
        """Say that only `count` clusters satisfy `predicate`, or return "" if that is all."""
        k = self.analysis.k
        return f"{count} of the {k:,} {self.groups.plural} {predicate}." if k > count else ""

    def describe_trust(self) -> str:
        """Say in one line what the verdict means for someone who acts on the clusters."""
        verdict, k = self.analysis.verdict, self.analysis.k
        rows, groups = self.rows.plural, self.groups.plural
        if verdict.level == "unsure":
            return f"Treat this as a guess: there are too few {rows} to tell if {groups} are real."
        if k < 2:
            if verdict.level == "none":
                return f"The {rows} show no sign of natural {groups}."
            return f"There are signs of {groups}, which other settings may find."
        if self.analysis.description.response_style_remedy:
            return f"Take care: these {groups} differ mostly in how high people rate everything."
        if verdict.level == "clear":
            return f"You can rely on these {groups}: they are distinct, and recur on a retest."
        if verdict.remedy is not None:
            return f"Treat this as a draft: the {rows} form {groups}, but not quite these ones."
        if verdict.is_reproducible and verdict.level == "none":
            return (
                f"You can work with these {groups}: they recur on a retest, though the {rows} "
                "have no natural gaps."
            )
        if verdict.is_reproducible:
            if all(verdict.apart or [False]):
                return f"These {groups} recur on a retest, but chance could set them as far apart."
            return f"You can work with these {groups}: they recur on a retest, though some overlap."
        if verdict.level == "none":
            return (
                f"Use these {groups} as a rough guide: the {rows} have no natural gaps, and the "
                "borders move on a retest."
            )
        stable_count = sum(value >= STABILITY_THRESHOLD for value in verdict.stability)
        caveat = (
            f"the borders of {k - stable_count} of the {k} move on a retest"
            if 0 < stable_count < k
            else "the borders move on a retest"
        )
        return f"Use these {groups} as a guide: there are signs of real groups, but {caveat}."

    def describe_cluster_risk(self, cluster: int) -> str:
        """Warn about a `cluster` that dissolves on resampling, or return ""."""
        if not self.analysis.verdict.stability[cluster - 1] < DISSOLUTION_THRESHOLD:
            return ""
        return f"Take care: this {self.groups.singular} often breaks up on a retest."

    def explain_retest(self) -> str:
        if self.analysis.k < 2:
            return ""
        return f"A retest repeats the analysis on a random resample of the {self.rows.plural}."

    def explain_stability(self) -> str:
        return (
            f"Stability is how well a {self.groups.singular} recurs on a retest, from 0 to 1 (the "
            f"mean Jaccard overlap). From {STABILITY_THRESHOLD} it counts as steady."
        )

    def build_reliability_table(self, clusters: Sequence[int]) -> list[list[str]]:
        """Return a header row, then the size, stability and any outcome of each of `clusters`."""
        analysis, outcome = self.analysis, self.analysis.description.outcome
        rows = [["", capitalize_first_word(self.rows.plural), "Assessment", "Stability"]]
        rows[0] += [outcome.title, "95% interval"] if outcome else []
        for cluster in clusters:
            index = cluster - 1
            stability = floor_stability(analysis.verdict.stability[index])
            rows.append(
                [
                    self.format_name(cluster),
                    f"{analysis.sizes[index]:,}",
                    assess_trust(analysis.verdict, cluster).label,
                    "–" if math.isnan(stability) else f"{stability:.2f}",
                    *(
                        [outcome.format_value(index), outcome.format_interval(index)]
                        if outcome
                        else []
                    ),
                ]
            )
        return rows
