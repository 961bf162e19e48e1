"""The contents of the column list, and applying its changes."""

import numpy as np
import pandas as pd

from clusterlab.tables import Role, as_table
from clusterlab.tables.unused import describe_unused_columns
from clusterlab.ui.data.column_list import apply_column_change
from clusterlab.ui.data.column_summaries import search_families, summarize_families


def test_every_column_has_summary_with_unused_reason():
    frame = pd.DataFrame({"name": list("abcd"), "x": [1.5, np.nan, 3, np.inf], "y": [1, 2, 2, 4]})
    table = as_table(frame.assign(same=7, empty=None))
    summaries = {
        summary.name: summary
        for group in summarize_families(table, search_families(table, ""))
        for summary in group.lines
    }
    assert set(summaries) == set(table.frame)
    assert (summaries["x"].gaps, summaries["y"].bars, summaries["y"].values) == (
        "25%",
        [0.5, 1, 0, 0.5],
        "1 to 4",
    )
    assert [summaries[name].remark for name in ("y", "same")] == ["", "the same in every row"]
    assert describe_unused_columns(table, ["x"]) == (
        "Not used to cluster: “name” (names the rows); “y” (not among the columns of this "
        "analysis); “same” (the same in every row); “empty” (empty)."
    )


def test_family_change_includes_unlisted_matching_columns():
    table = as_table(pd.DataFrame(np.random.default_rng(0).random((8, 1200))).add_prefix("g"))
    (family,) = search_families(table, "G1")
    all_families = search_families(table, "")
    assert (
        len(family.columns) == 311 and len(summarize_families(table, all_families)[0].lines) < 1200
    )
    change = {"columns": [], "families": [family.title], "role": "ignore"}
    assert apply_column_change(table, [family], change).names(Role.IGNORE) == family.columns
