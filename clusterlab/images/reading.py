"""Read a file, Pillow image or array as an upright 8-bit RGB(A) image without metadata."""

import io
import re
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np
from PIL import Image, ImageOps, UnidentifiedImageError

from clusterlab.runtime import limits, progress
from clusterlab.runtime.cache import LRUCache
from clusterlab.runtime.errors import ClusterlabError, WrongPageError
from clusterlab.tables.formats import load_source

MAX_PREVIEW_SIDE = 900
_FORMATS = ("PNG", "JPEG", "WEBP", "GIF", "BMP", "TIFF")


@dataclass(frozen=True, eq=False)
class SourceImage:
    image: Image.Image
    """RGB, or RGBA if any pixel is transparent. Fully transparent pixels are white."""
    name: str
    file_size: int | None
    icc_profile: bytes | None
    """The ICC profile, without which a wide-gamut photo would look desaturated."""
    notes: tuple[str, ...]
    cache: LRUCache = field(default_factory=lambda: LRUCache(32), repr=False)

    @property
    def pixel_count(self) -> int:
        return self.image.width * self.image.height

    @property
    def cell_count(self) -> int:
        """Approximate memory use, as the equivalent number of table cells."""
        return self.pixel_count // 2

    @cached_property
    def preview(self) -> Image.Image:
        """The image, downscaled if its longer side exceeds `MAX_PREVIEW_SIDE`."""
        return _downscale_image(self.image, MAX_PREVIEW_SIDE)


def _downscale_image(image: Image.Image, max_side: int) -> Image.Image:
    scale = max_side / max(image.size)
    if scale >= 1:
        return image
    size = max(round(image.width * scale), 1), max(round(image.height * scale), 1)
    return image.resize(size, Image.Resampling.BOX)


def read_image(source: Any, name: str | None = None) -> SourceImage:
    """Read a path, bytes, an open file, a Pillow image or an array. `source` is not mutated."""
    if isinstance(source, SourceImage):
        return source
    with progress.track_stage("Reading the picture"):
        if isinstance(source, Image.Image | np.ndarray):
            image = source if isinstance(source, Image.Image) else _convert_array(source)
            limits.check_image_size(image.width * image.height)
            return _normalize_image(ImageOps.exif_transpose(image), name, None)
        data, file_name, _ = load_source(source)
        return _normalize_image(_decode_image(data), name or file_name, len(data))


def _decode_image(data: bytes) -> Image.Image:
    try:
        image = Image.open(io.BytesIO(data), formats=_FORMATS)
        limits.check_image_size(image.width * image.height)
        is_16_bit = image.format in ("PNG", "TIFF") and "RGB;16" in str(image.tile)
        ImageOps.exif_transpose(image, in_place=True)
    except ClusterlabError:
        raise
    except UnidentifiedImageError as error:
        raise WrongPageError(
            "The file is not a PNG, JPEG or WebP picture. Open a table on the Data page and a list "
            "of links on the Networks page; save a HEIC photo as JPEG first.",
            "data",
            "networks",
        ) from error
    except Exception as error:  # Pillow's decoders raise many types on a corrupt file.
        if size_match := re.match(r"Image size \((\d+) pixels", str(error)):
            limits.check_image_size(int(size_match[1]))
        raise ClusterlabError(
            "The picture is damaged or incomplete. Save or download it again."
        ) from error
    if is_16_bit:  # Pillow keeps each channel's high byte, which is near 0 for 10-bit data.
        white_level = _infer_white_level(max(256 * int(np.asarray(image).max()), 1023)) // 256
        return image.point(lambda level: min(round(level * 255 / white_level), 255))
    return image


def _convert_array(array: np.ndarray) -> Image.Image:
    has_image_shape = array.ndim == 2 or (array.ndim == 3 and array.shape[2] in (3, 4))
    if not has_image_shape or not array.size or array.dtype.kind not in "biuf":
        raise ClusterlabError(
            f"An array of {array.dtype} with shape {array.shape} is not a picture. Pass numbers as "
            "height × width, with or without a third axis of 3 or 4 channels."
        )
    return Image.fromarray(_convert_to_uint8(array))


def _infer_white_level(max_value: float) -> int:
    """Infer the white level from `max_value`: 16-bit files often hold 10, 12 or 14 bits."""
    return next(2**bits - 1 for bits in range(8, 17, 2) if max_value < 2**bits)


def _convert_to_uint8(values: np.ndarray) -> np.ndarray:
    """Rescale `values` in [0, 1] or of 8 to 16 bits to uint8. Pillow's conversion would clip."""
    if values.dtype == np.uint8:
        return values
    low, high = values.min(), values.max()
    if not 0 <= low <= high <= 65_535:
        raise ClusterlabError(
            f"The picture's values run from {low:g} to {high:g}. Save it as PNG or JPEG."
        )
    white_level = 1 if high <= 1 and values.dtype.kind in "bf" else _infer_white_level(high)
    levels = np.empty(values.shape, np.uint8)
    for row_index, row in enumerate(values):
        levels[row_index] = np.rint(row * (255 / white_level))
    return levels


def _normalize_image(image: Image.Image, name: str | None, file_size: int | None) -> SourceImage:
    if not image.width * image.height:
        raise ClusterlabError("The picture has no pixels. Choose another one.")
    notes = []
    icc_profile = image.info.get("icc_profile") if image.mode in ("RGB", "RGBA", "P") else None
    if getattr(image, "is_animated", False):
        notes.append("The file holds several pictures; the first was used.")
    if image.mode.startswith(("I", "F")):
        image = Image.fromarray(_convert_to_uint8(np.asarray(image)))
        notes.append("Its shades of grey were reduced to 256, from as many bits as it uses.")
    if image.mode == "CMYK":
        notes.append("Its printing colours (CMYK) were converted to screen colours.")
    if image.has_transparency_data:
        image = _normalize_alpha(image.convert("RGBA"))
    elif image.mode != "RGB" or image.format == "WEBP":  # An open WebP file needs its `info`.
        image = image.convert("RGB")
    if image.mode == "RGBA":
        notes.append("Transparent parts stay transparent and are not counted.")
    image.info = {}
    return SourceImage(image, name or "Picture", file_size, icc_profile, tuple(notes))


def _normalize_alpha(image: Image.Image) -> Image.Image:
    alpha = image.getchannel("A")
    if alpha.getbbox() is None:
        raise ClusterlabError("The picture is wholly transparent. Choose one that shows something.")
    if alpha.getextrema()[0] == 255:
        return image.convert("RGB")
    # Clear the RGB values of transparent pixels, so erased content cannot leak into a download.
    image.paste((255, 255, 255, 0), mask=alpha.point([255] + [0] * 255))
    return image
