"""The default method: its threshold, empty wells, a few small objects and the number of classes."""

from functools import partial
from itertools import combinations, pairwise

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from skimage import data

import spectralcut as sc
from reference.dcut import NESTED_LEVELS, nested_squares
from reference.masks import compute_f1

PHOTOGRAPHS = [
    "astronaut",
    "brick",
    "camera",
    "cell",
    "clock",
    "coffee",
    "coins",
    "grass",
    "gravel",
    "moon",
    "page",
    "text",
]


def draw_two_modes(fraction, distance, size=40_000, seed=0):
    truth = np.arange(size) < fraction * size
    noise = np.random.default_rng(seed).normal(0, 20, size)
    return (1000 + 20 * distance * truth + noise).round().astype(np.uint16), truth


def test_the_reported_method_pins_the_result():
    for classes in (2, 4):
        actual = sc.threshold(data.coins(), classes)
        assert actual.method == "association"
        pinned = sc.threshold(data.coins(), classes, method=actual.method)
        assert np.array_equal(pinned.labels, actual.labels)


@pytest.mark.parametrize("classes", [3, 5])
@pytest.mark.parametrize("seed", range(5))
def test_several_classes_are_the_optimum_of_the_documented_criterion(classes, seed):
    levels, counts = np.arange(13), np.random.default_rng(seed).integers(20, 900, 13)
    weights = counts ** (7 / 8)
    sigma, width = (
        1.4 / max(classes, 4) * np.cov(levels, aweights=w, ddof=0) ** 0.5 for w in (weights, counts)
    )
    edges = np.outer(weights, weights) * np.exp(
        -0.5 * (np.subtract.outer(levels, levels) / sigma) ** 2
    )
    below = partial(np.interp, xp=np.arange(14), fp=np.r_[0, counts.cumsum()] / counts.sum())
    density = 0.003 + below(levels[1:] + 0.15 * width) - below(levels[1:] - 0.15 * width)
    cost = 0.75 * weights.sum() / classes * np.sqrt(density / density.max())

    def compute_criterion(cuts):
        intervals = np.split(levels, cuts)
        association = sum(
            edges[np.ix_(interval, interval)].sum() / weights[interval].sum()
            for interval in intervals
        )
        return association - sum(cost[cut - 1] for cut in cuts)

    def has_tail_class(cuts):
        intervals = np.split(levels, cuts)
        for cut, pair in zip(cuts, pairwise(intervals), strict=True):
            small, large = sorted(pair, key=lambda interval: counts[interval].sum())
            mean = np.average(small, weights=counts[small])
            if abs(mean - cut + 0.5) < 0.75 * np.cov(large, aweights=counts[large], ddof=0) ** 0.5:
                return True
        return False

    for _ in range(3):
        best = max(combinations(range(1, 13), classes - 1), key=compute_criterion)
        if not has_tail_class(best):
            break
        cost *= 2 / 3
    actual = sc.threshold(sc.Histogram(counts), classes)
    assert actual.thresholds.tolist() == [cut - 1 for cut in best]


def test_a_wide_mode_is_not_split_instead_of_two_narrow_ones():
    truth = np.repeat([0, 1, 2], [3000, 3000, 30_000])
    image = np.random.default_rng(0).normal(
        np.array([0, 35, 200])[truth], np.array([3, 3, 30])[truth]
    )
    assert np.mean(sc.threshold(image, 3).labels == truth) > 0.99
    assert np.mean(sc.threshold(image, 3, method="otsu").labels == truth) < 0.7


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("name", NESTED_LEVELS)
def test_noisy_nested_squares_are_within_a_point_of_otsu(name, seed):
    image, truth = nested_squares(NESTED_LEVELS[name], 8, seed)
    otsu = np.mean(sc.threshold(image, 6, method="otsu").labels == truth)
    assert np.mean(sc.threshold(image, 6).labels == truth) > otsu - 0.01


@pytest.mark.parametrize("distance", [-40, -8, 8, 40])
@pytest.mark.parametrize("fraction", [0.0003, 0.002, 0.005, 0.01, 0.02, 0.03, 0.1, 0.5])
def test_two_clear_modes_are_split_whatever_their_sizes(fraction, distance):
    image, truth = draw_two_modes(fraction, distance)
    assert compute_f1(sc.threshold(image).binary(dark=distance < 0), truth) > 0.95


def test_faint_objects_are_found_beside_bright_debris():
    image, truth = draw_two_modes(0.2, 5)
    image[-150:] = np.linspace(1300, 3000, 150)
    assert compute_f1(sc.threshold(image).binary(), truth) > 0.93
    assert compute_f1(sc.threshold(image, method="otsu").binary(), truth) < 0.1


@pytest.mark.parametrize("classes", [2, 3])
@pytest.mark.parametrize("outliers", [[1e9], [-1e9], np.geomspace(1e4, 1e7, 30)])
def test_far_outliers_take_no_class(classes, outliers):
    truth = np.arange(60_000) % classes
    image = np.random.default_rng(0).normal(100 * truth, 8)
    labels = sc.threshold(np.r_[image, outliers], classes).labels
    assert np.array_equal(labels[: truth.size], truth)


