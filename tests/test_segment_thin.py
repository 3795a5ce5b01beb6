"""An image with short rows is read with permuted axes, which must not affect the result."""

import pickle

import dask.array as da
import numpy as np
import pytest

import spectralcut as sc

SHAPES = [(900, 3), (500, 3, 2), (2, 500, 3), (60, 50, 5)]


def draw_bands(shape):
    """Three noisy classes along the longest axis, and their truth."""
    axis = int(np.argmax(shape))
    truth = np.indices(shape)[axis] * 3 // shape[axis]
    noise = np.random.default_rng(0).normal(40, 6, (*shape, 2))
    return (70 * truth[..., None] + noise).astype(np.uint8), truth


@pytest.mark.parametrize("shape", SHAPES)
@pytest.mark.parametrize("extra_input", ["nothing", "partition", "seeds"])
def test_the_result_is_that_of_the_transpose(shape, extra_input):
    image, truth = draw_bands(shape)
    rng = np.random.default_rng(1)
    arrays = {"mask": rng.random(shape) > 0.05}
    if extra_input == "partition":
        arrays["partition"] = truth
    if extra_input == "seeds":
        arrays["seeds"] = (truth + 1) * (rng.random(shape) < 0.1)
    spacing = np.arange(1.0, len(shape) + 1)
    order = np.argsort(shape)
    thin = sc.segment(image, channel_axis=-1, spacing=tuple(spacing), **arrays)
    wide = sc.segment(
        image.transpose(*order, -1).copy(),
        channel_axis=-1,
        spacing=tuple(spacing[order]),
        **{name: array.transpose(order).copy() for name, array in arrays.items()},
    )
    assert (thin.labels == truth + (extra_input == "seeds"))[arrays["mask"]].mean() > 0.98
    np.testing.assert_array_equal(thin.labels.transpose(order), wide.labels)
    np.testing.assert_array_equal(thin.embedding.transpose(*order, -1), wide.embedding)
    np.testing.assert_array_equal(thin.means, wide.means)
    assert tuple(np.take(thin.model.halo, order)) == wide.model.halo


@pytest.mark.parametrize("shape", SHAPES)
def test_a_saved_fit_keeps_the_axis_order(shape):
    image, _ = draw_bands(shape)
    result = sc.segment(image, channel_axis=-1)
    model = pickle.loads(pickle.dumps(result.model))
    np.testing.assert_array_equal(model.apply(image, channel_axis=-1), result.labels)
    np.testing.assert_array_equal(result.recluster(3).labels, result.labels)


def test_a_sampled_image_and_its_blocks_agree():
    image, truth = draw_bands((150_000, 4, 4))
    labels = sc.segment(image[..., 0], channel_axis=None).labels
    assert (labels == truth).mean() > 0.999
    blocks = da.from_array(image[..., 0], chunks=(40_000, 4, 4))
    np.testing.assert_array_equal(sc.segment(blocks, channel_axis=None).labels.compute(), labels)
