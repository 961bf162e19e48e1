"""Transfer the edits, custom names and colors of previous analyses to a new analysis."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import astuple, replace

import numpy as np
import pandas as pd

from clusterlab.analysis.edits import MinClusterSize
from clusterlab.analysis.learning.label_input import PartialLabels, read_partial_labels
from clusterlab.analysis.learning.partial_labels import apply_partial_labels
from clusterlab.analysis.matching import (
    MIN_NAME_JACCARD,
    compact_colors,
    inherit_names_and_colors,
    match_analyses,
    match_rows,
)
from clusterlab.analysis.result import Analysis
from clusterlab.analysis.row_edits import Learn, LearnLabels, RowEdit
from clusterlab.analysis.steering import apply_row_edit
from clusterlab.runtime.cache import LRUCache
from clusterlab.runtime.errors import ClusterlabError
from clusterlab.tables import Table
from clusterlab.tables.reshape import get_reshape_steps

_MIN_EDIT_JACCARD = 0.8
"""The minimum Jaccard index with a previous cluster for its merge or split to be replayed."""


def transfer_edits(analysis: Analysis, history: Sequence[Analysis]) -> Analysis:
    """Apply the edits, names and colors in `history` (latest first) that still match `analysis`."""
    if history and get_reshape_steps(history[0].table) == get_reshape_steps(analysis.table):
        analysis = replace(analysis, custom_row_noun=history[0].custom_row_noun)
    if not (history := [previous for previous in history if has_same_subset(previous, analysis)]):
        return analysis
    edited = (_replay_edits(analysis, candidate) for candidate in history if candidate.edits)
    most_edited, latest = (
        max(edited, key=lambda candidate: len(candidate.edits), default=analysis),
        history[0],
    )
    if len(most_edited.edits) < len(latest.edits):
        history = [*history, latest.unedited()]
    recolored = compact_colors(inherit_names_and_colors(most_edited, latest), latest)
    return replace(
        recolored,
        custom_names=_match_custom_names(most_edited, history),
        top_two=latest.top_two,
        outcome_event=latest.outcome_event,
    )


def has_same_subset(first: Analysis, second: Analysis) -> bool:
    """Whether both cluster the same hand-selected rows, or neither does.

    Sub-clusters are not their parent, so nothing is transferred between different subsets.
    """
    return first.prepared.config.subset == second.prepared.config.subset


def find_untransferred_edits(previous: Analysis, current: Analysis) -> Analysis | None:
    """Return `previous` with only the custom names that `current` lacks.

    Return None if `current` has all the names of `previous` and at least as many edits.
    """
    if not has_same_subset(previous, current):
        return previous if previous.edits or previous.custom_names else None
    transferred_names = set(current.custom_names.values())
    names = {
        number: name
        for number, name in previous.custom_names.items()
        if name not in transferred_names
    }
    if names or len(previous.edits) > len(current.edits):
        return replace(previous, custom_names=names)
    return None


def replace_table(
    analysis: Analysis, table: Table, receipt: tuple[str, ...] | None = None
) -> Analysis:
    """Return `analysis` with `table`, which may differ only in columns that were not clustered.

    `receipt`, if given, replaces the notes on the preparation.
    """
    cache = LRUCache(32)
    if "verdict" in analysis.cache:
        cache.get_or_compute("verdict", lambda: analysis.verdict)
    if analysis.has_verdict:
        cache.get_or_compute("finding", lambda: analysis.verdict_summary)
    prepared = replace(analysis.prepared, table=table)
    if receipt is not None:
        prepared = replace(prepared, transform=replace(prepared.transform, receipt=receipt))
    partition = analysis.partition.with_prepared(prepared)
    clustering = replace(analysis._clustering, partition=partition, cache=cache)
    return replace(analysis, _clustering=clustering)


def adopt_table(analysis: Analysis, source: Analysis) -> Analysis:
    """Return `analysis` with the table and the cache of `source`, which has the same clusters."""
    return replace(analysis, _clustering=source._clustering)


def _replay_edits(analysis: Analysis, previous: Analysis) -> Analysis:
    """Replay the edits of `previous`; merges and splits require an unchanged cluster count."""
    same_count = previous.unedited_k == analysis.k
    stages = zip(previous.edits, previous._clustering.iter_edit_states(), strict=True)
    for edit_index, (edit, clustering) in enumerate(stages):
        names = previous.names_before_edits.get(edit_index, {})
        stage = replace(previous, _clustering=clustering, custom_names=names)
        if isinstance(edit, RowEdit):
            with suppress(ClusterlabError):
                named = replace(analysis, custom_names=_match_custom_names(analysis, [stage]))
                analysis = _replay_row_edit(named, stage, edit)
            continue
        if not isinstance(edit, MinClusterSize):
            matches = match_analyses(stage, analysis).items()
            label_mapping = {
                old: new for new, (old, similarity) in matches if similarity >= _MIN_EDIT_JACCARD
            }
            if not same_count or not label_mapping.keys() >= set(astuple(edit)):
                continue
            edit = type(edit)(*(label_mapping[number] for number in astuple(edit)))
        with suppress(ClusterlabError):
            analysis = replace(
                analysis, custom_names=_match_custom_names(analysis, [stage])
            ).with_edit(edit)
    return analysis


def _replay_row_edit(analysis: Analysis, stage: Analysis, edit: RowEdit) -> Analysis:
    """Replay `edit`, which was applied to `stage`, if its target clusters and some rows remain.

    What was learned is learned again, from the new clusters.
    """
    if isinstance(edit, LearnLabels):
        positions = match_rows(stage.table, analysis.table)[list(edit.labeled_rows)]
        values = pd.Series(edit.labels, positions)[positions >= 0]
        labels = PartialLabels("", values[~values.index.duplicated()].sort_index())
        if edit.column in analysis.table.frame:
            labels = read_partial_labels(analysis.table, edit.column)
        return apply_partial_labels(analysis, labels, edit.requested_k or None)
    if isinstance(edit, Learn):
        return analysis.learn() if analysis.can_learn else analysis
    new_numbers = {0: 0} | {
        old: new
        for new, (old, similarity) in match_analyses(stage, analysis).items()
        if similarity >= MIN_NAME_JACCARD
    }
    new_numbers |= {old: old - stage.k + analysis.k for old in set(edit.clusters) if old > stage.k}
    if not new_numbers.keys() >= set(edit.clusters):
        return analysis
    positions = match_rows(stage.table, analysis.table)[list(edit.rows)]
    clusters = np.array([new_numbers[old] for old in edit.clusters])[positions >= 0]
    return apply_row_edit(analysis, type(edit), positions[positions >= 0], clusters)


def _match_custom_names(analysis: Analysis, history: Sequence[Analysis]) -> dict[int, str]:
    """Give each cluster the custom name of the most similar cluster in `history`."""
    candidates = [
        (-similarity, age, new, previous.custom_names[old])
        for age, previous in enumerate(history)
        if previous.custom_names
        for new, (old, similarity) in match_analyses(previous, analysis).items()
        if old in previous.custom_names and similarity >= MIN_NAME_JACCARD
    ]
    names: dict[int, str] = {}
    age_by_name: dict[str, int] = {}
    for _, age, number, name in sorted(candidates):
        if number not in names and age_by_name.setdefault(name, age) == age:
            names[number] = name
    return names
