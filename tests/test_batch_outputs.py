"""Label files keep their values, show in a viewer, and keep the geometry of their inputs."""

import cv2
import numpy as np
import pytest
import tifffile
from numpy.testing import assert_array_equal
from PIL import Image

import spectralcut as sc
from batch_support import (
    draw_bands,
    list_file_names,
    read_report,
    read_stored_labels,
    run_single,
    save_image,
)
from spectralcut._io.geometry import Geometry
from spectralcut._io.provenance import Provenance
from spectralcut._io.write import choose_label_suffix, write_label_pages
from spectralcut._render.palette import PALETTE


@pytest.mark.parametrize("classes", [2, 3, 4, 5, 16, 17])
@pytest.mark.parametrize("width", [1, 13, 64])
def test_png_has_a_palette_of_distinct_colors(tmp_path, classes, width):
    image = np.random.default_rng(0).integers(0, 256, (200, width), np.uint8)
    item = run_single([np.asfortranarray(image)], tmp_path, classes=classes, method="otsu")
    assert item.output.read_bytes()[24:26] == bytes([8, 3])  # its depth, and that it has a palette
    assert_array_equal(read_stored_labels(item.output), item.result.labels)
    displayed = cv2.imread(str(item.output))
    assert len(np.unique(displayed.reshape(-1, 3), axis=0)) == classes
    if classes == 2:
        assert_array_equal(displayed[..., 0], item.result.labels * 255)


@pytest.mark.parametrize("suffix", [".png", ".tif"])
def test_invalid_pixels_keep_their_label(tmp_path, suffix):
    mask = draw_bands(1) > 100
    item = run_single(
        save_image(tmp_path / f"a{suffix}"), tmp_path / "out", mask=mask, method="otsu"
    )
    assert_array_equal(read_stored_labels(item.output) == sc.INVALID, ~mask)


@pytest.mark.parametrize("count", [255, 256, 65535, 65536])
@pytest.mark.parametrize("source", ["a.png", "a.tif"])
def test_high_region_numbers_keep_their_values(tmp_path, count, source):
    pages = [
        (np.minimum(np.arange(300 * 300, dtype=np.int32), count).reshape(300, 300), Geometry())
    ]
    suffix = choose_label_suffix(tmp_path / source, pages)
    assert suffix == (".tif" if count > 65535 else source[1:])
    write_label_pages(path := tmp_path / f"out{suffix}", pages, Provenance(), PALETTE, 0)
    assert_array_equal(read_stored_labels(path), pages[0][0])


def test_many_regions_from_a_batch(tmp_path):
    item = run_single([draw_bands(shape=(200, 300))], tmp_path, "regions", count=300)
    assert_array_equal(read_stored_labels(item.output), item.result.labels)
    assert read_report(tmp_path)[0]["regions"] == "300"


def test_geotiff_keeps_its_georeference_and_masks_nodata(tmp_path):
    heights = draw_bands(dtype=np.int16)
    heights[:5] = -9999
    geo = [
        (33550, "d", 3, (30.0, 30.0, 0.0)),
        (33922, "d", 6, (0.0, 0.0, 0.0, 5e5, 4e6, 0.0)),
        (34735, "H", 8, (1, 1, 0, 1, 3072, 0, 1, 32633)),
        (34736, "d", 1, 6378137.0),
        (34737, "s", 0, "UTM 33N|"),
    ]
    tifffile.imwrite(tmp_path / "a.tif", heights, extratags=[*geo, (42113, "s", 0, "-9999")])
    item = run_single(tmp_path / "a.tif", tmp_path / "out")
    with tifffile.TiffFile(item.output) as ours, tifffile.TiffFile(tmp_path / "a.tif") as theirs:
        for code, *_ in geo:
            assert ours.pages[0].tags[code].value == theirs.pages[0].tags[code].value
        assert ours.pages[0].tags[42113].value == "255"
        assert_array_equal(ours.asarray(), np.where(heights == -9999, 255, heights > 120))


@pytest.mark.parametrize("suffix", [".png", ".tif", ".jpg"])
def test_dots_per_inch_are_kept(tmp_path, suffix):
    Image.fromarray(draw_bands()).save(tmp_path / f"a{suffix}", dpi=(300, 600))
    with Image.open(run_single(tmp_path, tmp_path / "out").output) as image:
        assert image.info["dpi"] == pytest.approx((300, 600), rel=1e-4)


