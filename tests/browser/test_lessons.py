"""The lesson player in a browser."""

import re
from xml.etree import ElementTree

import numpy as np
import pytest
from PIL import Image
from playwright.sync_api import expect


def open_lesson(page, url):
    page.goto(url)
    expect(page.locator(".player .nsewdrag").first).to_be_visible()
    return page.locator(".player")


def click_button(page, name):
    page.get_by_role("button", name=name, exact=True).click()


def test_player_plays_and_steps_without_server_messages(page, server):
    sent_frames = []
    page.on(
        "websocket", lambda socket: socket.on("framesent", lambda frame: sent_frames.append(frame))
    )
    player = open_lesson(page, f"{server}/learn_kmeans")
    text, step_counter = player.locator(".player-text"), player.locator(".player-count")
    expect(text).to_contain_text("Done after")
    initial_frame_count = len(sent_frames)
    click_button(page, "Rewind")
    expect(text).to_contain_text("Start with 4 centres")
    click_button(page, "Forward")
    expect(text).to_contain_text("Assign")
    page.keyboard.press("ArrowRight")
    expect(text).to_contain_text("Move")
    click_button(page, "Back")
    expect(step_counter).to_contain_text("Step 2 of")
    player.get_by_role("slider").fill("3")
    expect(step_counter).to_contain_text("Step 4 of")
    click_button(page, "Play")
    click_button(page, "Pause")
    click_button(page, "Play")
    expect(text).to_contain_text("Done after")
    assert len(sent_frames) == initial_frame_count > 0


def test_clicked_points_round_trip_through_url(page, server):
    player = open_lesson(page, f"{server}/learn_trees?data=placed")
    expect(player).to_contain_text("Click to place more")
    box = player.locator(".nsewdrag").first.bounding_box()
    for x_fraction, y_fraction in [(0.2, 0.2), (0.3, 0.3), (0.5, 0.7), (0.7, 0.8), (0.8, 0.4)]:
        page.mouse.click(
            box["x"] + x_fraction * box["width"], box["y"] + y_fraction * box["height"]
        )
    expect(player).to_contain_text("of 5")
    click_button(page, "Undo")
    expect(player).to_contain_text("of 4")
    expect(page).to_have_url(re.compile(r"points=([\d._-]+(~|%7E)){3}[\d._-]+(&|$)"))
    expect(open_lesson(page, page.url)).to_contain_text("of 4")


def test_dragged_and_typed_points_change_the_distances(page, server):
    player = open_lesson(page, f"{server}/learn_distances")
    expect(player).to_contain_text("4 across and 3 up")
    box = player.locator(".scatterlayer .trace").last.locator(".point").first.bounding_box()
    page.mouse.move(box["x"] + box["width"] / 2, box["y"] + box["height"] / 2)
    page.mouse.down()
    page.mouse.move(box["x"] - 40, box["y"] - 40, steps=3)
    page.mouse.up()
    expect(page).to_have_url(re.compile(r"ends=[01]\.?\d*_[78]\.?\d*(~|%7E)7_3"))
    expect(player).not_to_contain_text("4 across and 3 up")
    page.get_by_role("button", name="Type A and B").click()
    page.get_by_label("One point a line").fill("0, 0\n6, 8")
    click_button(page, "Use these points")
    expect(player).to_contain_text("√(6² + 8²) = 10")


def test_step_exports_plots_and_tables_as_one_image(page, server):
    open_lesson(page, f"{server}/learn_trees?part=hand")
    paths = {}
    for image_format in ("PNG", "SVG"):
        with page.expect_download() as download:
            click_button(page, image_format)
        assert download.value.suggested_filename == f"trees_hand_step_1.{image_format.lower()}"
        paths[image_format] = download.value.path()
    assert {"Distances", "2.24", "Height"} <= set(
        ElementTree.parse(paths["SVG"]).getroot().itertext()
    )
    pixels = np.asarray(Image.open(paths["PNG"]).convert("RGBA"))
    assert pixels.shape[1] > 2000 and pixels[..., 3].min() == 255
    assert all(np.ptp(strip[..., 0]) > 100 for strip in np.array_split(pixels, 3, axis=1))


