"""Generate the statements of an exported script that repeat the edits of an analysis."""

import textwrap
from collections.abc import Iterator, Sequence

import pandas as pd

from clusterlab.analysis import (
    Analysis,
    Edit,
    Learn,
    LearnLabels,
    Merge,
    MinClusterSize,
    MoveRows,
    RowEdit,
    Split,
)

_MAX_LINE_LENGTH = 88


def generate_edit_code(analysis: Analysis) -> Iterator[str]:
    for edit in analysis.edits:
        yield f"analysis = analysis.{_format_edit_call(analysis, edit)}"


def _format_edit_call(analysis: Analysis, edit: Edit) -> str:
    match edit:
        case Merge():
            return f"merged({edit.first}, {edit.second})"
        case Split():
            return f"split({edit.cluster})"
        case MinClusterSize():
            return f"with_smallest_size({edit.min_rows})"
        case LearnLabels():
            return _format_labels_call(analysis, edit)
        case Learn():
            return "learn()"
    return _format_row_edit_call(analysis, edit.restrict_rows(analysis.partition))


def _format_labels_call(analysis: Analysis, edit: LearnLabels) -> str:
    k_argument = f", k={edit.requested_k}" if edit.requested_k else ""
    if edit.column:
        return f"with_labels({edit.column!r}{k_argument})"
    pairs = zip(edit.labeled_rows, edit.labels, strict=True)
    labels = "".join(["{\n", *(f"    {row}: {label!r},\n" for row, label in pairs), "}"])
    if not _has_default_index(analysis):
        labels = f"list(map({labels}.get, range(len(table))))"
    return f"with_labels({labels}{k_argument})"


def _has_default_index(analysis: Analysis) -> bool:
    return analysis.table.frame.index.equals(pd.RangeIndex(len(analysis.table)))


def _format_row_edit_call(analysis: Analysis, edit: RowEdit) -> str:
    if not isinstance(edit, MoveRows):
        groups = pd.Series(edit.rows).groupby(list(edit.clusters))
        subclusters = ", ".join(_format_rows(analysis, rows.tolist()) for _, rows in groups)
        return _format_method_call("with_subclusters", f"[{subclusters}]")
    rows = _format_rows(analysis, edit.rows)
    if not edit.changed_count:
        return _format_method_call("confirm_rows", rows)
    clusters = list(edit.clusters) if len(set(edit.clusters)) > 1 else edit.clusters[0]
    return _format_method_call("move_rows", f"{rows}, {clusters}")


def _format_rows(analysis: Analysis, positions: Sequence[int]) -> str:
    """Format `positions` as index labels if they are equal to them, or else as a mask."""
    if _has_default_index(analysis):
        return repr(list(positions))
    return f"[row in {{{', '.join(map(str, positions))}}} for row in range(len(table))]"


def _format_method_call(name: str, arguments: str) -> str:
    """Wrap long `arguments` at spaces, so they must hold no string literal."""
    if len(f"analysis = analysis.{name}({arguments})") <= _MAX_LINE_LENGTH:
        return f"{name}({arguments})"
    body = textwrap.indent(textwrap.fill(arguments, _MAX_LINE_LENGTH - 4), "    ")
    return f"{name}(\n{body}\n)"
