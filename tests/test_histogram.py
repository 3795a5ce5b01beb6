import pickle

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra import numpy as arrays
from skimage import data

import spectralcut as sc

TYPES = ["?", "u1", "i1", "u2", "i2", "u4", "i4", "u8", "i8", "f2", "f4", "f8"]


def assert_bins_hold_their_pixels(histogram, pixels):
    pixels = pixels[np.isfinite(pixels)]
    bins = np.searchsorted(histogram.levels, pixels)
    assert np.array_equal(np.bincount(bins), histogram.counts)


@pytest.mark.parametrize("dtype", ["u1", "i1", "u2", "i2", "i4"])
@pytest.mark.parametrize("size", [40_000, 900_000])
def test_constant_smooth_and_random_runs_are_counted_exactly(dtype, size):
    """The constant runs have one different pixel, at each offset in a cache line, or alternate."""
    rng = np.random.default_rng(0)
    nearly_constant = np.where(np.arange(size // 4) % 257, 50, 51)
    smooth, rough = rng.integers(60, 63, size // 4), rng.integers(0, 128, size // 4)
    pixels = np.r_[nearly_constant, smooth, np.resize([7, 9], size // 4), rough].astype(dtype)
    histogram = sc.histogram(pixels, threads=1)
    assert np.array_equal(histogram.counts, np.bincount(pixels))


@pytest.mark.parametrize("dtype", ["u1", "i1", "u2", "i2", "i4", "u8"])
@pytest.mark.parametrize("size", [1, 4099, 1_000_003])
def test_integer_levels_are_counted_exactly(dtype, size, cpu_level):
    rng = np.random.default_rng(size)
    lowest = np.iinfo(dtype).min
    pixels = rng.integers(lowest, min(lowest + 65535, np.iinfo(dtype).max), size, dtype, True)
    for mask in (None, rng.random(size) < 0.7):
        histogram = sc.histogram(pixels, mask=mask)
        levels, counts = np.unique(pixels if mask is None else pixels[mask], return_counts=True)
        assert np.array_equal(histogram.levels, levels)
        assert np.array_equal(histogram.counts, counts)


@pytest.mark.parametrize("dtype", TYPES)
@given(st.data())
def test_any_tiles_add_up_to_the_whole(dtype, source):
    tiles = source.draw(st.lists(arrays.arrays(dtype, st.integers(1, 12)), min_size=1, max_size=4))
    whole = sc.histogram(np.concatenate(tiles))
    assert sum(map(sc.histogram, tiles)) == whole == sum(map(sc.histogram, tiles[::-1]))
    assert_bins_hold_their_pixels(whole, np.concatenate(tiles))


@pytest.mark.parametrize("dtype", ["f4", "f8", "i4", "i8"])
@pytest.mark.parametrize("offset", [0, -3000, 1e7])
def test_dense_tiles_of_different_ranges_add_up(dtype, offset, cpu_level):
    rng = np.random.default_rng(0)
    tiles = [rng.normal(offset, sigma, 30_000).astype(dtype) for sigma in (2, 900, 1e5, 40)]
    whole = sc.histogram(np.concatenate(tiles))
    assert sum(map(sc.histogram, tiles)) == whole
    assert_bins_hold_their_pixels(whole, np.concatenate(tiles))


@pytest.mark.parametrize("dtype", ["u1", "u2", "i4", "f8"])
@pytest.mark.parametrize("limits", [None, (20, 200)])
def test_chosen_bins_equal_numpy(dtype, limits):
    image = data.coins().astype(dtype)
    counts, _ = np.histogram(image, 30, limits)
    assert np.array_equal(sc.histogram(image, bins=30, range=limits).counts, counts[counts > 0])


def test_tiles_with_a_shared_range_add_up():
    image = data.coins() / 255
    for options in ({"range": (0, 1)}, {"range": (0, 1), "bins": 100}):
        tiles = [sc.histogram(tile, **options) for tile in np.array_split(image, 5)]
        assert sum(tiles) == sc.histogram(image, **options)


def test_bins_that_cannot_be_reconciled_are_refused():
    image = data.coins()
    with pytest.raises(ValueError, match="different bins"):
        sc.histogram(image, bins=64) + sc.histogram(image // 2, bins=64)
    with pytest.raises(ValueError, match="different bins"):
        sc.histogram(image / 255, range=(0, 1)) + sc.histogram(image / 255)
    for other in (image / 255, image.astype(np.uint16)):
        with pytest.raises(ValueError, match="different units"):
            sc.histogram(image) + sc.histogram(other)


def test_counts_made_elsewhere_give_the_labels_of_the_pixels():
    image = data.coins() // 2 + 60
    expected = sc.threshold(image, 3, method="otsu")
    counts, edges = np.histogram(image, 256, (0, 256))
    for given_edges in (None, np.arange(257), edges, edges - 0.5):
        result = sc.threshold(sc.Histogram(counts, edges=given_edges), 3, method="otsu")
        assert np.array_equal(result.apply(image), expected.labels)
        assert np.array_equal(result.counts, expected.counts)
    assert (sc.Histogram(counts) + sc.histogram(image)).counts.sum() == 2 * image.size


def test_counts_stay_exact_past_2_to_the_53():
    total = sc.Histogram(np.array([2**60, 1], np.uint64)) + sc.Histogram([1, 2**32])
    assert total.counts.tolist() == [2**60 + 1, 2**32 + 1]
    assert sc.threshold(total, method="otsu").counts.tolist() == [2**60 + 1, 2**32 + 1]


def test_a_tile_without_valid_pixels_adds_nothing():
    empty = sc.histogram(np.full(5, np.nan))
    assert empty + sc.histogram([0.5, 2]) == sc.histogram([0.5, 2])
    with pytest.raises(ValueError, match="no valid pixel"):
        sc.threshold(empty)


def test_pickled_histograms_still_add_up():
    image = np.random.default_rng(0).normal(size=1000)
    copy = pickle.loads(pickle.dumps(sc.histogram(image[:500])))
    assert copy + sc.histogram(image[500:]) == sc.histogram(image)


@pytest.mark.parametrize(
    ("counts", "edges", "message"),
    [
        ([1, -2], None, "whole numbers"),
        ([0.5, 0.5], None, "whole numbers"),
        ([[1, 2]], None, "one axis"),
        ([], None, "number of counts"),
        ([1, 2], [0, 1], "one more entry"),
        ([1, 2], [0, 2, 1], "ascend"),
        (np.array([2**63, 2**63], np.uint64), None, "total below"),
    ],
)
def test_bad_counts_name_the_cause(counts, edges, message):
    with pytest.raises(ValueError, match=message):
        sc.Histogram(counts, edges)
