"""What `segment` finds: kernels, solvers, refinement, class counts and stability."""

import numpy as np
import pytest
from scipy import ndimage
from skimage import data, measure, transform
from sklearn.metrics import adjusted_rand_score

import spectralcut as sc
from scenes import (
    add_noise,
    compute_agreement,
    draw_ball,
    draw_halves,
    draw_nested_squares,
    draw_three_classes,
)
from spectralcut._core import SEGMENT_KERNELS as KERNELS


def count_components(labels):
    return measure.label(labels.astype(int), background=-1).max()


def test_nested_squares(cpu_level):
    truth = draw_nested_squares()
    np.testing.assert_array_equal(sc.segment(30 + 40 * truth, 6).labels, truth)
    assert np.mean(sc.segment(add_noise(30 + 40 * truth, 8), 6).labels == truth) > 0.99


@pytest.mark.parametrize("kernel", KERNELS)
@pytest.mark.parametrize(
    ("solver", "objective"),
    [
        ("nystrom", "ncut"),
        ("nystrom", "dcut"),
        ("exact", "ncut"),
        ("exact", "dcut"),
        ("recursive", "ncut"),
    ],
)
def test_every_kernel_solver_and_objective_finds_uniform_areas(kernel, solver, objective):
    truth = draw_three_classes(48, 56)
    image = add_noise(40 + 80 * truth, 8)
    result = sc.segment(image, 3, kernel=kernel, solver=solver, objective=objective)
    assert np.mean(result.labels == truth) > 0.9
    np.testing.assert_array_equal(result.apply(image), result.labels)


