"""Generate a Python script that reproduces an analysis. User text is inserted only by `repr`."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from typing import Any

import pandas as pd

from clusterlab import preparation, tables
from clusterlab.analysis import Analysis
from clusterlab.examples import EXAMPLES
from clusterlab.explanation.outcomes import get_event_levels
from clusterlab.export.redaction import find_ignored_columns
from clusterlab.export.script_edits import generate_edit_code
from clusterlab.methods import METHODS
from clusterlab.preparation import KeepRows
from clusterlab.runtime.errors import ClusterlabError
from clusterlab.runtime.paths import DATASETS
from clusterlab.tables import (
    AggregateSales,
    ComputeColumn,
    Join,
    Kind,
    Layout,
    PivotPurchases,
    Retype,
    Role,
    Summarise,
    Table,
)
from clusterlab.tables.column_steps import get_column_steps, split_steps
from clusterlab.tables.inference.layouts import detect_layout
from clusterlab.tables.raw import RawTable
from clusterlab.tables.table import Step

PASTED_TABLE_NAME = RawTable.name
"""The name of a table that has no source file."""
_MAX_LINE_LENGTH = 88
_MAX_LISTED_COLUMNS = 60


def generate_script(analysis: Analysis, is_public: bool = False) -> str:
    """Generate the script. If `is_public`, it has no pasted cells and names no ignored column."""
    table, imports = analysis.table, ["import clusterlab as cl"]
    hidden_names = find_ignored_columns(analysis) if is_public else set()
    if not _is_pasted(table):
        load_lines, steps = _generate_load_code(table, imports)
    elif is_public:
        load_lines, steps = _generate_pasted_file_code(table), table.steps
    else:
        load_lines, steps = _generate_inline_table_code(table)
    steps = _omit_columns(steps, hidden_names)
    for package in (preparation, tables):
        if class_names := {name for step in steps for name in _get_required_class_names(step)} & {
            *package.__all__
        }:
            imports.append(f"from {package.__name__} import {', '.join(sorted(class_names))}")
    lines = [
        *load_lines,
        *_generate_step_code(steps, "table", is_public, hidden_names),
        *_generate_layout_and_roles_code(table, hidden_names),
        *_generate_columns_code(analysis, hidden_names),
        _format_call("analysis = cl.analyze", "table", _build_analyze_keywords(analysis)),
        *generate_edit_code(analysis),
    ]
    if analysis.custom_names:
        lines.append(
            f"analysis = analysis.renamed({dict(sorted(analysis.custom_names.items()))!r})"
        )
    if analysis.custom_row_noun:
        lines.append(f"analysis = analysis.with_row_noun({analysis.custom_row_noun!r})")
    if analysis.top_two:
        lines.append("analysis = analysis.with_top_two()")
    if analysis.outcome_event in get_event_levels(analysis.prepared):
        lines.append(f"analysis = analysis.with_outcome_event({analysis.outcome_event!r})")
    return "\n".join([*imports, "", *lines, "print(analysis.clusters.value_counts())", ""])


def _generate_step_code(
    steps: Sequence[Step], variable: str, is_public: bool, hidden_names: set[str]
) -> list[str]:
    """Return code that applies `steps` to the table in `variable`."""
    lines, other_variable = [], "other" if variable == "table" else f"{variable}_other"
    for step in steps:
        expression = repr(step)
        if isinstance(step, Join):
            lines += _generate_joined_table_code(step, other_variable, is_public, hidden_names)
            expression = f"Join({other_variable}, {step.on!r}, {step.right_on!r})"
        lines.append(f"{variable} = {expression}.apply({variable})")
    return lines


def _generate_joined_table_code(
    join: Join, variable: str, is_public: bool, hidden_outputs: set[str]
) -> list[str]:
    """Return code that loads the second table of `join` into `variable`. It holds no cell."""
    table = join.other
    if table.reading is None:
        lines = [f"{variable} = as_table({variable}_data)  # The DataFrame that was joined."]
    else:
        name = "other.txt" if _is_pasted(table) else table.name
        keywords = table.reading.to_keywords() | {"for_join": True}
        call = _format_call(f"{variable} = cl.read_table", repr(name), keywords)
        lines = ["# The table that was joined, in a file of this name.", call]
    hidden_names = set(table.names(Role.IGNORE)) if is_public else set()
    source_names = [column.name for column in table.columns if column.name != join.right_on]
    hidden_names.update(
        name
        for name, output_name in zip(source_names, join.output_names, strict=True)
        if output_name in hidden_outputs
    )
    steps = _omit_columns(table.steps, hidden_names)
    return lines + _generate_step_code(steps, variable, is_public, hidden_names)


def _omit_columns(steps: Sequence[Step], names: set[str]) -> list[Step]:
    """Remove the columns `names` from `steps`, except where a later step reads them."""
    kept_steps: list[Step] = []
    for step in reversed(steps):
        later_code = repr(kept_steps)
        unread_names = {name for name in names if repr(name) not in later_code}
        if isinstance(step, Retype):  # It quotes their levels and codes.
            step = Retype(
                tuple(pair for pair in step.kinds if pair[0] not in names),
                tuple(pair for pair in step.missing if pair[0] not in names),
            )
        elif isinstance(step, Summarise | AggregateSales | PivotPurchases) and step.keep:
            step = replace(step, keep=tuple(name for name in step.keep if name not in unread_names))
        if step != Retype() and not (isinstance(step, ComputeColumn) and step.name in unread_names):
            kept_steps.insert(0, step)
    return kept_steps


def _generate_pasted_file_code(table: Table) -> list[str]:
    assert table.reading is not None
    return [
        "# Save the cells that were pasted in a text file of this name.",
        _format_call("table = cl.read_table", repr("cells.txt"), table.reading.to_keywords()),
    ]


def _get_required_class_names(step: Step) -> set[str]:
    if isinstance(step, Join):
        names = {"Join", "as_table"} if step.other.reading is None else {"Join"}
        return names.union(*map(_get_required_class_names, step.other.steps))
    if isinstance(step, AggregateSales | PivotPurchases):
        return {type(step).__name__, "SalesColumns"}
    return {"KeepRows", "Filter"} if isinstance(step, KeepRows) else {type(step).__name__}


def _is_pasted(table: Table) -> bool:
    return table.reading is not None and table.name == PASTED_TABLE_NAME


def _generate_inline_table_code(table: Table) -> tuple[list[str], Sequence[Step]]:
    """Return code that embeds the cells of pasted `table`, and the steps still to apply.

    If the table was reshaped, the reshaped cells are embedded.
    """
    assert table.reading is not None
    added_names = {name for step in get_column_steps(table) for name in step.added_names}
    source_columns = [
        column for column in table.columns if not column.source and column.name not in added_names
    ]
    (reshaping_steps, steps), decimal = split_steps(table.steps), table.reading.decimal
    if reshaping_steps:
        numeric_names = (column.name for column in source_columns if column.kind == Kind.MEASURE)
        steps, decimal = [Retype(tuple((name, "number") for name in numeric_names)), *steps], "."
    cells = table.typed[[column.name for column in source_columns]]
    rows = cells.to_csv(sep="\t", index=False, lineterminator="\n").splitlines(keepends=True)
    options: dict[str, Any] = {
        "name": PASTED_TABLE_NAME,
        "separator": "\t",
        "header_row": 1,
        "encoding": "utf-8",
    }
    options |= {"decimal": decimal, "day_first": table.reading.day_first}
    return [
        "# The cells that were pasted.",
        "\n".join(["cells = (", *(f"    {row!r}" for row in rows), ")"]),
        _format_call("table = cl.read_table", "cells.encode()", options),
    ], steps


def _generate_columns_code(analysis: Analysis, hidden_names: set[str]) -> list[str]:
    """Return code that defines `columns`, by exclusion if that is shorter for a wide table."""
    clustered_columns, clustered_set = analysis.columns, set(analysis.columns)
    all_columns = list(analysis.table.frame.columns)
    excluded_columns = [name for name in all_columns if name not in clustered_set]
    start = all_columns.index(clustered_columns[0])
    stop = start + len(clustered_columns)
    # The columns of a distance matrix are named after its rows.
    if analysis.prepared.data_kind.is_pairwise:
        indices = analysis.table.frame.columns.get_indexer(pd.Index(clustered_columns)).tolist()
        selector = f"{start}:{stop}" if indices == [*range(start, stop)] else repr(indices)
        return [f"columns = list(table.frame.columns[{selector}])"]
    if (
        stop - start > _MAX_LISTED_COLUMNS
        and hidden_names
        and all_columns[start:stop] == clustered_columns
    ):
        first, last = clustered_columns[0], clustered_columns[-1]
        return [f"columns = list(table.frame.loc[:, {first!r}:{last!r}])"]
    is_table_order = clustered_columns == [name for name in all_columns if name in clustered_set]
    if (
        len(clustered_columns) <= max(_MAX_LISTED_COLUMNS, len(excluded_columns))
        or not is_table_order
        or hidden_names
    ):
        return [_format_list_assignment("columns", clustered_columns)]
    comprehension = "columns = [name for name in table.frame.columns if name not in left_out]"
    return [_format_list_assignment("left_out", excluded_columns), comprehension]


def _format_list_assignment(variable: str, names: Sequence[str]) -> str:
    if len(line := f"{variable} = {list(names)!r}") <= _MAX_LINE_LENGTH:
        return line
    lines = ["   "]
    for name in names:
        if lines[-1].strip() and len(lines[-1]) + len(repr(name)) + 2 > _MAX_LINE_LENGTH:
            lines.append("   ")
        lines[-1] += f" {name!r},"
    return "\n".join([f"{variable} = [", *lines, "]"])


def _generate_load_code(table: Table, imports: list[str]) -> tuple[list[str], Sequence[Step]]:
    """Return code that loads `table`, and the steps still to apply. Append to `imports`."""
    if (example := _find_source_example(table)) is not None:
        imports.append("from clusterlab.examples import EXAMPLES")
        return [f"table = EXAMPLES[{example!r}].load()"], table.steps[
            len(EXAMPLES[example].load().steps) :
        ]
    if table.reading is None:
        imports.append("from clusterlab.tables import as_table")
        return ["table = as_table(data)  # Your DataFrame or array."], table.steps
    call = _format_call("table = cl.read_table", repr(table.name), table.reading.to_keywords())
    return [
        "# Run this in the folder that holds the table, in a file of this name.",
        call,
    ], table.steps


def _find_source_example(table: Table) -> str | None:
    """Return the key of the example that `table` derives from, or None.

    Cells are compared, because a user's file may have the same name as an example.
    """
    if table.reading is not None and table.name not in (path.name for path in DATASETS.iterdir()):
        return None
    for key, example in EXAMPLES.items():
        if (candidate := example.load()).name == table.name:
            with suppress(ClusterlabError):
                for step in table.steps[len(candidate.steps) :]:
                    candidate = step.apply(candidate)
                if candidate.typed.equals(table.typed):
                    return key
    return None


def _generate_layout_and_roles_code(table: Table, hidden_names: set[str]) -> list[str]:
    """Return code that sets any non-default layout and the user-selected roles."""
    lines = []
    if {table.layout, detect_layout(table.columns, table.frame, table.typed)} != {Layout.RECORDS}:
        lines.append(f"table = table.with_layout({table.layout.value!r})")
    if roles := {
        column.name: column.role.value
        for column in table.columns
        if column.role_chosen and column.name not in hidden_names
    }:
        lines.append(_format_call("table = table.with_roles", repr(roles), {}))
    return lines


def _build_analyze_keywords(analysis: Analysis) -> dict[str, Any]:
    """Build `analyze` keywords with automatic choices explicit, so later releases
    reproduce them.
    """
    settings, config = analysis.settings, analysis.prepared.config
    takes_k = METHODS[settings.method].takes_k and "height" not in dict(settings.options)
    return {
        "method": settings.method,
        "k": settings.k if takes_k else None,
        **dict(settings.options),
        **config.to_keywords(),
        "columns": _VariableName("columns"),
        "scaling": config.scaling,
        "metric": settings.metric,
        "p": _FloatLiteral(settings.p) if settings.metric == "minkowski" else None,
        "seed": settings.seed,
    }


class _VariableName(str):
    def __repr__(self) -> str:
        return str(self)


class _FloatLiteral(float):
    def __repr__(self) -> str:
        return "float('inf')" if self == float("inf") else super().__repr__()


def _format_call(prefix: str, first_argument: str, keywords: dict[str, Any]) -> str:
    arguments = [
        first_argument,
        *(f"{name}={value!r}" for name, value in keywords.items() if value is not None),
    ]
    if len(line := f"{prefix}({', '.join(arguments)})") <= _MAX_LINE_LENGTH:
        return line
    if len(body := f"    {', '.join(arguments)}") > _MAX_LINE_LENGTH:
        body = "\n".join(f"    {argument}," for argument in arguments)
    return f"{prefix}(\n{body}\n)"
