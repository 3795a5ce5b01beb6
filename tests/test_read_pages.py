"""Each TIFF page is decoded by its own tags, and descriptions that disagree are corrected."""

import struct
import zlib

import numpy as np
import pytest
import rasterio
import tifffile
import xarray
from numpy.testing import assert_allclose, assert_array_equal
from PIL import Image

import spectralcut as sc
from batch_support import run_single, save_geotiff
from spectralcut._io.registry import get_primary_file, list_files

RGB = np.random.default_rng(0).integers(0, 256, (48, 64, 3), np.uint8)
GRAY = RGB[..., 0].copy()


def save_imagej(path, pixels, description="", **options):
    text = f"ImageJ=1.54p\n{description}"
    tifffile.imwrite(path, pixels, description=text, metadata=None, **options)
    return path


@pytest.mark.parametrize("container", [{}, {"bigtiff": True, "byteorder": ">"}])
@pytest.mark.parametrize(
    "stored, options, expected",
    [
        (np.vstack([GRAY, GRAY]), {}, np.vstack([GRAY, GRAY])),
        (GRAY[:, :-2], {}, GRAY[:, :-2]),
        (RGB, {}, RGB),
        (GRAY * np.uint16(9), {}, GRAY * np.uint16(9)),
        (GRAY, {"photometric": "miniswhite"}, 255 - GRAY),
        (GRAY, {"compression": "lzw"}, GRAY),
        (GRAY, {"extratags": [(274, "H", 1, 3)]}, GRAY[::-1, ::-1]),
        (GRAY, {"resolution": (5080, 5080)}, GRAY),
    ],
)
def test_one_page_that_differs_among_many(tmp_path, container, stored, options, expected):
    defaults = {"metadata": None, "resolution": (2540, 2540), "resolutionunit": "inch"}
    with tifffile.TiffWriter(path := tmp_path / "a.tif", **container) as file:
        for index in range(12):
            file.write(stored if index == 4 else GRAY, **defaults | (options if index == 4 else {}))
    page = sc.read_image(path, page=4)
    assert_array_equal(np.asarray(page), expected, strict=True)
    assert page.layout.spacing == ((5, 5) if "resolution" in options else (10, 10))
    assert_array_equal(sc.read_image(path, page=5), GRAY)


def test_uniform_stack_is_not_parsed_page_by_page(tmp_path, monkeypatch):
    tifffile.imwrite(path := tmp_path / "a.tif", [GRAY] * 50, metadata=None, compression="zlib")
    parsed, parse = [], tifffile.TiffPage.__init__
    monkeypatch.setattr(
        tifffile.TiffPage, "__init__", lambda *a, **k: parsed.append(parse(*a, **k))
    )
    assert sc.read_image(path).shape == (50, 48, 64)
    assert 0 < len(parsed) < 10


def test_max_pixels_counts_only_the_selected_page(tmp_path):
    Image.fromarray(GRAY).save(path := tmp_path / "a.tif", append_images=[Image.fromarray(GRAY.T)])
    assert_array_equal(sc.read_image(path, page=1, max_pixels=GRAY.size), GRAY.T)


def test_tifffile_still_has_the_private_fill_value_that_detects_short_strips(tmp_path):
    tifffile.imwrite(path := tmp_path / "a.tif", GRAY, compression="lzw")
    with tifffile.TiffFile(path) as file:
        assert "_fillvalue" in file.pages.first.decode.__kwdefaults__


@pytest.mark.parametrize("offset, dtype", [(-32768, np.int16), (-33792, np.int32)])
def test_imagej_offset_gives_signed_values(tmp_path, offset, dtype):
    stored = GRAY * np.uint16(257)
    path = save_imagej(tmp_path / "a.tif", stored, f"cf=0\nc0={offset}.0\nc1=1.0\n")
    expected = (stored.astype(int) + offset).astype(dtype)
    assert_array_equal(np.asarray(sc.read_image(path)), expected, strict=True)


def test_imagej_table_with_jumps_is_not_applied_but_a_short_palette_is(tmp_path):
    hilo = np.tile(np.arange(256, dtype=np.uint16), (3, 1))
    hilo[:, 0], hilo[:, 255] = (0, 0, 255), (255, 0, 0)
    path = save_imagej(tmp_path / "a.tif", GRAY, colormap=hilo * 256)
    assert_array_equal(sc.read_image(path), GRAY)
    palette = np.pad(RGB[0, :5], ((0, 251), (0, 0)))
    path = save_imagej(tmp_path / "b.tif", GRAY % 5, colormap=palette.T * np.uint16(256))
    assert_array_equal(sc.read_image(path), palette[GRAY % 5])


