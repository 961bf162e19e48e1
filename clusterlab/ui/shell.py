"""The layout shared by all pages: menu, styles, progress bar and error messages."""

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from pathlib import Path

import streamlit as st

from clusterlab.runtime.errors import OUT_OF_MEMORY_MESSAGE, ClusterlabError
from clusterlab.runtime.paths import APP_ROOT
from clusterlab.tables.formats.decoding import user_language
from clusterlab.ui import state
from clusterlab.ui.assets import read_asset
from clusterlab.ui.server import identity, warm_up
from clusterlab.ui.server.page_run import manage_run
from clusterlab.ui.state import tabs
from clusterlab.ui.state.workspaces import SAVE_HINT
from clusterlab.ui.widgets import controls, downloads
from clusterlab.ui.widgets.text import escape_markdown

# The unnamed section has no submenu, so the workflow order is always visible.
MENU = {
    "": {
        "data": "Data",
        "prepare": "Prepare",
        "cluster": "Cluster",
        "understand": "Understand",
        "compare": "Compare",
        "export": "Export",
    },
    "Other data": {"images": "Images", "networks": "Networks"},
    "Learn": {
        "learn_clusters": "What is a cluster?",
        "learn_units": "Units and scaling",
        "learn_distances": "Distances",
        "learn_kmeans": "k-means, step by step",
        "learn_how_many": "How many clusters?",
        "learn_trees": "Trees of clusters",
        "learn_dbscan": "Density and DBSCAN",
        "learn_rings": "Rings and spectral clustering",
        "learn_soft": "Soft clusters",
        "learn_neighbours": "Nearest neighbours",
        "learn_case": "A case from start to finish",
    },
}

_is_inside_shell: ContextVar[bool] = ContextVar("inside_shell", default=False)


def enter_page() -> None:
    """Start the shell if it is not running. Every page calls this first.

    A first request for a page's URL bypasses `app.py`.
    """
    if not _is_inside_shell.get():
        run_app()
        st.stop()


def run_app() -> None:
    """Render the menu and the requested page."""
    # The default page has no URL path, so a hidden page redirects to /cluster.
    home = st.Page(_open_first_page, title="clusterlab", default=True, visibility="hidden")
    menu = {section: _build_pages(titles) for section, titles in MENU.items()}
    menu[""].append(home)
    page = st.navigation(menu, position="top")
    logo = read_asset("logo.svg")
    st.set_page_config(page_title=f"{page.title} · clusterlab", page_icon=logo, layout="wide")
    st.logo(logo)
    if reason := identity.get_close_reason():
        _render_closed_notice(reason)
        return
    if not identity.identify_tab():
        return
    controls.begin_run(page.url_path)
    user_language.set(st.context.locale)
    with st.container(key="shell"):
        _inject_assets(identity.build_identity_script(state.get_workspace().has_user_data))
    with st.container(key="page_heading"):
        # Lessons have a visible title. On other pages only screen readers need one.
        if page is not home and page.url_path not in MENU["Learn"]:
            st.title(page.title, anchor=False)
    # Always rendered, so that the page keeps its element index and its plots are not recreated.
    messages = st.container()
    token = _is_inside_shell.set(True)
    try:
        with manage_run(st.container(key="progress")), catch_errors():
            with messages:
                _render_messages(page.url_path not in MENU["Learn"])
            page.run()
        controls.end_run()
        tabs.refresh_other_tabs()
    finally:
        _is_inside_shell.reset(token)
        if page is not home:
            warm_up.first_page_rendered.set()


def _inject_assets(script: str) -> None:
    style = read_asset("shell.css") + read_asset("widgets/plots.css")
    script += read_asset("shell.js") + read_asset("widgets/plots.js")
    script += read_asset("widgets/print_layouts.js") + read_asset("widgets/slider_keys.js")
    st.html(f"<style>{style}</style><script>{script}</script>", unsafe_allow_javascript=True)


def _render_messages(shows_analysis: bool) -> None:
    workspace = state.get_workspace()
    if workspace.autosave is not None:
        workspace.history  # noqa: B018 (It brings the owner's work back, or says why not.)
        if workspace.autosave.last_error:
            st.warning(
                escape_markdown(f"Your work is not being saved. {workspace.autosave.last_error}")
            )
    if workspace.loss_message:
        st.warning(escape_markdown(workspace.loss_message))
    if error := controls.pop_pending_error():
        st.error(escape_markdown(error))
    if (stale_message := tabs.sync_revision()) and shows_analysis:
        st.info(stale_message)
    downloads.render_download_status()


def _render_closed_notice(reason: str) -> None:
    """Show `reason` without creating a workspace, which an idle tab would retain indefinitely."""
    st.warning(escape_markdown(f"Any work on this page is gone, because {reason}. {SAVE_HINT}"))
    st.html('<a href="" target="_self">Start again</a>')


@contextmanager
def catch_errors() -> Iterator[None]:
    """Show a ClusterlabError or MemoryError of the block as a message, and continue after it."""
    try:
        yield
    except ClusterlabError as error:
        st.error(escape_markdown(error))
    except MemoryError:
        st.error(OUT_OF_MEMORY_MESSAGE)


def render_page_link(page: str, label: str | None = None) -> None:
    """Render a link to `page`, a page name in `MENU`."""
    st.page_link(_get_page_path(page), label=f":primary[{label or f'Go to {page.title()} →'}]")


def switch_page(page: str) -> None:
    """End this run and open `page`, a page name in `MENU`."""
    st.switch_page(_get_page_path(page))


def _get_page_path(page: str) -> Path:
    return APP_ROOT / "pages" / f"{page}.py"


def _build_pages(titles: dict[str, str]) -> list[st.Page]:
    return [
        st.Page(_get_page_path(name), title=title, url_path=name) for name, title in titles.items()
    ]


def _open_first_page() -> None:
    switch_page("cluster")
