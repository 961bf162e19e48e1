"""Each gesture on the Cluster page, from first sight to a download that agrees with the screen."""

import json
import re

import numpy as np
import pandas as pd
import pytest
from playwright.sync_api import expect

from clusterlab.geometry.metrics import METRICS
from clusterlab.methods import METHODS
from tests.browser.driver import Tab, assert_equal, wait_until

MARKUP_NAME = '<img src="http://example.org/a.png"> **Ada**'
READ_LAYER_SCRIPT = """({ livePlot: { layer } }) => {
  const { left, top } = layer.canvas.getBoundingClientRect(), { positions, clusters } = layer.data;
  const { mask } = window.clusterlabSelection;
  return JSON.stringify({
    position: [...positions], cluster: [...clusters],
    x: Array.from(layer.pixelX, (x) => x + left), y: Array.from(layer.pixelY, (y) => y + top),
    is_selected: Array.from(positions, (position) => mask[position] > 0),
  });
}"""
READ_PIXEL_SCRIPT = """(canvas, [x, y]) => {
  const { left, top } = canvas.getBoundingClientRect();
  return [...canvas.getContext("2d").getImageData(x - left, y - top, 1, 1).data];
}"""


class ClusterTab(Tab):
    def open_frame(self, frame, method=None):
        self.upload_frame("rows.csv", frame)
        self.navigate_to("Cluster")
        if method:
            self.select_option("method", method)
        expect(self.canvas).to_have_attribute("data-point-count", str(len(frame)))

    @property
    def canvas(self):
        return self.page.locator(".point-layer")

    @property
    def plot(self):
        return self.page.locator(".st-key-chart_clusters .js-plotly-plot")

    def read_points(self):
        """Return each drawn point's page coordinates, cluster and highlight, by table position."""
        columns = json.loads(self.plot.evaluate(READ_LAYER_SCRIPT))
        return pd.DataFrame(columns).set_index("position").sort_index()

    def click_point(self, position):
        self.run_action(
            lambda: self.page.mouse.click(*self.read_points().loc[position, ["x", "y"]])
        )

    def drag_box(self, left, top, right, bottom):
        """Draw a rectangular lasso, without waiting for the server."""
        self.page.mouse.move(left, top)
        self.page.mouse.down()
        for corner in (right, top), (right, bottom), (left, bottom):
            self.page.mouse.move(*corner, steps=2)
        self.page.mouse.up()

    def lasso_rows(self, positions):
        points = self.read_points().loc[positions, ["x", "y"]]
        self.run_action(lambda: self.drag_box(*(points.min() - 4), *(points.max() + 4)))

    def move_selection(self, target):
        self.get_button("move_rows").click()
        self.run_action(self.page.get_by_role("menuitem", name=target).click)

    def expect_selection(self, positions):
        expect(self.canvas).to_have_attribute("data-selected-count", str(len(positions)))
        points = self.read_points()
        assert points.index[points["is_selected"]].tolist() == sorted(positions)

    def download_agreeing_clusters(self):
        """Return the downloaded clusters, once the plot shows the same."""
        clusters = self.download_csv("Download")["cluster"]

        def assert_plot_agrees():
            drawn_clusters = self.read_points()["cluster"]
            assert drawn_clusters.tolist() == clusters[drawn_clusters.index].tolist()

        wait_until(assert_plot_agrees)
        expect(self.get_control("answer")).to_contain_text(f"{clusters.max()} clusters")
        return clusters


@pytest.fixture
def tab(page, server):
    tab, errors = ClusterTab(page.context, server), []
    tab.page.on("pageerror", lambda error: errors.append(error))
    yield tab
    assert not errors


