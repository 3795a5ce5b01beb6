"""Pixels that a file marks as missing are left out, and the others keep their values."""

import logging

import imagecodecs
import numpy as np
import pytest
import rasterio
import tifffile
import xarray
import zarr
from numpy.testing import assert_array_equal
from PIL import Image, ImageDraw

import spectralcut as sc
from batch_support import draw_bands, read_stored_labels, run_single, save_geotiff, save_ngff

GRAY = draw_bands(shape=(48, 64))
VALID = np.add(*np.indices(GRAY.shape)) > 20
LABELS = np.where(VALID, GRAY > 120, sc.INVALID)


def assert_thresholded_labels(path, expected=LABELS, **options):
    assert_array_equal(sc.threshold(sc.read_image(path), **options).labels, expected)
    item = run_single(path, path.parent / "out", overlay=True, **options)
    assert_array_equal(read_stored_labels(item.output), expected)
    return item


@pytest.mark.usefixtures("streaming")
@pytest.mark.parametrize("is_internal", [True, False])
@pytest.mark.parametrize("bands, dtype", [(1, "u1"), (1, "i2"), (1, "f4"), (3, "u1"), (5, "u2")])
def test_gdal_mask_bands(tmp_path, is_internal, bands, dtype):
    with rasterio.Env(GDAL_TIFF_INTERNAL_MASK=is_internal):
        pixels = np.stack([GRAY * VALID] * bands).astype(dtype)
        path = save_geotiff(tmp_path / "a.tif", pixels, VALID, overviews=[2, 8])
    item = assert_thresholded_labels(path, channel=1 if bands == 5 else None)
    with rasterio.open(item.output) as labels:
        assert_array_equal(labels.read_masks(1) > 0, VALID)
    coarse = sc.threshold(sc.read_image(path, level=2), channel=0).labels
    assert (coarse.shape, coarse[0, 0], coarse[-1, -1]) == ((6, 8), sc.INVALID, 1)


@pytest.mark.usefixtures("streaming")
@pytest.mark.parametrize("compress", ["lerc", "lerc_deflate"])
@pytest.mark.parametrize("tiled", [True, False])
@pytest.mark.parametrize("validity", [[VALID], [VALID, VALID], [VALID, VALID[::-1]]])
def test_lerc_masks(tmp_path, compress, tiled, validity):
    pixels = np.where(validity, GRAY, np.nan).astype(np.float32)
    tiling = {"tiled": tiled, "blockxsize": 48, "blockysize": 32}
    path = save_geotiff(tmp_path / "a.tif", pixels, compress=compress, **tiling)
    assert_array_equal(np.atleast_3d(sc.read_image(path)), np.moveaxis(pixels, 0, -1))
    assert_thresholded_labels(path, channel=0)


def test_lerc_keeps_an_alpha_channel_in_its_mask(tmp_path):
    bands = np.stack([GRAY, GRAY, GRAY, VALID * np.uint8(255)])
    options = {"compress": "lerc", "photometric": "rgb", "alpha": "yes", "blockysize": 8}
    assert_thresholded_labels(save_geotiff(tmp_path / "a.tif", bands, **options))


@pytest.mark.usefixtures("streaming")
@pytest.mark.parametrize("bits, nodata", [(2, 3), (4, 9), (7, 0), (12, 4095)])
def test_nodata_at_unusual_bit_depths(tmp_path, bits, nodata):
    pixels = np.where(VALID, 1 + (GRAY > 120), nodata).astype("u1" if bits < 8 else "u2")
    assert_thresholded_labels(save_geotiff(tmp_path / "a.tif", pixels, nbits=bits, nodata=nodata))


@pytest.mark.parametrize("bands, tags", [(3, {"NODATA_VALUES": "9 9 9"}), (1, {"_FillValue": 9})])
def test_nodata_among_gdal_metadata(tmp_path, bands, tags):
    pixels = np.stack([np.where(VALID, GRAY, 9)] * bands)
    assert_thresholded_labels(save_geotiff(tmp_path / "a.tif", pixels, tags=tags))


def test_nodata_of_one_bit(tmp_path):
    path = save_geotiff(tmp_path / "a.tif", (~VALID).astype("u1"), nbits=1, nodata=1)
    assert_thresholded_labels(path, np.where(VALID, 0, sc.INVALID))


@pytest.mark.parametrize("version", [2, 3])
@pytest.mark.parametrize("dtype, fill", [("i2", -1), ("f4", -9999.9), ("u1", 0)])
def test_xarray_fill_values(tmp_path, version, dtype, fill):
    coordinates = {"lat": np.arange(48.0), "lon": np.arange(64.0)}
    data = xarray.Dataset({"h": (("lat", "lon"), np.where(VALID, GRAY, np.nan))}, coordinates)
    encoding = {"h": {"_FillValue": fill, "dtype": dtype}}
    data.to_zarr(tmp_path / "a.zarr", encoding=encoding, zarr_format=version, consolidated=False)
    item = assert_thresholded_labels(tmp_path / "a.zarr")
    assert zarr.open(item.output).metadata.dimension_names == ("lat", "lon")


