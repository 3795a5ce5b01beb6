"""`measure` against scikit-image's `regionprops_table`."""

import dask.array as da
import numpy as np
import pytest
import zarr
from scipy import ndimage
from skimage import data
from skimage.measure import label, regionprops_table

import spectralcut as sc
from spectralcut._chunked import slabs

SHAPE = ["label", "area", "centroid", "bbox", "equivalent_diameter_area"]
SHAPE += ["axis_major_length", "axis_minor_length"]
INTENSITY = ["intensity_mean", "intensity_min", "intensity_max", "intensity_std"]


def make_random_labels(seed, shape, count=6, smooth=1.0):
    """Return labels with many components, which touch each other at edges and corners."""
    noise = np.random.default_rng(seed).random((count + 1, *shape))
    return ndimage.gaussian_filter(noise, (0, *[smooth] * len(shape))).argmax(0)


def assert_matches_reference(labels, image=None, spacing=None):
    names = SHAPE + (INTENSITY if image is not None else [])
    if labels.ndim == 2:
        names += ["eccentricity", "orientation"] + ["perimeter"] * (len(set(spacing or [1])) == 1)
    float_image = None if image is None else image.astype(float)
    expected = regionprops_table(labels, float_image, names, spacing=spacing)
    table = sc.measure(labels, image, spacing)
    if labels.ndim == 2:
        # An axis has no sign, and where the moments tie the reference follows its rounding.
        angle_error = np.sin(table["orientation"] - expected.pop("orientation"))
        assert np.all((abs(angle_error) < 1e-6) | (expected["eccentricity"] < 1e-3))
    for name, values in expected.items():
        is_square_root = name in ("eccentricity", "axis_minor_length")  # of a rounding error, at 0
        np.testing.assert_allclose(
            table[name], values, 1e-9, 1e-5 * is_square_root + 1e-9, err_msg=name
        )
        assert table[name].dtype == values.dtype
    return table


def assert_tables_equal(table, expected):
    assert list(table) == list(expected)
    for name, values in expected.items():
        np.testing.assert_array_equal(table[name], values, name)


@pytest.mark.parametrize("seed", range(24))
def test_images_match_the_reference(seed):
    rng = np.random.default_rng(seed)
    shape = rng.choice([1, 2, 7, 63, 64, 65, 130], 2)
    labels = make_random_labels(seed, shape, rng.integers(1, 6), rng.choice([0, 0.7, 3]))
    labels[0, 0] = 1
    spacing = [None, (0.3, 0.3), (2.0, 0.7)][seed % 3]
    assert_matches_reference(labels, rng.normal(size=shape), spacing)


def test_whole_objects_match_the_reference():
    coins = data.coins()
    assert_matches_reference(label(coins > 120), coins)


@pytest.mark.parametrize("spacing", [None, (2.5, 0.5, 0.7)])
def test_volumes_match_the_reference(spacing):
    labels = label(make_random_labels(0, (9, 14, 17), 2), connectivity=1)
    image = np.random.default_rng(0).integers(0, 999, (*labels.shape, 2))
    table = assert_matches_reference(labels, image, spacing)
    assert not {"perimeter", "orientation", "eccentricity"} & set(table)


@pytest.mark.parametrize("dtype", ["?", "u1", "i1", ">u2", "i2", "u4", "i8", "f2", "f4", ">f8"])
def test_any_pixel_type_in_rows_longer_than_a_read(dtype):
    labels = make_random_labels(1, (3, 5000), 2, 40)
    image = np.random.default_rng(1).integers(-9, 65000, (3, 5000, 4)).astype(dtype)
    assert_matches_reference(labels if dtype[-2:-1] in "f" else labels.astype(dtype), image)


def test_orientation_where_the_moments_tie():
    for labels in (np.eye(5, dtype=int), np.eye(5, dtype=int)[::-1], np.ones((3, 3), int)):
        expected = regionprops_table(labels, properties=["orientation"])
        assert sc.measure(labels)["orientation"] == expected["orientation"]


def test_sums_and_the_edge():
    labels = label(make_random_labels(2, (6, 30, 30), 1, 0.6), connectivity=1)
    for label_image in (labels, label(labels[3] > 0, connectivity=1)):
        image = np.random.default_rng(2).integers(0, 2**16, label_image.shape, np.uint16)
        table = sc.measure(label_image, image)
        assert np.array_equal(
            table["intensity_sum"], np.bincount(label_image.ravel(), image.ravel())[1:]
        )
        border = label_image.copy()
        border[(slice(1, -1),) * label_image.ndim] = 0
        assert table["touches_edge"].dtype == bool
        assert np.array_equal(table["touches_edge"], np.isin(table["label"], border))


