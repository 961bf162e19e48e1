"""The Images page: color quantization, segmentation and block quantization."""

import streamlit as st

from clusterlab.images import read_image
from clusterlab.ui import shell
from clusterlab.ui.other_data import images, page_layout
from clusterlab.ui.widgets.text import escape_markdown

shell.enter_page()

side, main = st.columns([1, 3.6], gap="medium")
with side:
    help_text = "PNG, JPEG or WebP, of up to 100 megapixels."
    page = page_layout.render_source_controls("picture", read_image, images.EXAMPLES, help_text)
    source_image = page.data
    st.caption("  \n".join(map(escape_markdown, source_image.notes)))

with main:
    size_text = "{:,} × {:,} pixels".format(*source_image.image.size)
    view = page_layout.render_heading(page, size_text, images.VIEWS, "picture_view")
    view(page)