NOISES = {
    **{
        f"Gaussian {mean} ± {sigma}, clipped": lambda rng, size, mean=mean, sigma=sigma: (
            rng.normal(mean, sigma, size).round().clip(0, 255).astype(np.uint8)
        )
        for mean, sigma in [(100, 0.5), (100, 3), (128, 40), (0, 2), (0, 15), (4, 6), (253, 5)]
    },
    **{
        f"Poisson {mean}": lambda rng, size, mean=mean: rng.poisson(mean, size).astype(np.uint16)
        for mean in [0.3, 1, 3, 10, 100, 30_000]
    },
    "truncated to integers": lambda rng, size: rng.normal(500, 9, size).astype(np.int32),
    "wide integers": lambda rng, size: rng.normal(0, 1e7, size).astype(np.int64),
    "floats around zero": lambda rng, size: rng.normal(0, 1, size).astype(np.float32),
    "floats with an offset": lambda rng, size: rng.normal(1e3, 1e-2, size),
    "floats clipped at zero": lambda rng, size: rng.normal(0.01, 0.02, size).clip(0),
    "half floats": lambda rng, size: rng.normal(0.5, 0.05, size).astype(np.float16),
    "scaled photons": lambda rng, size: (rng.poisson(2, size) / 255).astype(np.float32),
    "gain and read noise": lambda rng, size: 3 * rng.poisson(4, size) + rng.normal(100, 3, size),
    "stretched": lambda rng, size: (2.5 * rng.poisson(10, size)).astype(np.uint8),
    "a hot pixel": lambda rng, size: np.r_[rng.poisson(20, size).ravel(), 65535],
}


@pytest.mark.parametrize("size", [32, 64, 200, 700])
@pytest.mark.parametrize("noise", NOISES)
def test_an_empty_well_is_blank(noise, size):
    image = NOISES[noise](np.random.default_rng(size), (size, size))
    for classes in (2, "auto"):
        result = sc.threshold(image, classes)
        assert result.n_classes == 1
        assert not result.binary().any()


def test_sparse_photon_noise_is_blank():
    assert sc.threshold(np.random.default_rng(0).poisson(0.02, (200, 200))).n_classes == 1


@pytest.mark.parametrize("background", [0.5, 5, 300])
def test_a_few_small_objects_are_found(background):
    truth = np.zeros((512, 512), bool)
    truth[10:13, 40:43] = truth[300:304, 200:203] = True
    image = np.random.default_rng(0).poisson(background + truth * (10 + 12 * background**0.5))
    assert compute_f1(sc.threshold(image).binary(), truth) > 0.9


@pytest.mark.parametrize("contrast", [-400, 400])
def test_a_few_beads_are_found_on_an_uneven_background(contrast):
    truth = np.zeros((512, 512), bool)
    truth[100:104, 40:44] = truth[300:304, 400:404] = True
    image = np.random.default_rng(0).normal(np.linspace(500, 560, 512) + contrast * truth, 5)
    assert np.array_equal(sc.threshold(image).binary(dark=contrast < 0), truth)


@pytest.mark.parametrize("name", PHOTOGRAPHS)
def test_no_photograph_is_blank(name):
    assert sc.threshold(getattr(data, name)()).n_classes == 2


@pytest.mark.parametrize(
    "image",
    [
        np.arange(256),
        np.arange(65536),
        np.repeat([0, 1], [9999, 1]),
        np.repeat([0, 100, 200], [3680, 400, 16]),
        np.repeat([50, 128, 206], [200, 3600, 200]),
        np.repeat([0, 60, 120, 180], [2500, 1000, 400, 200]),
        np.r_[np.zeros(9000), np.arange(256), np.full(500, 255)],
        np.r_[np.zeros(9000), np.arange(256)],
        np.random.default_rng(0).integers(0, 256, 1024),
        np.random.default_rng(0).normal(0, 1, 100),
    ],
)
def test_no_synthetic_image_is_blank(image):
    assert sc.threshold(image).n_classes == 2


@pytest.mark.parametrize("method", ["auto", "dcut", "otsu"])
@pytest.mark.parametrize("classes", [2, 3, 5, 8])
@pytest.mark.parametrize("noise", [0, 4])
def test_the_class_count_is_the_number_of_modes(method, classes, noise):
    rng = np.random.default_rng(classes)
    truth = rng.choice(
        classes, 20_000, p=np.arange(2, classes + 2) / np.arange(2, classes + 2).sum()
    )
    image = rng.normal(20 + 30 * truth, noise).round()
    assert sc.threshold(image, "auto", method=method).n_classes == classes


@pytest.mark.parametrize("name", NESTED_LEVELS)
def test_noisy_nested_squares_have_six_classes(name):
    assert sc.threshold(nested_squares(NESTED_LEVELS[name], 8)[0], "auto").n_classes == 6


def test_a_histogram_without_a_valley_has_two_classes():
    rng = np.random.default_rng(0)
    for image in (rng.integers(0, 256, 5000), rng.exponential(10, 5000)):
        assert sc.threshold(image, "auto").n_classes == 2


histograms = st.lists(st.integers(0, 3) | st.integers(0, 2**40), min_size=1, max_size=400).filter(
    any
)


@pytest.mark.parametrize("method", ["auto", "dcut"])
@given(histograms, st.integers(3, 12), st.integers(0, 300), st.integers(0, 300))
def test_any_histogram_gets_its_classes_within_the_bounds(method, counts, classes, low, span):
    result = sc.threshold(sc.Histogram(counts), classes, method=method, bounds=(low, low + span))
    otsu = sc.threshold(sc.Histogram(counts), classes, method="otsu", bounds=(low, low + span))
    assert result.n_classes == otsu.n_classes
    assert result.counts.all()
    assert all(low <= value <= low + span for value in result.thresholds)


@pytest.mark.parametrize("method", ["auto", "dcut"])
def test_thresholds_are_the_same_on_every_cpu(method, cpu_level):
    histograms = [sc.histogram(getattr(data, name)()) for name in ("camera", "moon", "text")]
    histograms.append(sc.Histogram(np.full(4096, 7)))

    def fit_all():
        return [
            sc.threshold(h, k, method=method).thresholds.tolist()
            for h in histograms
            for k in (2, 3, 7)
        ]

    actual = fit_all()
    sc.set_cpu_level("baseline")
    assert fit_all() == actual
