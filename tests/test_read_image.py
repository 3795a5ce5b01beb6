"""Every kind of file gives the pixels that a viewer displays. Other libraries write the files."""

import pickle
import struct
import zlib

import cv2
import numpy as np
import pytest
import tifffile
from PIL import Image, ImageOps

import spectralcut as sc

RNG = np.random.default_rng(0)
RGB = RNG.integers(0, 256, (37, 53, 3), np.uint8)
RGB16 = RNG.integers(0, 65536, (37, 53, 3), np.uint16)
GRAY, GRAY16 = RGB[..., 0].copy(), RGB16[..., 0].copy()
RGB_LAYOUT, GRAY_LAYOUT = sc.Layout(-1, rgb=True), sc.Layout()


def assert_reads(path, expected, layout):
    image = sc.read_image(path)
    np.testing.assert_array_equal(np.asarray(image), expected, strict=True)
    assert image.layout == layout
    assert image.flags.writeable


@pytest.mark.parametrize("suffix", [".png", ".tif", ".gif", ".bmp"])
def test_palette_is_converted_to_rgb(tmp_path, suffix):
    image = Image.fromarray(RGB).quantize(16)
    image.save(path := tmp_path / f"a{suffix}")
    assert_reads(path, np.array(image.convert("RGB")), RGB_LAYOUT)


@pytest.mark.parametrize(
    "name, options",
    [("a.png", {}), ("a.pbm", {}), ("a.tif", {}), ("fax.tif", {"compression": "group4"})],
)
def test_one_bit_is_black_and_white(tmp_path, name, options):
    Image.fromarray(GRAY > 127).save(tmp_path / name, **options)
    assert_reads(tmp_path / name, (GRAY > 127) * np.uint8(255), GRAY_LAYOUT)


@pytest.mark.parametrize("suffix", [".png", ".tif"])
@pytest.mark.parametrize("channels", [2, 4])
def test_alpha_channel_is_declared_in_the_layout(tmp_path, suffix, channels):
    pixels = np.dstack([RGB[..., : channels - 1], GRAY])
    Image.fromarray(pixels).save(path := tmp_path / f"a{suffix}")
    assert_reads(path, pixels, sc.Layout(-1, rgb=channels == 4, alpha=True))


@pytest.mark.parametrize("suffix", [".png", ".tif", ".pnm"])
def test_sixteen_bits_are_kept(tmp_path, suffix):
    path = tmp_path / f"a{suffix}"
    cv2.imwrite(str(path), GRAY16)
    assert_reads(path, GRAY16, GRAY_LAYOUT)
    cv2.imwrite(str(path), RGB16[..., ::-1])
    assert_reads(path, RGB16, RGB_LAYOUT)


@pytest.mark.parametrize("suffix", [".jpg", ".png", ".tif", ".webp"])
@pytest.mark.parametrize("orientation", range(1, 9))
def test_orientation_is_applied(tmp_path, suffix, orientation):
    exif = Image.Exif()
    exif[274] = orientation
    Image.fromarray(RGB).save(path := tmp_path / f"a{suffix}", exif=exif)
    with path.open("rb") as file:
        assert_reads(path, np.array(ImageOps.exif_transpose(Image.open(file))), RGB_LAYOUT)


@pytest.mark.parametrize(
    "name, mode, options",
    [
        ("a.jpg", "CMYK", {"quality": 100}),
        ("a.tif", "CMYK", {}),
        ("a.tif", "YCbCr", {"compression": "tiff_lzw"}),
        ("a.tif", "YCbCr", {"compression": "jpeg"}),
        ("a.tif", "LAB", {}),
    ],
)
def test_other_color_spaces_become_rgb(tmp_path, name, mode, options):
    orange = np.full((32, 32, 3), (200, 120, 40), np.uint8)
    Image.fromarray(orange).convert(mode).save(tmp_path / name, **options)
    image = sc.read_image(tmp_path / name)
    assert image.layout == RGB_LAYOUT
    np.testing.assert_allclose(image.astype(int), orange, atol=3)


@pytest.mark.parametrize(
    "stored, options, expected, layout",
    [
        (GRAY, {"photometric": "miniswhite"}, 255 - GRAY, GRAY_LAYOUT),
        (GRAY16, {"photometric": "miniswhite"}, 65535 - GRAY16, GRAY_LAYOUT),
        (GRAY > 9, {"photometric": "miniswhite"}, (GRAY <= 9) * np.uint8(255), GRAY_LAYOUT),
        (RGB16.transpose(2, 0, 1), {"photometric": "rgb", "planarconfig": 2}, RGB16, RGB_LAYOUT),
        (RGB, {"tile": (16, 16), "compression": "lzw"}, RGB, RGB_LAYOUT),
        (GRAY16, {"byteorder": ">", "bigtiff": True}, GRAY16, GRAY_LAYOUT),
        (GRAY / -7, {"compression": "zstd"}, GRAY / -7, GRAY_LAYOUT),
        (GRAY16 >> 4, {"bitspersample": 12}, GRAY16 >> 4, GRAY_LAYOUT),
        (GRAY >> 4, {"bitspersample": 4}, (GRAY >> 4) * 17, GRAY_LAYOUT),
        (RGB, {"photometric": "minisblack", "planarconfig": 1}, RGB, sc.Layout(-1)),
        (GRAY, {"extratags": [(42113, "s", 0, "7")]}, GRAY, sc.Layout(nodata=7)),
    ],
)
def test_tiff_storage(tmp_path, stored, options, expected, layout):
    tifffile.imwrite(tmp_path / "a.tif", stored, **options)
    assert_reads(tmp_path / "a.tif", expected, layout)


