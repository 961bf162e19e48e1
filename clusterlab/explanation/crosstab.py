"""The market-research profile table: one row per trait, one column per cluster, and a total."""

from collections.abc import Container, Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from clusterlab.explanation.estimates import Estimates, apply_holm_correction
from clusterlab.explanation.profiles import ALL_ROWS, Profile
from clusterlab.explanation.sampling import compute_weighted_ranks, divide_safely
from clusterlab.explanation.traits import Trait, TraitType, build_level_traits, read_trait_values
from clusterlab.explanation.weighting import find_reserved_column, format_weighting_note
from clusterlab.runtime import progress
from clusterlab.runtime.array_types import FloatArray, IntArray
from clusterlab.tables import Role

OUTCOME, CLUSTERED, DESCRIBING = SECTIONS = ("Outcome", "Used to cluster", "Describes only")
MARKS = {1: "▲", 0: "", -1: "▼"}
_MIN_SHOWN_EFFECT = 0.2
_MAX_COLUMNS_IN_TABLE_ORDER = 150
"""Above this column count, traits are sorted by separation instead of table order."""
_TEXT_FORMS = (TraitType.DATE, TraitType.CIRCULAR)
"""The traits whose values are shown only as text, and have no ratio."""


@dataclass(frozen=True)
class CrosstabRow:
    """One question or answer. The last element of `values` and `texts` is the total."""

    trait: Trait
    section: str
    statistic: str
    is_share: bool
    values: FloatArray
    texts: tuple[str, ...]
    indices: FloatArray
    """Each cluster's value relative to a total of 100; NaN where a ratio is undefined."""
    effects: FloatArray
    """Each cluster's difference from the total, in standard deviations."""
    p_values: FloatArray
    """Uncorrected p-value of each cluster against the other rows; NaN if not tested."""
    marks: IntArray
    """1 or -1 where a cluster is significantly above or below the other rows, else 0."""
    is_ordered_answer: bool = False

    def format_index(self, cluster_index: int) -> str:
        """Format the index as a multiple, such as "1.7×", which cannot be read as a count."""
        ratio = self.indices[cluster_index] / 100
        return f"{ratio:,.{1 if ratio < 10 else 0}f}×" if 0.05 <= ratio < np.inf else ""


@dataclass(frozen=True)
class Crosstab:
    lines: tuple[CrosstabRow, ...]
    k: int
    notes: tuple[str, ...]
    """Explanatory footnotes."""

    def select_strongest_rows(
        self, count: int, excluded_forms: Container[TraitType] = ()
    ) -> list[CrosstabRow]:
        """Return about `count` rows with the largest mean absolute effect, in table order.

        The answers to an ordered question are selected together. A row on which no cluster
        differs is left out, unless it is the outcome.
        """
        strength = np.array([np.abs(line.effects).mean() for line in self.lines])
        strength[[line.section == OUTCOME for line in self.lines]] = np.inf
        # Deduplicate: a level such as "No internet service" repeats under many questions.
        index_by_values: dict[bytes, int] = {}
        for index in np.argsort(-strength, kind="stable"):
            line = self.lines[index]
            differs = line.section == OUTCOME or np.abs(line.effects).max() >= _MIN_SHOWN_EFFECT
            if differs and line.trait.form not in excluded_forms:
                index_by_values.setdefault(line.values.tobytes(), index)
        selected: set[int] = set()
        for index in index_by_values.values():
            if len(selected) >= count:
                break
            line = self.lines[index]
            selected.add(index)
            if line.is_ordered_answer:
                columns = enumerate(other.trait.column for other in self.lines)
                selected.update(other for other, name in columns if name == line.trait.column)
        return [self.lines[index] for index in sorted(selected)]

    def to_frame(self, names: Sequence[str]) -> pd.DataFrame:
        """Return the values (proportions in [0, 1]), then each cluster's index and mark."""
        cluster_numbers = range(1, self.k + 1)
        headers = [
            f"{number} · {name}" for number, name in zip(cluster_numbers, names, strict=False)
        ]
        columns = ["Column", "Used", "Shown as", *headers, ALL_ROWS]
        columns += [
            f"{prefix} {number}"
            for prefix in ("Index", "Significant")
            for number in cluster_numbers
        ]
        rows = [
            [
                *(line.trait.title, line.section, line.statistic),
                *(line.texts if line.trait.form in _TEXT_FORMS else line.values),
                *line.indices,
                *line.marks,
            ]
            for line in self.lines
        ]
        return pd.DataFrame(rows, columns=columns)


