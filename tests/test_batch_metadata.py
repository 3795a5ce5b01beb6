"""Units, axes, channel names and multi-file inputs in batches and on the command line."""

from pathlib import Path

import numpy as np
import pytest
import tifffile
from click.testing import CliRunner
from numpy.testing import assert_array_equal
from PIL import Image

import spectralcut as sc
from batch_support import (
    draw_bands,
    draw_cells,
    read_objects,
    read_report,
    read_stored_labels,
    run_single,
    save_image,
    save_ngff,
)
from spectralcut.cli import main

OUT = Path("out")
VOLUME = np.array([draw_cells(0)] * 2 + [draw_cells(2)] * 5 + [draw_cells(0)] * 2)


@pytest.fixture(autouse=True)
def _enter_empty_directory(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def run_cli(line, exit_code=0):
    result = CliRunner().invoke(main, f"{line} -o out", catch_exceptions=False)
    assert result.exit_code == exit_code, result.output
    return result.output


@pytest.mark.parametrize("suffix", [".png", ".tif"])
@pytest.mark.parametrize(
    "flags, printed, unit, pixel_area",
    [
        ("", "pixel", "pixel", 1),
        ("--spacing dpi", "micrometer", "micrometer", 100**2),
        ("--spacing 2,3", "the unit of --spacing", "", 6),
    ],
)
def test_a_scanner_resolution_counts_only_on_request(suffix, flags, printed, unit, pixel_area):
    Image.fromarray(draw_cells(1)).save(f"a{suffix}", dpi=(254, 254))
    for _ in range(2):
        assert f"; sizes in {printed};" in run_cli(f"objects a{suffix} {flags}")
    [row], pixel_count = read_objects(OUT), read_stored_labels(OUT / f"a{suffix}").sum()
    assert row["unit"] == read_report(OUT)[0]["unit"] == unit
    assert float(row["area"]) == pytest.approx(pixel_area * pixel_count)


def test_spacing_dpi_gives_class_areas_and_needs_a_resolution():
    Image.fromarray(draw_bands()).save("a.tif", dpi=(254, 254))
    assert "areas" not in run_single("a.tif", OUT).summary
    summary = run_single("a.tif", OUT, spacing="dpi").summary
    assert summary["areas"] == [100**2 * count for count in summary["counts"]]
    assert "needs a resolution" in run_cli(
        f"threshold {save_image(Path('b.png'))} --spacing dpi", 1
    )
    with pytest.raises(ValueError, match="or 'dpi', got 'inch'"):
        sc.batch("a.tif", spacing="inch")


@pytest.mark.parametrize(
    "flags, object_count", [("", 10), ("--axes ZYX", 2), ("--spacing 1,1,1", 2), ("--axes tyx", 10)]
)
def test_axes_or_three_sizes_declare_pages_to_be_depth(flags, object_count):
    tifffile.imwrite("a.tif", VOLUME, metadata=None)
    run_cli(f"objects a.tif --no-split --bright {flags}")
    assert len(read_objects(OUT)) == object_count
    assert len(read_report(OUT)) == (len(VOLUME) if "tyx" in flags else 1)


def test_changed_axes_are_redone_and_invalid_axes_are_a_usage_error():
    tifffile.imwrite("a.tif", VOLUME, metadata=None)
    skipped = [run_single("a.tif", OUT, axes=axes).skipped for axes in (None, "TYX", "TYX", "ZYX")]
    assert skipped == [False, False, True, False]
    assert read_report(OUT)[0]["options"] == "axes=ZYX"
    assert "axes must name Y, X" in run_cli("threshold a.tif --axes ZZX", 2)


def test_axes_apply_to_arrays():
    frames = np.array([[draw_cells(0), draw_cells(count)] for count in (1, 3)])
    [item] = sc.batch([frames], "objects", axes="TCYX", channel=1)
    assert [result.n_objects for result in item.result] == [1, 3]
    thin = np.moveaxis(VOLUME, 0, -1)
    [item] = sc.batch([thin], "objects", spacing=(1, 1, 1))
    assert item.result.labels.shape == thin.shape


@pytest.mark.parametrize("operation", ["threshold", "binarize", "segment", "regions", "objects"])
def test_length_1_axes_of_ome_zarr_stop_no_operation(operation):
    path = save_ngff(Path("a.zarr").absolute(), draw_cells(2)[None, None, None], "tczyx")
    labels = run_single(path, OUT, operation).result.labels
    assert_array_equal(labels.squeeze(), getattr(sc, operation)(draw_cells(2)).labels)


def test_a_channel_is_selected_by_its_name_in_each_file():
    stains = {"DAPI": draw_cells(3), "GFP": draw_cells(1)}
    for index, names in enumerate([["DAPI", "GFP"], ["GFP", "DAPI"], ["GFP", "RFP"]]):
        pixels = np.array([stains.get(name, draw_cells(0)) for name in names])
        metadata = {"axes": "CYX", "Channel": {"Name": names}}
        tifffile.imwrite(f"{index}.ome.tif", pixels, metadata=metadata)
    output = run_cli("objects . --channel DAPI --overlay", 1)
    assert [row["objects"] for row in read_report(OUT)] == ["3", "3", ""]
    assert "'GFP', 'RFP'" in output


def test_a_data_set_with_a_file_for_each_channel_is_one_input():
    planes = "".join(
        f'<TiffData FirstC="{c}" IFD="0" PlaneCount="9">'
        f'<UUID FileName="{c}.ome.tif">urn:uuid:{c}</UUID></TiffData>'
        for c in range(2)
    )
    Path("in").mkdir()
    for c in range(2):
        xml = (
            '<?xml version="1.0"?><OME xmlns="http://www.openmicroscopy.org/Schemas/OME/2016-06" '
            f'UUID="urn:uuid:{c}"><Image ID="Image:0"><Pixels DimensionOrder="XYZCT" Type="uint8" '
            f'SizeX="200" SizeY="64" SizeZ="9" SizeC="2" SizeT="1">{planes}</Pixels></Image></OME>'
        )
        tifffile.imwrite(f"in/{c}.ome.tif", VOLUME, description=xml, metadata=None)
    for inputs in "in/1.ome.tif", "in":
        run_single(inputs, OUT, "objects", channel=1, split=False)
        assert (len(read_report(OUT)), len(read_objects(OUT))) == (1, 2)


def test_a_pdf_beside_a_page_image_does_not_change_its_name():
    run_single(path := save_image(Path("a.png")), OUT, "binarize")
    (OUT / "a.pdf").write_text("made by an OCR program")
    assert run_single(path, OUT, "binarize").skipped
    assert run_single(path, OUT, "binarize", format="pdf").output.name == "a.png.pdf"
