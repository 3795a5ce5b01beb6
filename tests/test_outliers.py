"""Outliers do not affect the fit of `segment` or `regions`, and are labeled."""

import numpy as np
import pytest
from scipy import ndimage
from skimage import data

import spectralcut as sc
from scenes import add_noise, compute_agreement, draw_ball, draw_halves, draw_three_classes

COLORS = {
    "gray": [400, 550, 700],
    "rgb": [[700, 300, 300], [300, 600, 400], [400, 300, 800]],
    "bands": [[400, 700, 500, 900], [600, 500, 500, 700], [800, 600, 300, 800]],
}


def draw_scene(shape, kind="gray", dtype="u2"):
    truth = draw_three_classes(*shape)
    image = np.random.default_rng(3).normal(np.array(COLORS[kind])[truth], 15).astype(dtype)
    return image, truth, {"channel_axis": None if kind == "gray" else -1}


@pytest.mark.parametrize("kind", COLORS)
@pytest.mark.parametrize("shape", [(70, 90), (330, 410), (36, 44, 50)])
@pytest.mark.parametrize(("dtype", "values"), [("u2", [0, 65535]), ("f4", range(9000, 10**6, 997))])
def test_hot_and_dead_pixels(kind, shape, dtype, values):
    image, truth, read_options = draw_scene(shape, kind, dtype)
    rng = np.random.default_rng(1)
    is_outlier = rng.random(shape) < 0.01
    image[is_outlier] = rng.choice(values, image[is_outlier].shape)
    for refine in (True, False):
        labels = sc.segment(image, 3, refine=refine, **read_options).labels
        assert labels.max() == 2
        assert compute_agreement(labels[~is_outlier], truth[~is_outlier]) > 0.99
    if len(shape) == 2:
        assert compute_agreement(sc.regions(image, count=3, **read_options).labels, truth) > 0.98


def test_hot_pixels_in_an_image_that_is_sampled():
    image, truth, _ = draw_scene((1500, 1600))
    rng = np.random.default_rng(1)
    is_outlier = rng.random(truth.shape) < 0.01
    image[is_outlier] = rng.integers(20_000, 65_536, is_outlier.sum())
    assert np.mean(sc.segment(image, 3).labels == truth) > 0.99


@pytest.mark.parametrize("kind", COLORS)
@pytest.mark.parametrize(("radius", "value"), [(6, 65535), (25, 65535), (25, -32768)])
def test_debris_and_nodata_get_only_a_surplus_class(kind, radius, value):
    image, truth, read_options = draw_scene((240, 280), kind, "i4")
    is_outlier = np.hypot(*np.indices(truth.shape) - 40) < radius
    image[is_outlier] = value
    assert (
        compute_agreement(
            sc.segment(image, 3, **read_options).labels[~is_outlier], truth[~is_outlier]
        )
        > 0.99
    )
    result = sc.segment(image, 4, **read_options)
    assert compute_agreement(result.labels, np.where(is_outlier, 3, truth)) > 0.99
    np.testing.assert_array_equal(result.recluster(4).labels, result.labels)
    assert (
        compute_agreement(
            sc.regions(image, count=4, **read_options).labels, np.where(is_outlier, 3, truth)
        )
        > 0.98
    )


@pytest.mark.parametrize("kind", COLORS)
@pytest.mark.parametrize("radius", [12, 18])
def test_debris_of_varying_values_takes_no_class_from_the_content(kind, radius):
    image, truth, read_options = draw_scene((240, 280), kind)
    is_debris = np.hypot(*np.indices(truth.shape) - 40) < radius
    image[is_debris] = np.random.default_rng(0).integers(15_000, 65_000, image[is_debris].shape)
    for classes in (3, 4):
        labels = sc.segment(image, classes, **read_options).labels
        assert compute_agreement(labels[~is_debris], truth[~is_debris]) > 0.99


PADDINGS = {
    "border": lambda x, value: np.pad(x, 35, constant_values=value),
    "margin": lambda x, value: np.pad(x, ((0, 0), (70, 0)), constant_values=value),
    "rotated": lambda x, value: ndimage.rotate(x, 25, order=1, cval=value),
    "round": lambda x, value: np.where(draw_ball(*x.shape, radius=0.5), x, value).astype(x.dtype),
}


