"""Aggregate a log of sales to one row per customer or product."""

from dataclasses import dataclass, field, replace
from typing import NamedTuple

import numpy as np
import pandas as pd

from clusterlab.runtime import limits
from clusterlab.runtime.errors import ClusterlabError
from clusterlab.runtime.formatting import format_count, format_list
from clusterlab.tables.cells.names import make_unique_names
from clusterlab.tables.metadata import Kind, Layout, Role
from clusterlab.tables.reshape import (
    append_columns_from_rows,
    build_reshaped_table,
    compute_group_codes,
    get_reshape_steps,
    require_numbers,
)
from clusterlab.tables.table import Table

REVENUE, ORDERS, RECENCY, RETURNS = "net revenue", "orders", "days since last order", "returns"
_MAX_PRODUCTS = 300
_MAX_BASKET_CELLS = 20_000_000
_MIN_CONSTANT_FRACTION = 0.8
"""A column is nearly constant if this fraction of the groups with several rows have one value."""


@dataclass(frozen=True)
class SalesColumns:
    """The columns of a log of sales. A line's revenue is `price` × `quantity`, or its `amount`."""

    amount: str | None = None
    quantity: str | None = None
    price: str | None = None
    date: str | None = None
    order: str | None = None
    product: str | None = None
    currency: str | None = None

    def compute_revenue(self, table: Table) -> np.ndarray:
        """Return each line's revenue, which is negative for a return."""
        if (name := self.amount or self.price) is None:
            raise ClusterlabError("Choose the column that holds the amount or the price.")
        revenue = require_numbers(table, name, "counted as revenue")
        if self.quantity is None:
            return revenue
        quantities = require_numbers(table, self.quantity, "used as a quantity")
        revenue = revenue if self.amount else revenue * quantities
        # Some systems negate the quantity of a return, some its amount, and some both.
        return np.where(quantities < 0, -np.abs(revenue), revenue)

    def describe_revenue(self) -> str:
        if self.amount or not self.quantity:
            return f"“{self.amount or self.price}”"
        return f"“{self.quantity}” times “{self.price}”"


class _Lines(NamedTuple):
    """The lines of a log that have a key, and their groups."""

    codes: np.ndarray
    """The group of each row of the log; -1 if its key is missing."""
    keys: list[str]
    revenue: np.ndarray

    def compute_sums(self, values: np.ndarray) -> np.ndarray:
        return _sum_by_code(self.codes, values, len(self.keys))


@dataclass(frozen=True)
class AggregateSales:
    """One row per value of `by`, clustered by net revenue, orders and recency.

    Returns, the `sums`, the `means` and the nearly constant columns describe the clusters.
    """

    by: str
    sales: SalesColumns
    sums: tuple[str, ...] = ()
    means: tuple[str, ...] = ()
    keep: tuple[str, ...] | None = None
    """The columns whose commonest value is kept. By default, the nearly constant ones."""
    label: str | None = None
    """A nearly constant column that names the rows in place of `by`, such as a description."""

    def apply(self, table: Table) -> Table:
        lines = _Lines(*compute_group_codes(table, self.by), self.sales.compute_revenue(table))
        aggregates, clustered_names = _compute_aggregates(table, self.sales, lines)
        for name in self.sums:
            aggregates[f"total {name}"] = lines.compute_sums(require_numbers(table, name, "added"))
        for name in self.means:
            values = require_numbers(table, name, "averaged")
            counts = lines.compute_sums(~np.isnan(values))
            aggregates[f"mean {name}"] = lines.compute_sums(values) / np.where(
                counts, counts, np.nan
            )
        used_names = {self.by, *self.sums, *self.means, *vars(self.sales).values()}
        kept_rows = _select_kept_rows(table, lines.codes, used_names, self.keep)
        step = replace(self, keep=tuple(kept_rows))
        note = _format_note(table, self.by, self.sales, lines, used_names | set(kept_rows))
        values = np.array([*aggregates.values()], np.float64).T
        summary = build_reshaped_table(
            table, step, [self.by, *aggregates], lines.keys, values, note, Layout.RECORDS
        )
        summary = _demote_columns(summary, set(aggregates) - clustered_names)
        summary = _append_kept_columns(summary, table, kept_rows)
        if self.label not in kept_rows:
            return summary
        roles = {self.by: Role.IGNORE, self.label: Role.NAME}
        columns = (replace(c, role=roles.get(c.name, c.role)) for c in summary.columns)
        return replace(summary, columns=tuple(columns))


