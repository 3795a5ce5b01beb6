"""Outliers, blank images, small classes and negatives."""

import io
import pickle

import dask.array as da
import numpy as np
import pytest
from PIL import Image
from scipy import ndimage
from skimage import data

import spectralcut as sc
from reference.masks import compute_f1

SHAPE = (300, 370)
Y, X = np.indices(SHAPE)
RELATIVE_Y, RELATIVE_X = Y / SHAPE[0] - 0.5, X / SHAPE[1] - 0.5
CELLS = np.hypot(Y % 50 - 25, X % 53 - 26) < 11


def draw_noise(sigma, seed=0):
    return np.random.default_rng(seed).normal(0, sigma, SHAPE)


def to_bytes(values):
    return values.round().clip(0, 255).astype(np.uint8)


def draw_random_mask(fraction):
    return np.random.default_rng(5).random(SHAPE) < fraction


def compress_jpeg(image, quality):
    file = io.BytesIO()
    Image.fromarray(image).save(file, "JPEG", quality=quality)
    return np.array(Image.open(file))


def draw_cells(contrast):
    return (700 + contrast * ndimage.gaussian_filter(CELLS * 1.0, 1) + draw_noise(25)).astype(
        np.float32
    )


#: The mask and the values of each kind.
OUTLIERS = {
    "five hot pixels": (draw_random_mask(5 / Y.size), 65535),
    "1% hot pixels": (draw_random_mask(0.01), 65535),
    "warm pixels": (
        draw_random_mask(0.008),
        np.random.default_rng(1).integers(2500, 50_000, SHAPE),
    ),
    "dead pixels": (draw_random_mask(0.009), 0),
    "saturated debris": (np.hypot(Y - 110, X - 150) < 28, 4095),
    "debris": (
        np.hypot(Y - 110, X - 150) < 25,
        np.random.default_rng(2).integers(20_000, 60_000, SHAPE),
    ),
    "no data": ((Y < 60) & (X > 90), -9999),
    "the lowest float": ((Y > 200) & (X < 250), np.finfo(np.float32).min),
    "padding of a scan": (np.hypot(RELATIVE_Y, RELATIVE_X) > 0.5, -2000),
    "corners": (abs(RELATIVE_Y) + abs(RELATIVE_X) > 0.7, 0),
    "margin": (X > 320, 0),
    "white border": (np.maximum(abs(RELATIVE_Y), abs(RELATIVE_X)) > 0.41, 1500),
}


@pytest.mark.parametrize("flatten", [False, True])
@pytest.mark.parametrize("contrast", [-250, 250])
@pytest.mark.parametrize("dtype", [np.int32, np.float32])
@pytest.mark.parametrize("kind", OUTLIERS)
def test_outliers_do_not_affect_the_threshold(kind, dtype, contrast, flatten):
    is_outlier, values = OUTLIERS[kind]
    image = np.where(is_outlier, values, draw_cells(contrast).astype(float)).clip(
        -2e9 if dtype is np.int32 else None
    )
    result = sc.threshold(image.astype(dtype), flatten=flatten)
    assert compute_f1(result.binary(dark=contrast < 0)[~is_outlier], CELLS[~is_outlier]) > 0.96
    assert result.counts.tolist() == np.bincount(result.labels.ravel()).tolist()
    assert result.counts.sum() == image.size


@pytest.mark.parametrize("kind", OUTLIERS)
def test_outliers_take_no_class_from_three_modes(kind):
    is_outlier, values = OUTLIERS[kind]
    truth = np.where(CELLS, 2, X % 106 > 60)
    image = np.where(is_outlier, values, 500 + 250 * truth + draw_noise(25)).astype(np.float32)
    for classes in (3, "auto"):
        assert np.mean((sc.threshold(image, classes).labels == truth)[~is_outlier]) > 0.99


@pytest.mark.parametrize("sign", [-1, 1])
@pytest.mark.parametrize("kind", ["debris", "saturated debris"])
def test_extreme_values_get_exactly_the_surplus_class(kind, sign):
    is_outlier, values = OUTLIERS[kind]
    truth = np.where(is_outlier, 3, np.where(CELLS, 2, X % 106 > 60))
    image = np.where(is_outlier, values, 500 + 250 * truth + draw_noise(25))
    expected = truth if sign > 0 else 3 - truth
    assert np.mean(sc.threshold(sign * image, 4).labels == expected) > 0.99


