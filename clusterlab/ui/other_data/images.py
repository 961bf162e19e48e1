"""The three views of the Images page. They show previews; only downloads are full size."""

import math
from collections.abc import Callable, Sequence
from functools import partial

import pandas as pd
import streamlit as st
from PIL import Image
from streamlit.delta_generator import DeltaGenerator

from clusterlab.export.spreadsheets import serialize_csv
from clusterlab.figures.images import plot_palette, plot_rate_distortion
from clusterlab.images import (
    BlockCode,
    Quantized,
    SourceImage,
    quantize_blocks,
    quantize_image,
    segment_image,
)
from clusterlab.images.blocks import BLOCK, ENTRIES, MAX_MEASURED_PIXELS
from clusterlab.images.colors import COLORS
from clusterlab.images.rendering import encode_png
from clusterlab.images.segments import POSITION, SEGMENTS
from clusterlab.methods.declaration import Parameter
from clusterlab.runtime.formatting import format_count
from clusterlab.ui.other_data.page_layout import ExampleInfo, PageState
from clusterlab.ui.widgets import charts, controls
from clusterlab.ui.widgets.downloads import render_download_button

EXAMPLES = {
    "photo_coffee.jpg": ExampleInfo(
        "A cup of coffee", "Photo by Rachel Michetti, courtesy of Pikolo Espresso Bar (CC0)."
    ),
    "photo_cat.png": ExampleInfo("A cat", "Photo by Stefan van der Walt (CC0)."),
}
_COLOR_STEPS = (*range(1, 17), 20, 24, 28, 32, 48, 64, 96, 128, 192, 256)
_ENTRY_STEPS = tuple(2**bits for bits in range(1, 9))
_PREVIEW_HEIGHT = 320
_MAX_AUTO_ENCODE_PIXELS = 1_500_000
"""Above this pixel count, encoding the PNG on every slider change is too slow."""
_PSNR_HELP = (
    "PSNR compares the pixels with the original's. Above 35 dB the difference is hard to see."
)


def render_colors(page: PageState[SourceImage]) -> None:
    source_image = page.data
    with _create_toolbar():
        k = _render_parameter_slider(page, COLORS, _COLOR_STEPS)
        result = source_image.cache.get_or_compute(
            ("colours", k), lambda: quantize_image(source_image, k)
        )
        _render_downloads(
            source_image, result.to_png, f"_{len(result.palette)}_colours", result.table
        )
    with st.container(horizontal=True, vertical_alignment="center"):
        colors_text = format_count(len(result.palette), "colour")
        summary = (
            f"**{colors_text}** in place of {result.original_color_count:,}: "
            f"{_format_psnr(result.psnr)}."
        )
        st.markdown(summary, help=_PSNR_HELP)
        size_placeholder = st.empty()
    _render_image_pair(
        source_image,
        source_image.preview,
        result.render_image(source_image.preview),
        f"In {colors_text}",
    )
    charts.render_chart(plot_palette(result.table), "palette", height=150)
    _render_file_sizes(page, result, size_placeholder)


def render_segments(page: PageState[SourceImage]) -> None:
    source_image, key = page.data, "segments_shown"
    with _create_toolbar():
        k = _render_parameter_slider(page, SEGMENTS, range(2, 25), width=190)
        binding = page.get_binding(POSITION.name, POSITION.default, f"“{POSITION.title}”")
        controls.render_slider(
            POSITION.title, (0, 1), *binding, step=0.05, help=POSITION.help, width=190
        )
        fit = partial(segment_image, source_image, k, position=binding[0])
        result = source_image.cache.get_or_compute(("segments", k, binding[0]), fit)
        segment_count = len(result.palette)
        titles = {0: "All segments"} | {
            number: f"Segment {number}" for number in range(1, segment_count + 1)
        }
        selected_segment, callback, _ = page.get_view_binding(key, 0)
        selected_segment = selected_segment if selected_segment in titles else 0
        controls.render_selectbox("Show", titles, selected_segment, callback, key, width=150)
        draw = (
            partial(result.extract_segment, segment=selected_segment)
            if selected_segment
            else result.render_image
        )
        suffix = f"_segment_{selected_segment}" if selected_segment else "_segments"
        _render_downloads(
            source_image,
            lambda: encode_png(draw(source_image.image), source_image.icc_profile),
            suffix,
            result.table,
        )
    coverage_text = (
        f"segment {selected_segment or 1} covers {result.shares[max(selected_segment - 1, 0)]:.0%} "
        "of the picture"
    )
    st.markdown(
        f"**{format_count(segment_count, 'segment')}** of like colour and place; {coverage_text}."
    )
    title = (
        f"Segment {selected_segment} alone"
        if selected_segment
        else "Each segment in its mean colour"
    )
    _render_image_pair(
        source_image,
        result.render_outlines(source_image.preview),
        draw(source_image.preview),
        title,
        "Outlines",
    )
    charts.render_chart(plot_palette(result.table), "segments", height=150)


