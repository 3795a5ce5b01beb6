"""The GeoJSON files and contact sheets of batches."""

import json

import numpy as np
import pytest
import rasterio
import shapely
import tifffile
import zarr
from click.testing import CliRunner
from PIL import Image
from rasterio.features import rasterize

import spectralcut as sc
from batch_support import (
    draw_bands,
    draw_cells,
    list_file_names,
    read_objects,
    read_stored_labels,
    run_single,
    save_geotiff,
    save_image,
    save_images,
)
from spectralcut.cli import main

NORTH_UP = rasterio.Affine(30, 0, 4e5, 0, -30, 6e6)


def read_features(path, **properties):
    found = json.loads(path.read_text("utf-8"))["features"]
    return [each for each in found if properties.items() <= each["properties"].items()]


def rasterize_features(found, shape, background, **transform):
    for each in found:
        geometry = shapely.geometry.shape(each["geometry"])
        assert geometry.is_valid
        assert all(part.exterior.is_ccw for part in shapely.get_parts(geometry))
    shapes = [(each["geometry"], each["properties"]["label"]) for each in found]
    return rasterize(shapes, shape, background, dtype="int32", **transform)


@pytest.mark.parametrize(
    "command", ["threshold --dark", "segment", "regions", "objects --no-split"]
)
def test_outlines_rasterize_to_the_labels_of_every_operation(command, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    save_image(tmp_path / "a.png", draw_bands(levels=(40, 200, 40)))
    result = CliRunner().invoke(main, f"{command} a.png -o out --outlines --ignore 200")
    assert result.exit_code == 0
    labels = read_stored_labels(tmp_path / "out/a.png")
    found = read_features(tmp_path / "out/a.outlines.geojson")
    classes = command.startswith(("threshold", "segment"))
    assert np.array_equal(rasterize_features(found, labels.shape, sc.INVALID * classes), labels)
    if classes:
        assert {each["geometry"]["type"] for each in found} == {"Polygon"}
    else:
        assert [each["properties"]["label"] for each in found] == [*range(1, labels.max() + 1)]


@pytest.mark.parametrize(
    "options, level, code",
    [
        ({}, 0, 25832),
        ({"overviews": [2]}, 1, 25832),
        ({"tags": {"AREA_OR_POINT": "Point"}}, 0, 25832),
        ({"transform": NORTH_UP @ rasterio.Affine.rotation(25)}, 0, 25832),
        ({"transform": NORTH_UP @ rasterio.Affine.scale(1, -1)}, 0, 25832),
        ({"transform": rasterio.Affine(0.01, 0, 8, 0, -0.01, 50), "crs": "EPSG:4326"}, 0, None),
        ({"transform": rasterio.Affine(0.01, 0, 8, 0, -0.01, 50), "crs": "EPSG:4258"}, 0, 4258),
    ],
)
def test_map_outlines_match_the_gdal_transform(options, level, code, tmp_path):
    source = save_geotiff(tmp_path / "map.tif", draw_bands(levels=(90, 105)), **options)
    item = run_single(source, tmp_path / "out", outlines=True, level=level, method="otsu")
    path, labels = tmp_path / "out/map.outlines.geojson", item.result.labels
    with rasterio.open(source, overview_level=level - 1 if level else None) as file:
        corners = np.concatenate([f["geometry"]["coordinates"][0] for f in read_features(path)])
        in_pixels = np.array(~file.transform @ tuple(corners.T))
        assert np.allclose(in_pixels, in_pixels.round(), rtol=0, atol=1e-6)
        rasterized = rasterize_features(
            read_features(path), labels.shape, 9, transform=file.transform
        )
    assert np.array_equal(rasterized, labels)
    named = json.loads(path.read_text("utf-8")).get("crs", {}).get("properties", {}).get("name")
    assert named == (code and f"urn:ogc:def:crs:EPSG::{code}")


@pytest.mark.parametrize("suffix", [".tif", ".zarr"])
def test_outlines_of_a_volume_time_series_name_their_plane(suffix, tmp_path, streaming):
    time_series = np.array([[draw_bands(3 * t + z) for z in range(3)] for t in range(2)])
    source = tmp_path / f"time_series{suffix}"
    if suffix == ".tif":
        tifffile.imwrite(source, time_series, imagej=True, metadata={"axes": "TZYX"})
    else:
        zarr.create_array(
            source, data=time_series, chunks=(1, 2, 20, 20), dimension_names=[*"tzyx"]
        )
    labels = read_stored_labels(run_single(source, tmp_path / "out", outlines=True).output)
    for t, z in np.ndindex(2, 3):
        found = read_features(tmp_path / "out/time_series.outlines.geojson", time=t, page=z)
        assert np.array_equal(rasterize_features(found, time_series.shape[2:], 9), labels[t, z])


def test_outlines_follow_their_labels_and_edits_are_kept(tmp_path, caplog):
    source, out = (
        save_image(tmp_path / "a.png", draw_bands(levels=(40, 120, 200))),
        tmp_path / "out",
    )
    path = out / "a.outlines.geojson"
    run_single(source, out)
    assert not run_single(source, out, outlines=True).skipped
    assert run_single(source, out, outlines=True).skipped and run_single(source, out).skipped
    path.write_text(edited := path.read_text().replace('"label":1', '"label":7'))
    run_single(source, out, outlines=True, classes=3)
    assert (out / "a.outlines-1.geojson").read_text() == edited
    assert "kept as a.outlines-1.geojson" in caplog.text
    assert {each["properties"]["label"] for each in read_features(path)} == {0, 1, 2}
    run_single(source, out)
    assert list_file_names(out) == ["a.outlines-1.geojson", "a.png", "results.csv"]


@pytest.mark.parametrize("option", ["outlines", "sheet"])
def test_artifacts_need_an_output_directory(option):
    with pytest.raises(ValueError, match=f"{option}=True needs an out_dir"):
        sc.batch([draw_bands()], **{option: True})


def test_the_sheet_shows_every_input_and_is_the_same_after_a_rerun(tmp_path):
    save_images(tmp_path / "in", 5)
    (tmp_path / "in/5.png").write_text("no image")
    out = tmp_path / "out"
    list(sc.batch(tmp_path / "in", "threshold", out, sheet=True))
    sheet = read_stored_labels(out / "contact-sheet.png").astype(int)
    tiles = [t for row in np.array_split(sheet, 2) for t in np.array_split(row, 3, axis=1)]
    assert [np.mean(t[..., 0] - t[..., 2] > 100) > 0.1 for t in tiles] == [True] * 5 + [False]
    (out / "contact-sheet.png").unlink()
    assert sum(item.skipped for item in sc.batch(tmp_path / "in", out_dir=out, sheet=True)) == 5
    assert np.array_equal(read_stored_labels(out / "contact-sheet.png"), sheet)


def test_the_sheet_replaces_no_other_file_and_is_not_an_input(tmp_path):
    before = save_image(tmp_path / "contact-sheet.png").read_bytes()
    for _ in range(2):
        run_single(tmp_path, tmp_path, sheet=True)
    assert (tmp_path / "contact-sheet.png").read_bytes() == before
    assert [p.name for p in tmp_path.glob("contact-sheet-*")] == ["contact-sheet-1.png"]


def test_a_sheet_of_too_many_inputs_is_subsampled(tmp_path, monkeypatch, caplog):
    monkeypatch.setattr("spectralcut._batch.artifacts.previews.MAX_TILES", 2)
    list(sc.batch([draw_bands()] * 5, "threshold", tmp_path, sheet=True))
    assert "one input in 3" in caplog.text
    with Image.open(tmp_path / "contact-sheet.png") as sheet:
        assert (sheet.width // 256, sheet.height // 256) == (2, 1)


@pytest.mark.parametrize("operation", ["threshold", "objects"])
def test_outlines_of_a_pyramid_level_are_in_level_0_pixels(tmp_path, operation):
    coarse = draw_cells(2)
    with tifffile.TiffWriter(path := tmp_path / "a.ome.tif") as file:
        file.write(np.kron(coarse, np.ones((4, 4), np.uint8)), subifds=1)
        file.write(coarse, subfiletype=1)
    labels = run_single(path, tmp_path / "out", operation, level=1, outlines=True).result.labels
    found = read_features(tmp_path / "out/a.ome.outlines.geojson")
    expected = np.kron(labels, np.ones((4, 4), int))
    assert np.array_equal(rasterize_features(found, expected.shape, 0), expected)


def test_outlines_carry_the_members_that_qupath_imports(tmp_path):
    frames = np.array([[draw_cells(2 - t)] * 3 for t in range(2)])
    tifffile.imwrite(path := tmp_path / "a.tif", frames, imagej=True, metadata={"axes": "TZYX"})
    run_single(path, tmp_path / "objects", "objects", outlines=True, split=False)
    rows = {(r["time"], r["label"]): r for r in read_objects(tmp_path / "objects")}
    found = read_features(tmp_path / "objects/a.outlines.geojson")
    planes = [(f["geometry"]["plane"]["t"], f["geometry"]["plane"]["z"]) for f in found]
    assert planes == [(t, z) for t in range(2) for z in range(3) for _ in range(2 - t)]
    for properties in (feature["properties"] for feature in found):
        row = rows[str(properties["time"]), str(properties["label"])]
        assert properties["objectType"] == "detection"
        assert properties["name"] == f"Object {row['label']}"
        for name in "area", "intensity_mean":
            assert properties["measurements"][name] == pytest.approx(float(row[name]))
    run_single(path, tmp_path / "classes", outlines=True)
    properties = read_features(tmp_path / "classes/a.outlines.geojson", label=1)[0]["properties"]
    assert properties["objectType"] == "annotation"
    assert properties["classification"] == {"name": "Class 1"}


def test_a_map_without_an_epsg_code_keeps_its_coordinate_system(tmp_path):
    crs = rasterio.CRS.from_string("+proj=sinu +R=6371007.181 +units=m")
    run_single(save_geotiff(tmp_path / "a.tif", draw_bands(), crs=crs), tmp_path, outlines=True)
    [path] = tmp_path.glob("*.geojson")
    name = json.loads(path.read_text("utf-8"))["crs"]["properties"]["name"]
    assert rasterio.CRS.from_user_input(name).to_proj4() == crs.to_proj4()
