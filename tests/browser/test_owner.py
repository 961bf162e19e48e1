"""The owner's identity and autosave in Chromium, across tabs, restarts and other local servers."""

import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import urlsplit

from playwright.sync_api import expect

from clusterlab.ui.state import recent

SHOP_CSV = b"age,spend\n" + b"".join(b"%.1f,%.1f\n" % (n % 3 * 9 + n / 7, n / 3) for n in range(30))


@contextmanager
def run_other_server():
    """Yield the URL of another local program, and the list of Cookie headers that it receives."""
    cookies = []

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            cookies.append(self.headers.get("Cookie", ""))
            self.send_error(404)

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield f"http://127.0.0.1:{server.server_port}", cookies
        server.shutdown()


def open_data_page(page, url):
    page.goto(urlsplit(url)._replace(path="/data").geturl())
    expect(page.get_by_text("Or an example")).to_be_visible()


def upload_table(page, name):
    file = {"name": name, "mimeType": "text/csv", "buffer": SHOP_CSV}
    page.locator("input[type=file]").set_input_files(file)
    expect(page.locator("strong", has_text=name)).to_be_visible()


def wait_until_saved(page, directory, titles):
    for _ in range(600):
        if [entry.title for entry in recent.list_entries(directory / "work")] == titles:
            return
        page.wait_for_timeout(100)
    raise AssertionError(f"The saved entries never became {titles}.")


def test_owner_is_recognized_without_a_cookie_and_loses_no_work(page, start_server, tmp_path):
    options, context = {"owned": True, "CLUSTERLAB_DATA_DIR": str(tmp_path)}, page.context
    with start_server(**options) as owner_url:
        base_url = owner_url.partition("?")[0]
        released_cookie = {"name": "clusterlab_owner", "value": "ab" * 32, "url": base_url}
        context.add_cookies([released_cookie])
        open_data_page(page, owner_url)
        upload_table(page, "mine.csv")
        wait_until_saved(page, tmp_path, ["mine.csv"])

        other_tab, port = context.new_page(), urlsplit(base_url).port
        with run_other_server() as (other_url, cookies):
            other_tab.goto(other_url)
            assert other_tab.evaluate("localStorage.length") == 0
        received = dict(cookie.split("=", 1) for cookie in cookies[0].split("; "))
        assert received.keys() - {"_streamlit_xsrf"} == {f"clusterlab_{port}_used"}
        open_data_page(other_tab, base_url)
        expect(other_tab.locator("strong", has_text="mine.csv")).to_be_visible()
        other_tab.close()

        # A file in place of the directory makes every write fail, even for an administrator.
        (tmp_path / "work").rename(tmp_path / "moved")
        (tmp_path / "work").touch()
        upload_table(page, "later.csv")
        expect(page.get_by_text("Your work is not being saved")).to_be_visible()
        (tmp_path / "work").unlink()
        (tmp_path / "moved").rename(tmp_path / "work")
        expect(page.get_by_text("Your work is not being saved")).to_have_count(0)
        wait_until_saved(page, tmp_path, ["later.csv", "mine.csv"])
        page.goto("about:blank")

    with start_server(port=port, **options):
        open_data_page(page, base_url)
        expect(page.locator("strong", has_text="later.csv")).to_be_visible()
        for label, expected_titles in ("Keep", ["later.csv", "mine.csv"]), ("Delete", []):
            page.get_by_role("button", name="Forget all").click()
            page.get_by_role("dialog").get_by_role("button", name=label).click()
            expect(page.get_by_role("dialog")).to_have_count(0)
            wait_until_saved(page, tmp_path, expected_titles)


def test_refused_paste_stays_in_the_box(page, server):
    open_data_page(page, server)
    page.get_by_role("button", name="Paste cells").click()
    box = page.get_by_role("textbox", name="Paste cells from a spreadsheet")
    box.fill("age\tspend")
    page.get_by_role("button", name="Use these cells").click()
    expect(page.get_by_text("was not opened")).to_be_visible()
    expect(box).to_have_value("age\tspend")
    box.fill(SHOP_CSV.decode())
    page.get_by_role("button", name="Use these cells").click()
    expect(page.get_by_text("30 rows")).to_be_visible()
    expect(box).to_have_value("")
