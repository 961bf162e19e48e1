"""Source controls, state and heading shared by the Images and Networks pages."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, NamedTuple

import streamlit as st

from clusterlab.runtime.errors import ClusterlabError, UnlikelyFileError, WrongPageError
from clusterlab.runtime.paths import DATASETS
from clusterlab.ui import shell, state
from clusterlab.ui.data.sources import PendingUpload
from clusterlab.ui.server.sessions import Sized
from clusterlab.ui.state import Upload, Workspace, tabs
from clusterlab.ui.state.media import MediaState
from clusterlab.ui.widgets import controls, undo
from clusterlab.ui.widgets.text import escape_markdown

type Binding = tuple[Any, controls.ChangeCallback, str]
"""The value, callback and key that the functions of `controls` take."""


class ExampleInfo(NamedTuple):
    title: str
    description: str


@dataclass(frozen=True, eq=False)
class PageState[Data: Sized]:
    """The current state of a page, with its decoded file."""

    media: MediaState
    data: Data

    @property
    def cell_count(self) -> int:
        return self.data.cell_count

    def get_binding(self, key: str, default: Any, description: str) -> Binding:
        """Bind a setting. A change is one undo step, labeled "Undo" and `description`."""

        def change_setting(value: Any, workspace: Workspace) -> None:
            media = workspace.get_media(self.media)
            if media.id == self.media.id and value != media.settings.get(key, default):
                settings = {**media.settings, key: value}
                workspace.push_media(replace(media, settings=settings), description)

        def handle_change(value: Any) -> None:
            tabs.apply_change(partial(change_setting, value))

        return self.media.settings.get(key, default), handle_change, key

    def get_view_binding(self, key: str, default: Any) -> Binding:
        """Bind a display option, which is not an undo step."""
        return self.media.views.get(key, default), partial(self.media.views.__setitem__, key), key


def render_source_controls[Data: Sized](
    kind: str, read: Callable[[Any, str], Data], examples: Mapping[str, ExampleInfo], help_text: str
) -> PageState[Data]:
    """Render the uploader and `examples` (files in `datasets`). A read error keeps the state."""
    workspace, queue_key = state.get_workspace(), f"unread {kind}"
    page_data, previous_message = workspace.page_data, workspace.loss_message

    def create_example_state(file: str) -> MediaState:
        return MediaState(kind, examples[file].title, example=file)

    def open_example(file: str | None) -> None:
        if file is not None:
            _open_media(create_example_state(file))

    default = create_example_state(next(iter(examples)))
    workspace.get_media(default)
    if workspace.loss_message != previous_message:
        st.rerun()  # The autosaved state was damaged, and the shell shows that message.
    for key in "unread", "misplaced":  # Another page redirected an upload to this one.
        if page_data.get(key) is not None and page_data[key].page == controls.get_current_page():
            page_data[queue_key] = page_data.pop(key).upload
    # The upload is read in the page run, which can show progress and be canceled.
    controls.render_uploader(
        f"Your own {kind}", partial(page_data.__setitem__, queue_key), help_text
    )
    if (upload := page_data.get(queue_key)) is not None:
        with shell.catch_errors():
            _open_upload(kind, upload, read)
        page_data.pop(queue_key, None)
    media = workspace.get_media(default)
    titles = {file: example.title for file, example in examples.items()}
    # A nullable selectbox has a clear button, which would have no effect here.
    kwargs: dict[str, Any] = {} if media.example else {"index": None, "placeholder": "Choose one"}
    controls.render_selectbox("Or an example", titles, media.example, open_example, kind, **kwargs)
    if media.example is not None:
        st.caption(escape_markdown(examples[media.example].description))
    return _decode_media(media, partial(_read_accepted_file, read))


def _read_accepted_file[Data](read: Callable[[Any, str], Data], source: Any, name: str) -> Data:
    """Read a file that the user has opened on this page, even if it suits another page better."""
    try:
        return read(source, name)
    except UnlikelyFileError as error:
        return error.read_anyway()


def _open_media(media: MediaState) -> None:
    tabs.apply_change(lambda workspace: workspace.open_media(media))


def _open_upload(kind: str, upload: Upload, read: Callable[[Any, str], Sized]) -> None:
    """Make `upload` current if it can be read. Otherwise show the error."""
    media = MediaState(kind, upload.name, upload)
    try:
        _decode_media(media, read)
    except ClusterlabError as error:
        st.error(f"**{escape_markdown(upload.name)}** was not opened. {escape_markdown(error)}")
        if isinstance(error, UnlikelyFileError):
            st.button(error.action, on_click=controls.wrap_callback(partial(_open_media, media)))
        other_pages = error.pages if isinstance(error, WrongPageError) else ()
        for other_page in other_pages:
            shell.render_page_link(other_page)
        if len(other_pages) == 1:
            pending = PendingUpload(upload, str(error), page=other_pages[0])
            state.get_workspace().page_data["misplaced"] = pending
    else:
        _open_media(media)


def _decode_media[Data: Sized](
    media: MediaState, read: Callable[[Any, str], Data]
) -> PageState[Data]:
    """Return `media` with its decoded file. The workspace caches one for each kind."""
    page_data = state.get_workspace().page_data
    cached = page_data.get(media.kind)
    if cached is not None and cached.media.id == media.id:
        data = cached.data
    else:
        source = media.upload.data if media.upload else DATASETS / str(media.example)
        data = read(source, media.title)
    page = page_data[media.kind] = PageState(media, data)
    return page


def render_heading[View](
    page: PageState[Any], size_text: str, views: Mapping[str, View], key: str
) -> View:
    """Render the data's name, `size_text`, undo, redo and `views`. Return the selected view."""
    title, callback, _ = page.get_view_binding(key, next(iter(views)))
    with st.container(horizontal=True, vertical_alignment="center"):
        st.markdown(
            f"**{escape_markdown(page.data.name)}** &nbsp; :gray[{size_text}]", width="stretch"
        )
        undo.render_undo_buttons()
        titles = {name: name for name in views}
        controls.render_segmented_control(
            "View", titles, title, callback, key, label_visibility="collapsed"
        )
    return views[title]
