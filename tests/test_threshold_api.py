import pickle

import numpy as np
import pytest
from skimage import data

import spectralcut as sc
from spectralcut._core import THRESHOLD_METHODS

COINS = data.coins()


def test_binary_is_the_brightest_or_darkest_class():
    result = sc.threshold(np.array([1, 50, 99, np.nan]), 3, method="otsu")
    assert result.binary().tolist() == [False, False, True, False]
    assert result.binary(dark=True).tolist() == [True, False, False, False]


def test_comparing_an_image_with_a_result_points_to_binary():
    result = sc.threshold(COINS)
    with pytest.raises(TypeError, match=r"binary\(\)"):
        _ = result.labels > result


def test_the_method_that_ran_can_be_pinned():
    result = sc.threshold(COINS, 3)
    assert result.method != "auto"
    assert np.array_equal(sc.threshold(COINS, 3, method=result.method).labels, result.labels)


@pytest.mark.parametrize("count", [0, 1, 2, 4, 5, 8, 254])
@pytest.mark.parametrize("dtype", ["u1", "i2", "f4", "u8"])
def test_given_thresholds_equal_searchsorted(count, dtype, cpu_level):
    values = np.linspace(-20.5, 300.1, count + 2)[1:-1]
    image = COINS.astype(dtype)
    assert np.array_equal(sc.Thresholds(values).apply(image), np.searchsorted(values, image))


def test_apply_never_renumbers():
    result = sc.threshold(COINS, 3)
    assert result.apply(np.full((2, 2), 255, np.uint8)).tolist() == [[2, 2], [2, 2]]


@pytest.mark.parametrize(("fitted", "applied"), [("u2", "f4"), ("f8", "u1"), ("u2", "u1")])
def test_apply_refuses_other_units(fitted, applied):
    with pytest.raises(ValueError, match="were fitted on"):
        sc.threshold(COINS.astype(fitted)).apply(COINS.astype(applied))


@pytest.mark.parametrize("classes", [2, 7])
def test_out_may_be_strided_or_the_image_itself(classes):
    expected = sc.threshold(COINS, classes).labels
    strided = np.zeros((COINS.shape[1], 2 * COINS.shape[0]), np.uint8)[:, ::2].T
    assert sc.threshold(COINS, classes, out=strided).labels is strided
    image = COINS.copy()
    sc.threshold(image, classes, out=image)
    assert np.array_equal(strided, expected)
    assert np.array_equal(image, expected)
    with pytest.raises(ValueError, match="overlaps"):
        sc.threshold(image, out=image[::-1])


@pytest.mark.parametrize("method", THRESHOLD_METHODS)
@pytest.mark.parametrize("image", [COINS, COINS + np.random.default_rng(0).random(COINS.shape)])
def test_bounds_hold_for_every_method(method, image):
    for low, high in ((20.5, 40), (200, 230), (150, 150)):
        result = sc.threshold(image, method=method, bounds=(low, high))
        assert low <= result.thresholds.item() <= high
        assert np.array_equal(result.counts, np.bincount(result.labels.ravel()))
    assert sc.threshold(image, method=method, bounds=(254, None)).n_classes == 1


def test_a_bound_in_a_gap_becomes_the_threshold():
    result = sc.threshold(np.uint8([10, 10, 200]), bounds=(50, 60))
    assert (result.thresholds.tolist(), result.labels.tolist()) == ([50], [0, 0, 1])


def test_a_bound_inside_a_float_bin_leaves_no_class_empty():
    result = sc.threshold(np.array([0, 700.001, 1000]), 3, method="otsu", bounds=(700.002, None))
    assert (result.labels.tolist(), result.counts.tolist()) == ([0, 0, 1], [2, 1])


def test_a_range_limits_the_fit_but_not_the_labels():
    result = sc.threshold(COINS, method="otsu", range=(100, 220))
    expected = sc.threshold(COINS[(COINS >= 100) & (COINS <= 220)], method="otsu")
    assert np.array_equal(result.thresholds, expected.thresholds)
    assert result.counts.sum() == COINS.size


@pytest.mark.parametrize("method", THRESHOLD_METHODS)
def test_thresholds_are_the_same_at_any_thread_count_and_cpu_level(method):
    image = np.random.default_rng(0).normal(COINS, 3).astype(np.float32)
    actual = set()
    for threads, level in enumerate([sc.cpu_level(), *sc.cpu_levels()], 1):
        sc.set_cpu_level(level)
        actual.add(sc.threshold(image, method=method, threads=threads).thresholds.item())
    assert len(actual) == 1


def test_a_stack_equals_its_tiles_and_a_bad_tile_fails_alone():
    tiles = COINS[:300].reshape(50, 48, 48).astype(np.float32)
    tiles[7] = np.nan
    items = list(sc.batch(tiles, classes=3, channel_axis=None))
    assert [item.source for item in items if item.error] == [7]
    for i in set(range(50)) - {7}:
        expected = sc.threshold(tiles[i], 3)
        assert np.array_equal(items[i].result.labels, expected.labels)
        assert np.array_equal(items[i].result.thresholds, expected.thresholds)


def test_results_pickle_print_and_plot():
    result = pickle.loads(pickle.dumps(sc.threshold(COINS, method="otsu")))
    assert np.array_equal(result.apply(COINS), result.labels)
    assert "thresholds=[107]" in repr(result)
    assert result.plot().images[0].get_array().shape == (*COINS.shape, 3)
    bars = sc.threshold(sc.histogram(COINS), method="otsu").plot().patches
    assert [bar.get_height() for bar in bars] == result.counts.tolist()


@pytest.mark.parametrize(
    ("options", "error", "message"),
    [
        ({"image": "coins.png"}, TypeError, "read_image"),
        ({"image": COINS + 1j}, TypeError, "complex"),
        ({"classes": 2.5}, TypeError, "classes must be an integer"),
        ({"classes": 65}, ValueError, "classes must be between 2 and 64, got 65"),
        ({"classes": "many"}, ValueError, "'auto'"),
        ({"method": "Otsu"}, ValueError, "one of auto, dcut.*got 'Otsu'"),
        ({"bounds": (9, 3)}, ValueError, "bounds"),
        ({"bounds": 3}, TypeError, "bounds must be a pair"),
        ({"bins": 1}, ValueError, "bins"),
        ({"range": (1, 1)}, ValueError, "range"),
        ({"range": (300, 400)}, ValueError, "no valid pixel within range"),
        ({"mask": COINS.T > 0}, ValueError, "mask must have the image's shape"),
        ({"mask": COINS / 2}, TypeError, "mask"),
        ({"channel": 2}, ValueError, "channel"),
        ({"channel_axis": 2}, ValueError, "channel_axis"),
        ({"threads": -1}, ValueError, "threads"),
        ({"out": np.zeros(COINS.shape)}, TypeError, "out must be a uint8"),
        ({"image": sc.histogram(COINS), "ignore": 0}, ValueError, "needs pixels"),
    ],
)
def test_bad_arguments_name_the_cause(options, error, message):
    with pytest.raises(error, match=message):
        sc.threshold(**{"image": COINS, **options})


def test_thresholds_must_ascend():
    with pytest.raises(ValueError, match="ascend"):
        sc.Thresholds([5, 5])


@pytest.mark.parametrize("name", ["classes", "flatten", "threads", "bins", "regularization"])
def test_a_list_for_an_option_is_refused_by_name(name):
    with pytest.raises(TypeError, match=f"^{name} must be"):
        sc.threshold(np.eye(4), **{name: [2]})
