"""Vector quantization: replace each square pixel block by its nearest codebook entry.

Linde, Buzo and Gray (1980). The codebook is fitted by k-means on a sample of the blocks. The
encoding consists of the codebook and one entry index per block.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from PIL import Image

from clusterlab.images import rendering
from clusterlab.images.reading import MAX_PREVIEW_SIDE, SourceImage, read_image
from clusterlab.images.rendering import MAX_COLORS, ByteArray
from clusterlab.methods.centers import assign_to_centers
from clusterlab.methods.declaration import SEED_PARAMETER, Parameter
from clusterlab.runtime import progress

ENTRIES = Parameter(
    "entries", "Codebook entries", "How many different blocks the picture may use.", 32,
    low=1, high=MAX_COLORS, is_integer=True,
)  # fmt: skip
BLOCK = Parameter(
    "block", "Block size", "The side of a block, in pixels.", 4, low=1, high=16, is_integer=True
)
MAX_MEASURED_PIXELS = 500_000
"""Above this size, PSNR is estimated from random blocks that total this many pixels."""
_MAX_FIT_BLOCKS = 8000


@dataclass(frozen=True, eq=False)
class BlockCode:
    source_image: SourceImage
    codebook: ByteArray
    """Shape (entries, block_size, block_size, 3), in order of increasing brightness."""
    psnr: float

    @property
    def block_size(self) -> int:
        return self.codebook.shape[1]

    @property
    def encoded_size(self) -> int:
        """Size in bytes of the codebook plus one minimal-width index per block."""
        width, height = self.source_image.image.size
        block_count = -(-width // self.block_size) * -(-height // self.block_size)
        return self.codebook.size + -(-block_count * (len(self.codebook) - 1).bit_length() // 8)

    @cached_property
    def image(self) -> Image.Image:
        return self.render_image(self.source_image.image)

    def to_png(self) -> bytes:
        return rendering.encode_png(
            self.render_image(self.source_image.image), self.source_image.icc_profile
        )

    def crop_center(self) -> Image.Image:
        """Crop the center of the source, aligned to the block grid.

        Downscaling would hide blocks.
        """
        image, max_size = (
            self.source_image.image,
            (MAX_PREVIEW_SIDE * 2 // 3, MAX_PREVIEW_SIDE // 2),
        )
        width, height = map(min, image.size, max_size, strict=False)
        left = (image.width - width) // 2 // self.block_size * self.block_size
        top = (image.height - height) // 2 // self.block_size * self.block_size
        return image.crop((left, top, left + width, top + height))

    def render_image(self, image: Image.Image) -> Image.Image:
        """Reconstruct `image`, the source or a crop of it, from the codebook."""
        entries = self.codebook.reshape(len(self.codebook), -1).astype(float)

        def reconstruct_strip(strip: Image.Image, top: int) -> ByteArray:
            grid = _split_into_blocks(np.asarray(strip)[..., :3], self.block_size, "edge")
            labels = assign_to_centers(
                grid.reshape(-1, entries.shape[1]).astype(float, "C"), entries
            ).labels
            rows = self.codebook[labels].reshape(grid.shape).swapaxes(1, 2)
            return rows.reshape(len(grid) * self.block_size, -1, 3)[: strip.height, : strip.width]

        reconstructed = Image.fromarray(
            rendering.map_strips(image, reconstruct_strip, self.block_size)
        )
        return rendering.copy_alpha(reconstructed, image)

    def render_codebook(self, column_count: int = 16) -> Image.Image:
        """Tile the enlarged entries in `column_count` columns on a transparent background."""
        zoom, entry_count = max(32 // self.block_size, 1), len(self.codebook)
        pitch = self.block_size * zoom + 4
        canvas = Image.new("RGBA", (column_count * pitch, -(-entry_count // column_count) * pitch))
        for index, entry in enumerate(self.codebook.repeat(zoom, 1).repeat(zoom, 2)):
            canvas.paste(
                Image.fromarray(entry),
                (index % column_count * pitch, index // column_count * pitch),
            )
        return canvas


def quantize_blocks(source: Any, entries: int = 32, *, block: int = 4, seed: int = 0) -> BlockCode:
    """Compress an image by vector quantization of square pixel blocks.

    Parameters
    ----------
    source : str, path, bytes, Pillow image or array
        The image.
    entries : int, default=32
        The maximum number of codebook entries.
    block : int, default=4
        The side of a block, in pixels.
    seed : int, default=0
        The seed for sampling and k-means initialization.

    Returns
    -------
    BlockCode
        With `codebook`, of shape (entries, block, block, 3), and `psnr` (decibels).

    Examples
    --------
    >>> picture = np.zeros((8, 8, 3), np.uint8)
    >>> picture[:, 6:] = 200
    >>> quantize_blocks(picture, entries=2, block=2).codebook.shape
    (2, 2, 2, 3)
    """
    k, block_size, seed = (
        ENTRIES.validate_value(entries),
        BLOCK.validate_value(block),
        SEED_PARAMETER.validate_value(seed),
    )
    source_image = read_image(source)
    with progress.track_stage("Making the codebook"):
        blocks, is_visible = source_image.cache.get_or_compute(
            ("sample", block_size, seed), lambda: _sample_blocks(source_image, block_size, seed)
        )
        vectors = blocks.reshape(len(blocks), -1)
        points, counts = np.unique(vectors[:_MAX_FIT_BLOCKS], axis=0, return_counts=True)
        centers = rendering.fit_codebook(
            points.astype(float), counts.astype(float), k, seed, 1
        ).round()
        centers = centers[np.argsort(centers.sum(axis=1), kind="stable")]
        residuals = (
            centers[assign_to_centers(vectors.astype(float), centers).labels] - vectors
        ).reshape(blocks.shape)
    codebook = centers.astype(np.uint8).reshape(-1, block_size, block_size, 3)
    return BlockCode(
        source_image,
        codebook,
        rendering.compute_psnr(float(np.square(residuals[is_visible]).mean())),
    )


def _split_into_blocks(pixels: np.ndarray, block_size: int, pad_mode: Any) -> np.ndarray:
    """Reshape `pixels` to (rows, columns, block_size, block_size, channels), padding the edges."""
    height, width, channels = pixels.shape
    if height % block_size or width % block_size:
        pixels = np.pad(
            pixels, ((0, -height % block_size), (0, -width % block_size), (0, 0)), pad_mode
        )
    return pixels.reshape(len(pixels) // block_size, block_size, -1, block_size, channels).swapaxes(
        1, 2
    )


def _sample_blocks(
    source_image: SourceImage, block_size: int, seed: int
) -> tuple[ByteArray, np.ndarray]:
    """Return visible blocks in random order, and the visibility mask of their pixels."""
    pixels = np.asarray(source_image.image)
    is_opaque = (
        np.ones((*pixels.shape[:2], 1), bool) if pixels.shape[2] == 3 else pixels[..., 3:] > 0
    )
    is_visible = _split_into_blocks(is_opaque, block_size, "constant")[..., 0]
    block_indices = np.flatnonzero(is_visible.any(axis=(2, 3)))
    sample_size = min(len(block_indices), MAX_MEASURED_PIXELS // block_size**2)
    sampled_indices = np.divmod(
        np.random.default_rng(seed).choice(block_indices, sample_size, False), is_visible.shape[1]
    )
    return np.ascontiguousarray(
        _split_into_blocks(pixels[..., :3], block_size, "edge")[sampled_indices]
    ), is_visible[sampled_indices]
