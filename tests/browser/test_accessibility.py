"""The main workflow with the keyboard only, and in a narrow window."""

import numpy as np
import pandas as pd
import pytest
from playwright.sync_api import expect

MAX_TAB_PRESSES = 150


def make_people_upload():
    centers = np.array([[10, 10], [30, 10], [20, 30]])[np.arange(60) % 3]
    values = (centers + np.random.default_rng(0).normal(size=(60, 2))).round(2)
    frame = pd.DataFrame(values, columns=["age", "spend"])
    content = frame.assign(name=[f"Person {index}" for index in range(60)]).to_csv(index=False)
    return {"name": "people.csv", "mimeType": "text/csv", "buffer": content.encode()}


def wait_until_idle(page):
    expect(page.get_by_test_id("stApp")).to_have_attribute("data-test-script-state", "notRunning")


def focus_with_tab(page, target):
    expect(target).to_be_attached()
    wait_until_idle(page)
    for _ in range(MAX_TAB_PRESSES):
        if target.evaluate("element => element === document.activeElement"):
            return
        page.keyboard.press("Tab")
    pytest.fail(f"Tab never reaches {target}")


def open_from_menu(page, title):
    link = page.get_by_role("link", name=title, exact=True)
    focus_with_tab(page, link)
    expect(link).to_have_css("outline-style", "solid")
    page.keyboard.press("Enter")
    expect(page).to_have_title(f"{title} · clusterlab")
    expect(page.get_by_role("heading", level=1)).to_have_text(title)


def select_option(page, key, option):
    focus_with_tab(page, page.locator(f".st-key-{key}").get_by_role("combobox"))
    page.keyboard.press("ControlOrMeta+a")
    page.keyboard.type(option)
    expect(page.get_by_role("option").first).to_contain_text(option)
    page.keyboard.press("Enter")


def press_button(page, label):
    focus_with_tab(page, page.get_by_role("button", name=label).last)
    page.keyboard.press("Enter")


def test_main_workflow_works_with_keyboard_only(page, server):
    page.goto(f"{server}/data")
    with page.expect_file_chooser() as chooser:
        focus_with_tab(
            page, page.get_by_test_id("stFileUploaderDropzone").get_by_role("button").last
        )
        page.keyboard.press("Enter")
    chooser.value.set_files(make_people_upload())
    expect(page.get_by_text("60 rows, 2 of 3 columns used")).to_be_visible()

    open_from_menu(page, "Cluster")
    select_option(page, "method", "Merging tree")
    expect(page.locator(".st-key-chart_dendrogram").first).to_be_visible()
    focus_with_tab(page, page.locator(".st-key-k").get_by_role("slider"))
    page.keyboard.press("ArrowRight")
    expect(page.locator("strong", has_text="4 clusters")).to_be_visible()
    press_button(page, "Cut at the clearest gap")
    expect(page.locator("strong", has_text="3 clusters")).to_be_visible()
    press_button(page, "Zoom left")
    expect(page.get_by_role("button", name="Whole tree")).to_be_visible()

    open_from_menu(page, "Understand")
    focus_with_tab(page, page.get_by_label("Name of cluster 2"))
    page.keyboard.type("Regulars\n")
    expect(page.locator(".st-key-chart_profile").first).to_contain_text("Regulars")
    focus_with_tab(page, page.get_by_role("radio", name="Clusters"))
    last_view = page.get_by_role("radio", name="Rules")
    views = page.get_by_role("radiogroup").filter(has=last_view).get_by_role("radio")
    for _ in range(views.count() - 1):
        page.keyboard.press("ArrowRight")
    expect(last_view).to_be_focused()

    open_from_menu(page, "Cluster")
    focus_with_tab(page, page.get_by_role("textbox", name="Find rows"))
    page.keyboard.type("Person 41\n")
    expect(page.locator(".st-key-selected")).to_contain_text("Person 41")

    open_from_menu(page, "Export")
    expect(page.get_by_label("spend", exact=True)).to_be_visible()
    with page.expect_download() as download:
        press_button(page, "CSV file")
    assert (pd.read_csv(download.value.path())["cluster name"] == "Regulars").sum() == 20


@pytest.mark.parametrize("width", [420, 800])
def test_narrow_window_shows_all_views_and_full_download_labels(page, server, width):
    page.set_viewport_size({"width": width, "height": 900})
    page.goto(f"{server}/understand")
    expect(page.get_by_role("radio", name="Rules")).to_be_in_viewport(ratio=0.99)
    page.goto(f"{server}/export")
    label = page.get_by_text("Save the analysis")
    assert label.evaluate("element => element.scrollWidth <= element.clientWidth")
