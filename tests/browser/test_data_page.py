"""The column list and the controls that override inferred settings, in Chromium."""

import re

from playwright.sync_api import expect

HTML_INJECTION_HEADER = "<img src=x onerror=alert(1)> size"
SHOPS_CSV = f"""Город;{HTML_INJECTION_HEADER};Цена;Балл
Москва;S;1,5;1
Тверь;L;2,5;99
Омск;M;4;3
Сочи;S;8;99
Уфа;L;3;2
Чита;M;1;2
Итого;;20;
""".encode("cp1251")


def test_user_can_override_encoding_kinds_and_roles(page, server):
    page.goto(f"{server}/data")
    expect(page.get_by_label("Role of species")).to_have_value("describe")
    file = {"name": "shops.csv", "mimeType": "text/csv", "buffer": SHOPS_CSV}
    page.locator("input[type=file]").set_input_files(file)
    page.get_by_role("button", name="as a value").click()
    expect(page.locator(".columns-values", has_text="1 to 99")).to_be_visible()
    page.get_by_role("button", name="Choose the spelling").click()
    page.get_by_role("button", name=re.compile(r"^Город;.* \(Cyrillic\)")).click()
    expect(page.get_by_role("row", name="Балл")).to_contain_text("1 to 99")

    kind_select = page.get_by_label(f"Kind of {HTML_INJECTION_HEADER}")
    kind_select.select_option("Number")
    expect(page.get_by_text("no value would be left")).to_be_visible()
    expect(kind_select).to_have_value("category")
    kind_select.select_option("Ordered scale")
    page.get_by_label("Move S before").click()
    expect(page.locator(".columns-values", has_text="L to M")).to_be_visible()
    expect(page.locator(".columns img")).to_have_count(0)

    page.get_by_label("Select all: Measurements").check()
    page.get_by_label("Role of the selected columns").select_option("Ignored")
    expect(page.get_by_text("0 of 4 columns used")).to_be_visible()
    page.get_by_role("button", name="Undo the change to 3 columns").click()
    expect(page.get_by_label("Role of Цена")).to_have_value("cluster")


def test_csv_encoding_follows_browser_language(browser, server):
    with browser.new_context(locale="ru-RU") as context:
        page = context.new_page()
        page.goto(f"{server}/data")
        file = {"name": "shops.csv", "mimeType": "text/csv", "buffer": SHOPS_CSV}
        page.locator("input[type=file]").set_input_files(file, timeout=180_000)
        expect(page.get_by_label("Role of Цена")).to_be_visible()
