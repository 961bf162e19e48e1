"""Saving and exporting in Chromium. The `page` fixture fails a test on any external request."""

import numpy as np
import pandas as pd
from playwright.sync_api import expect

import clusterlab as cl
from clusterlab.export import formats

MARKUP_INJECTION_NAME = "<img src=http://example.org/a> $x$ %{y}"


def make_shop_data():
    centers = np.array([[10, 10], [30, 10], [20, 30]])[np.arange(90) % 3]
    values = centers + np.random.default_rng(0).normal(size=(90, 2))
    return pd.DataFrame(values.round(2), columns=["age", "spend"])


def upload_file(page, name, content):
    file = {"name": name, "mimeType": "application/octet-stream", "buffer": content}
    page.locator("input[type=file]").set_input_files(file)


def navigate_to(page, title):
    page.get_by_role("link", name=title, exact=True).click()


def download_file(page, label, container_selector="body"):
    with page.expect_download() as download_info:
        page.locator(container_selector).get_by_role("button", name=label).first.click()
    return download_info.value.path()


def capture_cluster_page(page):
    navigate_to(page, "Cluster")
    expect(page.locator(".st-key-chart_clusters .legend")).to_contain_text(MARKUP_INJECTION_NAME)
    expect(page.get_by_test_id("stApp")).to_have_attribute("data-test-script-state", "notRunning")
    layer_script = (
        "({ livePlot: { layer: { data } } }) => [data.markers, ...data.x, ...data.groups]"
    )
    plot = page.locator(".st-key-chart_clusters .js-plotly-plot")
    return page.locator("p", has_text="3 clusters").first.inner_text(), plot.evaluate(layer_script)


def test_saved_analysis_reopens_on_new_server(page, start_server):
    with start_server() as url:
        page.goto(f"{url}/data")
        upload_file(page, "shop.csv", make_shop_data().to_csv(index=False).encode())
        expect(page.get_by_text("90 rows, 2 of 2 columns used")).to_be_visible()
        navigate_to(page, "Understand")
        field = page.get_by_role("textbox").first
        field.fill(MARKUP_INJECTION_NAME)
        field.press("Enter")
        expect(page.locator(".js-plotly-plot").first).to_contain_text(MARKUP_INJECTION_NAME[:8])
        expected_page = capture_cluster_page(page)
        navigate_to(page, "Export")
        saved_bytes = download_file(page, "Save the analysis").read_bytes()
    with start_server() as url:
        page.goto(f"{url}/data")
        upload_file(page, "shop.clusterlab", saved_bytes)
        expect(page.get_by_text("90 rows, 2 of 2 columns used")).to_be_visible()
        assert capture_cluster_page(page) == expected_page

        navigate_to(page, "Export")
        page.get_by_text("Upload a file", exact=True).click()
        upload_file(page, "new.csv", b"SPEND,Age\n10.2,9.9\n300.5,10.1\n")
        expect(page.get_by_text("2 rows placed; 1 is like none")).to_be_visible()
        assert pd.read_csv(download_file(page, "Placed rows as CSV"))["fits"].tolist() == [
            True,
            False,
        ]


def test_report_renders_offline_and_exports_plots(page, tmp_path):
    path, requests = tmp_path / "report.html", []
    path.write_bytes(
        formats.export_report(
            cl.analyze(make_shop_data(), "agglomerative", 3).renamed({1: MARKUP_INJECTION_NAME})
        )
    )
    page.on("request", lambda request: requests.append(request.url))
    page.goto(path.as_uri())
    expected_titles = ["The columns that matter", "The rows", "The tree", "How well each row fits"]
    expect(page.locator(".plot:has(.js-plotly-plot) h2")).to_have_text(expected_titles)
    expect(page.locator(".card h3", has_text="1. ")).to_have_text(f"1. {MARKUP_INJECTION_NAME}")
    legends = page.locator(".legendtext", has_text="1 ·")  # The scatter's and the silhouettes'.
    expect(legends).to_have_text([f"1 · {MARKUP_INJECTION_NAME}"] * 2)
    assert requests == [path.as_uri()]
    assert download_file(page, "PNG").read_bytes().startswith(b"\x89PNG")
    scatter = download_file(page, "SVG", "section:has(h2:text-is('The rows'))")
    assert scatter.read_text(encoding="utf-8").count('<path class="point') >= 90
