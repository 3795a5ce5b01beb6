"""What users saved with a release opens in every later one. See saved/make_samples.py."""

import lzma
import pickle
import pickletools
import shutil
import subprocess
import sys
from pathlib import Path

import dask.array as da
import numpy as np
import pytest
from numpy.testing import assert_array_equal

import spectralcut as sc
from batch_support import edit_labels, read_objects, read_report, read_stored_labels, save_image

RELEASES = [path.parent for path in sorted(Path(__file__).parent.glob("saved/*/all.pickle.xz"))]
BANDS = np.broadcast_to(np.arange(36) // 12, (24, 36))


class Unpickler(pickle.Unpickler):
    """The samples were saved on Linux, and Python cannot instantiate PosixPath on Windows."""

    def find_class(self, module, name):
        return Path if name == "PosixPath" else super().find_class(module, name)


def unpickle(path):
    with lzma.open(path) as file:
        return Unpickler(file).load()


@pytest.fixture(params=RELEASES, ids=lambda path: path.name)
def release(request):
    return request.param


@pytest.fixture
def saved(release):
    return unpickle(release / "all.pickle.xz")


@pytest.mark.parametrize("operation", ["threshold", "segment"])
def test_old_results_reproduce_their_labels(saved, operation, tmp_path):
    for name, (result, labels) in saved[operation].items():
        image = saved["images"][name.split()[1]]
        assert isinstance(result, sc.Segments if operation == "segment" else sc.ThresholdResult)
        assert_array_equal(result.labels, labels)
        assert_array_equal(result.counts, np.bincount(labels.ravel()))
        assert_array_equal(result.apply(image), labels, err_msg=name)
        assert str(result.counts.tolist()) in repr(pickle.loads(pickle.dumps(result)))
        result.save(tmp_path / "fit")
        assert_array_equal(sc.load(tmp_path / "fit").apply(image), labels)


def test_segments_keep_their_image_and_eigenvectors(saved):
    result, _ = saved["segment"]["wmd rgb"]
    assert result.embedding.shape[:2] == BANDS.shape
    assert result.recluster(2).n_classes == 2


def test_histograms_and_thresholds(saved):
    gray = saved["images"]["gray"]
    for name, image in saved["images"].items():
        old, both = saved["histograms"][name], sc.histogram(np.vstack([image] * 2))
        summed = old + sc.histogram(image)
        # The end levels of floats now have bins of their own.
        assert summed == both or image.dtype.kind == "f"
        assert summed.counts.sum() == both.counts.sum()
        assert_array_equal(*(sc.threshold(h, 3).apply(image) for h in (summed, both)))
    assert saved["binned"] == sc.histogram(gray, bins=16, range=(0, 256))
    assert (saved["flat histogram"].polarity, saved["flattened"].polarity) == ("dark", "bright")
    for name in "fit on a histogram", "given":
        assert_array_equal(saved[name].apply(gray), BANDS)


def test_regions_pictures_clusters_and_items(saved):
    assert_array_equal(saved["regions"].cut(count=3).labels, BANDS + 1)
    assert saved["picture"].layout == sc.Layout(-1, rgb=True, nodata=0)
    for fitted in saved["clusters"]:
        assert_array_equal(
            fitted.predict(saved["images"]["rgb"].reshape(-1, 3)[::5]), fitted.labels_
        )
    for item in [*saved["items"], saved["skipped item"]]:
        assert (item.status, item.summary["counts"]) == ("ok", [288] * 3)
    assert "a path or an array" in saved["failed item"].message


@pytest.mark.parametrize("release", RELEASES[1:], ids=lambda path: path.name)
def test_fit_files_and_operations_added_in_0_2(release, saved):
    images, numbers = saved["images"], np.array([1, 2, 5])[BANDS]
    assert_array_equal(sc.load(release / "threshold.fit").apply(images["gray"]), BANDS)
    assert_array_equal(sc.load(release / "segment.fit").apply(images["rgb"]), BANDS)
    for fit in sc.load(release / "seeded.fit"), saved["seeded"]:
        assert_array_equal(fit.apply(images["rgb"]), numbers)
    assert saved["seeded"].means[0] == pytest.approx([150, 30, 30], abs=1)
    assert saved["objects"].table["area"].tolist() == [288]
    assert saved["page"].ink.sum() == 48
    assert_array_equal(saved["cutout"].mask, BANDS == 1)
    assert saved["graph"].labels_.tolist() == [0] * 12 + [1] * 12


@pytest.mark.parametrize("release", RELEASES[2:], ids=lambda path: path.name)
def test_results_added_in_0_3(saved):
    assert saved["scored objects"].table["area"].tolist() == [249] * 3
    assert saved["scored objects"].table["score"].min() > 0.9
    assert saved["spots"].table["centroid-1"] == pytest.approx([16, 48, 80], abs=0.1)
    assert len(saved["outlines"]) == 1


@pytest.mark.parametrize("release", RELEASES[1:], ids=lambda path: path.name)
def test_a_rerun_on_one_input_keeps_the_objects_and_outlines_of_the_other(
    release, tmp_path, monkeypatch
):
    monkeypatch.chdir(shutil.copytree(release, tmp_path / "copy"))
    before = read_objects(Path("objects"))
    outlines = Path("objects/a.outlines.geojson").read_bytes()
    [item] = sc.batch("disks/b.tif", "objects", "objects", outlines=True, min_size=10)
    assert item.error is None
    after = read_objects(Path("objects"))
    assert [{name: row[name] for name in before[0]} for row in after] == before
    assert Path("objects/a.outlines.geojson").read_bytes() == outlines
    assert sc.read_labels("objects/a.png").max() == 3


@pytest.mark.parametrize("release", RELEASES[2:], ids=lambda path: path.name)
@pytest.mark.parametrize(
    ("operation", "directory", "options"),
    [
        ("objects", "assay", {"channel": 0, "cell_channel": 1, "spot_channel": 2}),
        ("spots", "spots", {"channel": 2}),
    ],
)
def test_a_rerun_on_a_new_field_keeps_the_rows_of_the_old_one(
    release, operation, directory, options, tmp_path, monkeypatch
):
    monkeypatch.chdir(shutil.copytree(release, tmp_path / "copy"))
    before = read_objects(Path(directory), f"{operation}.csv")
    shutil.copy("plate/a.tif", "plate/b.tif")
    [item] = sc.batch("plate/b.tif", operation, directory, **options)
    assert item.error is None
    after = read_objects(Path(directory), f"{operation}.csv")
    assert len(after) == 6
    assert [{name: row[name] for name in before[0]} for row in after[:3]] == before


def list_globals(value):
    """Return the (module, name) of each global of this package that a pickle of `value` names."""
    opcodes = pickletools.genops(pickle.dumps(value, protocol=3))  # which spells both out
    names = (tuple(argument.split()) for opcode, argument, _ in opcodes if opcode.name == "GLOBAL")
    return {name for name in names if name[0].startswith("spectralcut")}


def test_new_pickles_name_only_public_classes(saved):
    gray = saved["images"]["gray"]
    lazy = da.from_array(gray, 12)
    values = [
        {name: value for name, value in saved.items() if name != "skipped item"},
        sc.threshold(lazy, 3),
        sc.segment(lazy, samples=96, landmarks=24),
        sc.outlines(BANDS),
        next(sc.batch([gray, gray], classes=3)).result,
    ]
    found = list_globals(values)
    assert {("spectralcut", "Segments"), ("spectralcut", "SpectralCut")} < found
    assert found <= {("spectralcut", name) for name in [*sc.__all__, "SpectralCut"]}


def test_new_pickles_restore_every_result(saved):
    restored, gray = pickle.loads(pickle.dumps(saved)), saved["images"]["gray"]
    test_histograms_and_thresholds(restored)
    test_regions_pictures_clusters_and_items(restored)
    test_segments_keep_their_image_and_eigenvectors(restored)
    lazy = da.from_array(gray, 12)
    for result in sc.threshold(lazy, 3), sc.segment(lazy, samples=96, landmarks=24):
        labels = pickle.loads(pickle.dumps(result)).labels
        assert isinstance(labels, da.Array)
        assert_array_equal(labels, BANDS)


def test_an_old_pickle_opens_before_the_package_is_imported(release):
    program = "import lzma, pickle, sys; print(pickle.load(lzma.open(sys.argv[1]))[0].n_classes)"
    command = [sys.executable, "-c", program, release / "lazy.pickle.xz"]
    assert subprocess.run(command, capture_output=True, text=True).stdout.strip() == "3"


def test_lazy_results(release):
    for result in unpickle(release / "lazy.pickle.xz"):
        assert_array_equal(result.labels, BANDS)
        assert result.counts.tolist() == [288] * 3


@pytest.mark.parametrize("operation", ["threshold", "segment", "regions"])
def test_a_batch_resumes_in_an_old_output_directory(release, operation, tmp_path, monkeypatch):
    monkeypatch.chdir(shutil.copytree(release, tmp_path / "copy"))
    before = sorted(path.name for path in Path(operation).iterdir())
    options = {"count": 3, "overlay": True} if operation == "regions" else {"classes": 3}
    items = list(sc.batch("in", operation, operation, **options))
    assert [item.output.name for item in items] == ["a.png", "b.tif", "c.zarr"]
    assert [row["status"] for row in read_report(Path(operation))] == ["ok"] * 3
    assert sorted(path.name for path in Path(operation).iterdir()) == before


def test_the_first_samples():
    saved = pickle.loads((RELEASES[0] / "first.pickle").read_bytes())
    image = saved["image"]
    bands = np.broadcast_to(np.arange(36) // 12, image.shape)
    assert saved["histogram"] + sc.histogram(image) == sc.histogram(np.vstack([image, image]))
    assert_array_equal(saved["threshold"].apply(image), bands)
    assert saved["flattened"].polarity == "dark"
    assert_array_equal(saved["model"].apply(image), bands)
    assert_array_equal(saved["regions"].cut(count=3).labels, bands + 1)


@pytest.mark.parametrize("name", ["a.png", "b.tif", "c.zarr"])
def test_an_edited_old_output_is_preserved(name, tmp_path, monkeypatch):
    monkeypatch.chdir(shutil.copytree(RELEASES[0], tmp_path / "copy"))
    edit_labels(output := Path("threshold", name), keep_provenance=True)
    corrected = read_stored_labels(output)
    items = list(sc.batch("in", "threshold", "threshold"))
    assert [item.source.name for item in items if "--overwrite" in item.message] == [name]
    assert_array_equal(read_stored_labels(output), corrected)
    assert not any(item.error for item in sc.batch("in", "threshold", "threshold", overwrite=True))


def test_an_old_output_of_another_input_or_operation_is_preserved(tmp_path, monkeypatch):
    monkeypatch.chdir(shutil.copytree(RELEASES[0], tmp_path / "copy"))
    before = Path("threshold/a.png").read_bytes()
    [other] = sc.batch(save_image(Path("next/a.png")), "threshold", "threshold")
    [operation] = sc.batch("in/a.png", "segment", "threshold", classes=2)
    assert all("--overwrite" in item.message for item in (other, operation))
    assert Path("threshold/a.png").read_bytes() == before
    listed = [
        (row["input"], row["counts"]) for row in read_report(Path("threshold")) if row["output"]
    ]
    assert listed == [(f"in/{name}", "288 288 288") for name in ("a.png", "b.tif", "c.zarr")]


def test_an_annotated_old_report_is_backed_up(tmp_path, monkeypatch):
    monkeypatch.chdir(shutil.copytree(RELEASES[0], tmp_path / "copy"))
    report = Path("segment/results.csv")
    report.write_text(annotated := report.read_text().replace(",,,", ",seen,,", 1))
    assert not any(item.error for item in sc.batch("in", "segment", "segment", classes=2))
    assert Path("segment/results-1.csv").read_text() == annotated
