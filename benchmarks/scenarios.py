"""The scenarios that `growth.py` times, through the CLI, the Python API and the browser."""

import shlex
import subprocess
import sys
from collections.abc import Iterator
from pathlib import Path

from browser import launch_chromium, open_page, select_option, wait_for_rerun, wait_until_idle
from playwright.sync_api import Page
from pointing import _LOCATE_POINT_JS, drag_lasso
from serving import run_server

import clusterlab as cl
from clusterlab.figures.cluster_plot import plot_clusters
from clusterlab.figures.region_map import get_region_map, plot_region_map
from clusterlab.figures.viewpoints import Viewpoint
from clusterlab.methods import METHODS
from clusterlab.tables import (
    compute_column,
    join_tables,
    over_time,
    suggest_reshape_steps,
    summarise,
    transpose,
)

_SERIES_ARGUMENTS = "--over-time shop day sales"
_COMMANDS = {
    "Automatic, verdict and CSV": "run survey.csv -o out.csv",
    "From a workbook": "run survey.xlsx --method kmeans --k 6",
    "Latent classes, k chosen": "run survey.csv --method latent",
    "Workbook": "run survey.csv --method kmeans --k 6 -o out.xlsx",
    "Report": "run survey.csv --method kmeans --k 6 -o out.html",
    "Slides": "run survey.csv --method kmeans --k 6 -o out.pptx",
    "Tree as Newick, and saved": "run survey.csv --method agglomerative -o a.nwk -o a.clusterlab",
    "Place new rows, and who moved": "assign a.clusterlab next.csv -o new.csv --moves moves.csv",
    "Partial labels": "run labeled.csv --partial-labels segment",
    "Join": "run survey.csv --join details.csv 'customer id' --method kmeans --k 6",
    "Slides with a map": "run details.csv --method kmeans --k 6 -o map.pptx",
    "Sales log, reshaped": "run sales.csv --reshape",
    "Text": "run comments.csv",
    "Themes as slides": "run comments.csv -o themes.pptx",
    "Series": f"run panel.csv {_SERIES_ARGUMENTS}",
    "Series by shape, with time warping": (
        f"run panel.csv {_SERIES_ARGUMENTS} --by shape --metric dtw"
    ),
}


def run_cli_scenario(directory: Path) -> Iterator[str]:
    for step, line in _COMMANDS.items():
        command = [sys.executable, "-m", "clusterlab.cli", *shlex.split(line)]
        subprocess.run(command, check=True, cwd=directory, stdout=subprocess.DEVNULL)
        yield step


def run_api_scenario(directory: Path) -> Iterator[str | None]:
    for extension in ("xlsx", "html", "dta", "csv.gz", "csv"):
        table = cl.read_table(directory / f"survey.{extension}")
        yield f"Read .{extension}"
    table.with_kinds(missing={name: [5] for name in table.frame if name.startswith("rating")})
    yield "Name a code for missing"
    transpose(table)
    yield "Swap rows and columns"
    analysis = cl.analyze(table)
    yield "Automatic"
    _ = analysis.verdict
    yield "Verdict"
    analysis.get_alternatives()
    yield "Alternatives"
    for step, keywords in {
        "Latent classes, k chosen": {"method": "latent"},
        "Mixture": {"method": "mixture", "k": 6},
        "Components, far rows aside": {"method": "kmeans", "components": 5, "set_aside": True},
    }.items():
        cl.analyze(table, **keywords)
        yield step
    yield from _run_result_steps(cl.analyze(table, "agglomerative", 6), directory)
    yield from _run_steering_steps(cl.analyze(table, "kmeans", 6), directory)
    yield from _run_join_steps(table, directory)
    yield from _run_sales_steps(directory)
    comments = cl.analyze(cl.read_table(directory / "comments.csv"))
    _ = comments.verdict, comments.names
    yield "Text, with verdict and names"
    cl.write_result(comments, directory / "themes.pptx")
    yield "Themes as slides"
    yield from _run_series_steps(cl.read_table(directory / "panel.csv"))


