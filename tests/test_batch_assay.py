"""Channels in separate files, the table of cells and spots, and `spectralcut measure`."""

import json
import shutil
from pathlib import Path

import numpy as np
import pytest
import tifffile
from click.testing import CliRunner
from distributed import Client
from numpy.testing import assert_allclose, assert_array_equal
from skimage.measure import regionprops_table

import spectralcut as sc
from batch_support import (
    draw_cells,
    list_file_names,
    read_objects,
    read_report,
    read_stored_labels,
    run_single,
    save_image,
    save_plate,
)
from gallery import FOCI, draw_field
from spectralcut.cli import main

OUT = Path("out")
PATTERN = r"_w(\d)"
ASSAY = {"channel_pattern": PATTERN, "channel": 1, "cell_channel": 2, "spot_channel": 3}
ASSAY_FLAGS = f"--channel-pattern {PATTERN} --channel 1 --cell-channel 2 --spot-channel 3"


@pytest.fixture(autouse=True)
def _enter_empty_directory(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def run_cli(line, exit_code=0):
    result = CliRunner().invoke(main, line.split(), catch_exceptions=False)
    assert result.exit_code == exit_code, result.output
    return result.output


def save_fields(*wells):
    for seed, well in enumerate(wells):
        for channel, pixels in enumerate(draw_field(seed), 1):
            save_image(Path(f"plate/{well}_w{channel}.tif"), pixels)


def read_column(rows, name):
    return np.array([float(row[name]) for row in rows])


def test_a_plate_gives_a_row_for_each_cell():
    save_fields("A1")
    run_cli(f"objects plate -o out {ASSAY_FLAGS} --properties solidity --overlay")
    rows, nuclei, cells = (
        read_objects(OUT),
        *map(tifffile.imread, ["out/A1.tif", "out/A1.cells.tif"]),
    )
    assert_array_equal(cells[nuclei > 0], nuclei[nuclei > 0])
    assert_allclose(read_column(rows, "nucleus_area"), np.pi * 11**2, rtol=0.2)
    assert_allclose(read_column(rows, "cell_area"), np.pi * 26**2, rtol=0.15)
    compartments = {"nucleus": nuclei, "cell": cells, "cytoplasm": np.where(nuclei, 0, cells)}
    for prefix, labels in compartments.items():
        for channel, pixels in enumerate(draw_field(0), 1):
            expected = regionprops_table(labels, pixels, ["area", "intensity_mean"])
            assert_allclose(read_column(rows, f"{prefix}_area"), expected["area"])
            actual = read_column(rows, f"{prefix}_intensity_mean-{channel}")
            assert_allclose(actual, expected["intensity_mean"])
    assert_allclose(
        read_column(rows, "cell_solidity"), regionprops_table(cells, None, ["solidity"])["solidity"]
    )
    assert read_column(rows, "spot_count")[nuclei[32::64, 32::64].ravel() - 1].tolist() == [*FOCI]
    assert not read_column(rows, "nucleus_spot_count").any()
    assert (read_report(OUT)[0]["objects"], read_report(OUT)[0]["spots"]) == ("6", str(sum(FOCI)))
    overlay = read_stored_labels(OUT / "A1.overlay.png").astype(int)
    is_colored, is_yellow = np.ptp(overlay, axis=-1) > 100, (overlay == (255, 255, 0)).all(axis=-1)
    for labels in nuclei, cells:
        assert is_colored[:, 1:][(labels[:, 1:] > 0) & (labels[:, :-1] == 0)].all()
    assert is_yellow.sum() > 15 * sum(FOCI)


@pytest.mark.parametrize("channel", [1, 3])
def test_a_field_with_a_missing_channel_fails_alone_until_it_is_complete(channel):
    save_fields("A1", "A2", "A3")
    (path := Path(f"plate/A2_w{channel}.tif")).rename("aside.tif")
    output = run_cli(f"objects plate -o out {ASSAY_FLAGS}", 1)
    assert f"channel {channel} is missing: there is no A2_w{channel}.tif" in output
    assert [row["status"] for row in read_report(OUT)] == ["ok", "failed", "ok"]
    Path("aside.tif").rename(path)
    assert "3 ok (2 done before)" in run_cli(f"objects plate -o out {ASSAY_FLAGS}")
    assert (len(read_report(OUT)), len(read_objects(OUT))) == (3, 18)
    save_image(path, draw_field(7)[channel - 1])
    items = list(sc.batch("plate", "objects", OUT, **ASSAY))
    assert [item.skipped for item in items] == [True, False, True]
    assert items[0].result.table["spot_count"].sum() == sum(FOCI)


def test_a_requested_channel_that_no_field_has_is_named():
    save_fields("A1")
    Path("plate/A1_w3.tif").unlink()
    assert "channel 3 is missing" in run_cli(f"objects plate -o out {ASSAY_FLAGS}", 1)


def test_a_plate_gives_the_same_table_on_a_cluster():
    save_fields("A1", "A2")
    list(sc.batch("plate", "objects", "local", **ASSAY))
    with Client(processes=False, n_workers=1, dashboard_address=None) as client:
        list(sc.batch("plate", "objects", OUT, scheduler=client, **ASSAY))
    assert len(read_objects(OUT)) == 12
    assert read_objects(OUT) == read_objects(Path("local"))


def test_corrected_nuclei_get_new_cells():
    save_fields("A1")
    labels = read_stored_labels(output := run_single("plate", OUT, "objects", **ASSAY).output)
    erased = labels[32, 32]
    save_image(output, labels * (labels != erased))
    assert run_single("plate", OUT, "objects", **ASSAY).status == "kept"
    assert read_column(read_objects(OUT), "spot_count").sum() == sum(FOCI[1:])
    assert erased not in read_stored_labels(OUT / "A1.cells.tif")


@pytest.mark.usefixtures("streaming")
@pytest.mark.parametrize("stack", [False, True])
def test_channels_may_have_words_as_names_and_be_slices(stack):
    for z in range(3):
        save_image(Path(f"in/z{z}-DAPI.tif"), draw_cells(3))
        save_image(
            Path(f"in/z{z}-GFP.tif"), np.dstack([draw_cells(1) * (c == 1) for c in range(3)])
        )
    options = {"channel_pattern": "-([A-Z]+)", "channel": "DAPI", "stack": stack, "split": False}
    items = list(sc.batch("in", "objects", OUT, **options))
    assert [item.output.name for item in items] == (
        ["in.tif"] if stack else ["z0.tif", "z1.tif", "z2.tif"]
    )
    assert (read_column(read_objects(OUT), "intensity_mean-GFP")[:3] > 100).tolist() == [0, 0, 1]


def test_names_that_differ_outside_the_group_are_separate_fields():
    for site in 1, 2:
        for channel in 1, 2:
            save_image(Path(f"in/a_s{site}_w{channel}.png"), draw_cells(site))
    save_image(Path("in/other.png"), draw_cells(3))
    items = sc.batch("in", "objects", OUT, channel_pattern=r"_s\d_w(\d)", channel=1)
    outputs = {item.output.name: item.summary["objects"] for item in items if not item.error}
    assert outputs == {"a_s1_w.png": 1, "a_s2_w.png": 2}


@pytest.mark.parametrize(
    "pattern, message", [("_w", "needs one group"), ("(", "not a regular"), ("(zz)", "matches no")]
)
def test_an_unusable_pattern_is_a_usage_error(pattern, message):
    save_fields("A1")
    assert message in run_cli(f"threshold plate -o out --channel-pattern {pattern}", 2)
    assert not OUT.exists()


def test_spots_have_their_own_table_beside_that_of_objects():
    save_image(Path("foci.tif"), foci := draw_field(0)[2])
    save_image(Path("blank.tif"), draw_field(0, [0, 0])[2])
    run_single(save_image(Path("cells.png"), draw_cells(2)), OUT, "objects")
    for _ in range(2):
        run_cli("spots foci.tif blank.tif -o out --outlines --sheet")
    rows = read_objects(OUT, "spots.csv")
    points = np.column_stack([read_column(rows, f"centroid-{axis}") for axis in range(2)])
    assert_allclose(points, sc.find_spots(foci).points)
    assert [(row["status"], row["spots"]) for row in read_report(OUT)[1:]] == [
        ("ok", str(sum(FOCI))),
        ("blank", "0"),
    ]
    assert len(json.loads((OUT / "foci.outlines.geojson").read_text())["features"]) == sum(FOCI)
    assert len(read_objects(OUT)) == 2


def test_shared_objects_have_one_polarity_and_diameter():
    save_plate(Path("in"), (3, 0, 2, 5))
    save_image(Path("in/4.png"), 255 - draw_cells(1))
    run_cli("objects in -o separate")
    assert read_report(Path("separate"))[4]["polarity"] == "dark"
    run_cli("objects in -o out --shared")
    [(polarity, diameter)] = {(row["polarity"], row["diameter"]) for row in read_report(OUT)}
    assert (polarity, float(diameter)) == ("bright", pytest.approx(20, rel=0.15))
    assert [row["objects"] for row in read_report(OUT)[:4]] == ["3", "0", "2", "5"]
    assert "5 done before" in run_cli("objects in -o out --shared")
    tifffile.imwrite("in/5.ome.tif", draw_cells(2), metadata={"PhysicalSizeX": 0.5})
    assert "inputs in one unit" in run_cli("objects in -o out --shared", 2)


def test_measure_reproduces_the_table_of_a_batch():
    save_fields("A1", "A2")
    run_cli(f"objects plate -o out {ASSAY_FLAGS} --overlay --sheet")
    assert "2 ok; sizes in pixel" in run_cli(f"measure plate --labels out -o t.csv {ASSAY_FLAGS}")
    expected = [{k: v for k, v in row.items() if k != "nucleus_score"} for row in read_objects(OUT)]
    assert read_objects(Path(), "t.csv") == expected


@pytest.mark.parametrize(
    "directory, template",
    [
        ("masks", "masks/{}.tif"),
        ("masks", "masks/deep/{}-labels.png"),
        ("in", "in/{}_cp_masks.png"),
        ("in/masks", "in/masks/{}.png"),
    ],
)
def test_measure_pairs_the_labels_of_other_programs_by_name(directory, template):
    expected = []
    for name, count in ("A1", 1), ("A1_2", 2), ("A10", 3):
        image = draw_cells(count)
        labels = np.uint16((image > 100) * (1 + np.arange(200) // 40) * 100)
        save_image(Path(f"in/{name}.png"), image), save_image(Path(template.format(name)), labels)
        table = regionprops_table(labels, image, ["label", "solidity", "intensity_mean"])
        expected += zip(*table.values(), strict=True)
    run_cli(f"measure in --labels {directory} -o t.csv --properties solidity")
    rows = read_objects(Path(), "t.csv")
    columns = [read_column(rows, name) for name in ("label", "solidity", "intensity_mean")]
    assert_allclose(np.transpose(columns), expected)


def test_measure_reports_unpaired_images_and_keeps_an_earlier_table():
    save_plate(Path("in"), (1, 2, 3, 4))
    list(sc.batch("in", "objects", "masks"))
    Path("masks/1.png").unlink()
    save_image(Path("masks/2.png"), np.zeros((5, 5), np.uint8))
    shutil.copy("masks/3.png", "masks/3.tif")
    Path("t.csv").write_text("mine")
    output = run_cli("measure in --labels masks -o t.csv", 1)
    for message in "no label image has its name", "planes are (5, 5)", "3.png and 3.tif", "1 ok, 3":
        assert message in output
    assert (len(read_objects(Path(), "t.csv")), Path("t-1.csv").read_text()) == (1, "mine")
    assert ".csv" in run_cli("measure in --labels masks -o in/0.png", 2)
    assert len(list_file_names(Path("in"))) == 4