def make_named_frame():
    """Three groups of 20 rows. The first is two subgroups, of even and of odd rows."""
    centers = np.repeat([[10, 10], [60, 10], [35, 60]], 20, axis=0) + 0.0
    centers[:20:2, 0] += 12
    values = (centers + np.random.default_rng(0).normal(0, 1.5, (60, 2))).round(2)
    frame = pd.DataFrame(values, columns=["age", "spend"])
    frame.loc[25, ["age", "spend"]] = 50.5, 20.5
    endings = "ban", "dor", "gar", "kin", "len", "mer", "nor", "ric", "ton", "vin"
    names = [start + end for start in ("Al", "Bo", "Cy", "Di", "Ed", "Fa") for end in endings]
    frame.insert(0, "name", names)
    frame.loc[25, "name"] = MARKUP_NAME
    return frame


def set_k(tab, k):
    slider = tab.get_control("k").get_by_role("slider")
    if offset := k - int(slider.input_value()):
        slider.focus()
        key = "ArrowRight" if offset > 0 else "ArrowLeft"
        tab.run_action(lambda: tab.hold_key(key, abs(offset)))


def test_named_rows_are_inspected_moved_and_learned_from(tab):
    page, frame = tab.page, make_named_frame()
    tab.open_frame(frame, "k-means")
    set_k(tab, 3)
    original = tab.download_agreeing_clusters()
    expect(tab.canvas).not_to_have_attribute("data-label-count", "0")
    points = tab.read_points()[["x", "y"]]
    page.mouse.move(*points.loc[25])
    expect(page.locator(".point-tooltip")).to_contain_text(f"{MARKUP_NAME}{original[25]} · ")
    expect(page.locator(".point-tooltip")).to_contain_text("spend 20.5")

    tab.click_point(25)
    tab.expect_selection([25])
    expect(page.locator(".row-explanation tbody tr").first).to_contain_text("age50.5")
    opacities = [tab.canvas.evaluate(READ_PIXEL_SCRIPT, [*points.loc[row]])[3] for row in (25, 0)]
    assert opacities[0] == 255 and 0 < opacities[1] < 100
    tab.move_selection(f"{original[45]} · ")
    moved = tab.download_agreeing_clusters()
    assert moved[25] == moved[45] != moved[26]

    tab.enter_text("row_search", frame["name"][0].upper())
    tab.expect_selection([0])
    page.keyboard.down("Shift")
    tab.click_point(2)
    page.keyboard.up("Shift")
    assert tab.download_csv("List")["name"].tolist() == frame["name"][[0, 2]].tolist()
    tab.move_selection("A new cluster")
    tab.run_action(tab.get_button("learn").click)
    tab.expect_text("Learning moved 8 other rows")
    learned = tab.download_agreeing_clusters()
    assert learned.index[learned == learned[0]].tolist() == [*range(0, 20, 2)]
    tab.click_button("Show them")
    tab.expect_selection(range(4, 20, 2))
    tab.click_button("Suggest a row")
    expect(tab.canvas).to_have_attribute("data-selected-count", "1")
    tab.run_action(tab.get_button("confirm_rows").click)
    for _ in range(4):
        tab.run_action(tab.get_button("undo").click)
    assert tab.download_agreeing_clusters().equals(original)


def test_lasso_drills_in_and_keeps_the_split(tab):
    tab.open_frame(make_named_frame(), "k-means")
    set_k(tab, 3)
    original = tab.download_agreeing_clusters()
    tab.plot.hover()
    tab.plot.locator('[data-title="Zoom"]').click()
    points = tab.read_points()[["x", "y"]][:20]
    tab.drag_box(*(points.min() - 15), *(points.max() + 15))
    expect(tab.canvas).not_to_have_attribute("data-point-count", "60")
    wait_until(lambda: assert_equal(tab.plot.evaluate("plot => plot.layout.dragmode"), "lasso"))
    tab.lasso_rows(range(0, 20, 2))
    tab.page.keyboard.down("Shift")
    tab.lasso_rows(range(1, 20, 2))
    tab.page.keyboard.up("Shift")
    tab.expect_selection(range(20))
    expect(tab.canvas).not_to_have_attribute("data-point-count", "60")
    tab.click_button("Cluster only these")
    expect(tab.canvas).to_have_attribute("data-point-count", "20")
    set_k(tab, 2)
    assert (tab.download_agreeing_clusters()[20:] == 0).all()
    tab.click_button("Keep as a split")
    clusters = tab.download_agreeing_clusters()
    assert clusters.max() == 4 and clusters[:20].nunique() == 2
    assert clusters[:20:2].nunique() == 1
    tab.run_action(tab.get_button("undo").click)
    tab.click_button("Back to all rows")
    assert tab.download_agreeing_clusters().equals(original)