def _run_result_steps(analysis: cl.Analysis, directory: Path) -> Iterator[str | None]:
    _ = analysis.verdict
    yield None
    for step, action in {
        "Names and outcome": lambda: (analysis.names, analysis.outcome),
        "Profile table": lambda: analysis.profile_table,
        "Typing tool": lambda: analysis.typing_tool,
        "Merge, and judge again": lambda: analysis.merged(1, 2).verdict,
        "Rules": lambda: cl.find_rules(analysis),
        "Compare all methods": lambda: cl.compare_methods(analysis),
        "Compare with known groups": lambda: cl.compare_clusters(analysis, "churn"),
        "Heat map": lambda: cl.heatmap(analysis),
        "t-SNE": lambda: plot_clusters(analysis, Viewpoint("tsne")),
        "Place new rows, and who moved": lambda: analysis.track(directory / "next.csv").moves,
    }.items():
        action()
        yield step
    for extension in ("csv", "xlsx", "html", "pptx", "nwk", "py", "clusterlab"):
        cl.write_result(analysis, directory / f"out.{extension}")
        yield f"Write .{extension}"
    cl.load(directory / "out.clusterlab")
    yield "Reopen"


def _run_steering_steps(analysis: cl.Analysis, directory: Path) -> Iterator[str | None]:
    labeled_table, is_member = cl.read_table(directory / "labeled.csv"), analysis.clusters == 1
    yield None
    for step, action in {
        "Explain a row": lambda: analysis.explain_row(0),
        "Similar rows": lambda: analysis.find_similar_rows(0),
        "Describe selected rows": lambda: analysis.describe_rows(is_member),
        "Suggest rows": analysis.suggest_rows,
        "Sub-cluster": lambda: analysis.with_subclusters(analysis.analyze_subset(is_member, k=2)),
        "Partial labels": lambda: cl.analyze(labeled_table, partial_labels="segment"),
    }.items():
        action()
        yield step
    moved = analysis.move_rows(is_member.index[is_member][:5], 2)
    yield "Move rows"
    moved.learn()
    yield "Learn"


def _run_join_steps(survey: cl.Table, directory: Path) -> Iterator[str | None]:
    details = cl.read_table(directory / "details.csv")
    yield None
    joined = join_tables(survey, details, "customer id")
    yield "Join"
    compute_column(joined, "amount 0", "ratio", "amount 1")
    yield "Compute a column"
    analysis = cl.analyze(details, "kmeans", 6)
    yield None
    plot_region_map(get_region_map(analysis), analysis)
    yield "Map of countries"
    cl.write_result(analysis, directory / "map.pptx")
    yield "Slides with a map"


def _run_sales_steps(directory: Path) -> Iterator[str]:
    log = cl.read_table(directory / "sales.csv")
    yield "Read a sales log"
    suggestions = suggest_reshape_steps(log)
    yield "Suggest shapes"
    customers = suggestions[0].apply(log)
    yield "Reshape to customers"
    _ = cl.analyze(customers).description.cards
    yield "Segments of customers"


def _run_series_steps(log: cl.Table) -> Iterator[str | None]:
    yield None
    summarise(log, "shop", sums=["sales"], days_since="day")
    yield "One row a customer"
    table = over_time(log, "shop", "day", "sales")
    yield "One row a series"
    for step, keywords in {
        "Series": {},
        "Series by shape, with time warping": {"scale_rows": "standard", "metric": "dtw"},
    }.items():
        analysis = cl.analyze(table, **keywords)
        _ = analysis.verdict, analysis.names
        yield step