def test_gdal_scale_and_offset_apply_to_each_band(tmp_path):
    bands = np.stack([GRAY, GRAY]).astype(np.uint16)
    path = save_geotiff(tmp_path / "a.tif", bands, nodata=7)
    with rasterio.open(path, "r+") as file:
        file.scales, file.offsets, file.descriptions = (0.5, 2), (-10, 0), ("red", "nir")
    expected = np.where(GRAY[..., None] == 7, np.nan, GRAY[..., None] * [0.5, 2] + [-10, 0])
    image = sc.read_image(path)
    assert_array_equal(image, expected)
    assert image.layout.channel_names == ("red", "nir")


def test_zarr_scale_factor_agrees_with_xarray(tmp_path):
    dataset = xarray.Dataset({"t": (("y", "x"), np.where(GRAY > 9, GRAY / 4 + 270, np.nan))})
    packing = {"dtype": "i2", "scale_factor": 0.01, "add_offset": 280, "_FillValue": -32768}
    dataset.to_zarr(path := tmp_path / "a.zarr", encoding={"t": packing}, consolidated=False)
    assert_allclose(sc.read_image(path), xarray.open_zarr(path, consolidated=False).t, rtol=1e-6)


@pytest.mark.parametrize("level_count", [1, 2])
@pytest.mark.parametrize("volume", [RGB[None], np.stack([RGB, RGB // 2])])
def test_bio_formats_rgb_stacks_and_pyramids(tmp_path, volume, level_count):
    text = f"ImageJ=\nhyperstack=true\nimages={3 * len(volume)}\nchannels=3\nslices={len(volume)}"
    levels = [volume[:, :: 2**n, :: 2**n] for n in range(level_count)]
    with tifffile.TiffWriter(path := tmp_path / "a.tif") as file:
        for plane in (plane for level in levels for plane in level):
            file.write(plane, description=text, metadata=None)
    for index, level in enumerate(levels):
        image = sc.read_image(path, level=index)
        assert_array_equal(image, np.squeeze(level))
        assert image.layout.rgb


@pytest.mark.parametrize("level_count, tile", [(2, (16, 16)), (3, None)])
def test_pyramid_without_subfile_types(tmp_path, level_count, tile):
    with tifffile.TiffWriter(path := tmp_path / "a.tif") as file:
        for level in range(level_count):
            file.write(GRAY[:: 2**level, :: 2**level], tile=tile, metadata=None)
    assert_array_equal(sc.read_image(path), GRAY)
    assert_array_equal(sc.read_image(path, level=1), GRAY[::2, ::2])


def test_document_page_of_half_the_size_is_not_a_level(tmp_path):
    half = Image.fromarray(GRAY[::2, ::2])
    Image.fromarray(GRAY).save(path := tmp_path / "a.tif", append_images=[half])
    assert_array_equal(sc.read_image(path, page=1), half)


@pytest.mark.parametrize("compression", ["raw", "tiff_lzw"])
@pytest.mark.parametrize("metadata_format", ["imagej", "ome"])
def test_extracted_page_keeps_the_description_of_its_stack(tmp_path, metadata_format, compression):
    options = {"metadata": {"axes": "ZYX"}, metadata_format: True}
    tifffile.imwrite(tmp_path / "stack.tif", np.stack([GRAY] * 5), **options)
    with Image.open(tmp_path / "stack.tif") as image:
        image.save(path := tmp_path / "a.tif", compression=compression)
    assert_array_equal(sc.read_image(path), GRAY)


def test_truncated_imagej_stack_with_one_directory_is_refused(tmp_path):
    tifffile.imwrite(path := tmp_path / "a.tif", np.stack([GRAY] * 5), imagej=True, truncate=True)
    path.write_bytes(path.read_bytes()[: 3 * GRAY.size])
    with pytest.raises(sc.UnreadableImageError, match="truncated"):
        sc.read_image(path)


def make_ome_xml(planes, uuid=0, **sizes):
    sizes = {"X": 64, "Y": 48, "Z": 1, "C": 1, "T": 1} | sizes
    attributes = " ".join(f'Size{axis}="{length}"' for axis, length in sizes.items())
    return (
        '<?xml version="1.0"?><OME xmlns="http://www.openmicroscopy.org/Schemas/OME/2016-06" '
        f'UUID="urn:uuid:{uuid}"><Image><Pixels DimensionOrder="XYZCT" Type="uint8" {attributes}>'
        f"{planes}</Pixels></Image></OME>"
    )


@pytest.mark.usefixtures("streaming")
def test_aborted_time_series_keeps_its_complete_time_points(tmp_path):
    pages = np.stack([GRAY // n for n in range(1, 8)])
    xml = make_ome_xml("<TiffData/>", Z=2, T=10)
    tifffile.imwrite(path := tmp_path / "a.ome.tif", pages, description=xml, metadata=None)
    assert_array_equal(sc.read_image(path), pages[:6].reshape(3, 2, 48, 64))
    assert len(run_single(path, tmp_path / "out").summary["pages"]) == 3
    tifffile.imwrite(path, pages, description=make_ome_xml("<TiffData/>", Z=9), metadata=None)
    with pytest.raises(sc.UnreadableImageError, match="missing"):
        sc.read_image(path)


def test_files_of_one_ome_data_set_are_listed_together(tmp_path):
    planes = "".join(
        f'<TiffData FirstC="{c}" IFD="0" PlaneCount="2">'
        f'<UUID FileName="{c}.ome.tif">urn:uuid:{c}</UUID></TiffData>'
        for c in range(2)
    )
    paths = [str(tmp_path / f"{c}.ome.tif") for c in range(2)]
    for channel, path in enumerate(paths):
        xml = make_ome_xml(planes, channel, Z=2, C=2)
        tifffile.imwrite(path, [GRAY >> channel] * 2, description=xml, metadata=None)
    for path in paths:
        assert_array_equal(sc.read_image(path)[0], np.dstack([GRAY, GRAY >> 1]))
        assert get_primary_file(path) == paths[0]
        assert set(list_files(path).values()) == set(paths)


def test_olympus_preview_is_not_a_page(tmp_path):
    data = GRAY * np.uint16(16)
    header = struct.pack("<4s6xhhhhh6x32sh", b"SIS0", 0, 0, 1, 0, 100, b"name", 0)
    with tifffile.TiffWriter(path := tmp_path / "a.tif") as file:
        file.write(RGB, metadata=None, extratags=[(33560, "B", len(header), header)])
        file.write(data, metadata=None)
    assert_array_equal(np.asarray(sc.read_image(path)), data, strict=True)


@pytest.mark.parametrize(
    "kinds, alpha_index", [([0], None), ([0, 0], None), ([2, 0], 0), ([0, 2], 1)]
)
def test_unspecified_extra_samples_are_not_channels(tmp_path, kinds, alpha_index):
    extra = RGB[..., : len(kinds)]
    pixels = np.dstack([RGB, extra])
    tifffile.imwrite(path := tmp_path / "a.tif", pixels, photometric="rgb", extrasamples=kinds)
    image = sc.read_image(path)
    assert image.layout == sc.Layout(-1, rgb=True, alpha=alpha_index is not None)
    expected = RGB if alpha_index is None else np.dstack([RGB, extra[..., alpha_index]])
    assert_array_equal(image, expected)


def test_fourth_band_of_an_rgb_map_is_kept(tmp_path):
    bands = np.stack([GRAY] * 4)
    path = save_geotiff(tmp_path / "a.tif", bands, photometric="rgb", alpha="unspecified")
    assert sc.read_image(path).shape == (48, 64, 4)


def test_premultiplied_alpha_agrees_with_pillow(tmp_path):
    pixels = np.array(Image.fromarray(np.dstack([RGB, GRAY.T.reshape(48, 64)])).convert("RGBa"))
    tifffile.imwrite(path := tmp_path / "a.tif", pixels, photometric="rgb", extrasamples=[1])
    with Image.open(path) as expected:
        assert_allclose(sc.read_image(path).astype(int), expected, atol=1)


@pytest.mark.parametrize(
    "text, value",
    [("-1.#IND", np.nan), ("1.#QNAN0", np.nan), ("-nan(ind)", np.nan), ("-1.#INF00", -np.inf)],
)
def test_windows_spellings_of_nodata(tmp_path, text, value):
    tifffile.imwrite(path := tmp_path / "a.tif", GRAY / 2, extratags=[(42113, "s", 0, text)])
    assert_array_equal(sc.read_image(path).layout.nodata, value)


def test_png_orientation_after_the_pixels(tmp_path):
    exif = Image.Exif()
    exif[274] = 3
    Image.fromarray(RGB).save(path := tmp_path / "a.png")
    data, chunk = path.read_bytes(), b"eXIf" + exif.tobytes().removeprefix(b"Exif\0\0")
    framed = (len(chunk) - 4).to_bytes(4) + chunk + zlib.crc32(chunk).to_bytes(4)
    path.write_bytes(data[:-12] + framed + data[-12:])
    assert_array_equal(sc.read_image(path), RGB[::-1, ::-1])


def test_bmp_with_unusual_bit_fields(tmp_path):
    pixels = np.dstack([RGB[..., [1, 0]], 0 * GRAY, RGB[..., 2]])[::-1].tobytes()
    info = struct.pack("<IiiHHIIiiII", 40, 64, 48, 1, 32, 3, len(pixels), 0, 0, 0, 0)
    masks = struct.pack("<3I", 0xFF00, 0xFF, 0xFF000000)
    header = struct.pack("<2sI4xI", b"BM", 66 + len(pixels), 66)
    (path := tmp_path / "a.bmp").write_bytes(header + info + masks + pixels)
    assert_array_equal(sc.read_image(path), RGB)
    path.write_bytes(path.read_bytes()[:-99])
    with pytest.raises(sc.UnreadableImageError):
        sc.read_image(path)