def test_perimeter_of_anisotropic_pixels():
    box = np.ones((11, 21), int)
    assert sc.measure(box, spacing=(3, 0.5))["perimeter"] == [2 * (10 * 3 + 20 * 0.5)]
    labels = make_random_labels(3, (70, 70), 3, 2)
    transposed = sc.measure(labels.T, spacing=(0.5, 3))["perimeter"]
    np.testing.assert_allclose(sc.measure(labels, spacing=(3, 0.5))["perimeter"], transposed)
    y, x = np.ogrid[-60:60, -120:120]
    disk = np.hypot(y, x / 2) < 50
    # A line of steps in eight directions is a little longer than the curve.
    assert 1 < sc.measure(disk, spacing=(1, 0.5))["perimeter"][0] / (100 * np.pi) < 1.1


def test_a_large_offset_causes_no_cancellation_in_the_deviation():
    labels, image = (
        make_random_labels(4, (40, 40)),
        np.random.default_rng(4).integers(0, 9, (40, 40)),
    )
    expected = sc.measure(labels, image)["intensity_std"]
    assert np.array_equal(sc.measure(labels, image + 1e12)["intensity_std"], expected)


@pytest.mark.parametrize("max_label", [70_000, 2**63 - 1, 2**64 - 1])
def test_huge_and_sparse_labels(max_label):
    labels = make_random_labels(5, (30, 30), 3)
    label_values = np.array([0, 5, max_label - 1, max_label], np.uint64)
    table, expected = sc.measure(label_values[labels]), sc.measure(labels)
    assert table.pop("label").tolist() == label_values[1:].tolist()
    del expected["label"]
    assert_tables_equal(table, expected)


def test_what_counts_as_background():
    labels = np.array([[0, 0, -1], [3, 255, 255]])
    assert sc.measure(labels)["label"].tolist() == [3, 255]
    assert sc.measure(labels, background=sc.INVALID)["label"].tolist() == [0, 3]
    assert sc.measure(labels, background=-1)["label"].tolist() == [0, 3, 255]
    assert sc.measure(np.ma.array(labels, mask=[[0, 0, 0], [1, 1, 0]]))["area"].tolist() == [1]
    empty = sc.measure(0 * labels, labels)
    assert list(empty) == list(sc.measure(labels, labels))
    assert all(column.shape == (0,) for column in empty.values())


def test_results_of_the_operations():
    image = data.camera()[::4, ::4]
    for result in (sc.threshold(image, 3, mask=image != 200), sc.segment(image, 3, ignore=200)):
        table = sc.measure(result, image)
        assert table["label"].tolist() == [0, 1, 2]
        assert np.array_equal(table["area"], result.counts)
    regions = sc.regions(image, ignore=200)
    assert np.array_equal(sc.measure(regions)["area"], regions.counts)


def test_invalid_pixels_have_an_area_but_no_intensity():
    table = sc.measure([[1, 1, 1, 1, 2]], [[2, np.nan, -9, 4, np.inf]], ignore=-9)
    assert table["area"].tolist() == [4, 1]
    assert table["intensity_sum"].tolist() == [6, 0]
    np.testing.assert_array_equal(table["intensity_mean"], [3, np.nan])


def test_channels_on_any_axis():
    labels, image = make_random_labels(6, (20, 30)), np.random.default_rng(6).random((20, 30, 3))
    expected, first = sc.measure(labels, image), np.moveaxis(image, -1, 0)
    assert_tables_equal(sc.measure(labels, first, channel_axis=0), expected)
    assert_tables_equal(sc.measure(labels, sc.Picture(first, sc.Layout(0))), expected)
    assert_tables_equal(sc.measure(labels, da.from_array(first, 7), channel_axis=0), expected)
    assert_matches_reference(labels, image[..., :1])


@pytest.mark.parametrize("shape", [(700, 400), (20, 90, 150)])
def test_results_are_independent_of_threads_and_chunks(shape, monkeypatch):
    labels, image = (
        make_random_labels(7, shape, 2, 0.5),
        np.random.default_rng(7).normal(size=shape),
    )
    expected = sc.measure(labels, image, threads=1)
    assert_tables_equal(sc.measure(np.asfortranarray(labels), image, threads=3), expected)
    monkeypatch.setattr(slabs, "_SLAB_BYTES", 600_000)
    lazy = da.from_array(labels, 250), zarr.array(image, chunks=(3, *shape[1:]))
    assert_tables_equal(sc.measure(*lazy), expected)


@pytest.mark.parametrize(
    ("arguments", "error", "message"),
    [
        ((np.ones((2, 2)),), TypeError, "integers.*float64"),
        (("labels.png",), TypeError, "integers.*str"),
        (([1, 2],), ValueError, "2 or 3 axes"),
        ((np.ones((0, 2), int),), ValueError, "empty"),
        ((sc.Picture(np.ones((2, 2, 3), int), sc.Layout(-1)),), ValueError, "one channel"),
        (([[1, 2]], np.ones((2, 2))), ValueError, r"shape \(1, 2\).*got \(2, 2\)"),
        (([[1, 2]], None, (1, 1, 1)), ValueError, "spacing.*2 spatial axes"),
        (([[1, 2]], None, (1, 0)), ValueError, "spacing must be between"),
    ],
)
def test_bad_input(arguments, error, message):
    with pytest.raises(error, match=message):
        sc.measure(*arguments)
