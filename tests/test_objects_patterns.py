"""`objects` on the small test patterns that a threshold gets right."""

import numpy as np
import pytest
from numpy.testing import assert_array_equal
from scipy import ndimage

import spectralcut as sc
from object_scenes import draw_balls, simulate_capture
from reference.objects import compute_matched_f1


def draw_rectangles(rng):
    """Separate rectangles in a frame of 32 to 128 pixels, numbered in the order of their rows."""
    mask = np.zeros(rng.integers(32, 129, 2), bool)
    for _ in range(rng.integers(1, 7)):
        height = rng.integers(6, min(mask.shape) // 2)
        width = rng.integers(max(6, height // 2), min(2 * height, mask.shape[1] // 2))
        top, left = rng.integers(3, np.subtract(mask.shape, (height + 2, width + 2)))
        if not mask[top - 3 : top + height + 3, left - 3 : left + width + 3].any():
            mask[top : top + height, left : left + width] = True
    return ndimage.label(mask)[0]


@pytest.mark.parametrize("contrast", [-100, 100])
@pytest.mark.parametrize(("blur", "noise"), [(0, 1), (0, 8), (1, 4)])
def test_rectangles_in_a_small_frame(contrast, blur, noise):
    rng = np.random.default_rng(0)
    correct_count = 0
    for _ in range(40):
        truth = draw_rectangles(rng)
        heights = np.append(0, contrast * rng.uniform(0.7, 1, truth.max()))
        image = rng.normal(120 + ndimage.gaussian_filter(heights[truth], blur), noise)
        correct_count += compute_matched_f1(sc.objects(image).labels, truth) == 1
    assert correct_count >= 39


@pytest.mark.parametrize("shift", range(4))
def test_sharp_rectangles_keep_their_corners(shift):
    image = np.zeros((40, 50), np.uint8)
    image[5:15, 5:15], image[20:30, 25:40], image[30:35, 8:13] = 200, 180, 190
    image = np.roll(image, shift, 1)
    assert_array_equal(sc.objects(image).labels, ndimage.label(image)[0])


@pytest.mark.parametrize("height", range(10, 30, 2))
def test_one_rectangle_of_any_height(height):
    image = np.random.default_rng(0).normal(100, 3, (48, 48))
    image[10 : 10 + height, 10:22] += 80
    assert sc.objects(image).table["area"].tolist() == [12 * height]


def test_a_lone_pair_of_overlapping_disks_is_split():
    rng = np.random.default_rng(0)
    for _ in range(20):
        radius, angle = rng.uniform(7, 20), rng.uniform(0, np.pi)
        shape = rng.integers(5 * radius, 250, 2)
        offset = radius * rng.uniform(0.78, 0.93) * np.array([np.sin(angle), np.cos(angle)])
        truth = draw_balls(shape, [shape / 2 - offset, shape / 2 + offset], radius)
        assert compute_matched_f1(sc.objects(simulate_capture(truth)).labels, truth) == 1


def test_boxes_in_a_small_volume():
    volume = np.random.default_rng(0).normal(50, 3, (24, 32, 32))
    volume[3:11, 4:14, 4:14] += 100
    volume[12:21, 18:29, 16:28] += 80
    assert sc.objects(volume).table["area"].tolist() == [8 * 10 * 10, 9 * 11 * 12]


@pytest.mark.parametrize("is_dark", [False, True])
@pytest.mark.parametrize("is_transposed", [False, True])
@pytest.mark.parametrize("height", [1, 2, 4, 8, 20])
def test_the_background_between_objects_that_span_a_strip_is_no_object(
    height, is_transposed, is_dark
):
    y, x = np.ogrid[:height, :20_000]
    mask = np.hypot(y - height / 2, x % 200 - 100) < 15
    mask = mask.T if is_transposed else mask
    noise = np.random.default_rng(0).normal(0, 4, mask.shape)
    image = ndimage.gaussian_filter(np.where(mask ^ is_dark, 150.0, 30.0), 1) + noise
    result = sc.objects(image.astype(np.uint8), channel_axis=None)
    assert result.dark == is_dark
    assert compute_matched_f1(result.labels, ndimage.label(mask)[0]) == 1


@pytest.mark.parametrize("dark", [None, True])
@pytest.mark.parametrize("dtype", [np.uint8, np.float32])
def test_a_row_of_noise_has_no_objects(dtype, dark):
    row = np.random.default_rng(0).normal(100, 5, (1, 5000)).astype(dtype)
    assert not sc.objects(row, dark=dark).labels.any()