def test_keyboard_steps_player_and_copies_step_url(page, server):
    page.context.grant_permissions(["clipboard-read"])
    player = open_lesson(page, f"{server}/learn_rings?neighbours=12&step=5")
    player.focus()
    # Forward keeps the focus on the last step, where it has nothing more to do.
    for key in ["Tab"] * 4 + ["Enter", "Enter", "PageUp", "ArrowLeft"] + ["Tab"] * 4 + ["Enter"]:
        page.keyboard.press(key)
    expect(player.get_by_role("status")).to_contain_text("only on this computer")
    link = page.evaluate("navigator.clipboard.readText()")
    assert link == f"{server}/learn_rings?neighbours=12&step=4"
    expect(open_lesson(page, link)).to_contain_text("Step 4 of 6")


@pytest.mark.parametrize(("width", "height"), [(420, 800), (1366, 650)])
def test_small_window_shows_all_table_rows(page, server, width, height):
    page.set_viewport_size({"width": width, "height": height})
    sheet = open_lesson(page, f"{server}/learn_distances").locator(".player-sheet").first
    assert sheet.evaluate("sheet => sheet.scrollHeight <= sheet.clientHeight")


def test_lesson_navigation_stays_in_same_window(page, server):
    player = open_lesson(page, f"{server}/learn_trees")
    page.get_by_text("By hand", exact=True).click()
    expect(player.locator("td.marked")).to_have_text("1.00")
    page.get_by_text("Learn", exact=True).last.click()
    page.locator("a[href$=learn_soft]").click()
    expect(player).to_contain_text("At m = 2,")
    expect(player.locator(".heatmaplayer image")).to_be_visible()


def test_player_reports_plotly_load_timeout(page, server):
    page.clock.install()
    page.add_init_script("Object.defineProperty(window, 'Plotly', { get() {}, set() {} })")
    page.goto(f"{server}/learn_kmeans")
    expect(page.locator(".player")).to_be_visible()
    page.clock.fast_forward(20_000)
    expect(page.locator(".player-text")).to_contain_text("has not loaded")


def test_point_labels_stay_visible_on_every_step(page, server):
    player = open_lesson(page, f"{server}/learn_trees?part=hand")
    for _ in range(5):
        click_button(page, "Forward")
        point_labels = player.locator(".player-plot").first.locator(".textpoint text")
        expect(point_labels).to_have_text(list("ABCDEF"))
        expect(point_labels.first).to_be_visible()


def test_click_selects_a_placed_point_and_adds_one_beside_it(page, server):
    player = open_lesson(page, f"{server}/learn_dbscan?data=placed&points=2_2~5_5~8_3")
    points = player.locator(".scatterlayer").first.locator(".trace").nth(-2).locator(".point")
    box = points.nth(1).bounding_box()
    x, y = box["x"] + box["width"] / 2, box["y"] + box["height"] / 2
    page.mouse.click(x, y)
    expect(page).to_have_url(re.compile(r"probe=(5|4\.9)"))
    assert page.url.replace("%7E", "~").count("~") == 2
    page.mouse.click(x + 15, y)
    expect(page).to_have_url(re.compile(r"points=([\d._-]+(~|%7E)){3}[\d._-]+(&|$)"))


def test_page_down_steps_player_while_slider_has_focus(page, server):
    player = open_lesson(page, f"{server}/learn_rings")
    page.locator(".st-key-lesson_neighbours").get_by_role("slider").focus()
    page.keyboard.press("ArrowRight")
    expect(page).to_have_url(re.compile("neighbours=11"))
    page.keyboard.press("PageDown")
    expect(player).to_contain_text("Step 2 of 6")
    page.keyboard.press("PageDown")
    expect(player).to_contain_text("Step 3 of 6")
    assert page.url.endswith("neighbours=11")
