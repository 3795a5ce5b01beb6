"""The layout of a `Picture` stays correct through array operations."""

import pickle

import numpy as np
import pytest
from PIL import Image

import spectralcut as sc
from batch_support import draw_bands


@pytest.fixture(params=["interleaved", "planar"])
def stains(request):
    """Three slices of two stains, with a no-data border."""
    pixels = np.stack([draw_bands(0, (3, 20, 30)), draw_bands(1, (3, 20, 30))], axis=1)
    pixels[..., :4] = 0
    pixels = np.moveaxis(pixels, 1, -1)
    pixels = pixels.copy() if request.param == "interleaved" else pixels
    return sc.Picture(pixels, sc.Layout(-1, nodata=0))


@pytest.mark.parametrize(
    ("change", "axis"),
    [
        (lambda p: p[1], -1),
        (lambda p: p[[0, 2]], -1),
        (lambda p: p[:, 2:4, ::-2], -1),
        (lambda p: p.astype(np.float32)[0], -1),
        (lambda p: p.transpose(3, 0, 1, 2), -4),
        (lambda p: np.moveaxis(p[0], -1, 0).copy(), -3),
        (lambda p: pickle.loads(pickle.dumps(p.swapaxes(1, 3))), -3),
        (lambda p: p[..., 1], None),
        (lambda p: p[0, ..., 0].T.copy(), None),
    ],
)
def test_channels_and_no_data_follow_views_and_copies(stains, change, axis):
    assert change(stains).layout == sc.Layout(axis, nodata=0)


def test_a_slice_is_not_converted_to_luma_and_a_band_keeps_its_no_data(stains):
    with pytest.raises(ValueError, match="never combines"):
        sc.threshold(stains[0])
    assert (sc.threshold(stains[..., 1]).labels[..., :4] == sc.INVALID).all()


def test_rgba_without_its_alpha_is_rgb():
    picture = sc.Picture(draw_bands(0, (9, 9, 4)), sc.Layout(-1, rgb=True, alpha=True))
    assert picture[..., :3].layout == sc.Layout(-1, rgb=True)


def test_gray_repeated_to_rgb_is_not_a_volume():
    picture = sc.Picture(draw_bands(), sc.Layout())
    assert sc.threshold(picture[..., None].repeat(3, -1)).labels.shape == picture.shape


@pytest.mark.parametrize("mode", ["LA", "CMYK", "P"])
def test_pillow_images_are_read_as_displayed(mode):
    image = Image.fromarray(draw_bands()).convert(mode)
    if mode == "P":
        image = image.remap_palette(np.random.default_rng(0).permutation(256).tolist())
    expected = sc.threshold(draw_bands()).labels
    assert np.array_equal(sc.threshold(image).labels, expected)
    assert np.array_equal(next(sc.batch([image])).result.labels, expected)


@pytest.mark.parametrize(
    ("bands", "value", "invalid_count"), [(5, -1, 20), (5, 0, 10), (3, -1, 10)]
)
def test_no_data_in_one_band_counts_unless_it_is_zero_or_the_image_is_rgb(
    bands, value, invalid_count
):
    image = np.random.default_rng(0).integers(1, 99, (10, 10, bands))
    image[0], image[1, :, 1] = value, value
    labels = sc.segment(image, channel_axis=-1, ignore=value).labels
    assert np.sum(labels == sc.INVALID) == invalid_count
    assert np.sum(sc.regions(image, channel_axis=-1, ignore=value).labels == 0) == invalid_count


@pytest.mark.parametrize("channel", [0, 1])
def test_ignore_adds_to_the_no_data_value_of_a_file(stains, channel):
    stains[:, :2] = 7
    values = np.asarray(stains)[..., channel]
    for result in sc.threshold(stains, channel=channel, ignore=7), sc.segment(stains, ignore=7):
        assert np.array_equal(result.labels == sc.INVALID, (values == 0) | (values == 7))


@pytest.mark.parametrize(
    ("change", "spacing"),
    [
        (lambda p: p.copy(), (5, 2, 1)),
        (lambda p: p[1], (2, 1)),
        (lambda p: p[:, 4], (5, 1)),
        (lambda p: p[:1, 3:9:2, ::-3], (5, 4, 3)),
        (lambda p: p[..., 1].T.astype(float), (1, 2, 5)),
        (lambda p: np.moveaxis(p, -1, 0), (5, 2, 1)),
        (lambda p: p[[0, 2]], None),
        (lambda p: p[0].repeat(2, 0), None),
        (lambda p: p[..., 0].copy().reshape(60, 30), None),
    ],
)
def test_spacing_follows_views_or_is_dropped(stains, change, spacing):
    layout = change(sc.Picture(stains, sc.Layout(-1, spacing=(5, 2, 1), unit="meter"))).layout
    assert (layout.spacing, layout.unit) == (spacing, spacing and "meter")


def test_luma_declares_three_channels_of_a_file_to_be_rgb():
    rgb = draw_bands(0, (20, 30, 3))
    result = sc.threshold(sc.Picture(rgb, sc.Layout(-1)), channel="luma")
    assert np.array_equal(result.labels, sc.threshold(rgb).labels)
