"""Image segmentation: k-means on each pixel's color and position.

Colors are compared in CIELAB, which is perceptually uniform, after a slight blur that keeps
sensor noise from fragmenting the segments. The fit uses a sample of the pixels.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
from PIL import Image, ImageFilter

from clusterlab.images import rendering
from clusterlab.images.reading import SourceImage, read_image
from clusterlab.images.rendering import ByteArray
from clusterlab.methods.centers import assign_to_centers
from clusterlab.methods.declaration import SEED_PARAMETER, Parameter
from clusterlab.methods.numbering import to_cluster_numbers
from clusterlab.runtime import progress
from clusterlab.runtime.array_types import FloatArray
from clusterlab.runtime.errors import ClusterlabError

SEGMENTS = Parameter(
    "segments", "Number of segments", "How many parts to divide the picture into.", 5,
    low=1, high=64, is_integer=True, slider_range=(2, 24),
)  # fmt: skip
POSITION = Parameter(
    "position", "Weight of position",
    "At 0 only colour counts. Higher values keep each segment in one place.", 0.15, high=1,
)  # fmt: skip
_MAX_FIT_PIXELS = 30_000
_BLUR_RADIUS_FRACTION = 1 / 300
"""The blur radius, as a fraction of the image's longer side."""
_POSITION_SCALE = 200
"""Length of the longer side in CIELAB units at `position=1`; black to white is 100."""
_OUTLINE_COLOR = (255, 235, 0, 255)


