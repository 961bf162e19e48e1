from streamlit.testing.v1 import AppTest


def run_slow_page():
    import streamlit as st

    from clusterlab.runtime import progress
    from clusterlab.ui.server import page_run

    class FakeContainer:
        def empty(self):
            return self

        def progress(self, fraction, text):
            st.text(f"{fraction} {text}")

    now, original_clock = [0.0], page_run.monotonic
    page_run.monotonic = lambda: now[0]
    try:
        with page_run.manage_run(FakeContainer()), progress.track_stage("Fitting"):
            for seconds, fraction in ((0.1, 0.1), (0.3, 0.2), (0.5, 0.3), (0.51, 0.4), (1, 0.5)):
                now[0] = seconds
                progress.report_progress(fraction)
    finally:
        page_run.monotonic = original_clock


def test_progress_bar_is_delayed_and_throttled():
    app = AppTest.from_function(run_slow_page, default_timeout=60).run()
    assert [text.value for text in app.text] == ["0.3 Fitting…", "0.5 Fitting…"]