def draw_stripes():
    """Vertical stripes in the disk and horizontal ones around it, so only texture differs."""
    y, x = np.indices((128, 128))
    return add_noise(60 + 120 * (np.where(draw_ball(128, 128), x, y) // 2 % 2), 5), draw_ball(
        128, 128
    )


def draw_outline():
    """One gray on both sides of a thin line."""
    truth = draw_ball(128, 128)
    return add_noise(180 - 150 * (truth ^ ndimage.binary_erosion(truth, iterations=2)), 6), truth


def draw_equal_lightness():
    truth = draw_ball(128, 128)
    return add_noise(np.array([[200, 90, 90], [60, 140, 90]])[truth], 4), truth


def draw_illumination_ramp():
    """A ramp as steep as the disk's contrast, which a covariance with position captures."""
    truth = draw_ball(128, 128)
    return add_noise(np.linspace(10, 190, 128) + 55 * truth, 2), truth


def draw_bands():
    """Areas of equal intensity, separated by contours."""
    truth = np.indices((128, 128)).sum(axis=0) // 32 % 2
    return add_noise(60 + 120 * truth, 10), truth


def draw_close_intensities():
    """Intensity steps below the image's standard deviation, but far above a class's."""
    return add_noise(30 + 40 * draw_nested_squares(), 4), draw_nested_squares()


@pytest.mark.parametrize(
    ("draw_scene", "kernel", "other_kernel"),
    [
        (draw_stripes, "chi2", "wmd"),
        (draw_outline, "contour", "wmd"),
        (draw_outline, "contour", "chi2"),
        (draw_illumination_ramp, "mahalanobis", "squared"),
        (draw_bands, "squared", "contour"),
        (draw_close_intensities, "wmd", "mahalanobis"),
        (draw_close_intensities, "wmd_inner", "mahalanobis"),
    ],
)
def test_only_the_kernel_with_the_right_feature_succeeds(
    cpu_level, draw_scene, kernel, other_kernel
):
    image, truth = draw_scene()
    options = {"classes": int(truth.max()) + 1}
    if draw_scene is draw_illumination_ramp:
        options["position_weight"] = 1
    assert compute_agreement(sc.segment(image, kernel=kernel, **options).labels, truth) > 0.97
    assert compute_agreement(sc.segment(image, kernel=other_kernel, **options).labels, truth) < 0.85


@pytest.mark.parametrize("kernel", KERNELS)
def test_color_separates_equal_lightness(kernel):
    image, truth = draw_equal_lightness()
    assert compute_agreement(sc.segment(image, 2, kernel=kernel).labels, truth) > 0.97


@pytest.mark.parametrize("seed", range(4))
def test_chi2_divides_a_mosaic_of_equal_mean_and_contrast(seed):
    rng = np.random.default_rng(seed)
    fields = [ndimage.gaussian_filter(rng.normal(size=(384, 384)), s) for s in ((3, 0.7), 2)]
    fields += [photo()[:384, :384] for photo in (data.brick, data.grass)]
    textures = [(field - field.mean()) / field.std() for field in fields]
    y, x = np.indices((384, 384)) - 192
    truth = ((np.arctan2(y, x) + seed) / np.pi * 2 % 4).astype(int)
    image = add_noise(128 + 30 * np.choose(truth, textures), 0)
    assert compute_agreement(sc.segment(image, 4, kernel="chi2").labels, truth) > 0.93


def test_one_informative_band_among_noisy_ones():
    truth = draw_ball(96, 96)
    image = (
        np.random.default_rng(0).normal(size=(12, 96, 96)) * np.logspace(0, 3, 12)[:, None, None]
    )
    image[2] += 20 * truth
    assert compute_agreement(sc.segment(image, 2, channel_axis=0).labels, truth) > 0.99


@pytest.mark.parametrize("kernel", ["wmd", "chi2", "contour"])
def test_volumes(kernel):
    truth = draw_ball(40, 48, 52, radius=0.35)
    assert (
        np.mean(sc.segment(add_noise(80 + 80 * truth, 12), 2, kernel=kernel).labels == truth) > 0.97
    )


def test_spacing_determines_the_longest_axis():
    image = add_noise(np.full((24, 24, 24), 100), 1)
    for axis in range(3):
        spacing = np.where(np.arange(3) == axis, 8, 1)
        labels = sc.segment(image, 2, spacing=spacing, position_weight=3).labels
        assert compute_agreement(labels, np.indices(image.shape)[axis] >= 12) > 0.85


def test_thick_slices_are_not_averaged_together():
    truth = np.indices((32, 64, 64))[0] % 2
    labels = sc.segment(add_noise(80 + 80 * truth, 25), 2, spacing=(5, 1, 1)).labels
    assert np.mean(labels == truth) > 0.99


@pytest.mark.parametrize("size", [64, 400])
def test_refinement_removes_speckle(cpu_level, size):
    truth = draw_ball(size, size)
    image = add_noise(80 + 80 * truth, 25)
    refined = sc.segment(image, 2).labels
    assert count_components(refined) == 2
    assert np.mean(refined == truth) > 0.99
    assert count_components(sc.segment(image, 2, refine=False).labels) > 20


def test_refinement_removes_salt_and_pepper():
    truth = draw_ball(200, 200)
    flipped = np.random.default_rng(0).random(truth.shape) < 0.05
    assert count_components(sc.segment(truth ^ flipped, 2).labels) == 2


def test_refinement_keeps_small_high_contrast_objects():
    dots = np.zeros((512, 512), bool)
    dots[20::43, 20::43] = True
    dots = ndimage.distance_transform_edt(~dots) < 4
    labels = sc.segment(add_noise(40 + 150 * dots, 6), 2).labels
    assert count_components(labels) == count_components(dots)
    assert np.mean(labels == dots) > 0.999


def test_refinement_keeps_thin_lines():
    lines = np.indices((512, 512))[0] % 11 == 0
    assert np.mean(sc.segment(add_noise(40 + 150 * lines, 6), 2).labels == lines) > 0.999


def test_borders_have_pixel_rather_than_block_precision(cpu_level):
    truth = draw_three_classes(509, 515)
    assert np.count_nonzero(sc.segment(add_noise(40 + 80 * truth, 3), 3).labels != truth) < 5


@pytest.mark.parametrize("size", [64, 300])
@pytest.mark.parametrize("count", [2, 3, 5])
@pytest.mark.parametrize("sigma", [0, 5])
def test_the_class_count_is_chosen(size, count, sigma):
    truth = (np.indices((size, size)).sum(axis=0) * count // (2 * size)).astype(np.uint8)
    result = sc.segment(add_noise(25 + 200 // (count - 1) * truth, sigma), "auto")
    assert result.n_classes == count
    assert np.mean(result.labels == truth) > 0.99


@pytest.mark.parametrize("count", [3, 4, 5])
def test_mild_shading_adds_no_class(count):
    y, x = np.indices((128, 128))
    truth = x * count // 128
    assert sc.segment(add_noise(30 + 45 * truth + y / 12, 2), "auto").n_classes == count


@pytest.mark.parametrize("shape", [(64, 64), (300, 200), (90, 90, 3), (20, 40, 40)])
def test_pure_noise_is_one_class_unless_it_contains_an_object(shape):
    image = add_noise(np.full(shape, 100), 6)
    assert sc.segment(image, "auto").n_classes == 1
    image[10:18, 10:22] += 60
    assert sc.segment(image, "auto").n_classes == 2


@pytest.mark.parametrize("size", [64, 128, 256])
@pytest.mark.parametrize("classes", [2, 3, 4])
def test_a_small_object_gets_a_class_before_the_background_is_divided(size, classes):
    y, x = np.indices((size, size)) / size
    truth = np.hypot(y - 0.4, x - 0.6) < 0.05
    labels = sc.segment(add_noise(60 + 100 * truth, 20), classes).labels
    assert np.sum((labels == classes - 1) != truth) < 0.1 * truth.sum()


@pytest.mark.parametrize("size", [64, 300])
def test_many_hot_pixels_do_not_hide_the_classes(size):
    truth = draw_three_classes(size, size)
    rng = np.random.default_rng(0)
    image = rng.normal(500 + 50.0 * truth, 5).astype(np.uint16)
    image[rng.random(truth.shape) < 0.005] = 65535
    assert np.mean(sc.segment(image, 3).labels == truth) > 0.99


def test_with_too_few_classes_the_most_similar_are_merged():
    truth = draw_three_classes(64, 64)
    for sigma in (0, 1):
        labels = sc.segment(add_noise(np.array([10, 110, 250])[truth], sigma), 2).labels
        np.testing.assert_array_equal(labels, truth == 2)


def test_a_given_partition_sets_the_covariances():
    image = data.camera()[::4, ::4]
    one = sc.segment(image, 3, partition=np.zeros(image.shape, int))
    np.testing.assert_array_equal(one.labels, sc.segment(image, 3, kernel="mahalanobis").labels)
    np.testing.assert_array_equal(one.labels, sc.segment(image, 3, partition_classes=1).labels)
    partition = sc.threshold(image, 4, method="dcut").labels
    four = sc.segment(image, 3, partition=partition)
    assert np.abs(four.model.eigenvalues - one.model.eigenvalues).max() > 0.1
    np.testing.assert_array_equal(four.apply(image, partition=partition), four.labels)


def test_photographs_agree_between_seeds_and_with_the_exact_solver():
    between_seeds, with_exact = [], []
    for name in ("astronaut", "camera", "chelsea", "coffee", "coins", "rocket"):
        image = transform.resize(getattr(data, name)(), (64, 64))
        labels = sc.segment(image).labels.ravel()
        between_seeds.append(adjusted_rand_score(labels, sc.segment(image, seed=1).labels.ravel()))
        with_exact.append(
            adjusted_rand_score(labels, sc.segment(image, solver="exact").labels.ravel())
        )
    assert np.mean(between_seeds) >= 0.95
    assert np.mean(with_exact) >= 0.95


def test_random_landmarks_follow_the_seed():
    image = data.camera()[::4, ::4]
    first, repeated, other = (sc.segment(image, sampling="random", seed=seed) for seed in (1, 1, 2))
    np.testing.assert_array_equal(first.model.eigenvalues, repeated.model.eigenvalues)
    assert not np.array_equal(first.model.eigenvalues, other.model.eigenvalues)


@pytest.mark.parametrize("kernel", ["wmd", "chi2", "contour"])
def test_the_thread_count_changes_nothing(kernel):
    one, many = (sc.segment(data.coffee(), 4, kernel=kernel, threads=n) for n in (1, 5))
    np.testing.assert_array_equal(one.labels, many.labels)
    np.testing.assert_array_equal(one.embedding, many.embedding)


def test_flat_halves_need_no_refinement():
    truth = draw_halves(40, 50)
    np.testing.assert_array_equal(sc.segment(200 * truth, 2, refine=False).labels, truth)
