"""Tracking customers between two months of a simulated sales log."""

import numpy as np
import pandas as pd
import pytest

import clusterlab as cl
from clusterlab.figures.comparison import plot_movement_diagram
from clusterlab.preparation import Filter, KeepRows
from clusterlab.tables import Reading, summarise
from clusterlab.tables.raw import read_raw_table


def make_sales_csv(customers, high_spenders, seed, factor=1.0):
    """Return a CSV with three paid sales and one large canceled sale per customer."""
    ids = np.repeat(customers, 4)
    is_paid = np.arange(len(ids)) % 4 > 0
    amounts = np.random.default_rng(seed).normal(np.where(np.isin(ids, high_spenders), 100, 20), 2)
    frame = {
        "customer id": [f"Zoë {number:03}" for number in ids],
        "amount": np.where(is_paid, amounts * factor, 9999).round(2),
        "status": np.where(is_paid, "paid", "cancelled"),
    }
    return pd.DataFrame(frame).to_csv(index=False).encode()


@pytest.fixture(scope="module")
def previous_analysis():
    log = KeepRows((Filter("status", levels=("paid",)),)).apply(
        cl.read_table(make_sales_csv(range(200), range(60), 0))
    )
    customers = summarise(log, "customer id", sums=["amount"], count=False)
    return cl.analyze(customers, "kmeans", 2).renamed({1: "Small", 2: "Big"})


def test_track_replays_filter_and_aggregation_and_matches_ids(previous_analysis):
    log = make_sales_csv(range(5, 203), range(70), 1)
    result = previous_analysis.track(log)
    assert result.rows.equals(previous_analysis.assign(log)) and not result.warning
    counts = result.moves["change"].value_counts().to_dict()
    assert counts == {"stayed": 185, "moved": 10, "joined": 3, "left": 5}
    assert result.moves.loc["Zoë 060"].tolist() == ["moved", 1, "Small", 2, "Big"]
    sankey = plot_movement_diagram(result.transitions, previous_analysis.colors).data[0]
    endpoint_labels = (
        [sankey.node.label[index] for index in node_indices]
        for node_indices in (sankey.link.source, sankey.link.target)
    )
    flows = {
        (a.split()[0], b.split()[0]): n
        for a, b, n in zip(*endpoint_labels, sankey.link.value, strict=True)
    }
    assert flows == {
        ("Small", "Small"): 130,
        ("Small", "Big"): 10,
        ("Big", "Big"): 55,
        ("Big", "Left"): 5,
        ("Joined", "Small"): 3,
    }


def test_track_reads_a_log_in_the_specified_encoding(previous_analysis):
    log = make_sales_csv(range(200), range(60), 0).decode().encode("mac-roman")
    cells = read_raw_table(log, Reading("", encoding="mac-roman"), "mac-roman")
    assert (previous_analysis.track(cells).moves["change"] == "stayed").all()


def test_unmatched_ids_give_no_moves_and_drift_is_reported(previous_analysis):
    result = previous_analysis.track(
        make_sales_csv(range(300, 500), range(300, 360), 2, factor=1.5)
    )
    assert result.moves is None
    assert "no longer look like the old: the median of “total amount” went" in result.warning


def test_file_matching_neither_schema_raises_with_both_causes(previous_analysis):
    with pytest.raises(cl.ClusterlabError, match=r"“total amount”.*Nor can they be reshaped"):
        previous_analysis.assign(b"shop,takings\nA,1.5\nB,2.5\n")
