"""State persistence in a browser: two tabs, cleared inputs and a crash."""

from playwright.sync_api import expect

from clusterlab.ui.state import recent
from tests.browser.driver import (
    READ_CONTROLS_SCRIPT,
    Tab,
    assert_equal,
    read_saved_state,
    wait_until,
)


def test_change_in_one_tab_updates_other_tab(page, owned_server):
    first_tab = Tab(page.context, owned_server.owner_url)
    first_tab.upload_table("three.csv")
    first_tab.navigate_to("Export")
    second_tab = Tab(page.context, owned_server.base_url)
    second_tab.upload_table("four.csv", 4)
    first_tab.expect_text("changed in another tab")
    first_tab.expect_text("four.csv")
    first_tab.wait_until_idle()
    assert first_tab.download_csv("CSV file")["cluster"].max() == 4


def test_cleared_inputs_typed_dates_and_lesson_controls_match_state(page, owned_server):
    tab = Tab(page.context, owned_server.owner_url)
    tab.upload_table("dates.csv")
    tab.navigate_to("Prepare")
    tab.open_panel("Use only some rows")
    tab.select_option("new_filter", "joined")
    tab.get_control("day_high_0").get_by_role("spinbutton").first.click()
    tab.page.keyboard.type("20240130")
    tab.page.keyboard.press("Enter")
    tab.expect_text("kept 30 of 60")

    tab.navigate_to("Export")
    tab.enter_text("case_age", "")
    expect(tab.get_control("case_age").locator("input")).to_have_value("")
    tab.navigate_to("Cluster")
    tab.click_button("More settings")
    tab.enter_text("exact_k", "5")
    tab.enter_text("exact_k", "")
    tab.expect_text("chosen for you")

    tab.run_action(lambda: tab.page.goto(owned_server.base_url + "learn_kmeans?data=table"))
    expect(tab.get_control("lesson_data").locator("input")).to_have_value("Two columns of my table")
    tab.wait_until_idle()
    tab.run_action(tab.page.get_by_role("link", name="Next:").click)
    expect(tab.page.get_by_role("link", name="Next: Trees of clusters")).to_be_visible()
    expect(tab.get_control("lesson_data").locator("input")).to_be_visible()
    controls_before_reload = tab.page.evaluate(READ_CONTROLS_SCRIPT)
    tab.page.reload()
    wait_until(
        lambda: assert_equal(tab.page.evaluate(READ_CONTROLS_SCRIPT), controls_before_reload)
    )


def test_crash_restores_owner_session_and_notifies_guest(page, browser, owned_server):
    with browser.new_context() as guest_context:
        owner, guest = (
            Tab(page.context, owned_server.owner_url),
            Tab(guest_context, owned_server.base_url),
        )
        owner.upload_table("mine.csv")
        owner.navigate_to("Understand")
        owner.enter_text("name_1", "Regulars")
        guest.upload_table("theirs.csv")
        guest.expect_text("Work in this browser is not saved")
        wait_until(
            lambda: assert_equal(
                read_saved_state(owned_server.directory).analysis.names[0], "Regulars"
            )
        )
        owned_server.kill()
        owned_server.restart()
        guest.expect_text("Your earlier work is gone, because clusterlab was restarted")
        expect(guest.page.get_by_text("mine.csv")).to_have_count(0)
        expect(owner.get_button("undo")).to_be_disabled()
        expect(owner.get_control("name_1").locator("input")).to_have_value("Regulars")
        owner.navigate_to("Export")
        assert "Regulars" in set(owner.download_csv("CSV file")["cluster name"])
    assert "theirs.csv" not in [
        entry.title for entry in recent.list_entries(owned_server.directory / "work")
    ]
