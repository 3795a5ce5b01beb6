"""Pixel sizes reach the layout, the report and the outputs, which other readers check."""

import json

import numpy as np
import ome_types
import pytest
import rasterio
import tifffile
import xarray
import zarr
from ome_zarr_models.v05.image_label import ImageLabel
from PIL import Image

import spectralcut as sc
from batch_support import draw_bands, read_report, run_single, save_geotiff, save_ngff

PLANE, VOLUME = draw_bands(shape=(48, 64)), draw_bands(shape=(5, 48, 64))
SLIDE = "Aperio Image Library v10\n64x48 (16x16) RAW|AppMag = 20|MPP = 0.25"


def make_imagej_options(**lines):
    text = "".join(f"{key}={value}\n" for key, value in {"ImageJ": "1.54p", **lines}.items())
    return {"description": text, "metadata": None, "resolution": (4, 2), "resolutionunit": 1}


def make_ome_options(axes, **sizes):
    metadata = {f"PhysicalSize{key}": value for key, value in sizes.items()}
    return {"ome": True, "metadata": {"axes": axes, **metadata}}


def read_calibration(path, **options):
    layout = sc.read_image(path, **options).layout
    return layout.spacing, layout.unit


@pytest.mark.usefixtures("streaming")
@pytest.mark.parametrize(
    "pixels, options, spacing",
    [
        (PLANE, {"resolution": (2540, 5080), "resolutionunit": "inch"}, (5, 10)),
        (PLANE, {"resolution": (4000, 4000), "resolutionunit": "centimeter"}, (2.5, 2.5)),
        (
            PLANE,
            {"resolution": (2540, 5080), "resolutionunit": 2, "extratags": [(274, "H", 1, 6)]},
            (10, 5),
        ),
        (PLANE, make_imagej_options(unit="\\u00B5m"), (0.5, 0.25)),
        (VOLUME, make_imagej_options(unit="nm", images=5), (5e-4, 2.5e-4)),
        (VOLUME, make_imagej_options(unit="mm", images=5, slices=5), (1000, 500, 250)),
        (
            VOLUME,
            make_imagej_options(unit="um", zunit="nm", spacing=-40, slices=5),
            (0.04, 0.5, 0.25),
        ),
        (PLANE, make_ome_options("YX", X=2, Y=3, Z=7), (3, 2)),
        (VOLUME, make_ome_options("ZYX", X=2, Y=2), (2, 2)),
        (
            VOLUME,
            make_ome_options("ZYX", X=5, XUnit="Å", Y=1, YUnit="nm", Z=0.1),
            (0.1, 1e-3, 5e-4),
        ),
        (PLANE, {"description": SLIDE, "metadata": None, "tile": (16, 16)}, (0.25, 0.25)),
    ],
)
def test_tiff_pixel_sizes_reach_the_output_and_the_report(tmp_path, pixels, options, spacing):
    tifffile.imwrite(path := tmp_path / "a.tif", pixels, **options)
    item = run_single(path, tmp_path / "out")
    assert (
        read_calibration(path)
        == read_calibration(item.output)
        == (pytest.approx(spacing), "micrometer")
    )
    [row], bright = read_report(tmp_path / "out"), np.sum(pixels > 120)
    size = float(row["volume_1" if len(spacing) == 3 else "area_1"])
    assert (size, row["unit"]) == (pytest.approx(bright * np.prod(spacing)), "micrometer")
    assert (int(row["pixels_1"]), float(row["share_1"])) == (bright, bright / pixels.size)


@pytest.mark.parametrize(
    "options", [{}, {"resolution": (1, 1), "resolutionunit": 2}, {"imagej": True}, {"ome": True}]
)
def test_uncalibrated_file_has_no_spacing(tmp_path, options):
    tifffile.imwrite(path := tmp_path / "a.tif", VOLUME, **options)
    assert read_calibration(path) == (None, None)
    assert "unit" not in run_single(path, tmp_path / "out", channel=0).summary


def test_each_page_has_its_own_size(tmp_path):
    with tifffile.TiffWriter(path := tmp_path / "a.tif") as file:
        for dots in 2540, 5080:
            file.write(PLANE, resolution=(dots, dots), resolutionunit="inch", metadata=None)
    assert (sc.read_image(path).shape, read_calibration(path)) == ((2, 48, 64), (None, None))
    for each in path, run_single(path, tmp_path / "out").output:
        assert [read_calibration(each, page=n)[0] for n in range(2)] == [(10, 10), (5, 5)]


