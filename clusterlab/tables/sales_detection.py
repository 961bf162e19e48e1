"""Find the columns of a log of sales: the money, the quantity, the order and the product."""

import re

from clusterlab.tables.inference.cues import Cue, find_header_cues, normalize_header
from clusterlab.tables.metadata import Kind, Role
from clusterlab.tables.reshape import Summarise, compute_group_codes
from clusterlab.tables.sales import AggregateSales, SalesColumns, is_nearly_constant
from clusterlab.tables.table import Table

_QUANTITY_PATTERN = re.compile(
    r"\b(quantity|quantities|qty|units|menge|anzahl|quantité|cantidad|quantidade|aantal)"
    r"|^(number|num|no) of\b|^items$"
)
_PRICE_PATTERN = re.compile(r"price|preis|\b(prix|precio|preço|prijs)\b")
_TOTAL_PATTERN = re.compile(r"\b(total|extended|line|gesamt\w*)\b")
_AMOUNT_PATTERN = re.compile(
    r"\b(amount|amt|revenue|sales?|spend|spent|paid|payment|turnover|dollars?|usd|eur|gbp|subtotal"
    r"|montant|importe|bedrag)\b|betrag|umsatz|^(line |order |grand |net )?total$"
    r"|\b(order|basket|transaction|purchase|net) value\b"
)
_SURCHARGE_PATTERN = re.compile(r"\b(tax|vat|discount|shipping|freight|fee|refund\w*|tip|per)\b")
_PRODUCT_PATTERNS = (
    re.compile(
        r"^(product|item|stock|sku|article|artikel|produkt|produit|producto)\w{0,6}"
        r"( (id|code|no|nr|number|key|name|description|title))?$"
    ),
    re.compile(r"^description$"),
    re.compile(r"\b(category|department|product|kategorie)\b"),
)
"""In order of preference."""
_CURRENCY_PATTERN = re.compile(r"^(currency|währung|devise|moneda|ccy)( code)?$")
_LABEL_KINDS = (Kind.ID, Kind.CATEGORY, Kind.TEXT)


def find_sales_columns(table: Table, summary: Summarise) -> SalesColumns | None:
    """Return the columns of the log `table`, or None if it holds no money.

    `summary` is its `usual_summary`, which lists the numbers that vary within a customer.
    """
    headers = {name: normalize_header(name) for name in (*summary.sums, *summary.means)}
    quantity = next((name for name in headers if _QUANTITY_PATTERN.search(headers[name])), None)
    money_names = [
        name
        for name in headers
        if name != quantity and not _SURCHARGE_PATTERN.search(headers[name])
    ]
    prices = [name for name in headers if name != quantity and _is_price_header(headers[name])]
    amounts = [
        name
        for name in money_names
        if name not in prices
        and (_AMOUNT_PATTERN.search(headers[name]) or _PRICE_PATTERN.search(headers[name]))
    ]
    amount = max(amounts, key=lambda name: bool(_TOTAL_PATTERN.search(headers[name])), default=None)
    if amount is None and not prices:
        return None
    return SalesColumns(
        amount=amount,
        quantity=quantity,
        price=None if amount else prices[0],
        date=summary.days_since,
        order=summary.order,
        product=_find_product_column(table, summary.by),
        currency=next(iter(_find_label_columns(table, _CURRENCY_PATTERN)), None),
    )


def build_sales_step(table: Table, summary: Summarise, sales: SalesColumns) -> AggregateSales:
    """Return the step that aggregates `sales`, and the other numbers as `summary` does.

    Angles and times of day are left out, since their arithmetic mean has no meaning.
    """
    return AggregateSales(
        summary.by,
        sales,
        tuple(
            name
            for name in summary.sums
            if name != sales.amount
            and not (table.column(name).period or _is_price_header(normalize_header(name)))
        ),
        tuple(
            name for name in summary.means if name != sales.amount and not table.column(name).period
        ),
    )


def find_product_label(table: Table, product: str) -> str | None:
    """Return the column that gives each code in the column `product` a name, if there is one."""
    if not find_header_cues(product) & {Cue.ID, Cue.NUMBER}:
        return None
    names = [
        column.name
        for column in table.columns
        if column.name != product
        and column.kind in _LABEL_KINDS
        and find_header_cues(column.name) & {Cue.NAME, Cue.TEXT}
        and 2 * table.frame[column.name].nunique() > table.frame[product].nunique()
    ]
    codes = compute_group_codes(table, product)[0]
    return next((name for name in names if is_nearly_constant(table.frame[name], codes)), None)


def _is_price_header(header: str) -> bool:
    """Return whether the normalized `header` names the price of one unit."""
    return bool(_PRICE_PATTERN.search(header)) and not _TOTAL_PATTERN.search(header)


def _find_label_columns(table: Table, pattern: re.Pattern[str]) -> list[str]:
    return [
        column.name
        for column in table.columns
        if column.kind in _LABEL_KINDS
        and not (column.role_chosen and column.role == Role.IGNORE)
        and pattern.search(normalize_header(column.name))
    ]


def _find_product_column(table: Table, customer: str) -> str | None:
    names = (name for pattern in _PRODUCT_PATTERNS for name in _find_label_columns(table, pattern))
    return next(
        (
            name
            for name in names
            if name != customer and 3 <= table.frame[name].nunique() <= len(table) / 2
        ),
        None,
    )