def build_crosstab(profile: Profile) -> Crosstab:
    """Build the profile table. Clustered columns differ by construction and are not tested."""
    lines: list[CrosstabRow] = []
    with progress.track_stage("Making the profile table"):
        for completed_count, trait_index in enumerate(order := _order_traits(profile)):
            progress.report_progress(completed_count / len(order))
            lines += _generate_trait_rows(profile, trait_index)
    lines.sort(key=lambda line: SECTIONS.index(line.section))
    significant = apply_holm_correction(np.array([line.p_values for line in lines]))
    lines = [
        replace(line, marks=np.sign(line.effects).astype(np.int64) * is_significant)
        for line, is_significant in zip(lines, significant, strict=True)
    ]
    return Crosstab(tuple(lines), profile.k, tuple(filter(None, _generate_notes(profile, lines))))


def _order_traits(profile: Profile) -> list[int]:
    columns = profile.prepared.table.frame.columns
    ranked = profile.rank_traits()
    if len(profile.separation) <= _MAX_COLUMNS_IN_TABLE_ORDER:
        ranked.sort(key=lambda trait_index: columns.get_loc(profile.traits[trait_index].column))
    # In a binary column the "no" proportion is the complement of "yes", so omit it.
    is_redundant = [trait.answer is False and len(trait.steps) == 2 for trait in profile.traits]
    return [trait_index for trait_index in ranked if not is_redundant[trait_index]]


def _generate_trait_rows(profile: Profile, trait_index: int) -> Iterator[CrosstabRow]:
    """Yield one row for the trait, or one per level of an ordered column outside a battery."""
    trait, table = profile.traits[trait_index], profile.prepared.table
    scores, sample = profile.get_scores(trait_index)
    if trait.form == TraitType.STEP and not trait.scale:
        rows = profile.prepared.rows[sample.rows]
        for level_trait in build_level_traits(table, trait.column, rows):
            values = read_trait_values(table, level_trait, rows)
            estimates = Estimates.from_values(values, sample.groups, sample.weights, profile.k + 1)
            answer = level_trait._replace(
                column_title=trait.column_title, short_title=trait.short_title
            )
            yield replace(_build_row(profile, answer, estimates, True), is_ordered_answer=True)
        return
    if profile.uses_median[trait_index]:
        scores = compute_weighted_ranks(scores[None], sample.weights)[0]
    estimates = Estimates.from_values(scores, sample.groups, sample.weights, profile.k + 1)
    values = np.append(profile.typical[1:, trait_index], profile.overall[trait_index])
    scale = trait.scale
    is_ratio_scale = (
        trait.form not in (*_TEXT_FORMS, TraitType.YEAR) and not profile.minimums[trait_index] < 0
    )
    yield replace(
        _build_row(profile, trait, estimates, profile.is_share(trait_index)),
        statistic=profile.get_statistic_name(trait_index)
        + (f" of {scale.low}–{scale.high}" if scale else ""),
        values=values,
        texts=tuple(
            profile.format_value(trait_index, cluster)
            for cluster in [*range(1, profile.k + 1), None]
        ),
        indices=_compute_index_values(values) if is_ratio_scale else np.full(profile.k, np.nan),
    )


def _build_row(profile: Profile, trait: Trait, estimates: Estimates, is_share: bool) -> CrosstabRow:
    section = CLUSTERED if trait.column in profile.clustered_columns else DESCRIBING
    if trait.column == find_reserved_column(profile.prepared, Role.OUTCOME):
        section = OUTCOME
    total, untested = estimates.total, np.full(profile.k, np.nan)
    values = np.append(estimates.means[1:], total.means)
    return CrosstabRow(
        trait=trait,
        section=section,
        statistic="share",
        is_share=is_share,
        values=values,
        texts=tuple(map(trait.format_value, values)) if trait.is_share else (),
        indices=_compute_index_values(values),
        effects=divide_safely(np.nan_to_num(values[:-1] - values[-1]), np.sqrt(total.variances)),
        p_values=untested if section == CLUSTERED else estimates.compute_p_values(is_share)[1:],
        marks=np.zeros(profile.k, np.int64),
    )


def _compute_index_values(values: FloatArray) -> FloatArray:
    return 100 * divide_safely(values[:-1], values[-1:], np.nan)


def _generate_notes(profile: Profile, lines: Sequence[CrosstabRow]) -> Iterator[str]:
    yield "Purple is above the total and grey below."
    if test_count := sum(int(np.isfinite(line.p_values).sum()) for line in lines):
        yield (
            f"▲ and ▼ differ from the other rows by more than chance (at 5%, with Holm's "
            f"correction for {test_count:,} tests). Columns used to cluster are bound to differ, "
            "so "
            "they are not tested."
        )
    yield format_weighting_note(profile.prepared)
    yield profile.note
