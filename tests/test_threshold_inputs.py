"""Inputs that break other tools, for every method."""

import numpy as np
import pytest
from hypothesis import assume, given
from hypothesis import strategies as st
from hypothesis.extra import numpy as arrays
from PIL import Image
from skimage import data

import spectralcut as sc
from spectralcut._core import THRESHOLD_METHODS

every_method = pytest.mark.parametrize("method", THRESHOLD_METHODS)
MULTILEVEL = [method for method in THRESHOLD_METHODS if method not in ("li", "triangle")]
COINS = data.coins()[:120, :150]


def get_labels(image, classes=2, **options):
    return sc.threshold(image, classes, **options).labels


def assert_consistent(result, gray, valid):
    expected = np.where(valid, np.searchsorted(result.thresholds, gray), sc.INVALID)
    assert np.array_equal(result.labels, expected)
    assert np.array_equal(np.bincount(result.labels[valid]), result.counts)
    assert result.counts.all()
    assert result.thresholds.dtype == gray.dtype.newbyteorder("=")


@every_method
@given(st.data())
def test_labels_follow_the_thresholds_on_any_array(method, source):
    dtype = source.draw(
        arrays.integer_dtypes() | arrays.unsigned_integer_dtypes() | arrays.floating_dtypes()
    )
    image = source.draw(arrays.arrays(dtype, arrays.array_shapes(max_dims=4, max_side=6)))
    image = image.transpose(source.draw(st.permutations(range(image.ndim))))
    image = image[:: source.draw(st.sampled_from([1, -1, 2]))]
    mask = source.draw(st.none() | arrays.arrays(bool, image.shape))
    valid = np.isfinite(image) & (True if mask is None else mask)
    assume(valid.any())
    classes = source.draw(st.integers(2, 7)) if method in MULTILEVEL else 2
    result = sc.threshold(image, classes, method=method, mask=mask, channel_axis=None)
    assert_consistent(result, image, valid)
    assert result.n_classes <= classes
    if dtype.kind != "f":
        assert np.isin(result.thresholds, image[valid]).all()


@every_method
@pytest.mark.parametrize("dtype", ["u1", "i4", "f4"])
def test_a_constant_image_has_one_class(method, dtype):
    result = sc.threshold(np.full((9, 9), 7, dtype), method=method)
    assert (result.n_classes, result.thresholds.size) == (1, 0)
    assert not result.labels.any()
    assert not result.binary().any()
    assert not result.binary(dark=True).any()


@pytest.mark.parametrize("method", MULTILEVEL)
def test_two_levels_give_two_classes_when_three_are_asked(method):
    result = sc.threshold(np.repeat(np.uint8([5, 90]), 50), 3, method=method)
    assert (result.n_classes, result.thresholds.tolist()) == (2, [5])


@every_method
@pytest.mark.parametrize("counts", [(50, 50), (90, 10), (3, 97)])
def test_adjacent_levels_are_split(method, counts):
    image = np.repeat(np.uint8([10, 11]), counts).reshape(10, 10)
    assert sc.threshold(image, method=method).thresholds.tolist() == [10]


@pytest.mark.parametrize("method", [method for method in THRESHOLD_METHODS if method != "tao"])
def test_empty_end_bins_change_nothing(method):
    image = COINS // 2 + 40
    from_counts = sc.threshold(
        sc.Histogram(np.bincount(image.ravel(), minlength=300)), method=method
    )
    assert np.array_equal(from_counts.thresholds, sc.threshold(image, method=method).thresholds)


@every_method
def test_every_kind_of_invalid_pixel_is_excluded(method):
    is_invalid = np.random.default_rng(0).random(COINS.shape) < 0.3
    image = COINS.astype(np.float32)
    expected = get_labels(
        np.where(is_invalid, np.float32(1e6), image), method=method, mask=~is_invalid
    )
    assert np.array_equal(expected == sc.INVALID, is_invalid)
    for filler in (np.nan, np.inf, -np.inf):
        assert np.array_equal(
            get_labels(np.where(is_invalid, filler, image), method=method), expected
        )
    no_data = np.where(is_invalid, np.float32(-9999.9), image)
    assert np.array_equal(get_labels(no_data, method=method, ignore=-9999.9), expected)
    assert np.array_equal(
        get_labels(np.ma.array(no_data, mask=is_invalid), method=method), expected
    )


def test_an_ignored_value_that_the_type_cannot_hold_matches_nothing():
    for ignore in (-1, 300, 30.5, np.nan):
        assert np.array_equal(get_labels(COINS, ignore=ignore), get_labels(COINS))


@every_method
def test_nothing_to_threshold_is_an_error(method):
    with pytest.raises(ValueError, match="empty"):
        get_labels(np.zeros((0, 5)), method=method)
    with pytest.raises(ValueError, match="no valid pixel"):
        get_labels(np.full((5, 5), np.nan), method=method)
    with pytest.raises(ValueError, match="no valid pixel"):
        get_labels(COINS, mask=np.zeros_like(COINS), method=method)