@pytest.mark.usefixtures("streaming")
@pytest.mark.parametrize("pixels, axes", [(PLANE, "YX"), (VOLUME, "ZYX")])
def test_each_ome_position_has_its_size_row_and_image(tmp_path, pixels, axes):
    with tifffile.TiffWriter(path := tmp_path / "a.ome.tif") as file:
        for name, size, gain in ("A1", 0.5, 1), ("A2", 3.0, 9):
            sizes = {f"PhysicalSize{axis}": size for axis in axes}
            file.write(pixels * np.uint16(gain), metadata={"axes": axes, "Name": name, **sizes})
        file.write(PLANE[:9], metadata={"Name": "macro image"})
    assert read_calibration(path, page=1)[0] == (3.0,) * len(axes)
    output = run_single(path, tmp_path / "out").output
    images = ome_types.from_tiff(output).images
    assert [(i.name, i.pixels.physical_size_y) for i in images] == [("A1", 0.5), ("A2", 3.0)]
    found = [(row["image"], row["share_1"]) for row in read_report(tmp_path / "out")]
    assert found == [("0", "0.5"), ("1", "0.5")]
    assert np.array_equal(tifffile.imread(output, series=1), pixels > 120)


@pytest.mark.parametrize(
    "crs, transform, spacing, unit",
    [
        ("EPSG:25832", (30, 0, 4e5, 0, -20, 6e6), (20, 30), "meter"),
        ("EPSG:25832+5783", (1, 0, 4e5, 0, -1, 6e6), (1, 1), "meter"),
        ("EPSG:25832", (4, 6, 4e5, 3, -8, 6e6), (10, 5), "meter"),
        ("EPSG:2227", (3937, 0, 6e6, 0, -3937, 2e6), (1200, 1200), "meter"),
        ("EPSG:4326", (0.5, 0, 7, 0, -0.25, 50), (0.25, 0.5), "degree"),
    ],
)
@pytest.mark.parametrize("pixel_is", ["Area", "Point"])
def test_maps_keep_their_position_at_every_level(tmp_path, crs, transform, spacing, unit, pixel_is):
    georeference = {"crs": crs, "transform": rasterio.Affine(*transform)}
    tags = {"AREA_OR_POINT": pixel_is}
    path = save_geotiff(tmp_path / "a.tif", PLANE, overviews=[4], tags=tags, **georeference)
    for level, factor in (0, 1), (1, 4):
        assert read_calibration(path, level=level) == (
            pytest.approx(np.multiply(spacing, factor)),
            unit,
        )
        with rasterio.open(run_single(path, tmp_path / "out", level=level).output) as labels:
            assert (labels.crs, labels.shape) == (crs, (48 / factor, 64 / factor))
            expected = georeference["transform"] @ rasterio.Affine.scale(factor)
            assert labels.transform.almost_equals(expected)


@pytest.mark.usefixtures("streaming")
@pytest.mark.parametrize("version", [2, 3])
@pytest.mark.parametrize("level", [0, 1])
def test_ngff_sizes_and_labels(tmp_path, version, level):
    common = {"coordinateTransformations": [{"type": "scale", "scale": [1, 3, 1, 1]}]}
    units = [None, "millimeter", "nanometer", "nanometer"]
    path = tmp_path / "a.zarr"
    save_ngff(path, VOLUME[None], "czyx", [1, 2, 500, 500], units, version, **common)
    expected = (6000, 0.5 * 2**level, 0.5 * 2**level), "micrometer"
    assert read_calibration(path, level=level) == read_calibration(path / f"s{level}") == expected
    output = run_single(path, tmp_path / "out", level=level).output
    assert read_calibration(output) == expected
    assert ImageLabel.from_zarr(zarr.open_group(output)).ome_attributes.image_label is not None


def test_batch_uses_the_spacing_of_a_picture(tmp_path):
    picture = sc.Picture(VOLUME, sc.Layout(spacing=(4, 1, 2), unit="micrometer"))
    item = run_single([picture], tmp_path)
    assert item.summary["volumes"] == [8 * count for count in item.summary["counts"]]
    assert read_calibration(item.output) == ((4, 1, 2), "micrometer")


def test_a_class_that_an_image_lacks_is_zero_in_its_row(tmp_path):
    list(sc.batch([PLANE, PLANE * 0], out_dir=tmp_path))
    assert [row["share_1"] for row in read_report(tmp_path)] == ["0.5", "0"]


def test_lab_tiff_keeps_its_pixel_size(tmp_path):
    image = Image.fromarray(np.dstack([PLANE] * 3)).convert("LAB")
    image.save(tmp_path / "a.tif", dpi=(2540, 2540))
    assert read_calibration(tmp_path / "a.tif") == ((10, 10), "micrometer")


