"""Suggested shapes: logs of sales, long tables of indicators, and counts by sample."""

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import adjusted_rand_score

import clusterlab as cl
from clusterlab.examples import EXAMPLES
from clusterlab.tables import as_table, get_row_noun, suggest_reshape_steps

SMALL_LOG = """InvoiceNo,StockCode,Quantity,InvoiceDate,UnitPrice,CustomerID,Country
A1,P1,2,2024-01-01,1.5,1001,France
A1,P2,4,2024-01-01,2.5,1001,France
A2,P1,10,2024-02-01,1.5,1001,Spain
C3,P1,-10,2024-03-01,1.5,1001,France
C3,P2,-1,2024-03-01,2.5,1001,France
A4,P3,1,2024-03-11,9.0,,Peru
""" + "".join(
    f"B{i},P{line},{line + i},2024-01-{10 + i},2.25,{1002 + i},{['Peru', 'Chad'][i % 2]}\n"
    for i in range(6)
    for line in (1, 2, 3)
)


def read_frame(frame):
    return cl.read_table(frame.to_csv(index=False).encode(), name="table.csv")


def apply_suggestion(table, title):
    return next(step for step in suggest_reshape_steps(table) if step.title == title).apply(table)


def generate_log(seed=0, customer_count=60):
    """Customer i buys mostly from the 10 products of department i % 3."""
    rng = np.random.default_rng(seed)
    customers = np.repeat(np.arange(customer_count), 20)
    departments = np.where(rng.random(len(customers)) < 0.9, customers % 3, rng.integers(3))
    products = 10 * departments + rng.integers(10, size=len(customers))
    orders = np.arange(len(customers)) // 5
    return pd.DataFrame(
        {
            "Order ID": [f"O{order}" for order in orders],
            "Date": np.datetime64("2024-01-01") + rng.integers(300, size=orders[-1] + 1)[orders],
            "Customer ID": [f"C{customer:03}" for customer in customers],
            "Product ID": [f"P{product}" for product in products],
            "Product name": [f"{['Tea', 'Nail', 'Sock'][p // 10]}-{p % 10}" for p in products],
            "Qty": rng.integers(1, 9, len(customers)),
            "Price": 1.5 + products % 7,
        }
    )


def generate_indicators(years=(2023,)):
    rng = np.random.default_rng(0)
    rows = [
        (f"K{i}", f"Country {i}", name, sex, year, round(scale * (1 + i % 2 + rng.random() / 9), 3))
        for i in range(12)
        for name, scale in [("Income", 30_000), ("Rooms", 2), ("Turnout", 40)]
        for sex in (["Men", "Total", "Women"] if name == "Turnout" else ["Total"])
        for year in years
    ]
    return pd.DataFrame(rows, columns=["Code", "Country", "Topic", "Sex", "Year", "Figure"])


def test_sales_are_net_of_returns_and_counted_by_order():
    table = apply_suggestion(cl.read_table(SMALL_LOG.encode()), "customers")
    customer = table.frame.iloc[0]
    assert (customer["net revenue"], customer["orders"], customer["returns"]) == (10.5, 2, 1)
    assert customer["days since last order"] == 39  # A return is not an order.
    assert (customer["Country"], table.column("Country").role) == ("France", "describe")
    assert table.names("cluster") == ("net revenue", "orders", "days since last order")
    notes = " ".join(table.notes)
    assert "1 row with no “CustomerID”" in notes and "commonest value" in notes
    assert "can be reshaped" not in notes


def test_package_names_the_suggestion_and_does_not_apply_it():
    log = generate_log()
    for table in (read_frame(log), as_table(log)):
        assert len(table) == len(log)
        assert "one row for each customer" in " ".join(table.notes)
        titles = [step.title for step in suggest_reshape_steps(table)]
        assert titles == ["customers", "customers by what they buy", "products"]


@pytest.mark.parametrize("title", ["customers", "customers by what they buy", "products"])
def test_sales_do_not_depend_on_row_order(title):
    log = generate_log()
    expected = apply_suggestion(read_frame(log), title)
    actual = apply_suggestion(read_frame(log.sample(frac=1, random_state=0)), title)
    pd.testing.assert_frame_equal(actual.frame, expected.frame, check_exact=True)
    assert expected.frame["net revenue"].sum() == pytest.approx((log["Qty"] * log["Price"]).sum())
    assert get_row_noun(expected) == title.split()[0][:-1]
    assert not suggest_reshape_steps(expected)


