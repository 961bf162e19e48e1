"""The verdict on a clustering, which answers two separate questions.

Whether the table has natural groups depends on its rows alone (`tendency`), never on the labels.
Whether this division is reproducible depends on the bootstrap stability of its clusters.
"""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Literal

import numpy as np

from clusterlab.evaluation.refitting import can_project, reduce_fit_cost, rescale_settings
from clusterlab.evaluation.stability import STABILITY_THRESHOLD, BootstrapStability, floor_stability
from clusterlab.geometry.axes import compress_wide_space
from clusterlab.methods.settings import Settings
from clusterlab.preparation import PreparedData
from clusterlab.runtime import progress
from clusterlab.runtime.array_types import FloatArray, IntArray
from clusterlab.runtime.offloading import offload_task
from clusterlab.selection import diagnosis
from clusterlab.selection.boundaries import assign_noise
from clusterlab.selection.diagnosis import Remedy
from clusterlab.selection.graph import is_low_dimensional
from clusterlab.selection.sampling import find_independent_rows
from clusterlab.selection.subset_gaps import has_selection_gaps
from clusterlab.selection.tendency import Tendency, get_tendency

Level = Literal["clear", "weak", "unsure", "none"]
_STAGE_TEXT = "Checking whether the groups are real"
_MAX_DIAGNOSED_K = 200
_SELECTION_GAPS_HEADLINE = (
    "Cannot tell: the gaps between these clusters may come from how the rows were selected."
)
_SIGN_SENTENCES = {
    "dip": "The rows thin out between crowds by more than chance allows in a table without groups.",
    "boundary": "Some crowds have few neighbours in common, which is rare without groups.",
    "gap": "Some crowds lie further apart, for their size, than in tables without groups.",
    "tightness": (
        "The rows split more tightly than in lookalike tables, which have the same values and "
        "correlations but no groups."
    ),
    "likelihood_ratio": "The answers go together in types, which they no longer do when shuffled.",
}


@dataclass(frozen=True, kw_only=True)
class VerdictSummary:
    level: Level
    headline: str
    is_reproducible: bool = False
    """Whether every cluster comes back on resampling, be it a natural group or a segment."""
    apart: tuple[bool, ...] = ()
    """Whether each cluster is separated from its neighbors; empty if that was not evaluated."""
    remedy: Remedy | None = None


@dataclass(frozen=True, kw_only=True)
class Verdict(VerdictSummary):
    evidence: tuple[str, ...]
    stability: tuple[float, ...]
    """The mean Jaccard index of each cluster under resampling; NaN if unknown."""


@dataclass(frozen=True, eq=False)
class VerdictEvaluator:
    """Computes `summary` with as few bootstrap samples as it needs, and `verdict` with all."""

    prepared: PreparedData
    settings: Settings
    labels: IntArray
    """Of all prepared rows, from 0, and -1 for noise. They may have been edited."""
    is_searched: bool = False
    """Whether `labels` come unedited from a search over all k, which a remedy would repeat."""
    has_screened_columns: bool = False
    """Whether the search selected the columns. Only a strong sign counts then."""

    @property
    def tendency(self) -> Tendency:
        return get_tendency(self.prepared, self.settings)

    @cached_property
    def summary(self) -> VerdictSummary:
        with progress.track_stage(_STAGE_TEXT):
            k = int(self.labels.max()) + 1
            is_reproducible = 0 < k <= _MAX_DIAGNOSED_K and offload_task(
                self._bootstrap.is_stable, self._cell_count
            )
            if self._has_natural_groups:
                apart, remedy = self._diagnose_clusters()
                is_clear = is_reproducible and k > 1 and all(apart or [False])
                level: Level = "clear" if is_clear and self.tendency.has_signs("strong") else "weak"
            else:
                apart, remedy = (False,) * k, None
                level = "none" if self.tendency.has_enough_rows else "unsure"
        summary = VerdictSummary(
            level=level, headline="", is_reproducible=is_reproducible, apart=apart, remedy=remedy
        )
        if self._has_selection_gaps:
            return replace(summary, level="unsure", headline=_SELECTION_GAPS_HEADLINE)
        return replace(summary, headline=_write_headline(summary, k, self.tendency.row_count))

    @cached_property
    def verdict(self) -> Verdict:
        with progress.track_stage(_STAGE_TEXT):
            stability = offload_task(self._bootstrap.compute_stability, self._cell_count)
            summary, tendency = self.summary, self.tendency
            evidence = ["Tables without groups show dips and gaps as deep, and split as tightly."]
            if self._has_selection_gaps:
                evidence = ["Rows that were not selected lie between these clusters."]
            elif self._has_natural_groups:
                evidence = [_SIGN_SENTENCES[name] for name in tendency.iter_signs()]
                if not all(summary.apart):
                    evidence.append(
                        "Some borders between these clusters run through crowded parts."
                    )
        evidence += _describe_stability(stability, summary.level)
        if self.has_screened_columns:
            evidence.append("The columns were picked to show groups, so only strong signs count.")
        if copy_count := len(self.labels) - tendency.row_count:
            evidence.append(f"Repeated rows count once, which leaves out {copy_count:,}.")
        if (size := len(tendency.sample.rows)) < tendency.row_count:
            evidence.append(f"Judged on a sample of {size:,} of the {len(self.labels):,} rows.")
        return Verdict(
            **vars(summary), evidence=tuple(evidence), stability=tuple(stability.tolist())
        )

    def find_clusters_apart(self) -> tuple[bool, ...]:
        """Return `summary.apart` without resampling; empty if there are no natural groups."""
        return self._diagnose_clusters()[0] if self._has_natural_groups else ()

    @cached_property
    def _has_selection_gaps(self) -> bool:
        return self._has_signs and has_selection_gaps(self.prepared, self.labels)

    @property
    def _has_natural_groups(self) -> bool:
        return self._has_signs and not self._has_selection_gaps

    @property
    def _has_signs(self) -> bool:
        return self.tendency.has_signs("strong" if self.has_screened_columns else "weak")

    @property
    def _cell_count(self) -> int:
        return self._bootstrap.space.points.size

    @cached_property
    def _bootstrap(self) -> BootstrapStability:
        space = self.prepared.get_space(self.settings.metric, self.settings.p)
        is_compressed = can_project(space, self.settings)
        rows = self.tendency.sample.rows if is_compressed else find_independent_rows(space)
        if self.labels[rows].max() < self.labels.max():
            return BootstrapStability(space, reduce_fit_cost(self.settings), self.labels)
        settings = rescale_settings(reduce_fit_cost(self.settings), len(rows) / len(space))
        space = space if len(rows) == len(space) else space.take_rows(rows)
        space = compress_wide_space(space) if is_compressed else space
        return BootstrapStability(space, settings, self.labels[rows])

    def _diagnose_clusters(self) -> tuple[tuple[bool, ...], Remedy | None]:
        """Return whether each cluster is separated, and a remedy if one was found to work."""
        sample = self.tendency.sample
        space, original = compress_wide_space(sample.space), self.labels[sample.rows]
        is_clustered = original >= 0
        k = len(np.unique(original[is_clustered]))
        if not 2 <= k <= _MAX_DIAGNOSED_K or space.count_distinct(2) < 2:
            return (), None
        labels, cluster_indices = assign_noise(space, original), np.zeros(k, np.int64)
        cluster_indices[labels[is_clustered]] = original[is_clustered]
        is_numeric = not sample.is_categorical.any()
        is_separated = diagnosis.find_separated_clusters(space, labels, is_numeric)
        has_shapes, remedy = is_low_dimensional(space), None
        needs_groups = (
            is_numeric and not self.is_searched and (has_shapes or not is_separated.all())
        )
        if needs_groups and (groups := diagnosis.get_natural_groups(space)) is not None:
            if has_shapes and not diagnosis.is_convex(space, groups):
                is_separated &= ~diagnosis.find_partial_clusters(labels, groups)
            if not is_separated.all():
                remedy = diagnosis.find_remedy(space, labels, groups, self.settings)
        if remedy is not None and remedy.merge:
            merged = list(remedy.merge)
            numbers = tuple(sorted((cluster_indices[merged] + 1).tolist()))
            remedy = None if is_separated[merged].all() else Remedy(merge=numbers)
        apart = np.zeros(self.labels.max() + 1, bool)
        apart[cluster_indices] = is_separated
        return tuple(apart.tolist()), remedy


