"""Each input has its rows exactly once, and they describe the label image as it is now."""

import contextlib
import os
import shutil
from collections import Counter
from pathlib import Path

import numpy as np
import pytest
import tifffile
import zarr
from hypothesis import given, settings
from hypothesis import strategies as st
from PIL import Image
from skimage.measure import regionprops_table

import spectralcut as sc
from batch_support import (
    draw_bands,
    draw_cells,
    edit_labels,
    list_file_names,
    read_objects,
    read_report,
    read_stored_labels,
    run_single,
    save_image,
    save_plate,
)

OUT = Path("out")


@pytest.fixture(autouse=True)
def _enter_empty_directory(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def run_objects(inputs, **options):
    return list(sc.batch(inputs, "objects", OUT, threads=1, **options))


def count_objects():
    """Return the object count of each input, after checking that both tables agree on it."""
    report = read_report(OUT)
    counts = {row["input"]: int(row.get("objects") or 0) for row in report}
    assert len(counts) == len(report)
    assert Counter(row["input"] for row in read_objects(OUT)) == +Counter(counts)
    return {Path(name).as_posix(): count for name, count in counts.items()}


def erase_first_object(path):
    """Rewrite a label image without label 1. Only a Zarr store keeps its provenance."""
    labels = read_stored_labels(path)
    labels[labels == 1] = 0
    if path.suffix == ".zarr":
        zarr.open(path, mode="r+")[...] = labels
    else:
        save_image(path, labels)
    return labels


INPUTS = {"in/a/x.png": 1, "in/a/y.png": 2, "in/b/z.png": 3}
RUNS = [["in"], ["in/a"], ["in/b/z.png"], ["in/a/x.png", "in/b"], ["in", "in/a/y.png"], None]


@settings(max_examples=15)
@given(runs=st.lists(st.tuples(st.sampled_from(RUNS), st.booleans()), min_size=2, max_size=4))
def test_overlapping_runs_list_each_input_once(tmp_path_factory, runs):
    with contextlib.chdir(tmp_path_factory.mktemp("runs")):
        for name, count in INPUTS.items():
            save_image(Path(name), draw_cells(count))
        for inputs, split in [*runs, (["in"], True)]:
            if inputs is None:
                (OUT / "results.csv").unlink(missing_ok=True)
                continue
            assert not any(item.error for item in run_objects(inputs, split=split))
            counts = count_objects()
            assert len(counts) == len(set(counts.values()))
        assert counts == INPUTS


@pytest.mark.parametrize("new_name", ["in/renamed.png", "in/moved/0.png"])
def test_a_renamed_input_is_listed_under_its_new_name_only(new_name, caplog):
    save_plate(Path("in"), (3, 2))
    run_objects("in")
    os.renames("in/0.png", new_name)
    for inputs in "in", "in", "in/1.png":
        run_objects(inputs)
        assert count_objects() == {new_name: 3, "in/1.png": 2}
    assert caplog.text.count("left unlisted") == 1
    assert (OUT / "0.png").exists()


def test_identical_files_are_separate_inputs():
    save_plate(Path("in"), (2, 2))
    for inputs in "in/0.png", "in/1.png", "in", "in/0.png":
        run_objects(inputs)
    assert count_objects() == {"in/0.png": 2, "in/1.png": 2}


def test_an_output_in_another_format_supersedes_the_earlier_one():
    for format in "png", "tiff", "png":
        item = run_single(save_image(Path("a.png")), OUT, "binarize", format=format)
        assert [row["output"] for row in read_report(OUT)] == [item.output.name]


def test_a_failed_rerun_has_one_row_and_keeps_only_valid_objects():
    save_plate(Path("in"), (3, 2))
    run_objects("in")
    Path("in/1.png").write_text("damaged")
    assert all(item.error for item in run_objects("in", level=1))
    assert [row["status"] for row in read_report(OUT)] == ["failed"] * 2
    assert count_objects() == {"in/0.png": 3, "in/1.png": 0}
    save_plate(Path("in"), (3, 1))
    run_objects("in")
    assert [row["status"] for row in read_report(OUT)] == ["ok"] * 2
    assert count_objects() == {"in/0.png": 3, "in/1.png": 1}


@pytest.mark.usefixtures("streaming")
@pytest.mark.parametrize("suffix", [".png", ".tif", ".zarr"])
def test_corrected_objects_are_measured_again(suffix):
    path, image = Path(f"a{suffix}"), draw_cells(3)
    zarr.create_array(path, data=image) if suffix == ".zarr" else save_image(path, image)
    [item] = run_objects(path, spacing=(2, 2))
    labels = erase_first_object(item.output)
    expected = regionprops_table(labels, image, ["label", "area", "intensity_mean"], spacing=(2, 2))
    for _ in range(2):
        [item] = run_objects(path, spacing=(2, 2), outlines=True)
        assert (item.status, item.summary["objects"]) == ("kept", 2)
        assert count_objects() == {path.name: 2}
        for name, values in expected.items():
            assert [float(row[name]) for row in read_objects(OUT)] == pytest.approx(values)
    assert (OUT / "a.outlines.geojson").read_text().count('"Feature"') == 2
    assert np.array_equal(read_stored_labels(item.output), labels)


@pytest.mark.parametrize(
    "inputs, options",
    [("in/a/1.png", {}), ("in/a", {"split": False}), ("in", {}), ("in", {"split": False})],
    ids=["other input", "other options", "other output name", "other name and options"],
)
def test_a_correction_counts_whichever_run_follows(inputs, options):
    save_plate(Path("in/a"), (3, 1))
    erase_first_object(run_objects("in/a")[0].output)
    for _ in range(2):
        run_objects(inputs, **options)
        assert count_objects() == {"in/a/0.png": 2, "in/a/1.png": 1}


def test_an_unrelated_run_does_not_measure_a_correction_with_its_spacing(caplog):
    erase_first_object(run_objects(save_plate(Path("in"), (3, 1)))[0].output)
    run_objects("in/1.png", spacing=(5, 5))
    assert count_objects() == {"in/0.png": 0, "in/1.png": 1}
    assert "were corrected and not yet measured: 1, such as 0.png" in caplog.text


def test_restoring_the_original_labels_restores_their_rows():
    [item] = run_objects(save_plate(Path("in"), (3,)))
    original = item.output.read_bytes()
    erase_first_object(item.output)
    run_objects("in")
    item.output.write_bytes(original)
    assert run_objects("in")[0].status == "ok"
    assert count_objects() == {"in/0.png": 3}


def test_a_correction_of_another_size_is_kept_and_says_why_it_has_no_rows():
    [item] = run_objects(save_plate(Path("in"), (3,)))
    save_image(item.output, read_stored_labels(item.output)[:40])
    [item] = run_objects("in")
    assert (item.status, count_objects()) == ("kept", {"in/0.png": 0})
    assert "cannot be measured: its planes are (40, 200), not (64, 200)" in item.message


def test_corrected_time_points_keep_their_rows():
    frames = np.array([draw_cells(3), draw_cells(2)])
    tifffile.imwrite("a.tif", frames, imagej=True, metadata={"axes": "TYX"})
    labels = read_stored_labels(output := run_objects("a.tif")[0].output)
    tifffile.imwrite(output, labels * (labels != 2))
    run_objects("a.tif")
    assert [row["time"] + row["label"] for row in read_objects(OUT)] == ["01", "03", "11"]
    assert [row["objects"] for row in read_report(OUT)] == ["2", "1"]


@pytest.mark.parametrize(
    "classes, mode", [(2, "L"), (2, "RGB"), (2, "P"), (3, "RGB"), (3, "RGBA"), (3, "P")]
)
def test_corrected_classes_are_counted_in_any_color_mode(classes, mode):
    path = save_image(Path("a.png"), draw_bands(levels=(40, 120, 200)))
    options = {"classes": classes, "mask": np.indices((40, 56))[0] < 30}
    edit_labels(output := run_single(path, OUT, **options).output, keep_provenance=False)
    expected = np.bincount(read_stored_labels(output).ravel())[:classes].tolist()
    with Image.open(output) as image:
        image.convert(mode).save(output)
    assert run_single(path, OUT, **options).summary["counts"] == expected
    assert [row["pixels_1"] for row in read_report(OUT)] == [str(expected[1])]


def test_hidden_files_are_removed_with_their_output():
    save_plate(Path("in/deep"), (1, 2))
    run_objects("in", sheet=True)
    Path("out/deep/.spectralcut-0123456789abcdef.part").write_text("left by a kill")
    Path("out/deep/.notes").write_text("the user's")
    Path("out/deep/0.png").unlink()
    run_objects(save_image(Path("other.png"), draw_cells(3)))
    assert len(list_file_names(OUT / "deep")) == len(["1.png", ".notes", "rows", "thumbnail"])
    shutil.rmtree("out/deep")
    for name in "other.png", "objects.csv":
        (OUT / name).unlink()
    run_single("other.png", OUT)
    assert list_file_names(OUT) == ["contact-sheet.png", "other.png", "results.csv"]


@pytest.mark.parametrize("first, second", [("out", "out/a/b"), ("out/a/b", "out")])
def test_nested_output_directories_admit_one_run_at_a_time(first, second):
    save_plate(Path("in"))
    next(running := sc.batch("in", out_dir=first, threads=1))
    before = sorted(OUT.rglob("*"))
    with pytest.raises(BlockingIOError, match="another run"):
        next(sc.batch("in", out_dir=second))
    assert sorted(OUT.rglob("*")) == before
    assert len(list(sc.batch("in", out_dir="out-sibling"))) == 3
    running.close()
    Path(first, ".spectralcut.lock").touch()  # as a killed run leaves it
    assert len(list(sc.batch("in", out_dir=second))) == 3