def test_line_total_is_not_multiplied_by_the_quantity():
    log = generate_log().eval("Total = Qty * Price * 0.9")
    table = apply_suggestion(read_frame(log), "customers")
    assert table.frame["net revenue"].sum() == pytest.approx(log["Total"].sum())


def test_currencies_are_not_added_together():
    log = generate_log().assign(Currency=lambda log: np.where(log.index % 4, "EUR", "JPY"))
    table = apply_suggestion(read_frame(log), "customers")
    assert "net revenue" not in table.frame
    assert table.column("net revenue in EUR").role == "describe"
    expected = log.query("Currency == 'JPY'").eval("Qty * Price").sum()
    assert table.frame["net revenue in JPY"].sum() == pytest.approx(expected)


def test_new_log_gets_the_products_of_the_first():
    table = apply_suggestion(read_frame(generate_log()), "customers by what they buy")
    analysis = cl.analyze(table)
    assert adjusted_rand_score(np.arange(60) % 3, analysis.clusters) == 1
    new_log = generate_log(seed=1, customer_count=3).drop(columns="Product name")
    assert analysis.assign(new_log)["cluster"].tolist() == analysis.clusters[:3].tolist()


def test_indicators_become_columns_of_the_latest_totals():
    long = generate_indicators((2022, 2023))
    world = long.query("Code == 'K0'").assign(Code="WLD", Country="World")
    table = apply_suggestion(read_frame(pd.concat([long, world])), "countries")
    assert len(table) == 12 and "“World”" in table.notes[-1]
    expected = long.query("Sex == 'Total' and Year == 2023")
    expected = expected.pivot(index="Country", columns="Topic", values="Figure")
    actual = table.frame.set_index("Country").loc[expected.index, expected.columns]
    np.testing.assert_array_equal(actual, expected)
    assert table.names("cluster") == ("Income", "Rooms", "Turnout")
    analysis = cl.analyze(table, "kmeans", 2)
    predictions = analysis.assign(generate_indicators((2024,)).query("Topic != 'Rooms'"))
    assert predictions["cluster"].tolist() == analysis.clusters.tolist()


@pytest.mark.parametrize(("header", "is_likely"), [("taxon", True), ("thing", False)])
def test_counts_with_samples_in_columns_are_swapped(header, is_likely):
    rng = np.random.default_rng(0)
    means = rng.lognormal(3, 1.5, (200, 1)) * rng.lognormal(0, 0.7, (200, 2))[:, np.arange(12) % 2]
    counts = pd.DataFrame(rng.poisson(means * rng.uniform(0.5, 2, 12))).add_prefix("site_")
    counts.insert(0, header, [f"name{index}x" for index in range(200)])
    table = read_frame(counts)
    (step,) = suggest_reshape_steps(table)
    assert (step.title, step.is_likely) == ("samples", is_likely)
    analysis = cl.analyze(step.apply(table), "kmeans", 2)
    assert adjusted_rand_score(np.arange(12) % 2, analysis.clusters) == 1
    new_samples = counts.iloc[:-5, :5].rename(columns=lambda name: name.replace("site", "new"))
    assert analysis.assign(new_samples)["cluster"].tolist() == analysis.clusters[:4].tolist()


@pytest.mark.parametrize("key", sorted(set(EXAMPLES) - {"sales", "genes"}))
def test_other_examples_get_no_suggestion(key):
    assert not suggest_reshape_steps(EXAMPLES[key].load())


def test_hours_of_the_day_are_not_subjects():
    times = pd.date_range("2024-01-01", periods=24 * 9, freq="h")
    readings = pd.DataFrame({"Date": times.strftime("%Y-%m-%d"), "Time": times.strftime("%H:%M")})
    readings[["ozone", "soot"]] = np.random.default_rng(0).random((len(times), 2))
    assert not suggest_reshape_steps(read_frame(readings))
