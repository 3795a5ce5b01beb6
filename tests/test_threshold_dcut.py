"""Dcut and its building blocks, against the paper's formulas."""

import numpy as np
import pytest
from skimage import data

import spectralcut as sc
from reference import dcut as reference
from reference.dcut import NESTED_LEVELS, nested_squares
from spectralcut.spectral import dcut_eigenpairs, gray_level_affinity

LEVELS, COUNTS = np.unique(data.coins(), return_counts=True)
LEVELS = LEVELS.astype(int)


def dcut(image, classes=2, **options):
    return sc.threshold(image, classes, method="dcut", **options)


@pytest.mark.parametrize("width", [0.003, 0.1, 2])
def test_the_affinity_is_the_papers(width, cpu_level):
    actual = gray_level_affinity(LEVELS, COUNTS, affinity_width=width)
    assert np.allclose(actual, reference.affinity(LEVELS, COUNTS, width), rtol=1e-11, atol=1e-100)


@pytest.mark.parametrize(("width", "mu"), [(0.1, 1), (0.01, 0.01), (0.5, 30)])
def test_the_eigenpairs_are_scipys(width, mu, cpu_level):
    affinity = reference.affinity(LEVELS, COUNTS, width)
    values, vectors = dcut_eigenpairs(affinity, 5, regularization=mu)
    expected_values, expected_vectors = reference.eigenpairs(affinity, 5, mu)
    assert np.allclose(values, expected_values, rtol=1e-7)
    assert np.allclose(np.abs((vectors * expected_vectors).sum(0)), 1)


@pytest.mark.parametrize("classes", [2, 3, 4])
@pytest.mark.parametrize("seed", range(6))
def test_the_thresholds_are_those_of_an_exhaustive_search(classes, seed):
    rng = np.random.default_rng(seed)
    levels = np.sort(rng.choice(256, 18, replace=False))
    counts = rng.integers(20, 400, 18)
    width, mu = rng.choice([0.03, 0.1, 0.3]), rng.choice([0.1, 1, 10])
    actual = dcut(np.repeat(levels, counts), classes, affinity_width=width, regularization=mu)
    assert actual.thresholds.tolist() == reference.thresholds(levels, counts, classes, width, mu)


def test_a_given_width_uses_every_level_of_a_photograph():
    expected = reference.thresholds(LEVELS, COUNTS, 2, 0.1, 1)
    assert dcut(data.coins(), affinity_width=0.1).thresholds.tolist() == expected


@pytest.mark.parametrize("method", ["dcut", "auto"])
@pytest.mark.parametrize("name", NESTED_LEVELS)
def test_nested_squares_are_segmented_exactly(method, name):
    image, truth = nested_squares(NESTED_LEVELS[name])
    assert np.array_equal(sc.threshold(image, 6, method=method).labels, truth)


@pytest.mark.parametrize("seed", range(5))
@pytest.mark.parametrize(
    ("name", "minimum"), [("spaced by 40", 0.98), ("full range", 0.98), ("crowded", 0.88)]
)
def test_noisy_nested_squares_are_segmented_accurately(name, minimum, seed):
    image, truth = nested_squares(NESTED_LEVELS[name], 8, seed)
    assert np.mean(dcut(image, 6).labels == truth) > minimum


def test_a_fixed_affinity_width_fails_on_the_full_range():
    image, truth = nested_squares(NESTED_LEVELS["full range"], 8)
    assert np.mean(dcut(image, 6, affinity_width=0.1).labels == truth) < 0.6


def test_a_hot_pixel_does_not_reduce_the_graph_resolution():
    image, truth = nested_squares(NESTED_LEVELS["spaced by 40"], 8)
    image = image.astype(np.float32)
    image[128, 128] = 2e8
    assert np.mean(dcut(image, 6).labels == truth) > 0.95


@pytest.mark.parametrize("classes", [9, 64])
def test_many_classes_are_all_found(classes):
    assert dcut(data.coins(), classes).n_classes == classes


@pytest.mark.parametrize(
    ("call", "error", "message"),
    [
        (lambda: dcut(LEVELS, affinity_width=0), ValueError, "affinity_width must be between"),
        (lambda: dcut(LEVELS, regularization=np.nan), ValueError, "regularization"),
        (lambda: dcut(LEVELS, affinity_width="wide"), TypeError, "affinity_width"),
        (lambda: sc.threshold(LEVELS, affinity_width=1), ValueError, "belong to method 'dcut'"),
        (lambda: gray_level_affinity([1, 2], [3, 0]), ValueError, "leave the empty levels out"),
        (lambda: gray_level_affinity([1, 2], [3]), ValueError, "one entry for each"),
        (lambda: gray_level_affinity(*[np.ones(5000)] * 2), ValueError, "4096"),
        (lambda: dcut_eigenpairs(np.ones((1, 4)), 1), ValueError, "square"),
        (lambda: dcut_eigenpairs([[1, 2], [3, 1]], 1), ValueError, "symmetric"),
        (lambda: dcut_eigenpairs([[1, -1], [-1, 1]], 1), ValueError, "not negative"),
        (lambda: dcut_eigenpairs(np.eye(2), 3), ValueError, "count"),
    ],
)
def test_bad_arguments_name_the_cause(call, error, message):
    with pytest.raises(error, match=message):
        call()
