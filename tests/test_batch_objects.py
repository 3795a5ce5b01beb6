"""Batches of `objects`: objects.csv, units, reruns and large files."""

import os
import shutil

import numpy as np
import pytest
import tifffile
import zarr
from click.testing import CliRunner
from PIL import Image
from skimage.measure import regionprops_table

import spectralcut as sc
from batch_support import (
    draw_cells,
    read_objects,
    read_report,
    read_stored_labels,
    run_single,
    save_geotiff,
    save_image,
    save_ngff,
    save_plate,
)
from spectralcut.cli import main


def read_column(output_directory, name, kind=str):
    return [kind(row[name]) for row in read_objects(output_directory)]


def run_objects(inputs, output_directory, **options):
    return list(sc.batch(inputs, "objects", output_directory, **options))


def test_a_plate_gives_labels_and_one_table(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    save_plate(tmp_path / "plate")
    assert CliRunner().invoke(main, "objects plate -o out").exit_code == 0
    out = tmp_path / "out"
    assert [(r["status"], r["objects"]) for r in read_report(out)] == [
        ("ok", "3"),
        ("blank", "0"),
        ("ok", "2"),
    ]
    assert read_column(out, "output") == ["0.png"] * 3 + ["2.png"] * 2
    assert set(read_column(out, "unit")) == {"pixel"}
    names = ["label", "area", "centroid", "bbox", "perimeter", "intensity_mean", "intensity_std"]
    for name, values in regionprops_table(
        read_stored_labels(out / "0.png"), draw_cells(3), names
    ).items():
        assert read_column(out, name, float)[:3] == pytest.approx(values, rel=1e-11)


@pytest.mark.parametrize(
    "flags, options",
    [
        ("--dark", {"dark": True}),
        ("--no-split", {"split": False}),
        ("--min-size 280 --edge drop", {"min_size": 280, "edge": "drop"}),
        ("--bright --max-size 1100 --spacing 2,2", {"max_size": 1100, "spacing": (2, 2)}),
        ("--bright --max-size 1100 --spacing 2", {"max_size": 1100, "spacing": (2, 2)}),
    ],
)
def test_flags_match_the_python_options(flags, options, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    image = np.maximum(draw_cells(4), np.roll(draw_cells(1), 15, axis=0))[:, :140]
    save_image(tmp_path / "a.png", image)
    assert CliRunner().invoke(main, f"objects a.png -o out {flags}").exit_code == 0
    labels = read_stored_labels(tmp_path / "out/a.png")
    assert np.array_equal(labels, sc.objects(image, **options).labels)
    assert not np.array_equal(labels, sc.objects(image).labels)


def test_sizes_are_in_the_units_of_the_file_and_all_channels_are_measured(tmp_path):
    stains = np.array([draw_cells(0), draw_cells(3)], np.uint16)
    sizes = {"axes": "CYX", "PhysicalSizeX": 0.5, "PhysicalSizeY": 0.5}
    tifffile.imwrite(source := tmp_path / "a.ome.tif", stains, metadata=sizes)
    item = run_single(source, out := tmp_path / "out", "objects", channel=1, min_size=280 / 4)
    labels = read_stored_labels(item.output)
    assert read_column(out, "unit") == ["micrometer"] * 2
    assert read_column(out, "area", float) == (np.bincount(labels.ravel())[1:] / 4).tolist()
    for channel, stain in enumerate(stains):
        sums = np.bincount(labels.ravel(), stain.ravel())[1:]
        assert read_column(out, f"intensity_sum-{channel}", float) == sums.tolist()


def test_inputs_of_several_kinds_share_the_table(tmp_path):
    save_image(tmp_path / "in/=1+1.png", draw_cells(1))
    save_image(tmp_path / "in/b.png", np.dstack([draw_cells(1)] * 3))
    save_geotiff(tmp_path / "in/c.tif", draw_cells(1))
    volume = np.array([draw_cells(0)] * 2 + [draw_cells(1)] * 5 + [draw_cells(0)] * 2)
    save_ngff(tmp_path / "in/d.zarr", volume, scale=[3, 1, 1], units=["@odd"] * 3)
    tifffile.imwrite(tmp_path / "in/e.tif", volume, imagej=True, metadata={"axes": "ZYX"})
    run_objects(tmp_path / "in", out := tmp_path / "out", split=False)
    gray, color, geo, calibrated, uncalibrated = read_objects(out)
    assert read_column(out, "unit") == ["pixel", "pixel", "meter", "'@odd", "pixel"]
    assert gray["output"] == f".{os.sep}=1+1.png"
    assert (gray["intensity_mean-2"], color["intensity_mean"], calibrated["perimeter"]) == (
        "",
        "",
        "",
    )
    assert color["intensity_mean-2"] == gray["intensity_mean"]
    assert float(geo["area"]) == 900 * float(gray["area"])
    assert float(calibrated["area"]) == 3 * np.count_nonzero(read_stored_labels(out / "d.zarr"))
    assert float(uncalibrated["area"]) == np.count_nonzero(read_stored_labels(out / "e.tif"))


def test_rows_name_their_time_point_and_position(tmp_path, streaming):
    counts = [[1, 0, 3], [2, 2, 1]]
    with tifffile.TiffWriter(source := tmp_path / "a.ome.tif") as file:
        for time_series in counts:
            file.write(np.array([draw_cells(n) for n in time_series]), metadata={"axes": "TYX"})
    item = run_single(source, out := tmp_path / "out", "objects")
    assert read_column(out, "image") == [*"000011111"]
    assert read_column(out, "time") == [*"022200112"]
    assert read_column(out, "label") == [*"112312121"]
    assert [int(row["objects"]) for row in read_report(out)] == counts[0] + counts[1]
    assert tifffile.imread(item.output, series=1).max(axis=(1, 2)).tolist() == counts[1]


def test_page_numbers_count_a_page_without_valid_pixels(tmp_path):
    first, *others = (
        Image.fromarray(page) for page in (draw_cells(2), 0 * draw_cells(0), draw_cells(1))
    )
    first.save(source := tmp_path / "a.tif", save_all=True, append_images=others)
    run_single(source, out := tmp_path / "out", "objects", ignore=0, outlines=True)
    assert read_column(out, "page") == [*"002"]


@pytest.mark.parametrize("suffix", [".png", ".tif", ".zarr"])
def test_more_objects_than_16_bits_hold(suffix, tmp_path, streaming):
    dots = np.zeros((514, 514), bool)
    dots[::2, ::2] = True
    source = tmp_path / f"dots{suffix}"
    if suffix == ".zarr":
        zarr.create_array(source, data=dots, chunks=(200, 200))
    else:
        Image.fromarray(dots).save(source)
    item = run_single(source, out := tmp_path / "out", "objects", split=False)
    assert np.array_equal(read_stored_labels(item.output)[dots], 1 + np.arange(257**2))
    assert len((out / "objects.csv").read_bytes().splitlines()) == 1 + 257**2


@pytest.mark.parametrize("suffix", [".tif", ".zarr"])
def test_a_streamed_file_gives_the_same_outputs(suffix, tmp_path, monkeypatch):
    image, source = np.tile(draw_cells(5), (3, 1)), tmp_path / f"a{suffix}"
    if suffix == ".zarr":
        zarr.create_array(source, data=image, chunks=(32, 64))
    else:
        tifffile.imwrite(source, image, tile=(32, 64))
    whole = run_single(source, tmp_path / "whole", "objects", outlines=True, overlay=True)
    monkeypatch.setattr("spectralcut._io.read.STREAM_BYTES", 1)
    lazy = run_single(source, tmp_path / "lazy", "objects", outlines=True, overlay=True)
    assert hasattr(lazy.result.labels, "dask")
    assert np.array_equal(read_stored_labels(lazy.output), read_stored_labels(whole.output))
    for name in ("objects.csv", "a.outlines.geojson", "a.overlay.png"):
        assert (tmp_path / "lazy" / name).read_bytes() == (tmp_path / "whole" / name).read_bytes()


def test_the_table_stays_complete_across_runs(tmp_path):
    inputs, out = save_plate(tmp_path / "in"), tmp_path / "out"
    items = sc.batch(inputs, "objects", out, threads=1)
    next(items)
    items.close()
    assert read_column(out, "output") == ["0.png"] * 3
    assert [item.skipped for item in run_objects(inputs, out)] == [True, False, False]
    whole = read_objects(out)
    (out / "objects.csv").unlink()
    assert all(item.skipped for item in run_objects(inputs, out))
    assert read_objects(out) == whole
    run_objects(save_image(inputs / "0.png", draw_cells(1)), out)
    assert read_column(out, "output") == ["2.png", "2.png", "0.png"]
    (out / "2.png").unlink()
    run_objects(inputs / "1.png", out)
    assert read_column(out, "output") == ["0.png"]
    run_single(inputs / "0.png", out, "threshold", overwrite=True)
    assert read_objects(out) == []
    assert sorted(path.name for path in out.glob("*.csv")) == ["objects.csv", "results.csv"]


def test_an_edited_table_is_kept(tmp_path, caplog):
    run_objects(inputs := save_plate(tmp_path / "in"), out := tmp_path / "out")
    whole = (out / "objects.csv").read_bytes()
    (out / "objects.csv").write_bytes(edited := whole.replace(b"pixel", b"mine", 1))
    assert all(item.skipped for item in run_objects(inputs, out))
    assert (out / "objects-1.csv").read_bytes() == edited
    assert (out / "objects.csv").read_bytes() == whole
    assert "kept as objects-1.csv" in caplog.text


def test_a_copy_without_hidden_files_loses_no_rows(tmp_path, caplog):
    run_objects(inputs := save_plate(tmp_path / "in"), tmp_path / "out")
    copy = shutil.copytree(tmp_path / "out", tmp_path / "copy", ignore=shutil.ignore_patterns(".*"))
    run_objects(inputs / "2.png", copy)
    assert "must be made again: 2" in caplog.text
    assert read_objects(copy, "objects-1.csv") == read_objects(tmp_path / "out")
    run_objects(inputs, copy)
    assert read_objects(copy) == read_objects(tmp_path / "out")


def test_the_overlay_shows_a_split_and_preserves_the_background(tmp_path):
    image = np.maximum(draw_cells(1), np.roll(draw_cells(1), 15, axis=1))
    labels = run_single([image], tmp_path, "objects", overlay=True).result.labels
    overlay = read_stored_labels(tmp_path / "000000.overlay.png")
    [border] = np.flatnonzero((labels[32, :-1] > 0) & (labels[32, 1:] > labels[32, :-1]))
    left, right = overlay[32, border : border + 2].astype(int)
    assert min(np.ptp(left), np.ptp(right), abs(left - right).max()) > 100
    assert np.array_equal(overlay[labels == 0, 0], image[labels == 0])


@pytest.mark.parametrize("count", [255, 300])
def test_every_object_serves_as_a_mask(count, tmp_path):
    dots = np.zeros((3, 2 * count), bool)
    dots[1, ::2] = True
    mask = run_single([dots], tmp_path / "dots", "objects", split=False).output
    assert run_single([dots], tmp_path / "out", mask=mask).result.counts.sum() == count


def test_a_list_of_properties_may_have_spaces(tmp_path):
    tifffile.imwrite(tmp_path / "a.tif", np.pad(np.ones((9, 9), bool), 20))
    command = ["objects", str(tmp_path / "a.tif"), "-o", str(tmp_path / "out"), "--properties"]
    assert CliRunner().invoke(main, [*command, "solidity, feret_diameter_max"]).exit_code == 0
    header = (tmp_path / "out/objects.csv").read_text().splitlines()[0]
    assert {"solidity", "feret_diameter_max"} <= set(header.split(","))


def test_the_command_prints_a_rounded_diameter(tmp_path):
    tifffile.imwrite(tmp_path / "a.tif", np.pad(np.ones((9, 9), np.uint8), 20))
    command = ["objects", str(tmp_path / "a.tif"), "-o", str(tmp_path / "out")]
    assert f"diameter {2 * np.sqrt(81 / np.pi):.2f}," in CliRunner().invoke(main, command).output