def test_many_bright_objects_on_a_bimodal_background_are_not_debris():
    truth = np.hypot(Y % 50 - 25, X % 53 - 26) < 5
    image = 100 + 60 * (X > 180) + truth * (3000 + draw_noise(300, 1)) + draw_noise(5)
    assert compute_f1(sc.threshold(image).binary(), truth) > 0.99


@pytest.mark.parametrize("kind", OUTLIERS)
def test_dask_detects_the_same_outliers_as_numpy(kind):
    is_outlier, values = OUTLIERS[kind]
    image = np.where(is_outlier, values, draw_cells(200)).astype(np.float32)
    lazy = sc.threshold(da.from_array(image, (101, 77)))
    assert lazy.thresholds.tolist() == sc.threshold(image).thresholds.tolist()


def test_a_histogram_keeps_its_outlier_counts():
    image = np.where(draw_random_mask(0.01), 60_000, draw_cells(200)).astype(np.uint16)
    histogram = pickle.loads(pickle.dumps(sc.histogram(image)))
    for operand in (histogram, histogram + histogram):
        assert sc.threshold(operand).thresholds.tolist() == sc.threshold(image).thresholds.tolist()


@pytest.mark.parametrize("flatten", [False, True])
@pytest.mark.parametrize("background", [0, 255])
@pytest.mark.parametrize(
    "truth", [CELLS, np.hypot(Y - 150, X - 180) < 60, np.hypot(RELATIVE_Y, RELATIVE_X) < 0.46]
)
def test_a_constant_background_is_not_padding(truth, background, flatten):
    image = to_bytes(np.where(truth, 128 + draw_noise(20), background))
    assert (
        compute_f1(sc.threshold(image, flatten=flatten).binary(dark=background > 0), truth) > 0.99
    )


def test_the_triangle_method_on_floats_ignores_a_hot_pixel():
    image = 0.7 + 0.4 * CELLS + draw_noise(0.02)
    image[7, 9] = 300
    assert compute_f1(sc.threshold(image, method="triangle").binary(), CELLS) > 0.99


def test_close_floats_are_not_merged():
    image = np.repeat([-4.0, 2.5, 2.500001], 200).reshape(20, 30)
    assert sc.threshold(image, 3).counts.tolist() == [200] * 3


BLANKS = {
    **{
        f"JPEG {quality} of {mean} ± {sigma}": compress_jpeg(
            to_bytes(mean + draw_noise(sigma)), quality
        )
        for mean, sigma in [(235, 1.5), (241, 2), (200, 4), (30, 9)]
        for quality in (50, 75, 95)
    },
    "cropped JPEG": compress_jpeg(to_bytes(220 + draw_noise(4)), 80)[5:, 3:],
    "stretched": to_bytes(9.0 * to_bytes(14 + draw_noise(2.5))),
    "clipped": to_bytes(6 + draw_noise(7)),
    **{
        f"smoothed by {sigma}": ndimage.gaussian_filter(draw_noise(9), sigma)
        for sigma in (0.6, 1, 1.5)
    },
    "smoothed and rounded": to_bytes(40 + ndimage.gaussian_filter(draw_noise(6), 1)),
    "smoothed and clipped": to_bytes(ndimage.gaussian_filter(draw_noise(20), 1) - 5),
    "mostly clipped": (draw_noise(1) - 2).clip(0),
    **{
        f"upsampled {factor}x, order {order}": ndimage.zoom(
            draw_noise(5)[:120, :130], factor, order=order
        )
        for factor in (2, 3)
        for order in (0, 1, 3)
    },
    "JPEG with two levels": compress_jpeg(to_bytes(12 + draw_noise(1)), 60),
    "uniform": np.random.default_rng(0).integers(0, 4096, SHAPE),
    "speckle": np.random.default_rng(0).rayleigh(40, SHAPE).astype(np.uint16),
    "exponential": np.random.default_rng(0).exponential(3, SHAPE),
    "photons": np.random.default_rng(0).poisson(15, SHAPE).astype(np.uint16),
    "hot pixels": np.where(draw_random_mask(0.005), 4095, 300 + draw_noise(12)).astype(np.uint16),
    "a black margin": np.pad(to_bytes(228 + draw_noise(3)), ((0, 0), (35, 0))),
}


@pytest.mark.parametrize("flatten", [False, True])
@pytest.mark.parametrize("kind", BLANKS)
def test_noise_is_blank(kind, flatten):
    assert sc.threshold(BLANKS[kind], flatten=flatten).n_classes == 1