def run_browser_scenario(directory: Path) -> Iterator[str | None]:
    with launch_chromium() as browser, run_server() as server, open_page(browser) as page:
        page.goto(f"http://{server.address}/data")
        page.locator("input[type=file]").wait_for(state="attached")
        page.wait_for_timeout(8000)  # The server warms up while the user looks for a file.
        yield None
        yield from _run_survey_page_steps(page, directory)
        yield from _run_steering_page_steps(page)
        yield from _run_join_page_steps(page, directory)
        for title, name in ("Text", "comments"), ("Series", "panel"), ("Sales log", "sales"):
            _click_link(page, "Data")
            yield None
            _upload_file(page, directory / f"{name}.csv")
            _click_link(page, "Cluster")
            yield f"{title}, from upload to verdict"


def _run_survey_page_steps(page: Page, directory: Path) -> Iterator[str | None]:
    _upload_file(page, directory / "survey.csv")
    yield "Upload"
    for name in ("Prepare", "Cluster", "Compare", "Understand"):
        _click_link(page, name)
        yield f"Open {name}"
    for view in ("Profile table", "Rules"):
        with wait_for_rerun(page):
            page.get_by_role("radio", name=view).click()
        yield view
    _click_link(page, "Export")
    yield "Open Export"
    for label in ("Excel workbook", "Report", "Slides"):
        with page.expect_download():
            page.get_by_role("button", name=label, exact=True).click()
        yield label
    with wait_for_rerun(page):
        page.get_by_role("radio", name="Upload a file").click()
    yield None
    _upload_file(page, directory / "next.csv")
    yield "Place new rows, and who moved"
    _click_link(page, "Cluster")
    yield None
    with wait_for_rerun(page):
        page.locator("[class*=st-key-use_]").get_by_role("button").last.click()
    yield "Use an alternative"
    for step, key, option in (
        ("Latent classes", "method", METHODS["latent"].title),
        ("Heat map", "view_latent", "Clustered heat map"),
        (None, "view_latent", "Answers of each class"),
        ("t-SNE", "kind", "Neighbourhoods (t-SNE)"),
        (None, "kind", "Chosen columns"),
    ):
        with wait_for_rerun(page):
            select_option(page, key, option)
        yield step
    _click_button(page, "Undo")
    yield "Undo"


def _run_steering_page_steps(page: Page) -> Iterator[str | None]:
    with wait_for_rerun(page):
        select_option(page, "method", METHODS["kmeans"].title)
    point = page.evaluate(_LOCATE_POINT_JS, 1)
    yield None
    with wait_for_rerun(page):
        page.mouse.click(*point)
    yield "Explain a row"
    with wait_for_rerun(page):
        drag_lasso(page, *point)
    yield "Describe selected rows"
    page.get_by_role("button", name="Move to").click()
    with wait_for_rerun(page):
        page.get_by_role("menuitem", name="A new cluster").click()
    yield "Move rows"
    for key, step in ("learn", "Learn"), ("suggest_row", "Suggest a row"):
        with wait_for_rerun(page):
            page.locator(f".st-key-{key}").get_by_role("button").first.click()
        yield step


def _run_join_page_steps(page: Page, directory: Path) -> Iterator[str | None]:
    _click_link(page, "Data")
    wait_until_idle(page)
    with wait_for_rerun(page):
        page.get_by_text("Add columns", exact=True).click()
    yield None
    with wait_for_rerun(page):
        uploader = page.locator(".st-key-added_columns_panel input[type=file]")
        uploader.set_input_files(directory / "details.csv")
    _click_button(page, "Add its columns")
    yield "Join"
    _click_link(page, "Cluster")
    yield None
    with wait_for_rerun(page):
        select_option(page, "kind", "Map of countries")
    yield "Map of countries"


def _click_link(page: Page, name: str) -> None:
    with wait_for_rerun(page):
        page.get_by_role("link", name=name, exact=True).click()


def _click_button(page: Page, label: str) -> None:
    with wait_for_rerun(page):
        page.get_by_role("button", name=label).first.click()


def _upload_file(page: Page, file: Path) -> None:
    with wait_for_rerun(page):
        page.locator("input[type=file]").first.set_input_files(file)
