"""Thin lines, small classes and unequal phases keep their classes in `segment`."""

import pickle

import dask.array as da
import numpy as np
import pytest
import tifffile
from scipy import ndimage
from skimage import draw

import spectralcut as sc
from scenes import add_noise, compute_agreement, draw_halves

INTENSITIES = {
    "gray": np.array([40, 110, 200]),
    "rgb": np.array([[150, 60, 40], [60, 140, 70], [70, 90, 220]]),
}


def compute_iou(labels, truth, k):
    predicted = labels == np.bincount(labels[truth == k]).argmax()
    return np.sum(predicted & (truth == k)) / np.sum(predicted | (truth == k))


@pytest.mark.parametrize("intensities", INTENSITIES.values(), ids=INTENSITIES)
@pytest.mark.parametrize("width", [1, 3])
@pytest.mark.parametrize("rise", [0, 70, 200])
@pytest.mark.parametrize("has_area", [False, True])
def test_a_thin_line_is_kept(intensities, width, rise, has_area):
    truth = 1 - draw_halves(540, 560)[:, ::-1]
    truth[:, 480:] += has_area
    line = np.zeros(truth.shape, bool)
    for row in range(90, 90 + width):
        line[draw.line(row, 10, row + rise, 210)] = True
    truth[line] = 2
    labels = sc.segment(add_noise(intensities[truth], 4), 3).labels
    assert compute_iou(labels[:, :220], truth[:, :220], 2) > 0.95
    assert compute_agreement(labels, truth) > 0.999


@pytest.mark.parametrize("shape", [(150, 170), (700, 800), (60, 64, 70)])
@pytest.mark.parametrize("intensities", [(60, 130, 230), (130, 200, 20), (30, 220, 120)])
@pytest.mark.parametrize("classes", [3, "auto"])
def test_a_small_object_gets_a_class(shape, intensities, classes):
    truth = draw_halves(*shape)
    truth[(slice(9, 16),) * len(shape)] = 2
    image = add_noise(np.array(intensities)[truth], 3)
    result = sc.segment(image, classes)
    assert compute_iou(result.labels, truth, 2) > 0.95
    assert compute_agreement(result.labels, truth) > 0.999
    np.testing.assert_array_equal(result.apply(image), result.labels)


@pytest.mark.parametrize("intensity", [10, 240])
@pytest.mark.parametrize("corner", [(301, 77), (1500, 410), (2222, 905)])
def test_a_small_object_in_an_image_that_is_sampled(intensity, corner):
    truth = draw_halves(2600, 2600)
    truth[corner[0] : corner[0] + 12, corner[1] : corner[1] + 12] = 2
    image = np.uint8([90, 150, intensity])[truth] + np.tile(
        add_noise(np.full((260, 260), 6), 2), (10, 10)
    )
    assert compute_iou(sc.segment(image, 3).labels, truth, 2) > 0.95