@pytest.mark.parametrize("version", [2, 3])
def test_zarr_fill_value_is_not_nodata(tmp_path, version):
    black = GRAY * (GRAY > 120)
    zarr.create_array(tmp_path / "a.zarr", data=black, fill_value=0, zarr_format=version)
    save_ngff(tmp_path / "b.zarr", black, "yx", units=[None] * 2, version=version)
    zarr.open(tmp_path / "b.zarr/s0").attrs["_ARRAY_DIMENSIONS"] = ["y", "x"]
    for name in "a.zarr", "b.zarr", "b.zarr/s0":
        assert sc.read_image(tmp_path / name).layout == sc.Layout()


@pytest.mark.parametrize("suffix", [".jp2", ".j2c", ".jpf"])
@pytest.mark.parametrize("channels", [(), (3,)])
@pytest.mark.parametrize("dtype, bits, shift", [("u2", 12, 0), ("i2", 16, -900), ("u2", 16, 0)])
def test_jpeg2000_keeps_its_values(tmp_path, suffix, channels, dtype, bits, shift):
    pixels = (draw_bands(shape=(256, 300, *channels), dtype=int) * 9 + shift).astype(dtype)
    options = {"bitspersample": bits, "codecformat": "j2k" if suffix == ".j2c" else "jp2"}
    (path := tmp_path / f"a{suffix}").write_bytes(imagecodecs.jpeg2k_encode(pixels, 0, **options))
    assert_array_equal(np.asarray(sc.read_image(path)), pixels, strict=True)
    assert sc.read_image(path, level=1).shape[:2] == (128, 150)
    assert [item.source for item in sc.batch(tmp_path)] == [path]
    path.write_bytes(path.read_bytes()[:-5000])
    with pytest.raises(sc.UnreadableImageError):
        sc.read_image(path)


@pytest.mark.parametrize("count", [4, 6])
def test_jpeg2000_bands_are_neither_rgb_nor_alpha(tmp_path, count):
    bands = np.stack([GRAY] * (count - 1) + [GRAY * VALID]).astype(np.uint16) * 9
    path = save_geotiff(
        tmp_path / "a.jp2", bands, driver="JP2OpenJPEG", reversible=True, quality=100
    )
    assert_array_equal(sc.read_image(path), np.moveaxis(bands, 0, -1))
    assert_thresholded_labels(path, GRAY > 120, channel=1)
    with pytest.raises(sc.UnreadableImageError, match="so no level 9"):
        sc.read_image(path, level=9)


def test_12_bit_pnm_keeps_its_values(tmp_path):
    pixels, header = GRAY.astype(">u2") * 16, b" 64 48 4095\n"
    (tmp_path / "a.pgm").write_bytes(b"P5" + header + pixels.astype(">u2").tobytes())
    (tmp_path / "b.pgm").write_bytes(b"P2" + header + " ".join(map(str, pixels.flat)).encode())
    for name in "a.pgm", "b.pgm":
        assert_array_equal(sc.read_image(tmp_path / name), pixels)


@pytest.mark.parametrize("dtype", ["u1", "u2", "f4", "table"])
def test_an_inverting_table_of_imagej_changes_no_value(tmp_path, dtype):
    options = {"photometric": "miniswhite"}
    if dtype == "table":
        dtype, options = "u1", {"colormap": np.tile(np.arange(255, -1, -1, "u2") * 256, (3, 1))}
    header = {"description": "ImageJ=1.54g\n", "metadata": None}
    tifffile.imwrite(tmp_path / "a.tif", GRAY.astype(dtype), **header, **options)
    assert_array_equal(sc.read_image(tmp_path / "a.tif"), GRAY)


def draw_line_art(ink, mode="RGBA"):
    """Scaled down, which softens the edges and rounds their colors."""
    layer = Image.new("RGBA", (256, 192))
    ImageDraw.Draw(layer).ellipse((30, 60, 200, 170), outline=ink, width=19)
    return layer.resize((64, 48), Image.Resampling.BOX).convert(mode)


@pytest.mark.usefixtures("streaming")
@pytest.mark.parametrize("name", ["a.png", "a.tif", "a.webp", "gray.png", "gray.tif"])
@pytest.mark.parametrize("ink, dark", [("black", True), ("#2050c0", True), ("white", False)])
def test_alpha_only_line_art_is_composited(tmp_path, name, ink, dark):
    layer = draw_line_art(ink, "LA" if "gray" in name else "RGBA")
    layer.save(path := tmp_path / name, lossless=True)
    alpha = np.array(layer)[..., -1]
    written = read_stored_labels(run_single(path, tmp_path / "out", dark=dark).output)
    for labels in written, sc.threshold(layer).binary(dark):
        assert (labels[alpha > 200] == 1).all()
        assert (labels[alpha < 30] == 0).all()
    masked = run_single([GRAY], tmp_path / "masked", mask=path)
    assert_array_equal(masked.result.labels != sc.INVALID, alpha > 0)


