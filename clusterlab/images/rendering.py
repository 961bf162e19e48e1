"""Strip processing, palettes, PSNR and PNG encoding, shared by the image methods."""

import io
import math
from collections.abc import Callable

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from PIL import Image

from clusterlab.methods.kmeans import fit_kmeans
from clusterlab.runtime.array_types import FloatArray
from clusterlab.runtime.threads import map_row_chunks

type ByteArray = NDArray[np.uint8]
MAX_COLORS = 256
"""The capacity of a PNG palette, and the range of a one-byte index."""
_STRIP_PIXELS = 250_000


def map_strips(
    image: Image.Image, transform: Callable[[Image.Image, int], ByteArray], block_size: int = 1
) -> ByteArray:
    """Concatenate `transform(strip, top)` over strips whose height is a multiple of `block_size`.

    Only one strip per thread is converted to floats, which bounds memory for large images.
    """

    def transform_rows(rows: slice) -> ByteArray:
        return transform(image.crop((0, rows.start, image.width, rows.stop)), rows.start)

    strip_height = block_size * max(_STRIP_PIXELS // (image.width * block_size), 1)
    return np.concatenate(map_row_chunks(transform_rows, image.height, strip_height))


def fit_codebook(
    points: FloatArray, weights: FloatArray, k: int, seed: int, n_init: int
) -> FloatArray:
    """Return `k` centers for distinct `points`, or `points` itself if there are at most `k`."""
    if len(points) <= k:
        return points
    return fit_kmeans(points, k, seed, n_init=n_init, tol=1e-4, weights=weights).centers


def render_labels(labels: ByteArray, palette: ByteArray, alpha_source: Image.Image) -> Image.Image:
    """Color `labels` by `palette`, with the alpha of `alpha_source`; in mode "P" if possible."""
    image = Image.fromarray(labels).copy()
    image.putpalette(palette.tobytes())
    if alpha_source.mode != "RGBA":
        return image
    alpha = alpha_source.getchannel("A")
    if any(alpha.histogram()[1:255]) or len(palette) == MAX_COLORS:
        return copy_alpha(image.convert("RGB"), alpha_source)
    image.putpalette(palette.tobytes() + palette[0].tobytes())
    image.paste(len(palette), mask=alpha.point([255] + [0] * 255))
    image.info["transparency"] = len(palette)
    return image


def copy_alpha(image: Image.Image, alpha_source: Image.Image) -> Image.Image:
    if alpha_source.mode == "RGBA":
        image.putalpha(alpha_source.getchannel("A"))
    return image


def build_palette_table(
    palette: ByteArray, proportions: FloatArray, index_name: str
) -> pd.DataFrame:
    table = pd.DataFrame(palette, columns=["red", "green", "blue"])
    table.insert(0, index_name, np.arange(1, len(palette) + 1))
    table.insert(1, "hex", [f"#{color.tobytes().hex().upper()}" for color in palette])
    return table.assign(share=proportions)


def compute_psnr(mean_squared_error: float) -> float:
    """Return the peak signal-to-noise ratio in decibels; infinite for zero error."""
    return 10 * math.log10(255**2 / mean_squared_error) if mean_squared_error else math.inf


def encode_png(
    image: Image.Image, icc_profile: bytes | None = None, compress_level: int = 6
) -> bytes:
    """Encode `image` as PNG with `icc_profile` and no other metadata (GPS, date, camera)."""
    buffer = io.BytesIO()
    image.save(buffer, "PNG", icc_profile=icc_profile, compress_level=compress_level)
    return buffer.getvalue()