def _write_headline(summary: VerdictSummary, k: int, row_count: int) -> str:
    """Say whether there are natural groups, and whether this division is reproducible."""
    is_reproducible, apart_count = summary.is_reproducible, sum(summary.apart)
    division = f"division {'comes back' if is_reproducible else 'changes'} on resampling"
    separated = f"{apart_count} of the {k} {'stands' if apart_count == 1 else 'stand'} apart"
    match summary.level, summary.remedy:
        case "clear", _:
            return "Clear groups: each stands apart, and comes back on resampling."
        case "unsure", _:
            text = f"groups of ordinary strength would not show in {row_count}."
            return f"Too few rows to tell: {text}" + (f" This {division}." if k > 1 else "")
        case "none", _ if k < 2:
            return "No natural groups."
        case "none", _ if is_reproducible:
            return f"Steady segments of a continuum: no natural groups, but this {division}."
        case "none", _:
            return f"No natural groups: the rows form a continuum, and this {division}."
        case _, Remedy(method="spectral", k=count):
            text = f"Try spectral clustering with {count}."
            return f"Wrong clusters: these cut across the shapes. {text}"
        case _, Remedy(method="mixture", k=count):
            text = "Try a Gaussian mixture."
            return f"Wrong clusters: there are {count} groups, but not these. {text}"
        case _, Remedy(merge=(*numbers, last)):
            names = f"{', '.join(map(str, numbers))} and {last}"
            names = names if len(numbers) < 5 else f"{len(numbers) + 1} of them"
            opening = separated if apart_count else "these slice the real groups"
            return f"Too many clusters: {opening}. {names} look like one group: merge them."
    if not summary.apart:
        return "The table has groups, but these clusters do not follow them."
    if not is_reproducible:
        return f"There are groups, but this {division}{f'; {separated}' if apart_count else ''}."
    if apart_count == k:
        return "Likely groups: they come back on resampling, but chance can set them as far apart."
    overlap = f"{separated}, the rest overlap" if apart_count else "they shade into each other"
    return f"Steady groups: {overlap}, and this {division}."


def _describe_stability(stability: FloatArray, level: Level) -> list[str]:
    known = stability[~np.isnan(stability)]
    if len(known) < 2:
        return []
    stable_count = int((known >= STABILITY_THRESHOLD).sum())
    is_unproven = level in ("none", "unsure") and stable_count > 0
    return [
        f"{stable_count} of the {len(known)} clusters {'comes' if stable_count == 1 else 'come'} "
        f"back when the rows are resampled (mean Jaccard overlap of {STABILITY_THRESHOLD} or more; "
        f"the lowest is {floor_stability(known.min()):.2f})."
        + " A stable split need not be a natural one."
        * is_unproven
    ]