@pytest.mark.parametrize("shape", [(40, 50), (128, 128), (24, 9000), (3000, 4000), (150, 160, 170)])
def test_a_small_object_gets_a_class_at_any_image_size(shape):
    truth = np.broadcast_to(np.uint8(np.arange(shape[-1]) > shape[-1] // 2), shape).copy()
    truth[(slice(11, 19),) * len(shape)] = 2
    image = np.uint8([40, 200, 120])[truth]
    image += np.random.default_rng(0).integers(0, 9, shape, np.uint8)
    np.testing.assert_array_equal(sc.segment(image, 3).labels == 1, truth == 2)


def test_a_small_object_on_a_shaded_background():
    foreground = np.zeros((400, 400), bool)
    foreground[200:208, 90:98] = True
    image = add_noise(np.linspace(30, 55, 400) + 150 * foreground, 2)
    np.testing.assert_array_equal(sc.segment(image, 2).labels, foreground)


def draw_blobs(fraction, sigma, seed):
    field = ndimage.gaussian_filter(np.random.default_rng(seed).normal(size=(512, 512)), sigma)
    return field > np.quantile(field, 1 - fraction)


def test_a_tiny_object_takes_no_class_from_objects_that_vary():
    foreground = draw_blobs(0.25, 6, 0)
    image = 20 + foreground * (40 + 25 * ndimage.gaussian_filter(1.0 * draw_blobs(0.5, 5, 1), 2))
    image[5:10, 5:10] = 250
    assert (
        np.mean(sc.segment(add_noise(ndimage.gaussian_filter(image, 1), 2), 2).labels == foreground)
        > 0.97
    )


@pytest.mark.parametrize("seed", range(3))
def test_a_dominant_phase_is_not_halved(seed):
    truth = np.full((512, 512), 2)
    for phase, fraction in enumerate([0.06, 0.05]):
        truth[draw_blobs(fraction, 5, 10 * seed + phase)] = phase
    truth[draw_blobs(0.05, 9, 10 * seed + 2)] = 3
    inclusions = 25 * draw_blobs(0.15, 8, 10 * seed + 3) * (truth == 2)
    image = add_noise(
        ndimage.gaussian_filter(np.array([30.0, 65, 120, 240])[truth] + inclusions, 1), 12
    )
    assert np.mean(sc.segment(image, 4).labels == truth) > 0.9


def draw_large_scene(size, intensities, corner, seed=0):
    """Return two blurred, noisy halves with an object of 8 x 8 pixels, and the object's mask."""
    is_object = np.zeros((size, size), bool)
    is_object[corner[0] : corner[0] + 8, corner[1] : corner[1] + 8] = True
    weight = ndimage.gaussian_filter1d(1.0 * draw_halves(size), 1)
    row = np.multiply.outer(1 - weight, intensities[0]) + np.multiply.outer(weight, intensities[1])
    image = np.repeat(row[None].astype(np.uint8), size, axis=0)
    image[is_object] = intensities[2]
    return image + np.random.default_rng(seed).integers(0, 9, image.shape, np.uint8), is_object


@pytest.mark.parametrize(
    "intensities",
    [(35, 195, 115), ((200, 40, 40), (40, 200, 40), (200, 200, 40))],
    ids=["gray", "rgb"],
)
@pytest.mark.parametrize("corner", [(1234, 567), (636, 1340), (2390, 2)])
def test_a_small_object_of_no_extreme_value_in_a_sampled_image(intensities, corner):
    image, is_object = draw_large_scene(2400, intensities, corner)
    result = sc.segment(image, 3)
    np.testing.assert_array_equal(result.labels == result.labels[corner], is_object)
    chunked = sc.segment(da.from_array(image, (700, 900, *image.shape[2:])), 3)
    assert pickle.dumps(chunked.model) == pickle.dumps(result.model)


@pytest.mark.parametrize("size", [400, 500, 503, 800, 1200])
def test_a_blurred_edge_does_not_hide_a_small_object(size):
    image, is_object = draw_large_scene(size, (35, 195, 115), (301, 77))
    np.testing.assert_array_equal(sc.segment(image, 3).labels == 1, is_object)


@pytest.mark.parametrize("kind", ["smoothed", "upsampled", "clipped", "photon counts"])
def test_processed_noise_is_one_class(kind):
    rng = np.random.default_rng(0)
    noise = rng.normal(0, 10, (200, 260))
    image = {
        "smoothed": 100 + ndimage.gaussian_filter(2 * noise, 1),
        "upsampled": 100 + ndimage.zoom(noise[:100, :130], 2, order=1),
        "clipped": noise,
        "photon counts": rng.poisson(2, noise.shape),
    }[kind]
    assert sc.segment(add_noise(image, 0), "auto").n_classes == 1


@pytest.mark.parametrize("shape", ["strip", "disk", "diagonal"])
@pytest.mark.parametrize("width", [10, 15, 25, 26, 36])
def test_a_noisy_object_on_a_constant_background_is_one_class(shape, width):
    y, x = np.indices((220, 220))
    distance = {"strip": 219 - x, "disk": 2 * np.hypot(y - 90, x - 120), "diagonal": 2 * abs(x - y)}
    truth = (distance[shape] < width).astype(np.uint8)
    for seed in range(4):
        image = truth * np.random.default_rng(seed).normal(120, 20, truth.shape)
        result = sc.segment(image.clip(0, 255).astype(np.uint8), "auto")
        assert result.n_classes == 2
        assert compute_agreement(result.labels, truth) > 0.999


def test_debris_of_varying_values_does_not_merge_the_phases():
    rng = np.random.default_rng(1)
    truth = draw_halves(240, 260)
    truth[:80] = 2
    image = rng.normal(500 + 120.0 * truth, 15)
    image[120:142, 30:52], truth[120:142, 30:52] = rng.uniform(15_000, 65_000, (22, 22)), 3
    assert np.mean(sc.segment(image.astype(np.uint16), 4).labels == truth) > 0.99


def test_a_blurred_edge_in_a_sampled_image_is_not_a_class():
    y, x = np.ogrid[:1600, :1600]
    image = add_noise(120 + 80 * np.tanh((np.hypot(y - 800, x - 700) - 500) / 2), 2)
    assert sc.segment(image, "auto").n_classes == 2


def test_a_small_object_in_one_image_of_a_shared_fit(tmp_path):
    for i in range(12):
        image, is_object = draw_large_scene(700, (35, 195, 115 if i == 11 else 35), (333, 101), i)
        tifffile.imwrite(tmp_path / f"{i:02}.tif", image)
    *_, item = sc.batch(tmp_path, "segment", classes=3, shared=True)
    np.testing.assert_array_equal(item.result.labels == 1, is_object)