@dataclass(frozen=True)
class PivotPurchases:
    """One row per value of `by`, with its net spending on each of the most widely bought products.

    The result has the layout "counts", so rows are compared by their mix of products.
    """

    by: str
    sales: SalesColumns
    label: str | None = None
    """The column that holds the name of each product, if `sales.product` is a code."""
    keep: tuple[str, ...] | None = None
    products: tuple[tuple[str, str], ...] = field(default=(), repr=False, compare=False)
    """The key and column name of each product, stored so that a new log gets the same columns."""

    def apply(self, table: Table) -> Table:
        if self.sales.product is None:
            raise ClusterlabError("Choose the column that names the product.")
        lines = _Lines(*compute_group_codes(table, self.by), self.sales.compute_revenue(table))
        product_codes, product_keys = compute_group_codes(table, self.sales.product, min_groups=1)
        aggregates = _compute_aggregates(table, self.sales, lines)[0]
        products = self.products or self._select_products(
            table, lines, product_codes, product_keys, [self.by, *aggregates]
        )
        limits.check_table_size(len(lines.keys), len(products))
        column_by_key = {key.casefold(): index for index, (key, _) in enumerate(products)}
        columns = np.array([*(column_by_key.get(key.casefold(), -1) for key in product_keys), -1])
        spending = _sum_spending(lines, columns[product_codes], len(products))
        used_names = {self.by, self.label, *vars(self.sales).values()}
        kept_rows = _select_kept_rows(table, lines.codes, used_names, self.keep)
        note = _format_note(table, self.by, self.sales, lines, used_names | set(kept_rows))
        if len(products) < len(product_keys):
            note += (
                f" The {len(products):,} most widely bought of {len(product_keys):,} products "
                "are compared; a row that bought none of them gets no cluster."
            )
        summary = build_reshaped_table(
            table,
            replace(self, keep=tuple(kept_rows), products=products),
            [self.by, *aggregates, *(name for _, name in products)],
            lines.keys,
            np.column_stack([*aggregates.values(), spending]),
            note,
            Layout.COUNTS,
        )
        summary = _demote_columns(summary, set(aggregates))
        return _append_kept_columns(summary, table, kept_rows)

    def _select_products(
        self, table: Table, lines: _Lines, codes: np.ndarray, keys: list[str], headers: list[str]
    ) -> tuple[tuple[str, str], ...]:
        """Return the products with the most buyers, named so that they differ from `headers`."""
        is_purchase = (lines.codes >= 0) & (codes >= 0) & (lines.revenue > 0)
        pairs = pd.unique(lines.codes[is_purchase] * len(keys) + codes[is_purchase])
        buyer_counts = np.bincount(pairs % len(keys), minlength=len(keys))
        limit = int(np.clip(_MAX_BASKET_CELLS // len(lines.keys), 2, _MAX_PRODUCTS))
        selected = np.argsort(-buyer_counts, kind="stable")[: min(limit, (buyer_counts > 0).sum())]
        if len(selected) < 2:
            raise ClusterlabError(
                f"Fewer than two values of “{self.sales.product}” were bought. "
                "Choose another column."
            )
        labels = [keys[index] for index in selected]
        if self.label is not None:
            cells = table.frame[table.column(self.label).name]
            modes = cells.iloc[_find_mode_rows(cells, codes)[0][selected]]
            labels = [
                key if pd.isna(mode) else str(mode) for key, mode in zip(labels, modes, strict=True)
            ]
        names = make_unique_names([*headers, *labels])[len(headers) :]
        return tuple(zip((keys[index] for index in selected), names, strict=True))


def find_revenue_column(table: Table) -> str | None:
    """Return the name of the net revenue column if `table` is an aggregated log of sales."""
    last_step = next(reversed(get_reshape_steps(table)), None)
    is_aggregated = isinstance(last_step, AggregateSales | PivotPurchases)
    return REVENUE if is_aggregated and REVENUE in table.frame else None


def _sum_by_code(codes: np.ndarray, values: np.ndarray, code_count: int) -> np.ndarray:
    """Sum `values` by their non-negative `codes`, skipping NaN, independently of row order."""
    rows = np.flatnonzero((codes >= 0) & ~np.isnan(values))
    rows = rows[np.argsort(values[rows])]
    sums = np.bincount(codes[rows], values[rows], code_count)
    # A purchase and its return must cancel exactly, despite rounding.
    magnitudes = np.bincount(codes[rows], np.abs(values[rows]), code_count)
    return np.where(np.abs(sums) < 1e-12 * magnitudes, 0.0, sums.round(9))


def _sum_spending(lines: _Lines, columns: np.ndarray, column_count: int) -> np.ndarray:
    """Return shape (groups, `column_count`). A group that bought no listed product is all NaN."""
    cells = np.where((lines.codes >= 0) & (columns >= 0), lines.codes * column_count + columns, -1)
    sums = _sum_by_code(cells, lines.revenue, len(lines.keys) * column_count)
    spending = sums.clip(0).reshape(-1, column_count)
    return np.where(spending.any(axis=1, keepdims=True), spending, np.nan)


def _compute_aggregates(
    table: Table, sales: SalesColumns, lines: _Lines
) -> tuple[dict[str, np.ndarray], set[str]]:
    """Return the aggregates by header, and the headers of those that are clustered."""
    is_return = lines.revenue < 0
    if sales.quantity is not None:
        is_return |= require_numbers(table, sales.quantity, "used as a quantity") < 0
    aggregates = _sum_revenue(table, sales, lines)
    order_codes = _compute_order_codes(table, sales)

    def count_orders(mask: np.ndarray) -> np.ndarray:
        rows, group_count = np.flatnonzero(mask & (lines.codes >= 0)), len(lines.keys)
        pairs = pd.unique(order_codes[rows] * group_count + lines.codes[rows])
        return np.bincount(pairs % group_count, minlength=group_count)

    aggregates[ORDERS] = count_orders(~is_return)
    if sales.date is not None:
        if table.frame[table.column(sales.date).name].dtype.kind != "M":
            raise ClusterlabError(f"“{sales.date}” holds no dates. Choose a column that does.")
        days = pd.Series(np.floor(require_numbers(table, sales.date, "dated")))
        last_order, last_line = (
            values.groupby(lines.codes).max().loc[0:] for values in (days.mask(is_return), days)
        )
        aggregates[RECENCY] = (days.max() - last_order.fillna(last_line)).to_numpy()
    aggregates[RETURNS] = count_orders(is_return)
    return aggregates, {REVENUE, ORDERS, RECENCY}


def _sum_revenue(table: Table, sales: SalesColumns, lines: _Lines) -> dict[str, np.ndarray]:
    """Sum the revenue of each group, separately for each currency if there are several."""
    if sales.currency is not None:
        codes, currencies = compute_group_codes(table, sales.currency, min_groups=0)
        if len(currencies) > 1:
            return {
                f"{REVENUE} in {currency}": lines.compute_sums(lines.revenue * (codes == index))
                for index, currency in enumerate(currencies)
            }
    return {REVENUE: lines.compute_sums(lines.revenue)}


def _compute_order_codes(table: Table, sales: SalesColumns) -> np.ndarray:
    """Return a non-negative code for each line's order.

    Without order ids, a log that lists products has one order per timestamp, and any other log
    one per line. A line without an id is an order of its own.
    """
    name = sales.order or (sales.product and sales.date)
    if not name:
        return np.arange(len(table))
    codes = table.frame[table.column(name).name].factorize()[0]
    return np.where(codes >= 0, codes, len(table) + np.arange(len(table)))


def _find_mode_rows(cells: pd.Series, codes: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return a row with the commonest value of each group, and the group's distinct value count.

    Missing values are chosen last, and ties go to the smallest value.
    """
    values, levels = cells.factorize(sort=True)
    rows, stride = np.flatnonzero(codes >= 0), len(levels) + 1
    pair_codes, pairs = pd.factorize(codes[rows] * stride + values[rows] + 1)
    groups, is_present = pairs // stride, pairs % stride > 0
    pair_rows = np.empty(len(pairs), np.intp)
    pair_rows[pair_codes] = rows
    order = np.lexsort((pairs, -np.bincount(pair_codes) * is_present, groups))
    first_pairs = order[np.diff(groups[order], prepend=-1) > 0]
    return pair_rows[first_pairs], np.bincount(groups, is_present)


def is_nearly_constant(cells: pd.Series, codes: np.ndarray) -> bool:
    """Return whether `cells` have one value in most of the groups `codes` with several values."""
    # About 1,000 groups decide, so that a long log is not scanned for each column.
    sample_codes = np.where(codes % (codes.max() // 1000 + 1) == 0, codes, -1)
    rows = np.flatnonzero((sample_codes >= 0) & cells.notna().to_numpy())
    counts = (
        pd.Series(cells.iloc[rows].factorize()[0]).groupby(codes[rows]).agg(["size", "nunique"])
    )
    distinct_counts = counts["nunique"][counts["size"] > 1]
    return len(distinct_counts) == 0 or (distinct_counts == 1).mean() >= _MIN_CONSTANT_FRACTION


def _select_kept_rows(
    table: Table, codes: np.ndarray, used_names: set[str | None], keep: tuple[str, ...] | None
) -> dict[str, tuple[np.ndarray, np.ndarray]]:
    """Map each column to keep to the result of `_find_mode_rows`."""
    if keep is None:
        keep = tuple(
            column.name
            for column in table.columns
            if column.name not in used_names
            and column.kind != Kind.CONSTANT
            and not (column.role_chosen and column.role == Role.IGNORE)
            and is_nearly_constant(table.frame[column.name], codes)
        )
    return {name: _find_mode_rows(table.frame[table.column(name).name], codes) for name in keep}


def _append_kept_columns(
    summary: Table, log: Table, kept_rows: dict[str, tuple[np.ndarray, np.ndarray]]
) -> Table:
    summary = append_columns_from_rows(
        summary, log, {name: rows for name, (rows, _) in kept_rows.items()}
    )
    notes = (
        f"“{name}” varies for {count:,} of the {len(summary):,}; its commonest value was kept."
        for name, (_, value_counts) in kept_rows.items()
        if (count := np.count_nonzero(value_counts > 1))
    )
    return replace(summary, notes=(*summary.notes, *notes))


def _demote_columns(table: Table, names: set[str]) -> Table:
    columns = tuple(
        replace(column, role=Role.DESCRIBE, reason="describes the buying")
        if column.name in names and column.role == Role.CLUSTER
        else column
        for column in table.columns
    )
    return replace(table, columns=columns)


def _format_note(
    table: Table, by: str, sales: SalesColumns, lines: _Lines, used_names: set[str | None]
) -> str:
    note = (
        f"{format_count(len(table), 'row')} became {len(lines.keys):,}, one for each “{by}”. "
        f"Net revenue is {sales.describe_revenue()}, added up"
    )
    return_count = np.count_nonzero((lines.revenue < 0) & (lines.codes >= 0))
    note += f", less {format_count(return_count, 'returned line')}." if return_count else "."
    if sales.currency is not None and table.frame[sales.currency].nunique() > 1:
        note += (
            f" It is kept apart for each “{sales.currency}” and does not cluster; "
            "filter the log to one currency to cluster by it."
        )
    if missing_count := np.count_nonzero(np.isnan(lines.revenue) & (lines.codes >= 0)):
        note += f" The revenue of {format_count(missing_count, 'row')} is blank, and adds nothing."
    if sales.date is not None:
        note += " Days are counted back from the latest date in the table."
    if blank_count := np.count_nonzero(lines.codes < 0):
        note += f" Left out {format_count(blank_count, 'row')} with no “{by}”."
    dropped_names = [
        column.name
        for column in table.columns
        if column.name not in used_names and column.role not in (Role.IGNORE, Role.NAME)
    ]
    if dropped_names:
        note += (
            f" Columns that differ from line to line were left out: {format_list(dropped_names)}."
        )
    return note