@pytest.mark.parametrize("operation", ["threshold", "segment", "regions"])
@pytest.mark.parametrize(
    "metadata_format, sizes",
    [
        ("imagej", {"spacing": 2.5, "unit": "um", "finterval": 30}),
        ("ome", {"PhysicalSizeX": 0.25, "PhysicalSizeY": 0.25, "PhysicalSizeZ": 2.5}),
    ],
)
def test_voxel_sizes_and_axes_are_kept(tmp_path, operation, metadata_format, sizes):
    options = {"resolution": (4, 4), "metadata": {"axes": "TZCYX", **sizes}, metadata_format: True}
    stack = draw_bands(shape=(2, 3, 2, 24, 32), dtype=np.uint16)
    tifffile.imwrite(tmp_path / "a.tif", stack, **options)
    item = run_single(tmp_path, tmp_path / "out", operation, channel=1, overlay=True)
    with tifffile.TiffFile(item.output) as file:
        assert (file.series[0].axes, file.series[0].shape) == ("TZYX", (2, 3, 24, 32))
        assert file.pages[0].resolution == (4, 4)
        kept = (
            file.imagej_metadata or tifffile.xml2dict(file.ome_metadata)["OME"]["Image"]["Pixels"]
        )
        assert {key: kept[key] for key in sizes} == sizes
    assert next(sc.batch(tmp_path, operation, tmp_path / "out", channel=1)).skipped


def test_pages_of_different_sizes_are_all_written(tmp_path):
    pages = [draw_bands(0), draw_bands(1, shape=(30, 20)), draw_bands(2)]
    first, *rest = map(Image.fromarray, pages)
    first.save(tmp_path / "a.tif", save_all=True, append_images=rest)
    with tifffile.TiffFile(run_single(tmp_path, tmp_path / "out").output) as file:
        for page, image in zip(file.pages, pages, strict=True):
            assert_array_equal(page.asarray(), image > 120)
    assert read_report(tmp_path / "out")[0]["thresholds"].count("|") == 2


@pytest.mark.parametrize("operation", ["threshold", "segment", "regions"])
@pytest.mark.parametrize(
    "image", [draw_bands(), draw_bands(dtype=np.float32) / 1e6, np.dstack([draw_bands()] * 3)]
)
def test_an_overlay_shows_the_image_and_the_labels(tmp_path, operation, image):
    run_single([image], tmp_path, operation, overlay=True)
    assert list_file_names(tmp_path) == ["000000.overlay.png", "000000.png", "results.csv"]
    overlay = read_stored_labels(tmp_path / "000000.overlay.png").astype(int)
    assert overlay.shape == (*image.shape[:2], 3)
    assert np.ptp(overlay, axis=2).max() > 50  # color over a gray image
    assert overlay[:, -10:].mean() > overlay[:, :10].mean() + 50


def test_the_report_has_a_row_for_each_input(tmp_path):
    save_image(tmp_path / "in/a.png")
    save_image(tmp_path / "in/b.png", np.zeros((4, 5), np.uint8))
    (tmp_path / "in/c.png").write_text("not a image")
    [item, _, _] = sc.batch(
        tmp_path / "in", "threshold", tmp_path / "out", classes=3, method="otsu"
    )
    ok, blank, failed = read_report(tmp_path / "out")
    assert (ok["input"], ok["status"], ok["output"]) == (str(tmp_path / "in/a.png"), "ok", "a.png")
    assert [int(t) for t in ok["thresholds"].split()] == item.result.thresholds.tolist()
    assert [int(c) for c in ok["counts"].split()] == item.result.counts.tolist()
    assert (blank["status"], blank["counts"]) == ("blank", "20")
    assert (failed["status"], failed["output"]) == ("failed", "")
    assert "c.png: the file is not an image" in failed["error"]


@pytest.mark.parametrize("name", ["=1+1.png", "+1.png", "-1.png", "@a.png", " =1.png"])
def test_report_fields_are_not_formulas(tmp_path, monkeypatch, name):
    monkeypatch.chdir(tmp_path)
    save_image(tmp_path / name)
    run_single(name, "out", thresholds=[-2, 5])
    [row] = read_report(tmp_path / "out")
    assert not any(field.strip().startswith(tuple("=+-@")) for field in row.values())
    assert (tmp_path / row["input"]).exists()
    assert (tmp_path / "out" / row["output"]).exists()


def test_ignored_values_do_not_reduce_overlay_contrast(tmp_path):
    heights = draw_bands(dtype=np.float32)
    heights[:5] = -9999
    list(sc.batch([heights], "threshold", tmp_path, overlay=True, ignore=-9999))
    brightness = read_stored_labels(tmp_path / "000000.overlay.png")[5:].mean(axis=-1)
    assert brightness[:, -1].mean() - brightness[:, 0].mean() > 100
