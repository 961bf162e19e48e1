"""Aggregating a transaction log to one row per customer."""

import numpy as np
import pandas as pd
import pytest

from clusterlab.tables import (
    Role,
    as_table,
    detect_transaction_log,
    find_customer_column,
    usual_summary,
)


@pytest.fixture(scope="module")
def log():
    """299 customers with three orders of two lines each; a third of the ids are in lower case."""
    customer, order = np.repeat(np.arange(299), 6), np.repeat(np.arange(897), 2)
    ids = [
        f"{'c' if index % 3 == 2 else 'C'}{customer_id:03}"
        for index, customer_id in enumerate(customer)
    ]
    return pd.DataFrame(
        {
            "Order ID": order + 50_000,
            "Customer ID": ids,
            "date": pd.Timestamp("2024-01-01") + pd.to_timedelta(order % 90, "D"),
            "amount": np.arange(len(ids)) % 6 + 0.5,
            "tax": np.arange(len(ids)) % 5 / 10,
            "age": 20 + customer % 50,
            "region": np.array(["North", "South"])[customer % 2],
        }
    )


def test_usual_summary_merges_id_variants_and_respects_roles(log):
    table = as_table(log).with_roles({"tax": "ignore"})
    summary = usual_summary(table, detect_transaction_log(table)).apply(table)
    assert len(summary) == 299
    assert summary.frame.iloc[1].to_dict() == {
        "Customer ID": "C001",
        "total amount": 18,
        "purchases": 3,
        "days since last date": 84,
        "age": 21,
        "region": "South",
    }
    assert summary.names(Role.DESCRIBE) == ("age", "region")
    assert summary.steps[-1].apply(as_table(log)).frame.equals(summary.frame)


@pytest.mark.parametrize("name", ["Customer ID", "Card"])
def test_customer_column_is_preferred_to_order_column(log, name):
    table = as_table(log.rename(columns={"Customer ID": name, "Order ID": "customer_order_id"}))
    assert find_customer_column(table) == name


def test_proportions_and_unit_prices_are_averaged(log):
    step = usual_summary(
        as_table(log.assign(UnitPrice=log["amount"] / (1 + np.arange(len(log)) % 3))), "Customer ID"
    )
    assert (step.sums, step.means) == (("amount",), ("tax", "UnitPrice"))