@pytest.mark.parametrize("metadata_format", ["imagej", "ome"])
def test_metadata_distinguishes_depth_from_channels(tmp_path, metadata_format):
    planes = RGB16.transpose(2, 0, 1)
    options = {metadata_format: True, "photometric": "minisblack"}
    tifffile.imwrite(tmp_path / "z.tif", planes, metadata={"axes": "ZYX"}, **options)
    assert_reads(tmp_path / "z.tif", planes, GRAY_LAYOUT)
    tifffile.imwrite(tmp_path / "c.tif", planes, metadata={"axes": "CYX"}, **options)
    assert_reads(tmp_path / "c.tif", RGB16, sc.Layout(-1))
    hyperstack = np.stack([planes, planes // 2])
    tifffile.imwrite(tmp_path / "zc.tif", hyperstack, metadata={"axes": "ZCYX"}, **options)
    assert_reads(tmp_path / "zc.tif", np.stack([RGB16, RGB16 // 2]), sc.Layout(-1))


def test_one_file_of_an_ome_data_set_is_read_without_the_others(tmp_path):
    planes = "".join(
        f'<TiffData FirstZ="{z}" IFD="0" PlaneCount="1">'
        f'<UUID FileName="{z}.ome.tif">urn:uuid:{z}</UUID></TiffData>'
        for z in range(3)
    )
    for z in range(2):  # the third is missing
        xml = (
            f'<?xml version="1.0"?><OME UUID="urn:uuid:{z}"><Image><Pixels DimensionOrder="XYZCT" '
            f'Type="uint8" SizeX="53" SizeY="37" SizeZ="3" SizeC="1" SizeT="1">{planes}'
            "</Pixels></Image></OME>"
        )
        tifffile.imwrite(tmp_path / f"{z}.ome.tif", GRAY >> z, description=xml, metadata=None)
    assert_reads(tmp_path / "1.ome.tif", GRAY >> 1, GRAY_LAYOUT)


def save_pages(path, *pages):
    first, *others = map(Image.fromarray, pages)
    first.save(path, save_all=True, append_images=others)


@pytest.mark.parametrize("suffix", [".tif", ".png"])
def test_every_page_is_read(tmp_path, suffix):
    pages = np.stack([GRAY, GRAY // 2, GRAY // 3])
    save_pages(path := tmp_path / f"a{suffix}", *pages)
    assert_reads(path, pages, GRAY_LAYOUT)
    np.testing.assert_array_equal(sc.read_image(path, page=1), pages[1])
    with pytest.raises(ValueError, match="page must be below 3"):
        sc.read_image(path, page=3)


def test_pages_of_mixed_modes_are_promoted_in_order(tmp_path):
    save_pages(tmp_path / "a.tif", RGB, GRAY16, RGB // 2)
    promoted = [RGB * np.uint16(257), np.dstack([GRAY16] * 3), RGB // 2 * np.uint16(257)]
    assert_reads(tmp_path / "a.tif", np.stack(promoted), RGB_LAYOUT)


def test_pages_of_mixed_sizes_are_not_dropped_silently(tmp_path):
    save_pages(tmp_path / "a.tif", GRAY, GRAY[:20])
    with pytest.warns(UserWarning, match="page="):
        assert_reads(tmp_path / "a.tif", GRAY, GRAY_LAYOUT)
    np.testing.assert_array_equal(sc.read_image(tmp_path / "a.tif", page=1), GRAY[:20])


def test_overviews_are_not_pages(tmp_path):
    with tifffile.TiffWriter(tmp_path / "a.tif") as file:
        file.write(GRAY, metadata=None)
        file.write(GRAY[::2, ::2], subfiletype=1, metadata=None)
    assert_reads(tmp_path / "a.tif", GRAY, GRAY_LAYOUT)


def test_format_is_detected_from_the_content(tmp_path):
    Image.fromarray(RGB).save(tmp_path / "a.tif", "png")
    Image.fromarray(RGB).save(tmp_path / "b.png", "tiff")
    assert_reads(tmp_path / "a.tif", RGB, RGB_LAYOUT)
    assert_reads(tmp_path / "b.png", RGB, RGB_LAYOUT)


@pytest.mark.parametrize("kind", ["png", "jpg", "tif", "pages.tif", "imagej.tif", "ppm"])
@pytest.mark.parametrize("retained_fraction", [0, 0.02, 0.4, 0.7, 0.9])
def test_a_truncated_file_fails_with_its_name(tmp_path, kind, retained_fraction):
    path = tmp_path / f"truncated.{kind}"
    if kind == "pages.tif":
        save_pages(path, GRAY, GRAY, GRAY)
    elif kind == "imagej.tif":
        tifffile.imwrite(path, np.stack([GRAY] * 5), imagej=True)
    else:
        Image.fromarray(RGB).save(path)
    data = path.read_bytes()
    path.write_bytes(data[: int(len(data) * retained_fraction)])
    with pytest.raises(sc.UnreadableImageError, match=f"truncated.{kind}: .") as caught:
        sc.read_image(path)
    assert str(pickle.loads(pickle.dumps(caught.value))) == str(caught.value)


def test_a_png_in_many_chunks_with_one_flipped_bit(tmp_path):
    pixels = np.random.default_rng(0).integers(0, 256, (300, 301, 3), np.uint8)
    Image.fromarray(pixels).save(path := tmp_path / "a.png")
    data = bytearray(path.read_bytes())
    assert data.count(b"IDAT") > 1
    assert_reads(path, pixels, RGB_LAYOUT)
    data[len(data) // 2] ^= 1
    path.write_bytes(data)
    with pytest.raises(sc.UnreadableImageError, match="IDAT"):
        sc.read_image(path)


def test_missing_palette_is_an_error(tmp_path):
    Image.fromarray(RGB).quantize(16).save(path := tmp_path / "a.tif", compression="tiff_lzw")
    path.write_bytes(path.read_bytes()[:-100])
    with pytest.raises(sc.UnreadableImageError, match="palette"):
        sc.read_image(path)


def test_oversized_header_is_refused_before_decoding(tmp_path):
    Image.fromarray(GRAY).save(png := tmp_path / "a.png")
    data = bytearray(png.read_bytes())
    data[16:24] = struct.pack(">II", 100_000, 100_000)
    data[29:33] = struct.pack(">I", zlib.crc32(data[12:29]))
    png.write_bytes(data)
    tifffile.imwrite(tif := tmp_path / "a.tif", GRAY, metadata=None, compression="zlib")
    with tifffile.TiffFile(tif, mode="r+") as file:
        for name in "ImageWidth", "ImageLength", "RowsPerStrip":
            file.pages.first.tags[name].overwrite(100_000, dtype="I")
    for path in png, tif:
        with pytest.raises(ValueError, match=r"100000 x 100000 pixels.*max_pixels"):
            sc.read_image(path)


def test_max_pixels_sets_the_limit(tmp_path):
    Image.fromarray(GRAY).save(tmp_path / "a.png")
    assert sc.read_image(tmp_path / "a.png", max_pixels=GRAY.size).shape == GRAY.shape
    with pytest.raises(ValueError, match="limit"):
        sc.read_image(tmp_path / "a.png", max_pixels=GRAY.size - 1)


def test_invalid_arguments_raise(tmp_path):
    with pytest.raises(FileNotFoundError, match="absent"):
        sc.read_image(tmp_path / "absent.png")
    with pytest.raises(TypeError, match="path must be"):
        sc.read_image(GRAY)


@pytest.mark.parametrize("text", ["-3.40282e+38", "-3.4028235e+38", "-3.40282306073709653e+38"])
def test_a_rounded_no_data_tag_means_the_lowest_float(tmp_path, text):
    heights = GRAY.astype(np.float32)
    heights[:5] = np.finfo(np.float32).min
    tifffile.imwrite(tmp_path / "a.tif", heights, extratags=[(42113, "s", 0, text, True)])
    labels = sc.threshold(sc.read_image(tmp_path / "a.tif")).labels
    np.testing.assert_array_equal(labels == sc.INVALID, heights < 0)


def test_imagej_display_table_is_not_applied(tmp_path):
    ramp = np.arange(256, dtype=np.uint16) * 256
    green_to_blue = np.stack([0 * ramp, ramp[::-1], ramp])
    tifffile.imwrite(tmp_path / "ramp.tif", GRAY, imagej=True, colormap=green_to_blue)
    assert_reads(tmp_path / "ramp.tif", GRAY, GRAY_LAYOUT)
    colors = np.random.default_rng(1).integers(0, 256, (256, 3), np.uint8)
    tifffile.imwrite(tmp_path / "a.tif", GRAY, imagej=True, colormap=colors.T * np.uint16(256))
    assert_reads(tmp_path / "a.tif", colors[GRAY], RGB_LAYOUT)