def test_one_selection_serves_keys_range_legend_cards_tree_and_heat_map(tab):
    page, frame = tab.page, make_named_frame()
    tab.open_frame(frame, METHODS["agglomerative"].title)
    set_k(tab, 3)
    clusters = tab.download_agreeing_clusters()
    tab.plot.focus()
    tab.hold_key("ArrowUp", 40)
    tab.run_action(lambda: page.keyboard.press("Enter"))
    tab.expect_selection([frame["spend"].idxmax()])
    tab.run_action(lambda: page.keyboard.press("Escape"))
    tab.expect_selection([])

    tab.click_button("By range")
    tab.enter_text("low_range", "55")
    tab.expect_selection(frame.index[frame["age"] >= 55])
    tab.run_action(tab.get_button("hide_range").click)
    tab.run_action(tab.plot.locator(".legendtoggle").first.click)
    tab.expect_selection(clusters.index[clusters == 1])
    tab.select_option("view_agglomerative", "Cards of the clusters")
    tab.run_action(tab.get_control("card_2").click)
    tab.expect_selection(clusters.index[clusters == 2])

    tab.select_option("view_agglomerative", "Tree (dendrogram)")
    tree = page.locator(".st-key-chart_dendrogram .js-plotly-plot")
    read_marks = "({ data }) => data.at(-1)?.selectedpoints?.length"
    wait_until(lambda: assert_equal(tree.evaluate(read_marks), 2 * 20 - 1))
    root = tree.locator(".scatterlayer .trace").last.locator(".point").last
    tab.run_action(lambda: root.click(force=True, delay=50))
    tab.expect_selection(range(60))
    tab.click_button("Zoom left")
    tab.click_button("Select this branch")
    expect(tab.canvas).to_have_attribute("data-selected-count", re.compile("^[24]0$"))
    tab.enter_text("row_search", "row 7")
    tab.select_option("view_agglomerative", "Clustered heat map")
    heatmap = page.locator(".st-key-chart_heatmap .js-plotly-plot")
    count_outlines = "({ layout }) => layout.shapes?.filter(({ type }) => type === 'rect').length"
    wait_until(lambda: assert_equal(heatmap.evaluate(count_outlines), 1))
    tab.move_selection("No cluster")
    assert tab.download_csv("Download").query("cluster == 0").index.tolist() == [6]


def test_comments_are_read_searched_and_moved(tab):
    topics = [
        ("The parcel delivery was late and the courier", ["rude", "lost", "slow", "absent"]),
        ("Friendly staff at the desk, and the coffee was", ["hot", "free", "good", "strong"]),
    ]
    comments = [
        f"{start} {words[index % 4]} on visit {index} {'refund' * (index % 10 == 0)}".strip()
        for start, words in topics
        for index in range(30)
    ]
    tab.open_frame(pd.DataFrame({"comment": comments}))
    tab.plot.focus()
    tab.page.keyboard.press("ArrowRight")
    tooltip = tab.page.locator(".point-tooltip")
    expect(tooltip).to_contain_text("on visit")
    comment = comments[int(tooltip.locator("strong").inner_text().removeprefix("Row ")) - 1]
    expect(tooltip).to_contain_text(comment)
    tab.run_action(lambda: tab.page.keyboard.press("Enter"))
    expect(tab.page.locator(".row-explanation blockquote")).to_have_text(comment)
    tab.enter_text("row_search", "Refund")
    tab.expect_selection(range(0, 60, 10))
    assert tab.download_csv("List")["comment"].tolist() == comments[::10]
    tab.move_selection("A new cluster")
    clusters = tab.download_agreeing_clusters()
    assert clusters.index[clusters == clusters[0]].tolist() == [*range(0, 60, 10)]


