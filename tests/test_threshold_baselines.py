"""The baseline methods against exhaustive search and against scikit-image."""

import numpy as np
import pytest
from hypothesis import assume, given
from hypothesis import strategies as st
from skimage import data, filters

import spectralcut as sc
from reference import thresholds as reference

EXACT = ["otsu", "kapur", "kittler"]
small_counts = st.lists(st.sampled_from([0, 0, 1, 1, 2, 3, 7, 50, 1000]), min_size=2, max_size=11)


def fit_thresholds(counts, classes=2, method="otsu", **options):
    result = sc.threshold(sc.Histogram(counts), classes, method=method, **options)
    return result.thresholds.tolist()


@pytest.mark.parametrize("method", EXACT)
@given(counts=small_counts, classes=st.integers(2, 5))
def test_optimum_equals_exhaustive_search(method, counts, classes):
    assume(any(counts))
    expected = reference.best_thresholds(getattr(reference, method), counts, classes)
    assert fit_thresholds(counts, classes, method) == expected


@pytest.mark.parametrize("method", EXACT)
def test_optimum_on_histograms_long_enough_for_vector_code(method, cpu_level):
    counts = np.random.default_rng(1).integers(0, 500, 60)
    assert fit_thresholds(counts, 3, method) == reference.best_thresholds(
        getattr(reference, method), counts, 3
    )


@pytest.mark.parametrize("method", EXACT)
@given(counts=st.lists(st.integers(1, 30), min_size=9, max_size=9), low=st.integers(0, 5))
def test_bounds_give_the_best_thresholds_within_them(method, counts, low):
    criterion = getattr(reference, method)
    expected = reference.best_thresholds(criterion, counts, 3, lambda t: low <= t <= low + 3)
    assert fit_thresholds(counts, 3, method, bounds=(low, low + 3)) == expected


@pytest.mark.parametrize(
    ("counts", "classes", "expected"),
    [
        ([20, 4, 2, 1, 1], 3, [0, 2]),
        ([6, 3, 1], 2, [0]),
        ([5, 0, 0, 5, 0, 0, 5], 2, [0]),
        ([6 << 40, 3 << 40, 1 << 40], 2, [0]),
        ([2**33, 2**33, 2**33 + 1], 2, [1]),
    ],
)
def test_otsu_on_hard_counts(counts, classes, expected, cpu_level):
    assert fit_thresholds(counts, classes) == expected


@pytest.mark.parametrize("classes", [2, 4, 64])
def test_otsu_divides_all_16_bit_levels_evenly(classes):
    result = sc.threshold(np.arange(65536, dtype=np.uint16), classes, method="otsu")
    assert result.thresholds.tolist() == list(range(65536 // classes - 1, 65535, 65536 // classes))


def test_kapur_divides_equal_counts_evenly():
    assert fit_thresholds(np.full(640, 9), 64, "kapur") == list(range(9, 639, 10))


@pytest.mark.parametrize("method", ["otsu", "kittler"])
def test_64_separate_modes_are_all_found(method):
    counts = np.zeros((64, 12), int)
    counts[:, :3] = [10, 30, 10]
    assert fit_thresholds(counts.ravel(), 64, method) == list(range(2, 12 * 63, 12))


@pytest.mark.parametrize("name", ["camera", "coins", "page", "text", "moon", "cell"])
@pytest.mark.parametrize("method", ["otsu", "li", "triangle"])
def test_labels_equal_scikit_image(method, name):
    image = getattr(data, name)()
    for pixels in (image, 255 - image, image.astype(np.uint16) * 9):
        expected = getattr(filters, f"threshold_{method}")(pixels)
        assert np.array_equal(sc.threshold(pixels, method=method).binary(), pixels > expected)


@pytest.mark.parametrize("method", ["otsu", "kapur", "kittler", "tao", "li", "triangle"])
def test_floats_agree_with_the_bytes_they_came_from(method):
    image = data.coins()
    from_floats = sc.threshold(image / 255, method=method).labels
    assert np.mean(from_floats == sc.threshold(image, method=method).labels) > 0.99


@pytest.mark.parametrize(("seed", "shape"), [(0, (40, 11)), (1, (2, 530)), (2, (18, 19))])
@pytest.mark.parametrize("classes", [2, 3])
def test_tao_equals_the_ncut_of_the_pixel_graph(seed, shape, classes):
    rng = np.random.default_rng(seed)
    image = (np.indices(shape).sum(0) // 7 % 3 * 3 + rng.integers(0, 5, shape)).astype(np.uint8)
    valid = rng.random(shape) > 0.1
    expected = reference.tao_thresholds(image, valid, classes, spatial_width=2, gray_width=2)
    assert sc.threshold(image, classes, method="tao", mask=valid).thresholds.tolist() == expected


@pytest.mark.parametrize("method", ["li", "triangle"])
@pytest.mark.parametrize("classes", [3, "auto"])
def test_two_class_methods_say_so(method, classes):
    with pytest.raises(ValueError, match="two classes only"):
        sc.threshold(data.coins(), classes, method=method)


def test_tao_says_that_it_needs_pixels():
    with pytest.raises(ValueError, match="needs the pixels"):
        fit_thresholds([1, 2, 3], method="tao")
