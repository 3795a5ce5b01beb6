"""Invariants of every cut (exact counts, connectivity, nesting, masks), and error messages."""

import pickle

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import ndimage
from skimage import data, measure

import spectralcut as sc


@pytest.fixture(scope="module")
def coffee():
    return sc.regions(data.coffee())


def assert_consistent(result, valid=None):
    """scikit-image also numbers components in raster order, so relabeling must change nothing."""
    labels = result.labels
    assert labels.dtype == np.int32
    np.testing.assert_array_equal(labels > 0, True if valid is None else valid)
    np.testing.assert_array_equal(labels, measure.label(labels, connectivity=1))
    np.testing.assert_array_equal(result.counts, np.bincount(labels.ravel())[1:])


def assert_nested(fine, coarse):
    parent = np.zeros(fine.n_regions + 1, np.int32)
    parent[fine.labels] = coarse.labels
    np.testing.assert_array_equal(parent[fine.labels], coarse.labels)


def test_counts_are_exact_and_cuts_nest(coffee):
    fine = coffee.cut(coffee.count_range[1])
    for count in (700, 251, 250, 20, 3, 2, 1):
        coarse = fine.cut(count=count)
        assert coarse.n_regions == count
        assert_consistent(coarse)
        assert_nested(fine, coarse)
        fine = coarse


def test_a_cut_equals_a_new_call(coffee):
    for options in ({"count": 20}, {"count": 900}, {"scale": 0.3}):
        recomputed = sc.regions(data.coffee(), **options)
        np.testing.assert_array_equal(coffee.cut(**options).labels, recomputed.labels)
    np.testing.assert_array_equal(coffee.cut(5).cut().labels, coffee.labels)


def test_a_larger_scale_is_coarser(coffee):
    counts = [coffee.cut(scale=scale).n_regions for scale in (0.01, 0.1, 1, 10, np.inf)]
    assert counts == sorted(set(counts), reverse=True)
    assert counts[2] == coffee.n_regions
    assert counts[-1] == 1


@pytest.mark.parametrize(("zoom", "count"), [(1, 3000), (1, 20_000), (2, 5000)])
def test_large_counts(zoom, count):
    result = sc.regions(ndimage.zoom(data.camera(), zoom, order=1), count)
    assert result.n_regions == count
    assert_consistent(result)


def test_every_pixel_can_be_a_region():
    for image in (np.zeros((50, 70)), data.camera()[200:250, 200:270]):
        assert sc.regions(image, image.size).n_regions == image.size


@pytest.mark.parametrize("scale", [0.05, 1, 4])
def test_boundary_map_encodes_every_cut(coffee, scale):
    labels = coffee.cut(scale=scale).labels
    is_boundary = np.zeros(labels.shape, bool)
    is_boundary[:, :-1] = labels[:, :-1] != labels[:, 1:]
    is_boundary[:-1] |= labels[:-1] != labels[1:]
    np.testing.assert_array_equal(coffee.boundaries > scale / (1 + scale), is_boundary)


def test_all_encodings_of_invalid_pixels_agree():
    image = data.camera()[100:400].astype(np.float32)
    y, x = np.mgrid[:300, :512]
    valid = np.hypot(y - 150, x - 260) < 140
    expected = sc.regions(image, mask=valid)
    assert_consistent(expected, valid)
    for result in (
        sc.regions(np.where(valid, image, np.nan)),
        sc.regions(np.where(valid, image, np.inf)),
        sc.regions(np.where(valid, image, -9999), ignore=-9999),
        sc.regions(np.ma.array(np.where(valid, image, 1e9), mask=~valid)),
    ):
        np.testing.assert_array_equal(result.labels, expected.labels)


def test_a_small_mask_on_a_large_image_keeps_its_detail():
    image = np.zeros((2000, 3000), np.uint8)
    window = np.s_[900:1100, 1201:1501]
    image[window] = data.camera()[80:280, 100:400]
    valid = np.zeros(image.shape, bool)
    valid[window] = True
    labels = sc.regions(image, 900, mask=valid).labels
    assert labels.max() == 900
    assert np.count_nonzero(labels) == np.count_nonzero(labels[window]) == valid.sum()


