"""k-means on images: color quantization, segmentation and block vector quantization."""

from clusterlab.images.blocks import BlockCode, quantize_blocks
from clusterlab.images.colors import Quantized, quantize_image
from clusterlab.images.reading import SourceImage, read_image
from clusterlab.images.segments import Segments, segment_image

__all__ = [
    "BlockCode",
    "Quantized",
    "Segments",
    "SourceImage",
    "quantize_blocks",
    "quantize_image",
    "read_image",
    "segment_image",
]
