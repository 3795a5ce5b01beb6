"""The default method fits a large image on a sample, unless that leaves the threshold uncertain."""

import dask.array as da
import numpy as np
import pytest
from scipy import ndimage
from skimage import data

import spectralcut as sc

SHAPES = {"u1": (1030, 1100), "u2": (1030, 1100), "f4": (2050, 2100)}


def draw_two_phases(dtype, shape=None, contrast=60, sigma=12):
    """Return stripes of two noisy levels, whose period does not divide the rows, and the truth."""
    shape = shape or SHAPES[dtype]
    truth = np.arange(np.prod(shape)).reshape(shape) % 173 < 60
    image = 80 + contrast * truth + sigma * np.random.default_rng(0).standard_normal(shape, "f4")
    return (image.clip(0, 255) * (1 if dtype == "u1" else 16)).astype(dtype), truth


def assert_consistent(result, image, valid=True):
    expected = np.where(valid, np.searchsorted(result.thresholds, image), sc.INVALID)
    np.testing.assert_array_equal(result.labels, expected)
    np.testing.assert_array_equal(result.counts, np.bincount(expected[expected != sc.INVALID]))


@pytest.mark.parametrize("name", ["camera", "cell", "gravel", "moon", "brick", "grass"])
def test_the_labels_are_close_to_those_of_the_exact_fit(name):
    image = ndimage.zoom(getattr(data, name)(), 2, order=1)
    result, exact = sc.threshold(image), sc.threshold(image, method="association")
    assert_consistent(result, image)
    assert np.mean(result.labels != exact.labels) < 0.02
    np.testing.assert_array_equal(exact.thresholds, sc.threshold(sc.histogram(image)).thresholds)


@pytest.mark.parametrize("dtype", SHAPES)
def test_the_threshold_lies_in_the_middle_of_an_empty_gap(dtype):
    """At the edge of the gap, as in an exact fit, it would mislabel extreme pixels of the class."""
    image, truth = draw_two_phases(dtype, contrast=120, sigma=3)
    result = sc.threshold(image)
    np.testing.assert_array_equal(result.labels, truth)
    assert 130 < result.thresholds[0] / (1 if dtype == "u1" else 16) < 150


@pytest.mark.parametrize("dtype", ["u1", "u2"])
@pytest.mark.parametrize("gradient", [0, 10])
@pytest.mark.parametrize("seed", range(4))
def test_a_single_spot_is_found_wherever_it_lies(dtype, gradient, seed):
    rng = np.random.default_rng(seed)
    height, width = shape = SHAPES[dtype]
    image = rng.normal(np.linspace(50, 50 + gradient, width), 4, shape)
    truth = np.zeros(shape, bool)
    y, x = rng.integers(height - 3), rng.integers(width - 3)
    truth[y : y + 3, x : x + 3] = True
    image = (image + 150 * truth).astype(dtype)
    labels = sc.threshold(image).labels
    assert labels[truth].all()
    np.testing.assert_array_equal(labels, sc.threshold(image, method="association").labels)


@pytest.mark.parametrize("distribution", ["normal", "uniform"])
def test_noise_is_blank(distribution):
    rng = np.random.default_rng(0)
    shape = SHAPES["u1"]
    image = rng.normal(99, 9, shape) if distribution == "normal" else rng.uniform(0, 256, shape)
    assert sc.threshold(image.astype("u1")).counts.tolist() == [image.size]


def test_an_ambiguous_threshold_is_fitted_on_all_pixels():
    """With three nearly equal phases, a sample would choose either of the two gaps by chance."""
    rng = np.random.default_rng(0)
    for _ in range(4):
        field = ndimage.zoom(rng.random((16, 16)), 64, order=1)
        phases = np.digitize(field, np.quantile(field, [1 / 3, 2 / 3]))
        image = rng.normal(60 + 60 * phases, 5).astype("u1")
        exact = sc.threshold(image, method="association")
        assert np.mean(sc.threshold(image).labels != exact.labels) < 0.01


@pytest.mark.parametrize(
    ("dtype", "shape", "chunks"),
    [
        ("u1", (1030, 1101), (200, 300)),
        ("u1", (1030, 1101), (1030, 128)),
        ("u1", (230, 65, 71), (40, 64, 64)),
        ("u1", (350_000, 3), (100_000, 2)),
        ("u2", SHAPES["u2"], (400, 333)),
        ("f4", SHAPES["f4"], (900, 1100)),
    ],
)
def test_chunks_layout_and_threads_do_not_change_the_result(dtype, shape, chunks):
    image, _ = draw_two_phases(dtype, shape, contrast=120, sigma=5)
    image.flat[::1001] = 255 if dtype == "u1" else 60_000
    mask = np.random.default_rng(1).random(shape) < 0.9
    options = {"mask": mask, "channel_axis": None}
    expected = sc.threshold(image, threads=1, **options)
    assert_consistent(expected, image, mask)
    assert expected.thresholds != sc.threshold(image, method="association", **options).thresholds
    for other in (image, np.asfortranarray(image), da.from_array(image, chunks)):
        result = sc.threshold(other, threads=3, **options)
        np.testing.assert_array_equal(result.thresholds, expected.thresholds)
        np.testing.assert_array_equal(result.counts, expected.counts)


def test_an_image_below_the_minimum_size_is_fitted_on_all_pixels():
    image, _ = draw_two_phases("u1", (1023, 1024), contrast=120, sigma=3)
    exact = sc.threshold(image, method="association")
    np.testing.assert_array_equal(sc.threshold(image).thresholds, exact.thresholds)


def test_a_small_mask_is_fitted_on_all_its_pixels():
    image, _ = draw_two_phases("u1", contrast=120, sigma=3)
    mask = np.zeros(image.shape, bool)
    mask[100:160, 200:300] = True
    exact = sc.threshold(image, method="association", mask=mask)
    np.testing.assert_array_equal(sc.threshold(image, mask=mask).thresholds, exact.thresholds)


def test_labels_may_overwrite_the_image():
    image, _ = draw_two_phases("u1")
    expected = sc.threshold(image)
    result = sc.threshold(image, out=image)
    np.testing.assert_array_equal(image, expected.labels)
    np.testing.assert_array_equal(result.counts, expected.counts)