def test_100000_rows_are_drawn_and_highlighted_without_the_server(tab):
    rng = np.random.default_rng(0)
    centers = np.array([[10, 10], [30, 10], [20, 30]])[np.arange(100_000) % 3]
    frame = pd.DataFrame(rng.normal(centers, 2).round(3), columns=["age", "spend"])
    tab.open_frame(frame)
    points = tab.read_points()
    x, y = points.loc[::3, ["x", "y"]].median().round()
    expected = points.index[points["x"].between(x - 30, x + 30) & points["y"].between(y - 30, y)]
    tab.page.evaluate("""() => {
      const { send } = WebSocket.prototype, queue = [];
      WebSocket.prototype.send = function (message) { queue.push(() => send.call(this, message)); };
      window.flushQueue = () => { WebSocket.prototype.send = send; queue.forEach((f) => f()); };
    }""")
    tab.drag_box(x - 30, y - 30, x + 30, y)
    expect(tab.canvas).not_to_have_attribute("data-selected-count", "0")
    expect(tab.get_control("selected")).to_have_count(0)
    selected = tab.read_points().query("is_selected").index
    # Plotly rounds the lasso's vertices to its own pixel grid.
    assert len(selected.symmetric_difference(expected)) < 0.05 * len(expected)
    tab.run_action(lambda: tab.page.evaluate("flushQueue()"))
    expect(tab.get_control("selected")).to_contain_text(f"{len(selected):,} rows")
    assert tab.download_csv("List")["age"].tolist() == frame["age"][selected].tolist()
    tab.move_selection("A new cluster")
    clusters = tab.download_agreeing_clusters()
    assert clusters.index[clusters == clusters[selected[0]]].equals(selected)


def test_lasso_on_sampled_plot_selects_rows_that_are_not_drawn(tab):
    groups = np.arange(9000) % 2
    values = np.random.default_rng(0).normal(50 + 40 * groups[:, None], 2, (9000, 3)).round(2)
    tab.open_frame(pd.DataFrame(values, columns=["age", "spend", "visits"]), "k-medoids")
    set_k(tab, 2)
    tab.click_button("More settings")
    tab.select_option("metric", METRICS["gower"].title)
    tab.page.keyboard.press("Escape")
    expect(tab.canvas).not_to_have_attribute("data-point-count", "9000")
    drawn_positions = tab.read_points().index
    tab.lasso_rows(drawn_positions[groups[drawn_positions] == 0])
    listed_rows = tab.download_csv("List")
    assert (listed_rows["age"] < 70).all() and len(listed_rows) > 4490
    expect(tab.get_control("selected")).to_contain_text(f"{len(listed_rows):,} rows")


def test_move_of_k_is_painted_before_the_server_answers_and_is_one_undo_step(tab):
    tab.navigate_to("Cluster")
    slider = tab.get_control("k").get_by_role("slider")
    expect(tab.page.locator('[data-values="2 4"]')).to_be_attached()
    slider.focus()
    tab.page.keyboard.down("ArrowRight")  # The value is sent on release.
    expect(tab.plot.locator(".legend .traces")).to_have_count(4)
    previewed = tab.read_points()["cluster"]
    expect(tab.get_control("answer")).to_contain_text("3 clusters")
    expect(tab.page.locator("body.is-previewing")).to_be_attached()
    tab.run_action(lambda: tab.page.keyboard.up("ArrowRight"))
    expect(tab.page.locator("body.is-previewing")).to_have_count(0)
    assert tab.download_agreeing_clusters()[previewed.index].tolist() == previewed.tolist()
    set_k(tab, 9)
    assert tab.download_agreeing_clusters().max() == 9
    tab.run_action(tab.get_button("undo").click)
    assert tab.download_agreeing_clusters().max() == 4