@dataclass(frozen=True, eq=False)
class Segments:
    source_image: SourceImage
    centers: FloatArray
    """L*, a*, b*, x and y of each segment, in order of decreasing size."""
    position: float
    palette: ByteArray
    shares: FloatArray
    """Each segment's fraction of the visible pixels. Like `palette`, measured on the preview."""
    preview_labels: ByteArray

    @cached_property
    def labels(self) -> ByteArray:
        """Shape (height, width): each pixel's segment from 1, or 0 where it is transparent."""
        return self._get_labels(self.source_image.image)

    @property
    def image(self) -> Image.Image:
        return self.render_image(self.source_image.image).convert(self.source_image.image.mode)

    @property
    def table(self) -> pd.DataFrame:
        return rendering.build_palette_table(self.palette, self.shares, "segment")

    def render_image(self, image: Image.Image) -> Image.Image:
        """Fill each segment of `image`, the source or its preview, with its mean color."""
        return rendering.render_labels(
            np.maximum(self._get_labels(image), 1) - 1, self.palette, image
        )

    def render_outlines(self, image: Image.Image) -> Image.Image:
        """Draw the segment boundaries on a copy of `image`, the source or its preview."""
        labels = self._get_labels(image)
        is_boundary = np.zeros(labels.shape, bool)
        for width in range(1, 2 + max(image.size) // 1500):
            is_boundary[:-width] |= labels[:-width] != labels[width:]
            is_boundary[:, :-width] |= labels[:, :-width] != labels[:, width:]
        outlined = image.copy()
        outlined.paste(_OUTLINE_COLOR[: len(image.mode)], mask=Image.fromarray(is_boundary))
        return outlined

    def extract_segment(self, image: Image.Image, segment: int) -> Image.Image:
        """Copy `segment` of `image`, the source or its preview, onto a transparent background."""
        if not 1 <= segment <= len(self.centers):
            raise ClusterlabError(
                f"There is no segment {segment}. Choose one from 1 to {len(self.centers)}."
            )
        cutout = Image.new("RGBA", image.size)
        cutout.paste(image, mask=Image.fromarray(self._get_labels(image) == segment))
        return cutout

    def _get_labels(self, image: Image.Image) -> ByteArray:
        if image is self.source_image.preview:
            return self.preview_labels
        return _predict_labels(image, self.centers, self.position)


def segment_image(
    source: Any, segments: int = 5, *, position: float = POSITION.default, seed: int = 0
) -> Segments:
    """Segment an image by k-means on pixel color and position.

    Parameters
    ----------
    source : str, path, bytes, Pillow image or array
        The image.
    segments : int, default=5
        The maximum number of segments.
    position : float, default=0.15
        The weight of position, from 0 (color only) to 1 (spatially compact segments).
    seed : int, default=0
        The seed for sampling and k-means initialization.

    Returns
    -------
    Segments
        With `labels`: each pixel's segment, from 1.

    Examples
    --------
    >>> picture = np.zeros((8, 8, 3), np.uint8)
    >>> picture[:, 6:] = 200
    >>> segment_image(picture, segments=2).labels[0].tolist()
    [1, 1, 1, 1, 1, 1, 2, 2]
    """
    k, position, seed = (
        SEGMENTS.validate_value(segments),
        POSITION.validate_value(position),
        SEED_PARAMETER.validate_value(seed),
    )
    source_image = read_image(source)
    preview = source_image.preview
    with progress.track_stage("Finding the segments"):
        points, counts = np.unique(
            _sample_features(preview, position, seed), axis=0, return_counts=True
        )
        centers = rendering.fit_codebook(points, counts.astype(float), k, seed, 4)
        labels = _predict_labels(preview, centers, position)
    sizes = np.bincount(labels.ravel(), minlength=len(centers) + 1)[1:]
    order = np.argsort(-sizes, kind="stable")[: np.count_nonzero(sizes)]
    label_map = np.zeros(len(centers) + 1, np.uint8)
    label_map[order + 1] = np.arange(1, len(order) + 1)
    bands = np.asarray(preview).reshape(labels.size, -1).T[:3]
    sums = [np.bincount(labels.ravel(), band)[order + 1] for band in bands]
    palette = (np.column_stack(sums) / sizes[order, None]).round().astype(np.uint8)
    proportions = sizes[order] / sizes.sum()
    return Segments(source_image, centers[order], position, palette, proportions, label_map[labels])


def _sample_features(image: Image.Image, position: float, seed: int) -> FloatArray:
    visible_indices = np.flatnonzero(_get_visibility_mask(image))
    if not len(visible_indices):
        raise ClusterlabError("Too little of the picture is visible. Crop it to what it shows.")
    sampled_indices = np.random.default_rng(seed).choice(
        visible_indices, min(len(visible_indices), _MAX_FIT_PIXELS), False
    )
    return _compute_features(_blur_image(image), 0, position / max(image.size))[sampled_indices]


def _get_visibility_mask(image: Image.Image) -> np.ndarray:
    if image.mode == "RGBA":
        return np.asarray(image.getchannel("A")) > 0
    return np.ones((image.height, image.width), bool)


def _blur_image(image: Image.Image) -> Image.Image:
    """Blur with premultiplied alpha, so that transparent pixels do not bleed into opaque ones."""
    blur = ImageFilter.GaussianBlur(max(image.size) * _BLUR_RADIUS_FRACTION)
    if image.mode == "RGB":
        return image.filter(blur)
    return image.convert("RGBa").filter(blur).convert("RGBA").convert("RGB")


def _compute_features(strip: Image.Image, top: int, weight_per_pixel: float) -> FloatArray:
    lightness, *chroma = map(np.asarray, strip.convert("LAB").split())
    features = np.empty((strip.height, strip.width, 5))
    features[..., 0] = lightness * (100 / 255)
    features[..., 1], features[..., 2] = chroma
    features[..., 3] = (np.arange(strip.width) + 0.5) * weight_per_pixel * _POSITION_SCALE
    features[..., 4] = (
        (np.arange(strip.height)[:, None] + top + 0.5) * weight_per_pixel * _POSITION_SCALE
    )
    return features.reshape(-1, 5)


def _predict_labels(image: Image.Image, centers: FloatArray, position: float) -> ByteArray:
    def predict_strip(strip: Image.Image, top: int) -> ByteArray:
        labels = assign_to_centers(
            _compute_features(strip, top, position / max(image.size)), centers
        ).labels
        return to_cluster_numbers(labels).astype(np.uint8).reshape(strip.height, -1)

    return np.where(
        _get_visibility_mask(image),
        rendering.map_strips(_blur_image(image), predict_strip),
        np.uint8(0),
    )