@pytest.mark.parametrize("method", ["auto", "dcut", "otsu", "kapur", "kittler", "tao", "li"])
@pytest.mark.parametrize("dtype", ["i1", "i2", "i4", "i8", "u8"])
def test_the_extremes_of_a_type_are_split_into_pairs(method, dtype):
    low, high = np.iinfo(dtype).min, np.iinfo(dtype).max
    result = sc.threshold(np.array([low, low + 1, high - 1, high], dtype), method=method)
    assert (result.labels.tolist(), result.thresholds.tolist()) == ([0, 0, 1, 1], [low + 1])


@every_method
@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_scaling_floats_changes_no_label(method, dtype):
    image = (COINS + np.random.default_rng(0).random(COINS.shape) - 50).astype(dtype)
    for scale in (2.0**-100, 2.0**100):
        assert np.array_equal(
            get_labels(image * scale, method=method), get_labels(image, method=method)
        )


@pytest.mark.parametrize("method", MULTILEVEL)
def test_close_floats_get_their_own_classes(method):
    assert get_labels(np.float32([0, 1e-4, 1]), 3, method=method).tolist() == [0, 1, 2]


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize("options", [{}, {"bins": 256}, {"bins": 100, "range": (-0.7, 0.9)}])
def test_floats_at_bin_edges_follow_the_thresholds(dtype, options, cpu_level):
    edges = np.r_[np.linspace(-1, 1, 1025), np.linspace(-0.7, 0.9, 101)].astype(dtype)
    image = np.r_[edges, np.nextafter(edges, -2), np.nextafter(edges, 2)]
    result = sc.threshold(image, 9, method="otsu", **options)
    assert_consistent(result, image, np.isfinite(image))


@pytest.mark.parametrize("dtype", ["f4", "f8", "i4"])
def test_a_hot_pixel_does_not_hide_two_modes(dtype):
    truth = np.arange(10_000) % 2
    image = np.random.default_rng(0).normal(100 + 100 * truth, 8).astype(dtype)
    image[1] = 2e8
    assert np.array_equal(get_labels(image), truth)


@every_method
def test_an_offset_changes_no_label(method):
    noise = np.random.default_rng(0).integers(0, 16, COINS.shape, np.uint16)
    image = COINS.astype(np.uint16) * 16 + noise
    assert np.array_equal(
        get_labels(image + 32768, method=method), get_labels(image, method=method)
    )


def copy_unaligned(image):
    memory = np.zeros(image.nbytes + 1, np.uint8)[1:].view(image.dtype).reshape(image.shape)
    memory[...] = image
    return memory


LAYOUTS = {
    "big-endian": lambda image: image.astype(image.dtype.newbyteorder(">")),
    "read-only": lambda image: np.broadcast_to(image, (2, *image.shape)),
    "reversed": lambda image: image[::-1, ::-1],
    "cropped": lambda image: image[3:-3, 5:-6],
    "fortran": np.asfortranarray,
    "unaligned": copy_unaligned,
    **{f"step {n}": lambda image, n=n: image[::2, ::n] for n in (2, 3, 4, 7)},
}


@pytest.mark.parametrize("layout", LAYOUTS)
@pytest.mark.parametrize("dtype", ["u1", "i2", "u4", "f2", "f8"])
def test_any_layout_equals_a_packed_copy(layout, dtype, cpu_level):
    view = LAYOUTS[layout](COINS.astype(dtype))
    packed = np.array(view, "f4" if dtype == "f2" else dtype, order="C")
    for mask in (None, np.indices(view.shape).sum(0) % 5 > 0):
        assert np.array_equal(get_labels(view, 3, mask=mask), get_labels(packed, 3, mask=mask))


def test_booleans_are_two_levels_whatever_their_bytes():
    assert get_labels(np.uint8([0, 1, 255, 0]).view(bool), 3).tolist() == [0, 1, 1, 0]


def test_rgb_is_thresholded_as_luma(cpu_level):
    rgb = data.astronaut()
    luma = np.asarray(Image.fromarray(rgb).convert("L"))
    assert np.array_equal(get_labels(rgb, 3), get_labels(luma, 3))
    planes = np.moveaxis(rgb, -1, 0).astype(np.uint16)
    assert np.array_equal(
        get_labels(planes, 3, channel_axis=0, channel="luma"), get_labels(luma, 3)
    )
    assert (
        np.mean(get_labels(rgb / 255, 3, method="otsu") == get_labels(luma, 3, method="otsu"))
        > 0.99
    )


def test_transparent_pixels_are_invalid():
    opaque = COINS % 3 > 0
    rgba = np.dstack([COINS, COINS, COINS, opaque.astype(np.uint8)])
    assert np.array_equal(get_labels(rgba), get_labels(COINS, mask=opaque))


def test_stains_are_never_pooled():
    stains = np.dstack([COINS, COINS[::-1], COINS[:, ::-1]]).astype(np.uint16)
    with pytest.raises(ValueError, match=r"channel=.*channel_axis="):
        get_labels(stains)
    for image, axis in ((stains, -1), (np.moveaxis(stains, -1, 0), 0)):
        with pytest.raises(ValueError, match="never combines"):
            get_labels(image, channel_axis=axis)
        assert np.array_equal(
            get_labels(image, channel_axis=axis, channel=1), get_labels(COINS[::-1])
        )
    assert get_labels(stains, channel_axis=None).shape == stains.shape