@pytest.mark.parametrize("suffix", [".tif", ".png", ".jpg", ".bmp"])
@pytest.mark.parametrize("dpi", [72, 300, 1200, 5080])
def test_resolution_tag_is_a_calibration_only_below_20_micrometers(tmp_path, suffix, dpi):
    Image.fromarray(PLANE).save(path := tmp_path / f"a{suffix}", dpi=(dpi, dpi))
    expected = (pytest.approx((5, 5), rel=1e-4), "micrometer") if dpi == 5080 else (None, None)
    output = run_single(path, tmp_path / "out").output
    assert read_calibration(path) == expected
    assert read_calibration(output) == expected
    with Image.open(output) as labels:
        assert tuple(map(float, labels.info["dpi"])) == pytest.approx((dpi, dpi), abs=0.02)


@pytest.mark.parametrize(
    "options",
    [
        {"resolutionunit": "inch"},
        {"resolutionunit": "centimeter", "metadata": None},
        {"resolutionunit": "millimeter", "resolution": (3, 3)},
        {"resolutionunit": "inch", "ome": True},
        {"resolutionunit": "inch", "imagej": True},
        {"imagej": True, "metadata": {"unit": "inch"}},
    ],
)
def test_screen_resolution_is_no_calibration_in_any_tiff_variant(tmp_path, options):
    tifffile.imwrite(path := tmp_path / "a.tif", PLANE, **{"resolution": (96, 96), **options})
    assert read_calibration(path) == (None, None)
    assert read_calibration(run_single(path, tmp_path / "out").output) == (None, None)


def save_micrograph(path, pixels, tag, lines, **options):
    tags = [(tag, "s", 0, "\r\n".join(lines).encode("cp1252"), False)]
    screen = {"resolution": (96, 96), "resolutionunit": "inch"}
    tifffile.imwrite(path, pixels, metadata=None, extratags=tags, **screen, **options)
    return path


@pytest.mark.usefixtures("streaming")
def test_fei_pixel_size_is_read_and_the_data_bar_removed(tmp_path):
    lines = ["[Scan]", "PixelWidth=7.5e-009", "PixelHeight=5e-009"]
    lines += ["[Image]", "ResolutionX=64", "ResolutionY=48"]
    with_bar = np.vstack([PLANE, np.full((7, 64), 255, np.uint8)])
    path = save_micrograph(tmp_path / "a.tif", with_bar, 34682, lines)
    assert np.array_equal(sc.read_image(path), PLANE)
    Image.fromarray(np.indices(with_bar.shape)[0] > 9).save(mask := tmp_path / "mask.png")
    item = run_single(path, tmp_path / "out", mask=mask)
    assert sum(item.summary["counts"]) == 38 * 64
    assert read_calibration(path) == read_calibration(item.output)
    assert read_calibration(path) == ((0.005, 0.0075), "micrometer")


@pytest.mark.parametrize(
    "lines, size",
    [
        (["AP_PIXEL_SIZE", "Pixel Size = 2 nm"], 0.032),
        (["AP_PIXEL_SIZE", "Size = 9 nm", "AP_IMAGE_PIXEL_SIZE", "Image Size = 1.5 µm"], 1.5),
    ],
)
def test_zeiss_pixel_size_and_annotation_palette(tmp_path, lines, size):
    colormap = np.tile(np.arange(256, dtype=np.uint16) * 257, (3, 1))
    colormap[0, 1:4] = 65535
    path = save_micrograph(tmp_path / "a.tif", PLANE, 34118, ["0", *lines], colormap=colormap)
    assert read_calibration(path) == ((size, size), "micrometer")
    assert np.array_equal(sc.read_image(path), PLANE)


@pytest.mark.parametrize(
    "units, expected",
    [("m", ((30, 10), "meter")), ("degrees_east", ((30, 10), "degree")), (None, ((30, 10), None))],
)
def test_xarray_coordinates_give_the_spacing(tmp_path, units, expected):
    attributes = {"units": units} if units else {}
    y, x = ("y", 6e6 - 30 * np.arange(48), attributes), ("x", 10 * np.arange(64), attributes)
    dataset = xarray.Dataset({"height": (("y", "x"), PLANE)}, {"y": y, "x": x})
    dataset.to_zarr(path := tmp_path / "a.zarr", consolidated=False)
    assert read_calibration(path) == read_calibration(path / "height") == expected


@pytest.mark.parametrize("crs", ["ESRI:102003", "+proj=sinu +R=6371007.181 +units=m"])
def test_outlines_keep_a_coordinate_system_without_an_epsg_code(tmp_path, crs):
    path = save_geotiff(tmp_path / "a.tif", PLANE, crs=crs)
    run_single(path, tmp_path / "out", outlines=True)
    name = json.loads((tmp_path / "out/a.outlines.geojson").read_text())["crs"]["properties"][
        "name"
    ]
    assert rasterio.CRS.from_user_input(name) == rasterio.CRS.from_user_input(crs)
