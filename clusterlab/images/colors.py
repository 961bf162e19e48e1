"""Color quantization: k-means on an image's distinct colors, weighted by pixel count.

After the histogram, the cost depends on the number of distinct colors, not on the image size.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from PIL import Image

from clusterlab.images import rendering
from clusterlab.images.reading import SourceImage, read_image
from clusterlab.images.rendering import MAX_COLORS, ByteArray
from clusterlab.methods.centers import assign_to_centers
from clusterlab.methods.declaration import SEED_PARAMETER, Parameter
from clusterlab.runtime import progress
from clusterlab.runtime.array_types import FloatArray
from clusterlab.runtime.threads import map_row_chunks

COLORS = Parameter(
    "colors", "Number of colours", "How many colours the picture may use.", 16,
    low=1, high=MAX_COLORS, is_integer=True, slider_range=(2, 64),
)  # fmt: skip
_RGB_COLOR_COUNT = 2**24
_MAX_FIT_COLORS = 40_000
_CHUNK_SIZE = 2**19


class ColorHistogram(NamedTuple):
    """Distinct visible colors, packed as little-endian RGB integers, and their pixel counts."""

    codes: NDArray[np.uint32]
    counts: NDArray[np.int32]


@dataclass(frozen=True, eq=False)
class Quantized:
    source_image: SourceImage
    palette: ByteArray
    """Shape (colors, 3), most frequent first. Shorter than requested if the image has fewer."""
    shares: FloatArray
    psnr: float
    """In decibels, over all visible pixels."""
    original_color_count: int

    @cached_property
    def image(self) -> Image.Image:
        """The full-size result: RGB, or RGBA if the source has transparency."""
        return self.render_image(self.source_image.image).convert(self.source_image.image.mode)

    @property
    def table(self) -> pd.DataFrame:
        return rendering.build_palette_table(self.palette, self.shares, "colour")

    def to_png(self) -> bytes:
        return rendering.encode_png(
            self.render_image(self.source_image.image), self.source_image.icc_profile
        )

    def render_image(self, image: Image.Image) -> Image.Image:
        """Map each pixel of `image`, the source or its preview, to the nearest palette color."""
        is_full_size = image is self.source_image.image
        codes = (
            _get_cached_histogram(self.source_image) if is_full_size else _compute_histogram(image)
        ).codes
        lookup_table = np.zeros(_RGB_COLOR_COUNT, np.uint8)
        # Use the palette order of the fit, so that ties break as they did for `shares`.
        palette, palette_indices = np.unique(self.palette, axis=0, return_index=True)
        lookup_table[codes] = palette_indices[_assign_to_palette(codes, palette)[0]]
        labels = rendering.map_strips(image, lambda strip, _: lookup_table[_pack_colors(strip)])
        return rendering.render_labels(labels, self.palette, image)


def quantize_image(source: Any, colors: int = 16, *, seed: int = 0) -> Quantized:
    """Reduce the number of colors in an image by k-means.

    Parameters
    ----------
    source : str, path, bytes, Pillow image or array
        The image.
    colors : int, default=16
        The maximum palette size.
    seed : int, default=0
        The seed for k-means initialization.

    Returns
    -------
    Quantized
        With `image` (a Pillow image), `psnr` (decibels) and `table` (hex codes and shares).

    Examples
    --------
    >>> picture = np.zeros((8, 8, 3), np.uint8)
    >>> picture[:, 6:] = 200
    >>> quantize_image(picture, colors=2).shares.tolist()
    [0.75, 0.25]
    """
    k, seed = COLORS.validate_value(colors), SEED_PARAMETER.validate_value(seed)
    source_image = read_image(source)
    with progress.track_stage("Choosing the colours"):
        codes, counts = histogram = _get_cached_histogram(source_image)
        points, weights = source_image.cache.get_or_compute(
            "weighted colours", lambda: _compute_weighted_colors(histogram)
        )
        centers = rendering.fit_codebook(points, weights, k, seed, 10 if k <= 32 else 2)
        palette = np.unique(centers.round().astype(np.uint8), axis=0)
        labels, errors = _assign_to_palette(codes, palette)
    shares = np.bincount(labels, counts, len(palette)) / counts.sum()
    order = np.argsort(-shares, kind="stable")[: np.count_nonzero(shares)]
    mean_squared_error = float(np.average(errors, weights=counts)) / 3
    return Quantized(
        source_image,
        palette[order],
        shares[order],
        rendering.compute_psnr(mean_squared_error),
        len(codes),
    )


def _pack_colors(image: Image.Image) -> NDArray[np.uint32]:
    packed = image.tobytes("raw", "RGBX" if image.mode == "RGB" else "RGBA")
    return np.frombuffer(packed, "<u4").reshape(image.height, -1) & (_RGB_COLOR_COUNT - 1)


def _unpack_colors(codes: NDArray[np.uint32]) -> FloatArray:
    return codes.astype("<u4").view(np.uint8).reshape(-1, 4)[:, :3].astype(float)


def _get_cached_histogram(source_image: SourceImage) -> ColorHistogram:
    return source_image.cache.get_or_compute(
        "histogram", lambda: _compute_histogram(source_image.image)
    )


def _compute_histogram(image: Image.Image) -> ColorHistogram:
    counts = np.zeros(_RGB_COLOR_COUNT, np.int32)
    strip_height = max(_CHUNK_SIZE // image.width, 1)
    for top in range(0, image.height, strip_height):
        progress.report_progress()
        strip = image.crop((0, top, image.width, min(top + strip_height, image.height)))
        is_visible = np.asarray(strip.getchannel("A")) > 0 if image.mode == "RGBA" else ...
        np.add.at(counts, _pack_colors(strip)[is_visible].ravel(), np.int32(1))
    codes = np.flatnonzero(counts > 0)
    return ColorHistogram(codes.astype(np.uint32), counts[codes])


def _compute_weighted_colors(histogram: ColorHistogram) -> tuple[FloatArray, FloatArray]:
    """Return colors and weights for k-means, binned if there are more than `_MAX_FIT_COLORS`."""
    codes, counts = histogram
    if len(codes) <= _MAX_FIT_COLORS:
        return _unpack_colors(codes), counts.astype(float)
    channels = [(codes >> shift).astype(np.uint8) for shift in (0, 8, 16)]
    for bits in (6, 5):
        red, green, blue = ((channel >> 8 - bits).astype(np.int32) for channel in channels)
        bins = red << 2 * bits | green << bits | blue
        weights = np.bincount(bins, counts)
        if np.count_nonzero(weights) <= _MAX_FIT_COLORS:
            break
    sums = np.column_stack([np.bincount(bins, channel * 1.0 * counts) for channel in channels])
    is_occupied = weights > 0
    return sums[is_occupied] / weights[is_occupied, None], weights[is_occupied].astype(float)


def _assign_to_palette(
    codes: NDArray[np.uint32], palette: ByteArray
) -> tuple[ByteArray, NDArray[np.int32]]:
    """Return each color's nearest index in `palette` and its squared distance to that entry."""
    labels, errors = np.empty(len(codes), np.uint8), np.empty(len(codes), np.int32)

    def assign_chunk(chunk: slice) -> None:
        labels[chunk], errors[chunk] = assign_to_centers(
            _unpack_colors(codes[chunk]), palette.astype(float)
        )[:2]

    map_row_chunks(assign_chunk, len(codes), _CHUNK_SIZE)
    return labels, errors
