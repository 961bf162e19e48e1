"""The filled map and saved figures. The `page` fixture fails a test on any external request."""

from xml.etree import ElementTree

import numpy as np
import pandas as pd
from playwright.sync_api import expect

from tests.browser.driver import Tab

COUNTRIES = ["Brazil", "Canada", "Japan", "Kenya", "Singapore", "South Africa", "Lesotho", "Oz"]
LOCATE_REGION = """(plot, name) => {
  const index = plot.data.filter(({ fill, text }) => fill && text).findIndex(({ text }) => text.includes(name));
  const { x, y } = plot._fullData.find(({ opacity }) => opacity === 0), { xaxis, yaxis } = plot._fullLayout;
  const { left, top } = plot.getBoundingClientRect();
  return [left + xaxis._offset + xaxis.l2p(x[index]), top + yaxis._offset + yaxis.l2p(y[index])];
}"""  # noqa: E501


def open_table(page, server, names):
    tab, rng = Tab(page.context, server), np.random.default_rng(0)
    values = rng.normal(9 * (np.arange(len(names)) % 2)[:, None], 1, (len(names), 3)).round(2)
    tab.upload_frame("table.csv", pd.DataFrame(values, columns=[*"xyz"]).assign(name=names))
    tab.navigate_to("Cluster")
    return tab


def save_svg_texts(page):
    with page.expect_download() as download:
        page.get_by_role("button", name="Save SVG").click()
    return set(ElementTree.parse(download.value.path()).getroot().itertext())


def test_map_draws_offline_and_a_click_selects_a_country(page, server):
    tab = open_table(page, server, COUNTRIES)
    tab.expect_text("Not on the map: “Oz”.")
    plot = tab.get_control("chart_clusters").locator(".js-plotly-plot")
    expect(plot.locator(".js-fill")).to_have_count(8)  # The background is one more.
    for name in "Brazil", "Singapore", "Lesotho":
        x, y = plot.evaluate(LOCATE_REGION, name)
        tab.page.mouse.move(x, y, steps=2)
        expect(plot.locator(".hovertext")).to_contain_text(name)
        tab.page.mouse.click(x, y)
        expect(tab.page.locator("strong", has_text=name)).to_be_visible()
        tab.wait_until_idle()


def test_saved_tree_names_every_leaf_that_fits(page, server):
    names = [f"Shop {first}{second}" for first in "ABCDEFGHIJ" for second in "abcdefghij"][:97]
    tab = open_table(page, server, names)
    tab.page.get_by_role("combobox", name="Method").click()
    tab.run_action(tab.page.get_by_role("option", name="Merging tree").click)
    tab.expect_text("Folded: 97 rows in 40 leaves")
    tab.get_control("chart_dendrogram").get_by_label("Save this plot").click()
    assert set(names) <= save_svg_texts(tab.page)
    tab.page.get_by_label("Height (mm)").fill("80")
    tab.page.get_by_label("Height (mm)").press("Tab")
    tab.expect_text("The tree is folded")
    assert any(text.startswith("Folded: 97 rows in") for text in save_svg_texts(tab.page))
