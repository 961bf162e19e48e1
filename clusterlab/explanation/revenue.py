"""Each cluster's share of the net revenue of an aggregated log of sales."""

import numpy as np

from clusterlab.preparation import PreparedData
from clusterlab.runtime.array_types import FloatArray, IntArray
from clusterlab.tables.sales import find_revenue_column


def compute_revenue_shares(prepared: PreparedData, labels: IntArray) -> FloatArray | None:
    """Return the shares of clusters 1 to k in the revenue of `prepared.rows`, including noise.

    Return None if the table has no revenue column, or if its total is not positive.
    """
    name = find_revenue_column(prepared.table)
    if name is None or (revenue := prepared.table.numbers(name)) is None:
        return None
    sums = np.bincount(labels, np.nan_to_num(revenue[prepared.rows]))
    return sums[1:] / sums.sum() if sums.sum() > 0 else None
