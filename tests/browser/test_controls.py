"""Held keys, uncommitted text, lost connections and shortcuts, in Chromium."""

import re

from playwright.sync_api import expect

from tests.browser.driver import Tab

RECORD_SOCKET_SCRIPT = """window.WebSocket = class extends WebSocket {
  constructor(...parameters) { super(...parameters); window.lastSocket = this; }
}"""


def test_held_arrow_key_keeps_connection_and_headline_agrees(page, server):
    tab, errors = Tab(page.context, server), []
    tab.page.on("console", lambda message: message.type == "error" and errors.append(message.text))
    tab.navigate_to("Cluster")
    tab.select_option("method", "k-means")
    (slider := tab.get_control("k").get_by_role("slider")).focus()
    tab.hold_key("ArrowRight", 20)
    tab.hold_key("ArrowLeft", 9)
    expect(tab.get_control("answer")).to_contain_text("6 clusters")
    tab.wait_until_idle()
    expect(slider).to_have_value("6")
    assert tab.download_csv("Download")["cluster"].max() == 6
    assert not errors


def test_page_recovers_with_its_work_after_fatal_connection_error(page, server):
    page.context.add_init_script(RECORD_SOCKET_SCRIPT)
    tab = Tab(page.context, server)
    tab.upload_table("mine.csv")
    with tab.page.expect_event("load"):
        # Streamlit treats a text frame as fatal, and does not reconnect.
        tab.page.evaluate("lastSocket.dispatchEvent(new MessageEvent('message', { data: '' }))")
    tab.expect_text("mine.csv")
    tab.wait_until_idle()
    tab.navigate_to("Cluster")
    tab.expect_text("3 clusters")


def test_download_uses_text_typed_without_enter(page, server):
    def download_worksheets(label, value):
        tab.page.get_by_role("spinbutton", name=label, exact=True).fill(value)
        with tab.page.expect_download() as download:
            tab.page.get_by_role("button", name="Worksheets").click()
        html = download.value.path().read_text(encoding="utf-8")
        return download.value.suggested_filename, len(set(re.findall(r"(?i)version (\d+)", html)))

    tab = Tab(page.context, server)
    tab.run_action(lambda: tab.page.goto(f"{server}/learn_kmeans?part=hand"))
    tab.open_panel("For teachers")
    assert download_worksheets("Students", "3") == ("set_1.html", 3)
    assert download_worksheets("Set", "7") == ("set_7.html", 3)


def test_undo_and_redo_stay_in_position_and_have_shortcuts(page, server):
    def get_positions():
        return [tab.get_button(key).bounding_box() for key in ("undo", "redo")]

    tab = Tab(page.context, server)
    positions = get_positions()
    tab.upload_table("a table with a rather long name.csv")
    tab.navigate_to("Understand")
    name_input = tab.get_control("name_1").locator("input")
    suggested_name = name_input.input_value()
    tab.enter_text("name_1", "Regulars")
    assert get_positions() == positions

    name_input.press_sequentially("x")
    name_input.press("Control+z")  # Only the typing is undone.
    expect(name_input).to_have_value("Regulars")
    name_input.blur()
    for shortcut, expected_name in ("Control+z", suggested_name), ("Control+Shift+z", "Regulars"):
        tab.run_action(lambda shortcut=shortcut: tab.page.keyboard.press(shortcut))
        expect(name_input).to_have_value(expected_name)
        assert get_positions() == positions


def test_role_reached_by_keys_is_applied_once_or_abandoned(page, server):
    tab = Tab(page.context, server)
    (select := tab.page.get_by_label("Role of species")).focus()
    tab.hold_key("ArrowDown", 2)
    select.press("Escape")
    expect(select).to_have_value("describe")
    tab.hold_key("ArrowDown", 4)
    tab.run_action(lambda: select.press("Enter"))
    expect(select).to_have_value("ignore")
    tab.run_action(tab.get_button("undo").click)
    expect(select).to_have_value("describe")
    expect(tab.get_button("undo")).to_be_disabled()
