"""Times a log of sales from upload to described segments. The target is under 10 s.

python benchmarks/sales_log.py [FILE] [--profile]

Without FILE, it simulates 540,000 invoice lines of 4,400 customers, the size of the UCI Online
Retail log. `--profile` runs the package alone, and prints a profile and the CPU time of each stage.
"""

import argparse
import cProfile
import pstats
import tempfile
import time
from pathlib import Path

import numpy as np
import pandas as pd

import clusterlab as cl
from clusterlab.runtime import blas
from clusterlab.tables import suggest_reshape_steps

TARGET_SECONDS = 10


def simulate_log(line_count: int = 540_000, customer_count: int = 4400) -> pd.DataFrame:
    rng, order_count, product_count = np.random.default_rng(0), line_count // 21, 4000
    activity = rng.lognormal(0, 1.2, customer_count)
    customers = rng.choice(customer_count, order_count, p=activity / activity.sum())
    minutes = np.sort(rng.integers(373 * 1440, size=order_count))
    is_return = rng.random(order_count) < 0.02
    orders = np.sort(rng.integers(order_count, size=line_count))
    products = (product_count * rng.random(line_count) ** 2).astype(int)
    invoices = np.char.add(np.where(is_return, "C", ""), np.arange(order_count).astype(str))
    return pd.DataFrame(
        {
            "InvoiceNo": invoices[orders],
            "StockCode": [f"P{product}" for product in products],
            "Description": [f"SIMULATED GIFT NUMBER {product}" for product in products],
            "Quantity": rng.geometric(0.1, line_count) * np.where(is_return[orders], -1, 1),
            "InvoiceDate": np.datetime64("2024-01-01T00:00") + minutes[orders],
            "UnitPrice": rng.lognormal(0.7, 0.9, product_count).round(2)[products],
            "CustomerID": 12_000 + customers[orders],
            "Country": np.where(customers[orders] % 10, "Home", "Abroad"),
        }
    )


def time_stages(path: Path) -> dict[str, float]:
    """Return the CPU seconds of each stage from reading `path` to describing its segments."""
    times = {"": time.process_time()}
    table = cl.read_table(path)
    times["Read"] = time.process_time()
    table = suggest_reshape_steps(table)[0].apply(table)
    times["Suggest and reshape"] = time.process_time()
    analysis = cl.analyze(table)
    times["Cluster"] = time.process_time()
    _ = analysis.names, analysis.description.cards
    times["Describe"] = time.process_time()
    return dict(zip(list(times)[1:], np.diff(list(times.values())), strict=True))


def profile_package(path: Path) -> None:
    blas.limit_blas_threads()
    with cProfile.Profile() as profile:  # This run also loads the modules and kernels.
        time_stages(path)
    pstats.Stats(profile).sort_stats("cumulative").print_stats("clusterlab", 25)
    for stage, seconds in time_stages(path).items():
        print(f"{stage}: {seconds:.1f} s of CPU")


def time_app(path: Path) -> float:
    """Return the seconds from choosing the file to the Cluster page's plot of the segments."""
    from browser import launch_chromium, open_page
    from serving import run_server

    with launch_chromium() as browser, run_server() as server, open_page(browser) as page:
        page.set_default_timeout(120_000)
        page.goto(f"http://{server.address}/data")
        page.locator("input[type=file]").wait_for(state="attached")
        page.wait_for_timeout(8000)  # The server warms up while the user looks for a file.
        started = time.perf_counter()
        page.locator("input[type=file]").set_input_files(path)
        page.get_by_role("button", name="the rows as they are").wait_for()
        page.get_by_role("link", name="See the clusters").click()
        page.locator(".js-plotly-plot").first.wait_for()
        page.locator(".st-key-answer").get_by_text("clusters").first.wait_for()
        return time.perf_counter() - started


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("file", nargs="?", type=Path)
    parser.add_argument("--profile", action="store_true")
    args = parser.parse_args()
    with tempfile.TemporaryDirectory() as directory:
        if (log_path := args.file) is None:
            simulate_log().to_csv(log_path := Path(directory) / "sales.csv.gz", index=False)
        if args.profile:
            profile_package(log_path)
        else:
            print(f"Upload to segments: {time_app(log_path):.1f} s (target {TARGET_SECONDS} s)")
