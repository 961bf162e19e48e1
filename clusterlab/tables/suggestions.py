"""Suggest what to group when the rows of a table are probably not the things to group."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

from inflection import pluralize

from clusterlab.runtime.errors import ClusterlabError
from clusterlab.runtime.formatting import format_list
from clusterlab.tables.genes import has_count_values, has_genes_in_rows, may_have_features_in_rows
from clusterlab.tables.hints import detect_long_ratings, detect_transaction_log, usual_summary
from clusterlab.tables.indicators import PivotIndicators, detect_long_indicators
from clusterlab.tables.metadata import Layout, Role
from clusterlab.tables.nouns import get_step_noun
from clusterlab.tables.reshape import (
    SUGGESTION_NOTE_PREFIX,
    Summarise,
    Transpose,
    get_reshape_steps,
    is_reshaped,
)
from clusterlab.tables.sales import AggregateSales, PivotPurchases
from clusterlab.tables.sales_detection import (
    build_sales_step,
    find_product_label,
    find_sales_columns,
)
from clusterlab.tables.series import detect_panel, has_series_columns
from clusterlab.tables.table import Step, Table

_MAX_SERIES_MEASURES = 3
_MAX_LONG_COLUMNS = 60
_MIN_PRODUCTS_TO_GROUP = 20


@dataclass(frozen=True)
class SetLayout:
    """Read the same rows under another `layout`. It is not recorded in `Table.steps`."""

    layout: Layout

    def apply(self, table: Table) -> Table:
        return table.with_layout(self.layout)


@dataclass(frozen=True)
class ReshapeSuggestion:
    """A shape that a table could be grouped in, as `suggest_reshape_steps` returns it.

    Attributes
    ----------
    title : str
        What would be grouped, such as "customers" or "countries over time".
    step : Step
        The step that `apply` runs.
    description : str
        The resulting shape, such as "one row for each customer".
    is_likely : bool
        Whether this shape is likelier than the rows as they are.
    """

    title: str
    step: Step
    description: str
    is_likely: bool = True

    def apply(self, table: Table) -> Table:
        """Return `table` in this shape."""
        return self.step.apply(table)


def suggest_reshape_steps(table: Table) -> list[ReshapeSuggestion]:
    """List the other shapes in which `table` could be grouped, likeliest first.

    It recognises logs of sales and of other events, ratings and indicators in long format, rows
    for each subject and period, and counts whose samples are the columns.

    Parameters
    ----------
    table : Table
        A table as `read_table` returns it.

    Returns
    -------
    list of ReshapeSuggestion
        Each has a `title` and `apply(table)`. Empty if the rows are the things to group.

    Examples
    --------
    >>> from clusterlab.examples import EXAMPLES
    >>> log = EXAMPLES["sales"].load()
    >>> step = suggest_reshape_steps(log)[0]
    >>> step.title, step.apply(log).names("cluster")
    ('customers', ('net revenue', 'orders', 'days since last order'))
    """
    if is_reshaped(table) or table.layout not in (Layout.RECORDS, Layout.COUNTS):
        return []
    if suggestions := list(_suggest_transposition(table)):
        return suggestions
    if table.layout == Layout.RECORDS and len(table.columns) <= _MAX_LONG_COLUMNS:
        suggestions = list(_suggest_pivot(table)) or [*_suggest_series(table), *_suggest_log(table)]
    if not suggestions and has_series_columns(table):
        step = SetLayout(Layout.SERIES)
        return [ReshapeSuggestion("the rows as series", step, "one series a row", is_likely=False)]
    return suggestions


def select_suggestion(table: Table, title: str = "") -> ReshapeSuggestion:
    """Return the suggestion for `table` that has `title`, or the likeliest if `title` is empty."""
    suggestions = suggest_reshape_steps(table)
    for suggestion in suggestions:
        if title.casefold() in ("", suggestion.title.casefold()):
            return suggestion
    if not suggestions:
        raise ClusterlabError(f"No other shape suits “{table.name}”. Group its rows as they are.")
    titles = format_list(suggestion.title for suggestion in suggestions)
    raise ClusterlabError(f"“{table.name}” cannot be reshaped to “{title}”. It offers {titles}.")


def annotate_suggestions(table: Table) -> Table:
    """Name the suggested shapes of `table` in a note, and stop their keys from clustering."""
    if not (suggestions := suggest_reshape_steps(table)):
        return table
    descriptions = ", or ".join(suggestion.description for suggestion in suggestions[:3])
    note = f"{SUGGESTION_NOTE_PREFIX} {descriptions}."
    key_names = _find_key_names(table, suggestions[0].step)
    columns = tuple(
        replace(column, role=Role.DESCRIBE, reason="says what a row is about")
        if column.name in key_names and column.role == Role.CLUSTER
        else column
        for column in table.columns
    )
    return replace(table, columns=columns, notes=(*table.notes, note))


def find_applied_suggestion(
    suggestions: Sequence[ReshapeSuggestion], table: Table
) -> ReshapeSuggestion | None:
    """Return the suggestion whose step gave `table` its shape, or None."""

    def clear_resolved_fields(step: Step) -> Step:
        if isinstance(step, Summarise | AggregateSales | PivotPurchases):
            return replace(step, keep=None)
        return replace(step, columns=None) if isinstance(step, Transpose) else step

    applied_steps = [clear_resolved_fields(step) for step in get_reshape_steps(table)[-1:]]
    return next((item for item in suggestions if item.step in applied_steps), None)


def _find_key_names(table: Table, step: Step) -> set[str]:
    """Return the columns that only identify a row of the long `table`."""
    if isinstance(step, PivotIndicators) and step.value in table.names(Role.CLUSTER):
        return set(table.names(Role.CLUSTER)) - {step.value}
    return {step.by} if isinstance(step, AggregateSales | Summarise) else set()


def _build_suggestion(step: Step, suffix: str = "") -> ReshapeSuggestion:
    noun = get_step_noun(step) or "row"
    return ReshapeSuggestion(pluralize(noun) + suffix, step, f"one row for each {noun}{suffix}")


def _suggest_transposition(table: Table) -> Iterator[ReshapeSuggestion]:
    is_likely = has_genes_in_rows(table)
    if is_likely or may_have_features_in_rows(table):
        step = Transpose(samples=True, counts=has_count_values(table))
        description = "one row for each sample (swap rows and columns)"
        yield ReshapeSuggestion("samples", step, description, is_likely)


def _suggest_pivot(table: Table) -> Iterator[ReshapeSuggestion]:
    if step := detect_long_ratings(table) or detect_long_indicators(table):
        yield _build_suggestion(step)


def _suggest_series(table: Table) -> Iterator[ReshapeSuggestion]:
    if panel := detect_panel(table):
        for name in panel.values[:_MAX_SERIES_MEASURES]:
            suffix = f" by {name} over time" if len(panel.values) > 1 else " over time"
            yield _build_suggestion(replace(panel, values=(name,)), suffix)


def _suggest_log(table: Table) -> Iterator[ReshapeSuggestion]:
    if (customer := detect_transaction_log(table)) is None:
        return
    summary = usual_summary(table, customer)
    if (sales := find_sales_columns(table, summary)) is None:
        yield _build_suggestion(summary)
        return
    step = build_sales_step(table, summary, sales)
    yield _build_suggestion(step)
    if sales.product is None or sales.currency is not None:
        return
    label = find_product_label(table, sales.product)
    yield _build_suggestion(PivotPurchases(customer, sales, label), " by what they buy")
    if table.frame[sales.product].nunique() >= _MIN_PRODUCTS_TO_GROUP:
        yield _build_suggestion(replace(step, by=sales.product, label=label))
