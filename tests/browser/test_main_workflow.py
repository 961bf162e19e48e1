"""The main workflow in Chromium. The `page` fixture fails a test on any external request."""

import io
from xml.etree import ElementTree

import numpy as np
import pandas as pd
from PIL import Image
from playwright.sync_api import expect

MARKUP_INJECTION_HEADER = "![a](http://example.org/a.png) <b>%{x}</b> $y$ :smile: www.example.org"


def make_shop_data():
    rng = np.random.default_rng(0)
    groups = np.arange(90) % 3
    values = (rng.normal(size=(90, 2)) + np.array([[10, 10], [30, 10], [20, 30]])[groups]).round(2)
    columns = {"customer id": [f"{index:04}" for index in range(90)], "age": values[:, 0]}
    return pd.DataFrame(columns | {MARKUP_INJECTION_HEADER: values[:, 1]}).astype(str), groups


def upload_frame(page, frame):
    content = frame.to_csv(index=False).encode()
    file = {"name": "shop.csv", "mimeType": "text/csv", "buffer": content}
    page.locator("input[type=file]").set_input_files(file)
    expect(page.get_by_text("90 rows, 2 of 3 columns used")).to_be_visible()


def select_option(page, key, option):
    page.locator(f".st-key-{key}").get_by_role("combobox").click()
    page.get_by_role("option", name=option, exact=True).click()


def expect_clusters(page, cluster_count):
    expect(page.locator("strong", has_text=f"{cluster_count} clusters").first).to_be_visible()
    expect(page.locator(".st-key-chart_clusters .legend .traces")).to_have_count(cluster_count)
    expect(page.get_by_test_id("stApp")).to_have_attribute("data-test-script-state", "notRunning")


def test_start_page_shows_plot_and_controls_in_viewport(page, server):
    page.goto(server)
    expect(page.locator(".js-plotly-plot")).to_have_count(2)
    for key in ("method", "k", "chart_clusters"):
        expect(page.locator(f".st-key-{key}")).to_be_in_viewport(ratio=1)


def download_file(page, label):
    with page.expect_download() as download:
        page.get_by_role("button", name=label).click()
    return download.value.path()


def test_plot_fills_tall_window_and_exports_at_print_size(page, server):
    page.set_viewport_size({"width": 1366, "height": 1100})
    page.goto(server)
    plot = page.locator(".st-key-chart_clusters")
    plot.get_by_label("Save this plot").click()
    assert plot.locator(".main-svg").first.bounding_box()["height"] > 700
    page.get_by_label("Width (mm)").fill("127")
    page.get_by_label("PNG resolution").fill("200")
    with Image.open(download_file(page, "Save PNG")) as image:
        assert (image.width, round(image.info["dpi"][0])) == (1000, 200)
        assert image.getpixel((0, 0))[:3] == (255, 255, 255)
    svg = ElementTree.parse(download_file(page, "Save SVG")).getroot()
    assert svg.get("width") == "127mm" and "Component 1" in "".join(svg.itertext())
    assert len(pd.read_csv(download_file(page, "Save the numbers"))) == 342


def test_uploaded_csv_is_clustered_and_downloaded(page, server):
    frame, groups = make_shop_data()
    page.goto(f"{server}/data")
    upload_frame(page, frame)
    page.get_by_role("link", name="Prepare", exact=True).click()
    select_option(page, "scaling", "Min-max")
    page.get_by_role("link", name="Cluster", exact=True).click()
    expect_clusters(page, 3)
    expect(page.locator(".st-key-chart_first_look")).to_have_count(0)
    expect(page.locator(".st-key-chart_clusters .ytitle")).to_contain_text(
        MARKUP_INJECTION_HEADER[:55]
    )

    select_option(page, "method", "k-means")
    expect(page.locator(".st-key-chart_elbow .point").first).to_be_visible()
    page.locator(".st-key-k").get_by_role("slider").press("ArrowRight")
    expect_clusters(page, 4)
    page.locator(".st-key-chart_elbow .point").nth(2).click(force=True, delay=50)
    expect_clusters(page, 3)

    with page.expect_download() as download:
        page.get_by_role("button", name="Download", exact=True).click()
    result = pd.read_csv(io.BytesIO(download.value.path().read_bytes()), dtype=str)
    assert result[frame.columns].equals(frame)
    assert len(set(zip(result["cluster"], groups, strict=True))) == 3


def test_session_survives_reload_but_is_not_shared_by_url(page, server, browser):
    page.goto(f"{server}/data")
    upload_frame(page, make_shop_data()[0])
    page.reload()
    expect(page.get_by_text("90 rows, 2 of 3 columns used")).to_be_visible()
    with browser.new_context() as other_context:
        other_page = other_context.new_page()
        other_page.goto(page.url)
        expect(other_page.get_by_text("Example:").first).to_be_visible()
        expect(other_page.get_by_text("shop.csv")).to_have_count(0)