@pytest.mark.usefixtures("streaming")
@pytest.mark.parametrize("suffix", [".png", ".tif", ".webp", ".avif"])
@pytest.mark.parametrize("inks, dark", [(("black", "navy"), True), (("white", "white"), False)])
def test_text_in_two_colors_or_lossy_colors_is_composited(tmp_path, suffix, inks, dark):
    layer = Image.new("RGBA", (160, 48))
    for left, ink in zip((2, 82), inks, strict=True):
        ImageDraw.Draw(layer).text((left, 4), "Ink", ink, font_size=36)
    layer.save(path := tmp_path / f"a{suffix}")
    alpha = np.array(layer)[..., -1]
    labels = read_stored_labels(run_single(path, tmp_path / "out", dark=dark, method="otsu").output)
    assert (labels[alpha > 220] == 1).all()
    assert (labels[alpha < 20] == 0).all()


@pytest.mark.parametrize("opacity", [255, 128])
def test_small_cutout_with_a_soft_edge_is_not_line_art(tmp_path, opacity):
    distance = 90 - np.hypot(*(np.indices((240, 240)) - 120))
    gray, alpha = (
        draw_bands(shape=distance.shape),
        np.uint8(distance.clip(0, 3) / 3 * opacity),
    )
    Image.fromarray(np.dstack([gray, alpha])).save(tmp_path / "a.png")
    assert_thresholded_labels(tmp_path / "a.png", np.where(alpha, gray > 120, sc.INVALID))


def test_low_contrast_image_with_a_transparent_border_is_not_line_art(tmp_path):
    faint = np.dstack([100 + (GRAY > 120), 255 * VALID]).astype(np.uint8)
    Image.fromarray(faint).save(tmp_path / "a.png")
    assert_thresholded_labels(tmp_path / "a.png")


@pytest.mark.parametrize("color", [(255,), (90,), (255, 0, 0)])
@pytest.mark.parametrize(
    "name, options",
    [("m.jpg", {}), ("m.webp", {}), ("m.avif", {}), ("m.tif", {"compression": "jpeg"})],
)
def test_lossy_mask_ignores_ringing(tmp_path, name, options, color):
    mask = Image.fromarray(np.squeeze(VALID[..., None] * np.uint8(color)))
    mask.save(tmp_path / name, quality=70, **options)
    [item] = sc.batch([GRAY], mask=tmp_path / name)
    assert np.mean((item.result.labels != sc.INVALID) != VALID) < 0.005


@pytest.mark.usefixtures("streaming")
@pytest.mark.parametrize("name, options", [("m.jpg", {}), ("m.tif", {"compression": "jpeg"})])
def test_lossy_mask_keeps_its_darker_foreground(tmp_path, name, options):
    values = np.where(np.arange(64) < 29, 100, 255).astype(np.uint8)
    Image.fromarray(VALID * values).save(tmp_path / name, **options)
    [item] = sc.batch([GRAY], mask=tmp_path / name)
    assert np.mean((item.result.labels != sc.INVALID) != VALID) < 0.005


@pytest.mark.usefixtures("streaming")
@pytest.mark.parametrize("storage", [{"rowsperstrip": 16}, {"tile": (16, 16)}])
@pytest.mark.parametrize("compression", ["lzw", "packbits", "jpeg"])
@pytest.mark.parametrize("retained_fraction", [0, 0.9])
def test_a_short_strip_or_tile_is_an_error_even_if_nothing_is_logged(
    tmp_path, caplog, storage, compression, retained_fraction
):
    caplog.set_level(logging.CRITICAL, "tifffile")
    pages = np.stack([GRAY] * 2)
    tifffile.imwrite(path := tmp_path / "a.tif", pages, compression=compression, **storage)
    with tifffile.TiffFile(path, mode="r+") as file:
        page = file.pages[1]
        first, second, *others = page.databytecounts
        tag = page.tags["TileByteCounts" if page.is_tiled else "StripByteCounts"]
        tag.overwrite((first, int(second * retained_fraction), *others))
    [item] = sc.batch(path)
    assert isinstance(item.error, sc.UnreadableImageError)
    assert "a.tif" in item.message


@pytest.mark.usefixtures("streaming")
def test_tiles_that_were_never_written_are_nodata(tmp_path):
    pixels = np.where(np.arange(64) < 16, 255, GRAY).astype(np.uint8)
    tiling = {"tiled": True, "blockxsize": 16, "blockysize": 16, "sparse_ok": True}
    path = save_geotiff(tmp_path / "a.tif", pixels, nodata=255, compress="lzw", **tiling)
    assert_thresholded_labels(path, np.where(pixels == 255, sc.INVALID, GRAY > 120))