def render_blocks(page: PageState[SourceImage]) -> None:
    source_image = page.data
    with _create_toolbar():
        k = _render_parameter_slider(page, ENTRIES, _ENTRY_STEPS)
        block_size, callback, key = page.get_binding(BLOCK.name, BLOCK.default, f"“{BLOCK.title}”")
        size_titles = {size: f"{size} × {size}" for size in (2, 4, 8)}
        controls.render_segmented_control(
            BLOCK.title, size_titles, block_size, callback, key, help=BLOCK.help
        )

        def get_block_code(entries: int) -> BlockCode:
            fit = partial(quantize_blocks, source_image, entries, block=block_size)
            return source_image.cache.get_or_compute(("blocks", entries, block_size), fit)

        result = get_block_code(k)
        render_download_button(
            "Picture", result.to_png, source_image.name, "_blocks.png", type="primary"
        )
    raw_size_text = _format_bytes(3 * source_image.pixel_count)
    sample_text = " on a sample of blocks" if source_image.pixel_count > MAX_MEASURED_PIXELS else ""
    st.markdown(
        f"**{format_count(len(result.codebook), 'different block')}**: "
        f"{_format_psnr(result.psnr)}{sample_text}. "
        f"The code takes **{_format_bytes(result.encoded_size)}**, "
        f"the bare pixels {raw_size_text}.",
        help=f"{_PSNR_HELP} The code is the codebook, and each block's number in it.",
    )
    detail = result.crop_center()
    title = "Original" if detail.size == source_image.image.size else "The middle of the original"
    _render_image_pair(
        source_image, detail, result.render_image(detail), "Rebuilt from the codebook", title
    )
    left, right = st.columns(2)
    left.image(
        encode_png(result.render_codebook(16 if k <= 64 else 32)),
        "The codebook",
        output_format="PNG",
    )
    with right:
        charts.render_chart(
            plot_rate_distortion(list(map(get_block_code, _ENTRY_STEPS)), result),
            "sizes",
            height=165,
        )


VIEWS: dict[str, Callable[[PageState[SourceImage]], None]] = {
    "Fewer colours": render_colors,
    "Segments": render_segments,
    "Blocks": render_blocks,
}


def _create_toolbar() -> DeltaGenerator:
    return st.container(horizontal=True, vertical_alignment="bottom", gap="medium")


def _render_parameter_slider(
    page: PageState[SourceImage], parameter: Parameter, steps: Sequence[int], width: int = 420
) -> int:
    binding = page.get_binding(parameter.name, parameter.default, f"“{parameter.title}”")
    controls.render_select_slider(
        parameter.title, steps, *binding, help=parameter.help, width=width
    )
    return int(binding[0])


def _render_downloads(
    source_image: SourceImage, build_png: Callable[[], bytes], suffix: str, table: pd.DataFrame
) -> None:
    with st.container(horizontal=True, width="content"):
        help_text = "A PNG file at full size, without the place, date or camera."
        render_download_button(
            "Picture", build_png, source_image.name, f"{suffix}.png", type="primary", help=help_text
        )
        help_text = "The hex codes and shares, as CSV."
        render_download_button(
            "Palette",
            partial(serialize_csv, table),
            source_image.name,
            "_palette.csv",
            help=help_text,
        )


def _render_image_pair(
    source_image: SourceImage,
    before: Image.Image,
    after: Image.Image,
    after_title: str,
    before_title: str = "Original",
) -> None:
    width = max(round(_PREVIEW_HEIGHT * before.width / before.height), 120)
    zoom = max(min(_PREVIEW_HEIGHT // before.height, 2 * _PREVIEW_HEIGHT // before.width), 1)
    for column, image, caption in zip(
        st.columns(2), (before, after), (before_title, after_title), strict=True
    ):
        # Enlarged here, because a browser would blur an icon.
        enlarged = image.resize((image.width * zoom, image.height * zoom), Image.Resampling.NEAREST)
        frame = column.container(horizontal_alignment="center").container(width=min(width, 1200))
        data = encode_png(enlarged, source_image.icc_profile, compress_level=1)
        frame.image(data, caption, width="stretch", output_format="PNG")


def _render_file_sizes(
    page: PageState[SourceImage], result: Quantized, placeholder: DeltaGenerator
) -> None:
    source_image, key = page.data, ("file size", result.palette.tobytes())
    is_slow = source_image.pixel_count > _MAX_AUTO_ENCODE_PIXELS and key not in source_image.cache
    if is_slow and not placeholder.button(
        ":primary[Work out the size of its file]", type="tertiary"
    ):
        return
    byte_count = source_image.cache.get_or_compute(key, lambda: len(result.to_png()))
    original_text = (
        f"; the original is {_format_bytes(source_image.file_size)}"
        if source_image.file_size
        else ""
    )
    placeholder.markdown(f"As a PNG file it is **{_format_bytes(byte_count)}**{original_text}.")


def _format_psnr(psnr: float) -> str:
    return "an exact copy" if math.isinf(psnr) else f"PSNR **{psnr:.1f} dB**"


def _format_bytes(byte_count: int) -> str:
    if byte_count < 10_000:
        return format_count(byte_count, "byte")
    return f"{byte_count / 1e3:.0f} kB" if byte_count < 999_500 else f"{byte_count / 1e6:.1f} MB"
