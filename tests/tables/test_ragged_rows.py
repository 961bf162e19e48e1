"""Rows of unequal length, passed from Python."""

import numpy as np
import pytest

from clusterlab.tables import as_table

ROWS = [[1.5, 2.5, 3.5], [4.5], [5.5, 6.5]]


@pytest.mark.parametrize("container", [list, tuple, iter])
@pytest.mark.parametrize("row_type", [list, tuple, np.array])
def test_short_rows_end_in_missing_values(container, row_type):
    table = as_table(container(map(row_type, ROWS)))
    expected = [[1.5, 2.5, 3.5], [4.5, np.nan, np.nan], [5.5, 6.5, np.nan]]
    np.testing.assert_array_equal(table.frame.to_numpy(), expected)