def test_noise_under_uneven_illumination_is_blank_when_flattened():
    image = np.random.default_rng(0).poisson(60 + 0.2 * X).astype(np.uint16)
    assert sc.threshold(image, flatten=True).n_classes == 1
    assert sc.threshold(sc.flatten(image)).n_classes == 1


@pytest.mark.parametrize(("size", "contrast", "noise_sigma"), [(2, 25, 0), (6, 3, 0), (4, 12, 12)])
def test_structure_with_a_gaussian_histogram_is_not_blank(size, contrast, noise_sigma):
    field = ndimage.gaussian_filter(draw_noise(1), size)
    assert (
        sc.threshold(
            to_bytes(128 + contrast * field / field.std() + draw_noise(noise_sigma, 1))
        ).n_classes
        == 2
    )


@pytest.mark.parametrize("name", ["grass", "gravel", "brick", "page", "text"])
def test_a_fine_texture_is_not_filtered_noise(name):
    assert sc.threshold(getattr(data, name)()[:160, :160]).n_classes == 2


def test_small_objects_are_found_in_smoothed_noise():
    truth = ndimage.binary_dilation(draw_random_mask(4 / Y.size), np.ones((5, 5)))
    image = ndimage.gaussian_filter(draw_noise(10) + 80 * truth, 1)
    assert compute_f1(sc.threshold(image).binary(), truth) > 0.8


def test_stains_are_not_ink():
    rng = np.random.default_rng(0)
    ink = ndimage.binary_dilation(draw_random_mask(0.001), np.ones((3, 12)))
    stains = ndimage.gaussian_filter(draw_noise(1), 12)
    paper = 210 - 22 * (stains / stains.std()).clip(-0.5)
    image = to_bytes(np.where(ink, rng.normal(50, 12, SHAPE), paper) + draw_noise(5, 1))
    assert compute_f1(sc.threshold(image).binary(dark=True), ink) > 0.95


@pytest.mark.parametrize(("sigmas", "minimum"), [(-10, 0.95), (10, 0.95), (4, 0.7)])
@pytest.mark.parametrize("fraction", [0.003, 0.01, 0.03, 0.07])
def test_sparse_spots_are_found(fraction, sigmas, minimum):
    truth = ndimage.binary_dilation(draw_random_mask(fraction / 25), np.ones((5, 5)))
    image = (2000 + 15 * sigmas * truth + draw_noise(15)).astype(np.uint16)
    assert compute_f1(sc.threshold(image).binary(dark=sigmas < 0), truth) > minimum


def test_a_dominant_phase_is_not_split():
    pores, grains = (ndimage.gaussian_filter(draw_noise(1, seed), 4) for seed in (1, 2))
    truth = np.where(pores < np.quantile(pores, 0.12), 0, 1 + (grains > np.quantile(grains, 0.96)))
    image = ndimage.gaussian_filter(np.array([60.0, 170, 330])[truth], 0.7) + draw_noise(22)
    assert np.mean(sc.threshold(image, 3).labels == truth) > 0.95


@pytest.mark.parametrize("classes", [3, 4])
@pytest.mark.parametrize("name", ["grass", "gravel"])
def test_a_unimodal_image_gets_classes_of_similar_size(name, classes):
    image = getattr(data, name)()
    assert sc.threshold(image, classes).counts.min() > 0.04 * image.size


@pytest.mark.parametrize("classes", [2, 3, 5])
@pytest.mark.parametrize("name", ["camera", "cell", "coins", "moon", "page", "text"])
def test_a_negative_gives_the_same_classes(name, classes):
    image = getattr(data, name)()
    reversed_labels = classes - 1 - sc.threshold(255 - image, classes).labels
    assert np.mean(sc.threshold(image, classes).labels == reversed_labels) > 0.999


@pytest.mark.parametrize("contrast", [-120, 120])
@pytest.mark.parametrize(
    "truth",
    [
        np.hypot(Y % 60 - 30, X % 61 - 30) < 27,
        np.hypot(Y - 150, X - 170) < 110,
        (np.hypot(Y - 120, X - 110) < 80) | (CELLS & (X > 212)),
    ],
    ids=["dense objects", "one large object", "large beside small"],
)
def test_flattening_keeps_large_and_crowded_objects(truth, contrast):
    image = to_bytes(128 + contrast * (truth - 0.5) + draw_noise(4))
    assert compute_f1(sc.threshold(image, flatten=True).binary(dark=contrast < 0), truth) > 0.98
