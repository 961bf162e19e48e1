import pandas as pd
import pytest

from clusterlab.tables import as_table
from clusterlab.tables.search import search_rows

FRAME = pd.DataFrame(
    {
        "name": ["Niger", "Nigeria", "Jörg Müller", "Chad", "3"],
        "note": ["It came late again", "It was on time", None, "Late, and the box was wet", "ok"],
        "region": ["West", "West", "North", "North", "West"],
        "score": [1.5, 2.5, 3.5, 4.5, 77.5],
    }
)


@pytest.mark.parametrize(
    ("query", "expected"),
    [
        (" niger ", [0]),
        ("nige", [0, 1]),
        ("muller", [2]),
        ("LATE", [0, 3]),
        ("north late", [3]),
        ("3", [4]),
        ("row 3", [2]),
        ("2", [1]),
        ("77", []),
        (".*", []),
        ("nan", []),
        ("", []),
    ],
)
def test_search_matches_names_then_row_numbers_then_words(query, expected):
    table = as_table(FRAME).with_roles({"name": "name"})
    assert search_rows(table, query).tolist() == expected
