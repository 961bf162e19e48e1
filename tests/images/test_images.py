import io
import struct
import zlib

import numpy as np
import pytest
from PIL import Image

import clusterlab as cl
from clusterlab.images import quantize_blocks, read_image, segment_image
from clusterlab.runtime.paths import DATASETS

RED, BLUE = (200, 30, 30), (20, 40, 220)


def encode_image(image, image_format="PNG", **options):
    buffer = io.BytesIO()
    image.save(buffer, image_format, **options)
    return buffer.getvalue()


def make_two_color_image():
    image = Image.new("RGB", (40, 30), RED)
    image.paste(BLUE, (30, 0, 40, 30))
    return image


def make_random_pixels(*shape):
    return np.random.default_rng(0).integers(0, 256, shape, np.uint8)


def compute_reference_psnr(original, reconstructed):
    return 10 * np.log10(
        255**2 / np.mean((np.asarray(original, float) - np.asarray(reconstructed)) ** 2)
    )


@pytest.mark.parametrize(
    ("name", "min_psnr"), [("photo_cat.png", 30.9), ("photo_coffee.jpg", 29.4)]
)
def test_16_color_psnr_meets_threshold_and_matches_reference(name, min_psnr):
    result = cl.quantize_image(DATASETS / name, colors=16)
    assert result.psnr == pytest.approx(
        compute_reference_psnr(Image.open(DATASETS / name), result.image)
    )
    assert result.psnr >= min_psnr
    counts = sorted(result.image.getcolors(), reverse=True)
    assert [color for _, color in counts] == list(map(tuple, result.palette.tolist()))
    assert result.shares == pytest.approx(
        [count / result.source_image.pixel_count for count, _ in counts]
    )
    assert np.array_equal(Image.open(io.BytesIO(result.to_png())).convert("RGB"), result.image)


def test_image_with_fewer_colors_than_requested_is_unchanged():
    image = make_two_color_image()
    image.putpixel((0, 0), (201, 30, 30))
    result = cl.quantize_image(image, colors=16)
    assert np.array_equal(result.image, image)
    assert result.table["hex"].tolist() == ["#C81E1E", "#1428DC", "#C91E1E"]
    assert result.psnr == np.inf