@pytest.mark.parametrize("add_padding", PADDINGS.values(), ids=PADDINGS)
@pytest.mark.parametrize("value", [0, 255])
def test_padding_takes_no_class_from_the_content(add_padding, value):
    truth = draw_three_classes(220, 240)
    labels = sc.segment(add_padding(add_noise(110 + 20 * truth, 3), value), 3).labels
    inside = add_padding(np.ones(truth.shape), 0) > 0.999
    assert labels.max() == 2
    assert compute_agreement(labels[inside], add_padding(truth, 0)[inside]) > 0.98


@pytest.mark.parametrize("widths", [((0, 9), (0, 40)), ((7, 0), (0, 0)), ((3, 3), (90, 90))])
@pytest.mark.parametrize("width", [200, 5000])
def test_padding_whose_value_is_frequent_in_the_content_moves_no_object(widths, width):
    y, x = np.indices((120, width))
    is_disc = np.hypot(y % 40 - 20, x % 40 - 20) < 9
    image = add_noise(4.0 + 80 * is_disc, 4).clip(0, 255).astype(np.uint8)
    assert (image == 0).mean() > 0.15
    expected = np.pad(sc.objects(image).labels, widths)
    assert np.array_equal(sc.objects(np.pad(image, widths)).labels, expected)


def test_padding_takes_no_class_from_a_thin_line():
    line = np.zeros((300, 300), bool)
    line[120:122, 40:260] = True
    labels = sc.segment(np.pad(add_noise(120 + 70 * line, 3), 30), 2).labels
    np.testing.assert_array_equal(labels[30:-30, 30:-30], line)


def test_padding_takes_no_class_from_textures():
    truth = draw_halves(256, 256)
    image = np.where(truth, data.brick()[:256, :256], data.grass()[:256, :256]).clip(1)
    labels = sc.segment(np.pad(image, 30), 2, kernel="chi2").labels
    assert compute_agreement(labels[30:-30, 30:-30], truth) > 0.9


def test_nodata_does_not_reduce_the_resolution_of_a_gradient():
    slope = np.random.default_rng(0).normal(np.indices((200, 200))[1], 1)
    slope[:30] = -9999
    labels, slope = sc.segment(slope, 4).labels[30:], slope[30:]
    means = np.array([slope[labels == k].mean() for k in range(1, 4)])
    assert np.var(slope - means[labels - 1]) < 0.2 * slope.var()


FOREGROUNDS = {
    "square": np.pad(np.ones((130, 130), bool), 45),
    "disk": draw_ball(220, 220, radius=0.46) > 0,
    "half": draw_halves(220, 220) > 0,
    "dots": np.tile(draw_ball(55, 55, radius=0.2), (4, 4)) > 0,
}


@pytest.mark.parametrize("foreground", FOREGROUNDS.values(), ids=FOREGROUNDS)
@pytest.mark.parametrize(("level", "sigma"), [(120, 20), (220, 2)])
@pytest.mark.parametrize("classes", [2, "auto"])
def test_a_constant_background_is_not_padding(foreground, level, sigma, classes):
    result = sc.segment(foreground * add_noise(np.full(foreground.shape, level), sigma), classes)
    assert np.mean(result.labels == foreground) > 0.995
    assert np.mean(result.recluster(2).labels == foreground) > 0.995


def test_a_constant_background_is_a_class_beside_a_single_texture():
    truth = FOREGROUNDS["square"]
    labels = sc.segment(truth * data.grass()[:220, :220].clip(1), 2, kernel="chi2").labels
    assert np.mean(labels == truth) > 0.97


@pytest.mark.parametrize("shading", [0, 25])
def test_saturated_objects_are_content_if_there_is_no_other(shading):
    dots = np.tile(draw_ball(70, 70, radius=0.08), (4, 4)) > 0
    image = add_noise(np.linspace(20, 20 + shading, 280) + 300 * dots, 2)
    np.testing.assert_array_equal(sc.segment(image, 2).labels, dots)
