"""The names and cards of customers, by value and by what they buy."""

import numpy as np
import pandas as pd
import pytest

import clusterlab as cl
from clusterlab.tables import as_table, suggest_reshape_steps


@pytest.fixture(scope="module")
def log():
    """Even customers buy tea and odd ones nails. The first returns more than it bought."""
    rng, customers = np.random.default_rng(0), np.repeat(np.arange(80), 8)
    amounts = rng.lognormal(3, 1.5, 80)[customers].round(2) + rng.integers(3, size=640)
    amounts[0] = -2 * amounts[:8].sum()
    columns = {
        "date": np.datetime64("2024-01-01") + rng.integers(300, size=640),
        "customer": [f"C{customer:02}" for customer in customers],
        "product": [f"{['Tea', 'Nails'][i % 2]}-{rng.integers(2)}" for i in customers],
        "amount": amounts,
    }
    return as_table(pd.DataFrame(columns))


def test_cards_give_shares_of_a_revenue_that_is_logged_despite_returns(log):
    table = suggest_reshape_steps(log)[0].apply(log)
    analysis = cl.analyze(table, "kmeans", 3)
    revenue = table.frame["net revenue"]
    assert (
        revenue.min() < 0 and "logarithm was taken of “net revenue”" in analysis.prepared.receipt[0]
    )
    expected = revenue.groupby(analysis.clusters).sum() / revenue.sum()
    cards = analysis.description.cards
    assert [card.revenue_share for card in cards] == pytest.approx(expected.tolist())
    assert f"{expected.max():.0%} of net revenue" in cards[expected.argmax()].remark


def test_segments_are_named_by_their_products(log):
    analysis = cl.analyze(suggest_reshape_steps(log)[1].apply(log), "kmeans", 2)
    assert sorted(sorted(name.split(", ")) for name in analysis.names) == [
        ["Nails-0", "Nails-1"],
        ["Tea-0", "Tea-1"],
    ]
    for card in analysis.description.cards:
        assert sum(bar.value for bar in card.bars) == pytest.approx(1)