def test_binned_fit_quantizes_every_color():
    pixels = make_random_pixels(600, 600, 3)
    result = cl.quantize_image(pixels, colors=8)
    assert result.psnr == pytest.approx(compute_reference_psnr(pixels, result.image))
    assert result.psnr > compute_reference_psnr(pixels, pixels // 128 * 128 + 64) - 0.05


@pytest.mark.parametrize(
    ("mode", "image_format"),
    [("L", "PNG"), ("1", "PNG"), ("P", "GIF"), ("CMYK", "JPEG"), ("RGB", "WEBP")],
)
def test_each_mode_and_format_preserves_pixels(mode, image_format):
    data = encode_image(make_two_color_image().convert(mode), image_format)
    expected = Image.open(io.BytesIO(data)).convert("RGB")
    assert np.array_equal(cl.quantize_image(data, colors=256).image, expected)


def test_16_bit_grayscale_is_rescaled_not_clipped():
    data = encode_image(Image.fromarray(np.array([[0, 128 * 257, 65_535]], np.uint16)))
    assert np.asarray(cl.quantize_image(data).image)[0, :, 0].tolist() == [0, 128, 255]


def test_exif_orientation_is_applied_and_metadata_is_stripped():
    exif = Image.Exif()
    exif[0x0112], exif[0x010F] = 6, "Secret camera"
    data = encode_image(make_two_color_image(), "JPEG", exif=exif, comment="Secret place")
    for source in (data, Image.open(io.BytesIO(data))):
        result = cl.quantize_image(source, colors=2)
        assert result.image.size == (30, 40)
        assert result.image.getpixel((5, 38))[2] > 200
        assert b"Secret" not in result.to_png() + encode_image(result.image, "JPEG")
        assert b"Secret" not in quantize_blocks(source, 2).to_png()


@pytest.mark.parametrize("opacity", [255, 100])
def test_transparent_pixels_are_preserved_and_excluded_from_palette(opacity):
    pixels = np.array(make_two_color_image().convert("RGBA"))
    pixels[..., 3] = opacity
    pixels[:20, :, :3], pixels[:20, :, 3] = make_random_pixels(20, 40, 3), 0
    result = cl.quantize_image(pixels, colors=2)
    for image in (result.image, Image.open(io.BytesIO(result.to_png())).convert("RGBA")):
        assert np.array_equal(np.asarray(image)[20:], pixels[20:])
        assert not np.asarray(image)[:20, :, 3].any()
    assert not segment_image(pixels, 2).labels[:20].any()
    assert len(quantize_blocks(pixels, 256).image.crop((0, 0, 40, 20)).getcolors()) == 1


@pytest.mark.filterwarnings("ignore::PIL.Image.DecompressionBombWarning")
@pytest.mark.parametrize("side", [10_001, 60_000])
def test_decompression_bomb_is_rejected_before_decoding(side):
    data = encode_image(make_two_color_image())
    header = b"IHDR" + struct.pack(">II", side, side) + data[24:29]
    with pytest.raises(cl.ClusterlabError, match="limit is 100 megapixels"):
        read_image(data[:12] + header + struct.pack(">I", zlib.crc32(header)) + data[33:])


@pytest.mark.parametrize(
    ("source", "colors", "expected_message"),
    [
        (b"age,spend\n1,2\n", 4, "Data page"),
        (encode_image(Image.fromarray(make_random_pixels(50, 50, 3)))[:900], 4, "damaged"),
        (Image.new("RGBA", (4, 4)), 4, "wholly transparent"),
        (np.full((2, 2), np.nan), 4, "values run from"),
        (np.zeros(5), 4, "not a picture"),
        (make_two_color_image(), 0, "at least 1"),
    ],
    ids=range(6),
)
def test_invalid_input_raises_descriptive_error(source, colors, expected_message):
    with pytest.raises(cl.ClusterlabError, match=expected_message):
        cl.quantize_image(source, colors)


def test_position_weight_separates_regions_of_equal_color():
    image = Image.new("RGB", (1200, 200), RED)
    image.paste(BLUE, (400, 0, 800, 200))
    segmentation = segment_image(image, 3, position=0.5)
    left, middle, right = segmentation.labels[100, [50, 600, 1150]]
    assert {left, middle, right} == {1, 2, 3}
    assert segmentation.shares == pytest.approx([1 / 3] * 3, abs=0.01)
    cutout = segmentation.extract_segment(segmentation.source_image.image, middle)
    assert cutout.getbbox() == pytest.approx((400, 0, 800, 200), abs=3)
    is_outline = (
        np.asarray(segmentation.render_outlines(segmentation.source_image.image)) != image
    ).any(axis=2)
    assert is_outline.sum(axis=1).tolist() == [2] * 200
    color_only_labels = segment_image(image, 2, position=0).labels
    assert color_only_labels[100, [50, 600, 1150]].tolist() == [1, 2, 1]


def test_image_with_few_distinct_blocks_is_reconstructed_exactly():
    block_indices = np.random.default_rng(0).integers(3, size=(5, 8))
    pixels = make_random_pixels(3, 4, 4, 3)[block_indices].swapaxes(1, 2).reshape(20, 32, 3)
    code = quantize_blocks(pixels, 8, block=4)
    assert np.array_equal(code.image, pixels)
    assert code.encoded_size == 3 * 48 + 40 * 2 // 8


def test_partial_edge_blocks_are_supported_and_psnr_rises_with_entries():
    photo = Image.open(DATASETS / "photo_cat.png").crop((100, 100, 203, 157))
    small, large = (quantize_blocks(photo, entries) for entries in (4, 64))
    assert large.psnr == pytest.approx(compute_reference_psnr(photo, large.image))
    assert large.psnr > small.psnr
    assert large.encoded_size > small.encoded_size


@pytest.mark.parametrize("process_image", [cl.quantize_image, segment_image, quantize_blocks])
def test_single_pixel_image_is_supported(process_image):
    assert process_image(Image.new("RGB", (1, 1), RED)).image.getpixel((0, 0)) == RED


@pytest.mark.parametrize("bits", [10, 12, 14, 16])
def test_each_bit_depth_is_rescaled_to_full_range(bits):
    ramp = np.linspace(0, 2**bits - 1, 5).astype(np.uint16)[None]
    levels = np.asarray(read_image(encode_image(Image.fromarray(ramp))).image)[0, :, 0]
    assert levels.tolist() == pytest.approx([0, 64, 128, 191, 255], abs=1)


def test_12_bit_rgb_is_rescaled_to_full_range():
    def encode_chunk(chunk_type, body):
        return len(body).to_bytes(4) + chunk_type + body + zlib.crc32(chunk_type + body).to_bytes(4)

    pixels = b"\0" + np.array([4095, 0, 2048], ">u2").tobytes()
    header = encode_chunk(b"IHDR", (1).to_bytes(4) * 2 + bytes([16, 2, 0, 0, 0]))
    data = (
        b"\x89PNG\r\n\x1a\n"
        + header
        + encode_chunk(b"IDAT", zlib.compress(pixels))
        + encode_chunk(b"IEND", b"")
    )
    assert read_image(data).image.getpixel((0, 0)) == pytest.approx((255, 0, 128), abs=9)
