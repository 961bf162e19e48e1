"""Apply, undo and describe the edits of an analysis, and track its names through renumbering."""

from dataclasses import replace
from itertools import pairwise
from typing import TYPE_CHECKING

import numpy as np

from clusterlab.analysis.clustering import Clustering
from clusterlab.analysis.edits import Edit, Merge
from clusterlab.analysis.matching import inherit_names_and_colors, match_analyses
from clusterlab.analysis.row_edits import RowEdit
from clusterlab.explanation.naming import suggest_names
from clusterlab.methods.numbering import match_clusters

if TYPE_CHECKING:
    from clusterlab.analysis.result import Analysis

_MIN_STABLE_NAME_JACCARD = 0.8


def apply_edit(analysis: Analysis, edit: Edit) -> Analysis:
    """Apply `edit`, and record it unless it is a no-op. A merge concatenates the custom names."""
    if (clustering := analysis._clustering.with_edit(edit)) is analysis._clustering:
        return analysis
    if ("names by stage", analysis.edits) in analysis.cache:
        clustering.cache.get_or_compute("earlier names", lambda: suggest_names_by_stage(analysis))
    name_history = {**analysis.names_before_edits, len(analysis.edits): analysis.custom_names}
    edited = replace(_replace_clustering(analysis, clustering), names_before_edits=name_history)
    if not isinstance(edit, Merge):
        return edited
    names = (analysis.custom_names.get(number) for number in sorted((edit.first, edit.second)))
    merged_label = clustering.labels[np.argmax(analysis.partition.labels == edit.first)]
    return edited.renamed({merged_label: " + ".join(dict.fromkeys(filter(None, names)))})


def truncate_edits(analysis: Analysis, edit_count: int) -> Analysis:
    """Undo all but the first `edit_count` edits, and restore the affected clusters' names."""
    stages = list(analysis._clustering.iter_edit_states())
    for edit_index in reversed(range(edit_count, len(stages))):
        analysis = _undo_edit(analysis, stages[edit_index], edit_index)
    return analysis


def suggest_names_by_stage(analysis: Analysis) -> list[tuple[str, ...]]:
    """Return the suggested names before each edit, and after the last.

    A cluster keeps its name if an edit does not change it, or only reassigns a few of its rows.
    """

    def compute_names() -> list[tuple[str, ...]]:
        stages = [*analysis._clustering.iter_edit_states(), analysis._clustering]
        names = analysis.cache.get_or_compute(
            "earlier names", lambda: [suggest_names(analysis.prepared, stages[0].labels)]
        ).copy()
        for before, after in pairwise(stages[len(names) - 1 :]):
            min_similarity = _MIN_STABLE_NAME_JACCARD if isinstance(after.edits[-1], RowEdit) else 1
            matches = match_clusters(before.labels, after.labels).items()
            fixed_names = {
                new: names[-1][old - 1]
                for new, (old, similarity) in matches
                if similarity >= min_similarity
            }
            if len(fixed_names) == len(after.partition.sizes):
                names.append(tuple(name for _, name in sorted(fixed_names.items())))
            else:
                names.append(suggest_names(analysis.prepared, after.labels, fixed_names))
        return names

    return analysis.cache.get_or_compute(("names by stage", analysis.edits), compute_names)


def format_edit_notes(analysis: Analysis) -> tuple[str, ...]:
    """Return one sentence per edit, with the cluster names at the time of that edit."""
    suggested_names = suggest_names_by_stage(analysis)[:-1] if analysis.edits else []
    return tuple(
        (edit.restrict_rows(analysis.partition) if isinstance(edit, RowEdit) else edit).format_note(
            {**dict(enumerate(names, 1)), **analysis.names_before_edits.get(index, {})}
        )
        for index, (edit, names) in enumerate(zip(analysis.edits, suggested_names, strict=True))
    )


def _undo_edit(analysis: Analysis, stage: Clustering, edit_index: int) -> Analysis:
    """Revert to `stage`, the clustering before the edit at `edit_index`."""
    reverted = _replace_clustering(analysis, stage)
    unchanged_labels = {
        number
        for number, (_, similarity) in match_analyses(analysis, reverted).items()
        if similarity == 1
    }
    names, name_history = reverted.custom_names, dict(analysis.names_before_edits)
    if restored_names := {
        number: name
        for number, name in name_history.pop(edit_index, {}).items()
        if number not in unchanged_labels
    }:
        kept_names = {number: name for number, name in names.items() if number in unchanged_labels}
        names = kept_names | restored_names
    return replace(reverted, custom_names=names, names_before_edits=name_history)


def _replace_clustering(analysis: Analysis, clustering: Clustering) -> Analysis:
    unnamed = replace(analysis, _clustering=clustering, custom_names={})
    return inherit_names_and_colors(unnamed, analysis)
