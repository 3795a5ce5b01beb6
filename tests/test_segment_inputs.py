"""Inputs that break other tools, and arguments that must be refused."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from skimage import data

import spectralcut as sc
from scenes import add_noise, compute_agreement, draw_ball, draw_halves, draw_three_classes
from spectralcut._core import SEGMENT_KERNELS as KERNELS

SOLVERS = ["nystrom", "exact", "recursive"]
POINTWISE_KERNELS = ["wmd", "mahalanobis", "squared", "wmd_inner"]


def assert_well_formed(result, valid, classes):
    labels = result.labels
    assert labels.dtype == np.uint8
    np.testing.assert_array_equal(labels != sc.INVALID, valid)
    assert 1 <= result.n_classes <= classes
    assert result.counts.all()
    np.testing.assert_array_equal(np.bincount(labels[valid]), result.counts)
    assert np.isfinite(result.embedding).all()
    assert not result.embedding[~valid].any()


@pytest.mark.parametrize("kernel", POINTWISE_KERNELS)
@pytest.mark.parametrize("shape", [(20, 30), (300, 411)])
@pytest.mark.parametrize("rgb", [False, True])
@pytest.mark.parametrize("refine", [False, True])
def test_two_flat_halves(kernel, shape, rgb, refine):
    truth = draw_halves(*shape)
    gray = 50 + 150 * truth
    result = sc.segment(np.dstack([gray] * 3) if rgb else gray, 2, kernel=kernel, refine=refine)
    np.testing.assert_array_equal(result.labels, truth)
    assert np.isfinite(result.embedding).all()


@pytest.mark.parametrize("kernel", ["chi2", "contour"])
@pytest.mark.parametrize("shape", [(40, 60), (300, 411)])
def test_two_flat_halves_with_descriptor_kernels(kernel, shape):
    truth = draw_halves(*shape)
    np.testing.assert_array_equal(sc.segment(200 * truth, 2, kernel=kernel).labels, truth)


@pytest.mark.parametrize("kernel", KERNELS)
@pytest.mark.parametrize("solver", SOLVERS)
@pytest.mark.parametrize("classes", [3, "auto"])
def test_a_constant_image_is_one_class(kernel, solver, classes):
    result = sc.segment(np.full((20, 24, 3), 7, np.uint8), classes, kernel=kernel, solver=solver)
    assert_well_formed(result, np.ones((20, 24), bool), 1)


@pytest.mark.parametrize("kernel", KERNELS)
@pytest.mark.parametrize("name", ["camera", "chelsea"])
def test_units_change_nothing(kernel, name):
    image = getattr(data, name)()[::2, ::2]
    axis = -1 if image.ndim == 3 else None
    expected = sc.segment(image, kernel=kernel).labels
    for equivalent in (
        image.astype(np.uint16) * 257,
        image / 255,
        np.float32(image / 255),
        image * 2.0**100,
    ):
        assert (
            np.mean(sc.segment(equivalent, kernel=kernel, channel_axis=axis).labels == expected)
            > 0.999
        )


@pytest.mark.parametrize("kernel", KERNELS)
@pytest.mark.parametrize("solver", SOLVERS)
@pytest.mark.parametrize("sigma", [0, 4])
def test_an_extreme_outlier_gets_no_class(kernel, solver, sigma):
    truth = draw_halves(36, 40)
    image = add_noise(50 + 100 * truth, sigma).astype(np.float32)
    image[10, 30] = 1e30
    for refine in (True, False):
        result = sc.segment(image, 2, kernel=kernel, solver=solver, refine=refine)
        assert np.mean(result.labels == truth) > 0.95
        assert np.isfinite(result.embedding).all()
    assert sc.segment(image, 3, kernel=kernel, solver=solver).counts.min() > 1


def test_degenerate_random_landmarks_give_a_finite_result():
    image = data.camera()[::8, ::8]
    for seed in range(20):
        options = {"sampling": "random", "variance_floor": 0, "landmarks": 20, "seed": seed}
        assert_well_formed(sc.segment(image, 3, refine=False, **options), image >= 0, 3)


@pytest.mark.parametrize("kernel", KERNELS)
@pytest.mark.parametrize("solver", SOLVERS)
@pytest.mark.parametrize(
    "shape", [(1,), (1, 1), (1, 2), (1, 50), (50, 1), (5, 5), (1, 1, 9), (2, 2, 2)]
)
def test_tiny_images(kernel, solver, shape):
    image = np.random.default_rng(0).random(shape)
    assert_well_formed(sc.segment(image, 3, kernel=kernel, solver=solver), image >= 0, 3)


@pytest.mark.parametrize("shape", [(100_000,), (1, 100_000), (100_000, 1)])
def test_one_long_line(shape):
    truth = draw_halves(100_000).reshape(shape)
    assert np.mean(sc.segment(add_noise(60 + 120 * truth, 10), 2).labels == truth) > 0.9999


@pytest.mark.parametrize("refine", [False, True])
def test_fewer_values_than_classes(refine):
    truth = draw_three_classes(40, 40)
    result = sc.segment(100 * truth, 7, refine=refine)
    assert result.n_classes == 3
    np.testing.assert_array_equal(result.labels, truth)


def test_a_synthetic_image_keeps_close_and_rare_values_apart():
    truth = draw_halves(600, 600)
    truth[300:304, 500:504] = 2
    np.testing.assert_array_equal(sc.segment(np.uint8([10, 11, 200])[truth], 3).labels, truth)


def test_pure_noise_still_gets_the_requested_classes():
    assert sc.segment(np.random.default_rng(0).random((64, 64)), 4).n_classes == 4


@pytest.mark.parametrize("solver", ["exact", "recursive"])
def test_exact_solvers_refuse_a_large_image(solver):
    with pytest.raises(ValueError, match=r"at most 20000 pixels.*256\.0 GiB.*Nyström"):
        sc.segment(data.camera(), solver=solver)


@pytest.mark.parametrize("kernel", KERNELS)
def test_invalid_pixels_have_no_effect(kernel):
    image = add_noise(40 + 80 * draw_three_classes(200, 230), 8).astype(np.float32)
    mask = draw_ball(200, 230, radius=0.4) > 0
    mask[::7, ::5] = False
    expected = sc.segment(image, mask=mask, kernel=kernel)
    assert_well_formed(expected, mask, 3)
    for equivalent, options in [
        (np.where(mask, image, 1e9), {"mask": mask}),
        (np.where(mask, image, np.nan), {}),
        (np.where(mask, image, -1), {"ignore": -1}),
        (np.ma.array(image, mask=~mask), {}),
    ]:
        np.testing.assert_array_equal(
            sc.segment(equivalent, kernel=kernel, **options).labels, expected.labels
        )


def test_a_small_mask_in_a_large_image():
    image, mask = np.zeros((1500, 1500), np.uint8), np.zeros((1500, 1500), bool)
    window = np.s_[701:741, 1203:1243]
    image[window], mask[window] = add_noise(60 + 120 * draw_ball(40, 40), 10), True
    for solver in SOLVERS:
        assert (
            compute_agreement(
                sc.segment(image, 2, mask=mask, solver=solver).labels[window], draw_ball(40, 40)
            )
            == 1
        )


@settings(max_examples=120)
@given(
    shape=st.lists(st.integers(1, 14), min_size=1, max_size=3) | st.just([230, 190]),
    channels=st.sampled_from([1, 2, 3, 11]),
    dtype=st.sampled_from(["?", "u1", "i1", ">u2", "i4", "u8", "f2", "f4", ">f8"]),
    valid_fraction=st.sampled_from([1, 0.9, 0.1]),
    classes=st.integers(2, 6),
    options=st.fixed_dictionaries(
        {"kernel": st.sampled_from(KERNELS)},
        optional={
            "objective": st.just("dcut"),
            "refine": st.just(False),
            "sampling": st.just("random"),
            "landmarks": st.integers(6, 40),
            "samples": st.integers(6, 400),
            "eigenvectors": st.integers(2, 14),
            "partition_classes": st.integers(1, 16),
            "unit_rows": st.just(False),
            "variance_floor": st.just(0),
            "position_weight": st.sampled_from([0, 5]),
            "width": st.sampled_from([0.3, 30]),
        },
    ),
)
def test_any_input_gives_a_result_that_its_layout_does_not_change(
    shape, channels, dtype, valid_fraction, classes, options
):
    rng = np.random.default_rng(0)
    image = (rng.integers(0, 40, (*shape, channels)) * rng.integers(0, 3, (*shape, 1))).astype(
        dtype
    )
    mask = rng.random(shape) < valid_fraction
    mask.flat[0] = True
    options = {"mask": mask, "channel_axis": -1, **options}
    result = sc.segment(image, classes, **options)
    assert_well_formed(result, mask, classes)
    strided = np.asfortranarray(image[::-1])[::-1]
    np.testing.assert_array_equal(sc.segment(strided, classes, **options).labels, result.labels)
    np.testing.assert_array_equal(result.apply(strided, mask=mask, channel_axis=-1), result.labels)


@pytest.mark.parametrize("name", ["camera", "coins", "astronaut", "coffee"])
def test_classes_go_from_dark_to_bright(name):
    image = getattr(data, name)()
    gray = image @ [0.299, 0.587, 0.114] if image.ndim == 3 else image
    result = sc.segment(image, 8)
    assert np.all(np.diff(np.bincount(result.labels.ravel(), gray.ravel()) / result.counts) > 0)


GRAY = add_noise(100 * draw_ball(16, 16), 5)


@pytest.mark.parametrize(
    ("options", "error", "message"),
    [
        ({"classes": 1}, ValueError, "classes must be between 2 and 64, got 1"),
        ({"classes": 2.0}, TypeError, "classes"),
        ({"classes": "many"}, ValueError, "'auto'"),
        ({"kernel": "rbf"}, ValueError, "kernel must be one of wmd, "),
        ({"kernel": 3}, TypeError, "kernel"),
        ({"solver": "dense"}, ValueError, "solver must be one of"),
        ({"solver": "recursive", "objective": "dcut"}, ValueError, "solver='exact'"),
        ({"seed": -1}, ValueError, "seed"),
        ({"refine": "yes"}, TypeError, "refine"),
        ({"spacing": (1, 1, 1)}, ValueError, "spacing must have an entry for each"),
        ({"spacing": (1, 0)}, ValueError, "spacing"),
        ({"width": float("nan")}, ValueError, "width"),
        ({"landmarks": 2}, ValueError, "landmarks"),
        ({"eigenvectors": 1}, ValueError, "eigenvectors"),
        ({"partition": GRAY * 1.0}, TypeError, "partition"),
        ({"partition": GRAY}, ValueError, "each class in partition"),
        ({"partition": GRAY[1:] > 9}, ValueError, "spatial shape"),
        ({"partition": GRAY > 9, "kernel": "chi2"}, ValueError, "wmd kernels only"),
        ({"mask": GRAY > 255}, ValueError, "no valid pixel"),
        ({"threads": -1}, ValueError, "threads"),
        ({"sigma": 1}, TypeError, "no option 'sigma'"),
        ({"image": np.zeros((0, 5))}, ValueError, "empty"),
        ({"image": np.zeros((2, 2, 2, 2))}, ValueError, "spatial axes must be between 1 and 3"),
    ],
)
def test_bad_arguments(options, error, message):
    with pytest.raises(error, match=message):
        sc.segment(**{"image": GRAY, **options})
