"""`binarize` on arrays of every type, shape and layout, and its result."""

import functools
import pickle

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra import numpy as arrays
from matplotlib import pyplot
from scipy import ndimage

import pages
import spectralcut as sc
from reference.masks import compute_f1
from scenes import simulate_scan

render = functools.cache(pages.render)


@pytest.mark.parametrize(
    "convert",
    [
        lambda scan: scan.astype(np.uint16) * 257,
        lambda scan: scan.astype(">u2") * 16 + 32768,
        lambda scan: scan.astype(np.int64) - 2**40,
        lambda scan: scan.astype(np.float16),
        lambda scan: scan * 2.0**-100,
        lambda scan: (scan - 128.0) * 1e306,
        lambda scan: np.where(np.arange(scan.size).reshape(scan.shape) == 5000, 1e9, scan),
    ],
    ids=["16 bits", "12 bits", "int64", "half", "tiny", "huge", "hot pixel"],
)
def test_other_types_give_nearly_the_same_page(convert):
    scan = render("stains", 150, seed=1).scan
    assert compute_f1(sc.binarize(convert(scan)).ink, sc.binarize(scan).ink) > 0.98


def test_a_narrow_strip_equals_its_transpose():
    wide = np.tile(render("none", 150).scan[300:330], 3)
    mask = np.indices(wide.shape).sum(0) % 500 > 9
    labels = sc.binarize(wide, mask=mask).labels
    assert set(np.unique(labels)) == {0, 1, sc.INVALID}
    np.testing.assert_array_equal(sc.binarize(wide.T.copy(), mask=mask.T.copy()).labels, labels.T)


@pytest.mark.parametrize("height", [1, 2, 3, 5])
def test_a_strip_of_a_few_rows_keeps_its_bars(height):
    ink = np.tile(np.arange(20_000) % 23 < 6, (height, 1))
    assert compute_f1(sc.binarize(simulate_scan(np.where(ink, 30, 220))).ink, ink) > 0.95


def test_layout_in_memory_and_choice_of_channel():
    scan = render("stains", 150, seed=1).scan
    expected = sc.binarize(scan).labels
    for page in [
        sc.binarize(np.asfortranarray(scan)),
        sc.binarize(scan[::-1].copy()[::-1]),
        sc.binarize(np.dstack([scan] * 3)),
        sc.binarize(np.stack([scan * 0, scan]), channel_axis=0, channel=1),
    ]:
        assert np.array_equal(page.labels, expected)


@pytest.mark.parametrize("method", ["mask", "ignore", "nan"])
def test_invalid_pixels_are_neither_ink_nor_an_edge(method):
    scan, ink, _ = render("none", 150, seed=1)
    is_valid = np.ones(scan.shape, bool)
    is_valid[100:104] = is_valid[:, 400:] = False
    options = {"mask": {"mask": is_valid}, "ignore": {"ignore": 0}, "nan": {}}[method]
    page = sc.binarize(np.where(is_valid, scan, np.nan if method == "nan" else 0), **options)
    assert np.array_equal(page.labels == sc.INVALID, ~is_valid)
    assert compute_f1(page.ink, ink & is_valid) > 0.9


def test_threads_and_instruction_sets_agree(cpu_level):
    scans = [render(defect, 300, seed=1).scan for defect in ("banner", "show-through")]
    scans.append(ndimage.gaussian_filter(scans[0] * 1.0, 3))
    actual = [sc.binarize(scan, threads=3).labels for scan in scans]
    sc.set_cpu_level(sc.cpu_levels()[0])
    for scan, labels in zip(scans, actual, strict=True):
        assert np.array_equal(sc.binarize(scan, threads=1).labels, labels)


@settings(max_examples=100)
@given(
    arrays.arrays(st.sampled_from("?Bhf"), arrays.array_shapes(min_dims=2, max_dims=2, max_side=40))
)
def test_any_array_gets_labels_that_match_its_counts(image):
    valid = np.isfinite(image)
    if not valid.any():
        with pytest.raises(ValueError, match="no valid pixel"):
            sc.binarize(image)
        return
    page = sc.binarize(image)
    assert np.array_equal(page.labels < 2, valid)
    assert page.counts.tolist() == [page.ink.sum(), (page.labels == 1).sum()]


@pytest.mark.parametrize(
    ("image", "options", "message"),
    [
        (np.zeros(9), {}, "2 spatial axes, got 1"),
        (np.zeros((4, 20, 20)), {"channel_axis": None}, "2 spatial axes, got 3"),
        (np.zeros((20, 20, 5)), {"channel_axis": -1}, "channel=0"),
        (np.zeros((0, 9)), {}, "image is empty"),
        (np.zeros((9, 9)), {"ignore": 0}, "no valid pixel"),
        (np.zeros((9, 9)), {"threads": -1}, "threads"),
        (np.broadcast_to(np.uint8(0), (10**6, 10**6)), {}, "at most 2147483647 pixels"),
    ],
)
def test_invalid_input_raises_a_specific_error(image, options, message):
    with pytest.raises(ValueError, match=message):
        sc.binarize(image, **options)


def test_the_result_pickles_prints_and_plots():
    page = sc.binarize(render("none", 100, seed=1).scan)
    copy = pickle.loads(pickle.dumps(page))
    assert np.array_equal(copy.ink, page.ink) and not copy.blank
    assert repr(copy) == f"Page(ink={page.ink.mean():.2%}, shape=(250, 400))"
    assert repr(sc.binarize(np.ones((2, 2)))) == "Page(blank, shape=(2, 2))"
    ax = page.plot()
    assert np.array_equal(ax.images[0].get_array(), page.ink)
    pyplot.close(ax.figure)