@pytest.mark.parametrize("size", [100, 1000])
def test_no_region_crosses_a_gap_in_the_mask(size):
    """On the larger image the gaps are thinner than a pixel of the working resolution."""
    valid = np.ones((size, size), bool)
    valid[size // 3] = valid[:, size // 2 + 1] = False
    result = sc.regions(np.ones(valid.shape), mask=valid)
    np.testing.assert_array_equal(result.labels, ndimage.label(valid)[0])
    assert_consistent(result.cut(9), valid)
    with pytest.raises(ValueError, match="at least 4, the number of separate areas"):
        result.cut(3)


@pytest.mark.parametrize("valid_fraction", [0.05, 0.5, 0.9])
def test_scattered_masks(valid_fraction):
    image = ndimage.zoom(data.camera(), 1.5, order=0)
    valid = np.random.default_rng(0).random(image.shape) < valid_fraction
    result = sc.regions(image, mask=valid)
    assert_consistent(result, valid)
    assert result.count_range[0] == ndimage.label(valid)[1]


@settings(max_examples=150)
@given(
    shape=st.tuples(st.integers(1, 130), st.integers(1, 130)),
    band_count=st.sampled_from([1, 2, 3, 5]),
    dtype=st.sampled_from(["?", "u1", "i1", ">u2", "i4", "u8", "f2", ">f4", "f8"]),
    stride=st.sampled_from([1, -1, 3]),
    valid_fraction=st.sampled_from([1, 0.9, 0.4]),
    count_fraction=st.floats(0, 1),
    seed=st.integers(0, 1000),
)
def test_any_array_gives_consistent_nested_cuts(
    shape, band_count, dtype, stride, valid_fraction, count_fraction, seed
):
    rng = np.random.default_rng(seed)
    intensities = rng.integers(0, rng.integers(1, 128), (*shape, band_count))
    image = np.asfortranarray(ndimage.median_filter(intensities, (3, 3, 1)).astype(dtype))[
        :, ::stride
    ]
    valid = rng.random(image.shape[:2]) < valid_fraction
    valid[0, 0] = True
    result = sc.regions(image, mask=valid, channel_axis=-1)
    assert_consistent(result, valid)
    contiguous = sc.regions(
        image.astype(image.dtype.newbyteorder("="), "C"), mask=valid, channel_axis=-1
    )
    np.testing.assert_array_equal(result.labels, contiguous.labels)

    min_count, max_count = result.count_range
    other = result.cut(round(min_count + count_fraction * (max_count - min_count)))
    assert other.n_regions == round(min_count + count_fraction * (max_count - min_count))
    assert_consistent(other, valid)
    assert_nested(*sorted([result, other], key=lambda cut: -cut.n_regions))


@pytest.mark.parametrize(
    ("options", "error", "message"),
    [
        ({"count": 0}, ValueError, "count must be at least 1"),
        ({"count": 101}, ValueError, "count must be at most 100"),
        ({"count": 2.0}, TypeError, "count must be an integer"),
        ({"scale": 0}, ValueError, "scale must be positive"),
        ({"scale": np.nan}, ValueError, "scale must be positive"),
        ({"scale": "fine"}, TypeError, "scale must be a number"),
        ({"count": 2, "scale": 1}, ValueError, "not both"),
        ({"threads": -1}, ValueError, "threads"),
    ],
)
def test_invalid_options_raise(options, error, message):
    image = np.eye(10)
    with pytest.raises(error, match=message):
        sc.regions(image, **options)
    with pytest.raises(error, match=message):
        sc.regions(image).cut(**options)


@pytest.mark.parametrize(
    ("image", "message"),
    [
        (np.zeros((5, 6, 7)), "2 spatial axes, got 3"),
        (np.zeros(5), "2 spatial axes, got 1"),
        (np.zeros((0, 5)), "empty"),
        (np.full((4, 4), np.nan), "no valid pixel"),
        (np.broadcast_to(np.uint8(0), (50_000, 50_000)), "at most 2000000000 pixels"),
    ],
)
def test_invalid_images_raise(image, message):
    with pytest.raises(ValueError, match=message):
        sc.regions(image)


def test_count_above_the_limit_raises():
    with pytest.raises(ValueError, match="between 1 and 20000"):
        sc.regions(data.camera(), 20_001)


def test_a_pickled_result_still_cuts(coffee):
    copy = pickle.loads(pickle.dumps(coffee))
    assert repr(copy) == f"Regions(n_regions={coffee.n_regions}, shape=(400, 600))"
    np.testing.assert_array_equal(copy.cut(40).labels, coffee.cut(40).labels)


def test_plot(coffee):
    from matplotlib import pyplot

    assert coffee.plot().images[0].get_array().shape == (400, 600, 3)
    labels = coffee.labels
    crack_count = np.count_nonzero(np.diff(labels, axis=0)) + np.count_nonzero(
        np.diff(labels, axis=1)
    )
    assert len(coffee.plot(data.coffee()).collections[0].get_segments()) == crack_count
    with pytest.raises(ValueError, match="image must be"):
        coffee.plot(data.camera())
    pyplot.close("all")
