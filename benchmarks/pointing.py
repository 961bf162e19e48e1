"""Latency of pointing at the Cluster page's plot, measured inside Chromium.

    python benchmarks/pointing.py gestures [ROWSxCOLUMNS ...]
    python benchmarks/pointing.py k [ROWS ...]

`gestures` times a click and a lasso from the button's release to the painted highlight and to the
painted side panel, then a move and a refit from their click to the painted plot. `k` times a move
of k from the key press to the painted points and to the text. Each is a median, on simulated rows.
"""

import argparse
from collections.abc import Callable
from functools import partial
from statistics import median

from browser import launch_chromium, open_page, select_method, upload_table, wait_until_idle
from playwright.sync_api import Page
from serving import run_server

_REPEAT_COUNT = 5
_SIGNALS = {
    "highlight": "document.querySelector('.point-layer').dataset.selectionVersion",
    "colors": "document.querySelector('.point-layer').dataset.styles",
    "panel": """document.querySelector('.st-key-side_view :is(.row-explanation, ul)')?.textContent
        ?? window.signals?.panel""",
    "headline": "document.querySelector('.st-key-answer strong')?.textContent",
}
_START_TIMERS_JS = """([eventType, expressions]) => {
    const readers = Object.entries(expressions).map(([name, code]) => [name, () => eval(code)]);
    window.signals = null;
    window.signals = Object.fromEntries(readers.map(([name, read]) => [name, read()]));
    window.timings = {};
    document.addEventListener(eventType, ({ timeStamp }) => {
        const poll = () => {
            const changed = readers.filter(([name, read]) => read() !== window.signals[name]);
            // A task that is queued in an animation frame runs after that frame's paint.
            setTimeout(() => {
                for (const [name] of changed) timings[name] ??= performance.now() - timeStamp;
            });
            if (changed.length < readers.length) requestAnimationFrame(poll);
        };
        requestAnimationFrame(poll);
    }, { capture: true, once: true });
}"""
_LOCATE_POINT_JS = """(index) => {
    const { layer } = document.querySelector('.js-plotly-plot').livePlot;
    const { left, top } = layer.canvas.getBoundingClientRect();
    return [left + layer.pixelX[index], top + layer.pixelY[index]];
}"""


def time_action(
    page: Page, event_type: str, action: Callable[[], None], *signals: str
) -> dict[str, float]:
    """Return the seconds from the first `event_type` of `action` until each signal has changed."""
    page.evaluate(_START_TIMERS_JS, [event_type, {name: _SIGNALS[name] for name in signals}])
    action()
    page.wait_for_function(f"Object.keys(timings).length === {len(signals)}")
    timings = page.evaluate("timings")
    wait_until_idle(page)
    return {name: timings[name] / 1000 for name in signals}


def print_medians(title: str, timings: list[dict[str, float]]) -> None:
    parts = (f"{name} {median(item[name] for item in timings):.3f} s" for name in timings[0])
    print(f"{title}: {', '.join(parts)}", flush=True)


def open_cluster_page(page: Page, address: str, row_count: int, column_count: int) -> None:
    upload_table(page, address, row_count, column_count)
    page.goto(f"http://{address}/cluster")
    select_method(page, "kmeans")
    wait_until_idle(page)
    point_count = int(page.locator(".point-layer").get_attribute("data-point-count") or 0)
    print(f"{row_count:,} x {column_count}, {point_count:,} points drawn")


def drag_lasso(page: Page, x: float, y: float) -> None:
    page.mouse.move(x - 40, y - 40)
    page.mouse.down()
    for dx, dy in (40, -40), (40, 40), (-40, 40):
        page.mouse.move(x + dx, y + dy, steps=4)
    page.mouse.up()


def time_gestures(page: Page, address: str, size: str) -> None:
    row_count, column_count = map(int, size.split("x"))
    open_cluster_page(page, address, row_count, column_count)
    indices = range(1, row_count, row_count // _REPEAT_COUNT)
    points = [page.evaluate(_LOCATE_POINT_JS, index) for index in indices]
    for title, gesture in ("Click", page.mouse.click), ("Lasso", partial(drag_lasso, page)):
        timings = [
            time_action(page, "pointerup", partial(gesture, *point), "highlight", "panel")
            for point in points
        ]
        print_medians(title, timings)
    moves, refits = [], []
    for point in points[:3]:
        time_action(page, "pointerup", partial(drag_lasso, page, point[0] + 25, point[1]), "panel")
        page.get_by_role("button", name="Move to").click()
        menu_item = page.get_by_role("menuitem", name="A new cluster")
        moves.append(time_action(page, "pointerup", menu_item.click, "colors"))
        learn_button = page.locator(".st-key-learn").get_by_role("button").first
        refits.append(time_action(page, "pointerup", learn_button.click, "colors"))
    print_medians("Move", moves)
    print_medians("Learn", refits)


def time_k(page: Page, address: str, size: str) -> None:
    open_cluster_page(page, address, int(size), 10)
    page.get_by_role("slider").first.focus()
    press_key = partial(page.keyboard.press, "ArrowRight")
    timings = [
        time_action(page, "keydown", press_key, "colors", "headline") for _ in range(_REPEAT_COUNT)
    ]
    print_medians("Move of k", timings)


def main() -> None:
    benchmarks = {"gestures": (time_gestures, ["100000x20"]), "k": (time_k, ["1000", "20000"])}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("part", choices=benchmarks)
    parser.add_argument("sizes", nargs="*")
    options = parser.parse_args()
    run_benchmark, default_sizes = benchmarks[options.part]
    with launch_chromium() as browser:
        for size in options.sizes or default_sizes:
            with run_server() as server, open_page(browser) as page:
                page.set_default_timeout(300_000)
                run_benchmark(page, server.address, size)


if __name__ == "__main__":
    main()
