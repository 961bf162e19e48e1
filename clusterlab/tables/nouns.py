"""The noun for the rows of a reshaped table, such as "customer" or "country"."""

import re

from inflection import singularize

from clusterlab.tables.indicators import PivotIndicators
from clusterlab.tables.inference.cues import Cue, find_header_cues, normalize_header
from clusterlab.tables.reshape import Summarise, Transpose, Widen, get_reshape_steps
from clusterlab.tables.sales import AggregateSales, PivotPurchases
from clusterlab.tables.series import OverTime
from clusterlab.tables.table import Layout, Step, Table

_KEY_SUFFIX_PATTERN = re.compile(
    r"( (id|code|no|nr|num|number|name|key|ref|label|#))+$|(?<=\w{4})id$"
)
_PERSON_NOUNS = {
    *("client", "user", "member", "patient", "student", "subject", "respondent", "participant"),
    *("employee", "buyer", "shopper", "guest", "viewer", "person", "account", "donor"),
}


def get_row_noun(table: Table) -> str | None:
    """Return the singular noun for a row of the reshaped `table`, or None if it was not reshaped.

    Examples
    --------
    >>> from clusterlab import read_table
    >>> from clusterlab.tables import summarise
    >>> log = read_table(b"shop_id,item,paid\\nA,x,2.5\\nA,y,1.5\\nB,x,7.0\\nB,y,3.0\\n")
    >>> get_row_noun(summarise(log, "shop_id", sums=["paid"]))
    'shop'
    """
    nouns = (get_step_noun(step, table.layout) for step in reversed(get_reshape_steps(table)))
    return next(filter(None, nouns), None)


def get_step_noun(step: Step, layout: Layout = Layout.RECORDS) -> str | None:
    """Return the noun for a row after `step`, or None if `step` does not change what a row is."""
    match step:
        case AggregateSales(by=key, sales=sales) if key == sales.product:
            return "product"
        case (
            AggregateSales(by=key)
            | PivotPurchases(by=key)
            | Summarise(by=key)
            | Widen(person=key)
            | OverTime(who=key)
            | PivotIndicators(subject=key)
        ):
            return _derive_noun(key)
        case Transpose(samples=is_sample):
            return "sample" if is_sample else "item" if layout == Layout.RATINGS else "column"
    return None


def _derive_noun(header: str) -> str:
    words = _KEY_SUFFIX_PATTERN.sub("", normalize_header(header)).split()
    if Cue.PERSON in find_header_cues(header):
        return next((word for word in words if word in _PERSON_NOUNS), "customer")
    is_noun = words and re.fullmatch(r"(?!(?:name|code|who|iso|geo|key)$)[a-z]{3,20}", words[-1])
    return singularize(words[-1]) if is_noun else "subject"
