"""Thresholding under uneven illumination."""

import pickle

import numpy as np
import pytest
from hypothesis import assume, given
from hypothesis import strategies as st
from hypothesis.extra import numpy as arrays
from scipy import ndimage
from skimage import data, filters

import spectralcut as sc
from reference.masks import compute_f1

PAGE = data.page()
ILLUMINATIONS = {
    "ramp": lambda y, x: 0.3 + 0.7 * x,
    "vignette": lambda y, x: 1 - 1.2 * ((x - 0.5) ** 2 + (y - 0.5) ** 2),
    "patches": lambda y, x: 0.7 + 0.3 * np.sin(4 * x) * np.cos(3 * y),
}


def draw_scene(polarity, illumination="ramp", radius=8, shape=(300, 410), seed=0):
    """Disks that absorb a fraction of an uneven illumination, or add a constant to it."""
    rng = np.random.default_rng(seed)
    y, x = np.indices(shape)
    truth = np.zeros(shape, bool)
    for center in rng.uniform(0.15, 0.85, (150 // radius, 2)) * shape:
        truth |= np.hypot(y - center[0], x - center[1]) < radius
    gain = ILLUMINATIONS[illumination](y / shape[0], x / shape[1])
    image = 220 * gain * (1 - 0.4 * truth) if polarity == "dark" else 170 * gain + 50 * truth
    return rng.normal(image, 3).round().clip(0, 255).astype(np.uint8), truth


def get_foreground(result):
    return result.binary(dark=result.polarity == "dark")


@pytest.mark.parametrize("radius", [2, 8, 35])
@pytest.mark.parametrize("illumination", ILLUMINATIONS)
@pytest.mark.parametrize("polarity", ["dark", "bright"])
def test_objects_of_any_size_and_polarity_are_found(polarity, illumination, radius):
    image, truth = draw_scene(polarity, illumination, radius)
    result = sc.threshold(image, flatten=True)
    assert result.polarity == polarity
    assert compute_f1(get_foreground(result), truth) > 0.97


@pytest.mark.parametrize("size", [32, 64, 100])
@pytest.mark.parametrize("contrast", [-60, 60])
def test_a_small_tile_full_of_objects(size, contrast):
    y, x = np.indices((size, size)) / size
    truth = np.hypot((y - 0.05) % 0.3 - 0.15, (x - 0.05) % 0.3 - 0.15) < 0.09
    image = np.random.default_rng(0).normal(100 + 80 * x + contrast * truth, 4)
    assert compute_f1(get_foreground(sc.threshold(image, flatten=True)), truth) > 0.97


@pytest.mark.parametrize("size", [200, 800])
@pytest.mark.parametrize("contrast", [-60, 60])
def test_a_single_object_may_be_wider_than_half_the_image(size, contrast):
    y, x = np.indices((size, size)) / size
    truth = np.maximum(abs(y - 0.5), abs(x - 0.5)) < 0.3
    image = np.random.default_rng(0).normal(100 + 20 * x + contrast * truth, 4)
    assert compute_f1(get_foreground(sc.threshold(image, flatten=True)), truth) > 0.97


@pytest.mark.parametrize("margin", [20, 60])
def test_a_page_on_a_table_is_not_taken_for_the_object(margin):
    image = np.pad(PAGE, margin, constant_values=20)
    result = sc.threshold(image, flatten=True)
    assert result.polarity == "dark"
    ink = get_foreground(result)[margin + 10 : -margin - 10, margin + 10 : -margin - 10]
    assert compute_f1(ink, (filters.threshold_sauvola(PAGE, 25) >= PAGE)[10:-10, 10:-10]) > 0.8


@pytest.mark.parametrize("margins", [((0, 0), (40, 0)), ((15, 0), (25, 30)), 25])
def test_a_noisy_scanner_margin_is_background(margins):
    page = np.tile(data.text()[:, :400], (2, 1)).astype(float)
    expected = get_foreground(sc.threshold(page, flatten=True))
    is_page = np.pad(np.ones(page.shape), margins)
    weight = ndimage.gaussian_filter(is_page, 3)
    image = np.pad(page, margins, constant_values=np.median(page)) * weight
    image += np.random.default_rng(0).normal(15, 2, image.shape) * (1 - weight)
    result = sc.threshold(image, flatten=True)
    assert result.polarity == "dark"
    assert compute_f1(get_foreground(result), np.pad(expected, margins)) > 0.8


@pytest.mark.parametrize("contrast", [-60, 60])
@pytest.mark.parametrize("edge_sigma", [6, 14])
@pytest.mark.parametrize("texture", [0, 8])
def test_a_large_object_with_a_soft_edge_stays_whole(contrast, edge_sigma, texture):
    rng = np.random.default_rng(0)
    y, x = np.indices((330, 420))
    truth = np.hypot((y - 155) / 95, (x - 220) / 130) < 1
    field = ndimage.gaussian_filter(rng.normal(size=truth.shape), 4)
    image = ndimage.gaussian_filter(130.0 + contrast * truth, edge_sigma)
    image += texture * truth * field / field.std() + 0.03 * x
    result = sc.threshold(rng.normal(image, 3), flatten=True)
    assert result.polarity == ("dark" if contrast < 0 else "bright")
    assert compute_f1(get_foreground(result), truth) > 0.95


@pytest.mark.parametrize("radius", [60, 100])
@pytest.mark.parametrize("seed", range(3))
def test_the_texture_of_a_large_object_is_not_taken_for_small_objects(radius, seed):
    rng = np.random.default_rng(seed)
    y, x = np.indices((256, 340))
    truth = np.hypot(y - 120, (x - 175) / 1.3) < radius
    field = ndimage.gaussian_filter(rng.normal(size=truth.shape), 3)
    image = 190 - 55 * ndimage.gaussian_filter(truth * 1.0, 12) * (1 + 0.2 * field / field.std())
    image *= 1 - 0.25 * (np.hypot(y - 128, x - 170) / 212) ** 2
    result = sc.threshold(rng.normal(image, 2), flatten=True)
    assert compute_f1(get_foreground(result), truth) > 0.92


@pytest.mark.parametrize("center", [(128, 300), (230, 320), (0, 0), (128, 170)])
@pytest.mark.parametrize("texture", [0, 0.2])
@pytest.mark.parametrize("contrast", [-60, 60])
def test_a_soft_object_that_runs_off_the_image_is_no_shadow(center, texture, contrast):
    rng = np.random.default_rng(0)
    y, x = np.indices((256, 340))
    truth = np.hypot(y - center[0], x - center[1]) < 135
    field = ndimage.gaussian_filter(rng.normal(size=truth.shape), 3)
    profile = ndimage.gaussian_filter(truth * 1.0, 12) * (1 + texture * field / field.std())
    result = sc.threshold(rng.normal(130 + contrast * profile, 2), flatten=True)
    assert compute_f1(result.binary(dark=contrast < 0), truth) > 0.94
    assert result.polarity == ("dark" if contrast < 0 else "bright")


@pytest.mark.parametrize("seed", range(3))
def test_a_few_spots_are_evidence_that_blotches_are_background(seed):
    rng = np.random.default_rng(seed)
    y, x = np.indices((320, 400))
    truth = np.any([np.hypot(y - a, x - b) < 3 for a, b in rng.uniform(20, 300, (3, 2))], axis=0)
    field = ndimage.gaussian_filter(rng.normal(size=truth.shape), 35)
    image = rng.normal(90 + 12 * field / field.std() + 50 * truth, 3)
    assert compute_f1(sc.threshold(image, flatten=True).binary(), truth) > 0.9


def test_an_empty_volume_that_darkens_with_depth_is_blank():
    image = np.random.default_rng(0).normal(
        np.geomspace(200, 40, 12)[:, None, None], 3, (12, 96, 96)
    )
    assert sc.threshold(image, flatten=True).n_classes == 1


def test_an_enclosed_shadow_on_a_page_is_background():
    page = np.tile(data.text()[:, :400], (3, 2))
    y, x = np.indices(page.shape)
    shadow = 1 - 0.4 * np.exp(-((((y - 250) / 130) ** 2 + ((x - 400) / 200) ** 2) ** 2))
    expected = get_foreground(sc.threshold(page, flatten=True))
    assert compute_f1(get_foreground(sc.threshold(page * shadow, flatten=True)), expected) > 0.85


def test_the_scenes_need_flattening():
    image, truth = draw_scene("dark")
    unflattened = sc.threshold(image)
    assert unflattened.polarity is None
    assert compute_f1(unflattened.binary(dark=True), truth) < 0.6


def test_a_shaded_page_matches_sauvola():
    result = sc.threshold(PAGE, flatten=True)
    assert compute_f1(get_foreground(result), filters.threshold_sauvola(PAGE, 25) >= PAGE) > 0.9
    assert sc.threshold(255 - PAGE, flatten=True).polarity == "bright"


def test_bright_objects_on_edges_and_in_corners_are_kept():
    y, x = np.indices((256, 300))
    centers = [(0, 0), (255, 299), (128, 0), (0, 150), (130, 160)]
    truth = np.any([np.hypot(y - row, x - column) < 25 for row, column in centers], axis=0)
    image = np.random.default_rng(0).normal(30 + (x + y) / 5 + 80 * truth, 3)
    assert compute_f1(sc.threshold(image, flatten=True).binary(), truth) > 0.99


def test_skewed_noise_does_not_invert_the_polarity():
    noisy = PAGE + np.random.default_rng(0).exponential(25, PAGE.shape)
    assert sc.threshold(noisy, flatten=True).polarity == "dark"


@pytest.mark.parametrize(("contrast", "polarity"), [(-35, "dark"), (35, "bright")])
def test_two_small_objects_determine_the_polarity(contrast, polarity):
    truth = np.zeros((400, 400), bool)
    truth[50:54, 70:74] = truth[301:304, 200:204] = True
    image = np.random.default_rng(0).normal(np.linspace(60, 200, 400) + contrast * truth, 3)
    result = sc.threshold(image, flatten=True)
    assert result.polarity == polarity
    assert compute_f1(get_foreground(result), truth) > 0.95


@pytest.mark.parametrize("illumination", ILLUMINATIONS)
def test_an_unevenly_lit_empty_well_is_blank(illumination):
    gain = 150 * ILLUMINATIONS[illumination](*np.indices((256, 256)) / 256)
    image = np.random.default_rng(0).normal(gain, 4).round().astype(np.uint8)
    assert sc.threshold(image, flatten=True).n_classes == 1


@given(st.data())
def test_labels_follow_the_flattened_image(source):
    dtype = source.draw(
        arrays.integer_dtypes() | arrays.unsigned_integer_dtypes() | arrays.floating_dtypes()
    )
    image = source.draw(
        arrays.arrays(dtype, st.sampled_from([(), (70,), (19, 33), (3, 17, 1, 26)]))
    )
    image = np.atleast_1d(image).T if source.draw(st.booleans()) else np.atleast_1d(image)
    mask = source.draw(st.none() | arrays.arrays(bool, image.shape))
    valid = np.isfinite(image) & (True if mask is None else mask)
    assume(valid.any())
    options = {"mask": mask, "channel_axis": None}
    result = sc.threshold(image, source.draw(st.integers(2, 4)), flatten=True, **options)
    flattened = sc.flatten(image, **options)
    assert np.array_equal(np.isfinite(flattened), valid)
    expected = np.where(valid, np.searchsorted(result.thresholds, flattened), sc.INVALID)
    assert np.array_equal(result.labels, expected)
    assert np.array_equal(result.apply(image, **options), expected)


@pytest.mark.parametrize("seed", range(40))
def test_an_estimated_polarity_gives_the_same_background_as_a_given_one(seed):
    rng = np.random.default_rng(seed)
    image = np.zeros((19, 33), np.int16)
    image.flat[rng.integers(0, 66, 3)] = -32768, 32767, 300
    if seed % 2:
        image = ndimage.gaussian_filter(rng.normal(size=(90, 120)), rng.uniform(1, 12))
    result = sc.threshold(image, flatten=True)
    assert np.array_equal(result.apply(image), result.labels)
    assert np.array_equal(sc.flatten(image), sc.flatten(image, result.polarity))


@pytest.mark.parametrize("shape", [(5000,), (37, 4099), (3, 50, 61)])
def test_a_linear_gradient_flattens_to_zero(shape):
    plane = sum((axis + 1.0) * index for axis, index in enumerate(np.indices(shape)))
    for polarity in ("dark", "bright"):
        assert np.abs(sc.flatten(plane, polarity)).max() < 1e-6


@pytest.mark.parametrize(
    "convert",
    [
        lambda image: image * np.uint16(257),
        lambda image: image.astype(np.int16) - 300,
        lambda image: image.astype(np.int64) + 2**40,
        lambda image: (image / 255).astype(np.float16),
        lambda image: (image * 2.0**100).astype(np.float32),
        lambda image: image * 1e-200,
        lambda image: np.dstack([image] * 3),
    ],
)
@pytest.mark.parametrize("polarity", ["dark", "bright"])
def test_any_pixel_type_works(convert, polarity):
    image, truth = draw_scene(polarity)
    assert compute_f1(get_foreground(sc.threshold(convert(image), flatten=True)), truth) > 0.97


def test_layout_threads_and_cpu_change_no_bit(cpu_level):
    image = np.tile(PAGE, (2, 3))
    actual = sc.flatten(np.asfortranarray(image), threads=3)
    sc.set_cpu_level("baseline")
    assert np.array_equal(actual, sc.flatten(image, threads=1))


@pytest.mark.parametrize("shape", [(1100, 1200), (40, 170, 180)])
@pytest.mark.parametrize("polarity", ["dark", "bright"])
def test_a_background_that_is_fitted_in_parallel_changes_no_bit(shape, polarity):
    image = np.resize(np.tile(draw_scene(polarity, "patches", 35)[0], (4, 3))[:, :1200], shape)
    assert np.array_equal(sc.flatten(image, threads=5), sc.flatten(image, threads=1))


@pytest.mark.parametrize("width", [2, 5, 15])
def test_a_narrow_image_is_flattened_like_its_transpose(width):
    truth = np.arange(4000)[:, None].repeat(width, 1) % 90 > 77
    image = np.random.default_rng(0).normal(np.linspace(40, 180, 4000)[:, None] + 50 * truth, 3)
    result = sc.threshold(image, flatten=True)
    assert compute_f1(result.binary(), truth) > 0.99
    assert np.array_equal(sc.flatten(image), sc.flatten(image.T.copy()).T)
    assert np.array_equal(result.labels, np.searchsorted(result.thresholds, sc.flatten(image)))
    assert np.array_equal(result.labels, result.apply(image))
    assert sc.histogram(image, flatten=True) == sc.histogram(image.T.copy(), flatten=True)


def test_a_long_volume_of_tiny_planes_is_flattened_along_its_length():
    truth = np.broadcast_to(np.arange(4000)[:, None, None] % 90 > 77, (4000, 2, 3))
    ramp = np.linspace(40, 180, 4000)[:, None, None]
    image = np.random.default_rng(0).normal(ramp + 50 * truth, 3)
    result = sc.threshold(image, flatten=True, channel_axis=None)
    assert compute_f1(result.binary(), truth) > 0.99
    flattened = sc.flatten(image, channel_axis=None)
    assert np.array_equal(result.labels, np.searchsorted(result.thresholds, flattened))


@pytest.mark.parametrize("polarity", ["dark", "bright"])
def test_masked_pixels_have_no_effect(polarity):
    image, truth = draw_scene(polarity)
    y, x = np.indices(image.shape)
    mask = (np.hypot(y - 150, x - 200) < 170) & (np.hypot(y - 100, x - 150) > 30)
    result = sc.threshold(np.where(mask, image, 0), flatten=True, mask=mask)
    assert compute_f1(get_foreground(result), truth & mask) > 0.97
    assert np.array_equal(
        sc.threshold(np.where(mask, image, 255), flatten=True, mask=mask).labels, result.labels
    )


def test_a_hot_pixel_leaves_no_halo():
    image, truth = draw_scene("dark")
    image = image.astype(np.float32)
    image[20, 20] = 2e8
    result = sc.threshold(image, flatten=True)
    assert compute_f1(get_foreground(result), truth) > 0.99
    assert result.labels[:35, :35].all()


def test_each_plane_of_a_volume_has_its_own_background():
    scenes = [
        draw_scene("bright", illumination, shape=(120, 130), seed=i)
        for i, illumination in enumerate(ILLUMINATIONS)
    ]
    volume, truth = map(np.stack, zip(*scenes, strict=True))
    assert compute_f1(sc.threshold(volume, flatten=True).binary(), truth) > 0.97


@pytest.mark.parametrize("shape", [(3100, 3000), (140_000, 2, 16)])
def test_large_images_get_larger_blocks(shape):
    image = np.empty(shape, np.uint8)
    image[...] = np.linspace(50, 200, shape[0]).reshape(-1, *[1] * (len(shape) - 1))
    truth = np.zeros(shape, bool)
    truth[::9, ..., 5::20] = True
    image[truth] += 40
    assert np.array_equal(sc.threshold(image, flatten=True).binary(), truth)


def test_apply_refits_the_background_and_keeps_the_polarity():
    fit = pickle.loads(pickle.dumps(sc.threshold(draw_scene("dark")[0], flatten=True)))
    image, truth = draw_scene("dark", "vignette", seed=1)
    assert compute_f1(fit.apply(image) == 0, truth) > 0.97
    bright_image = draw_scene("bright")[0]
    expected = np.searchsorted(fit.thresholds, sc.flatten(bright_image, "dark"))
    assert np.array_equal(fit.apply(bright_image), expected)
    with pytest.raises(ValueError, match="fitted on uint8"):
        fit.apply(image / 255)


def test_flattened_histograms_add_up_and_their_fit_flattens():
    (first, _), (second, truth) = draw_scene("dark"), draw_scene("dark", "patches", seed=1)
    total = sc.histogram(first, flatten=True) + sc.histogram(second, flatten="dark")
    total = pickle.loads(pickle.dumps(total))
    assert total.polarity == "dark"
    assert compute_f1(sc.threshold(total).apply(second) == 0, truth) > 0.97
    for other in (sc.histogram(first, flatten="bright"), sc.histogram(np.float32(first))):
        with pytest.raises(ValueError, match="not flattened alike"):
            total + other


def test_bad_arguments_name_the_cause():
    with pytest.raises(ValueError, match="one of dark, bright"):
        sc.threshold(PAGE, flatten="black")
    with pytest.raises(TypeError, match="flatten must be"):
        sc.threshold(PAGE, flatten=51)
    with pytest.raises(ValueError, match="where it is made"):
        sc.threshold(sc.histogram(PAGE), flatten=True)
    with pytest.raises(ValueError, match="no valid pixel"):
        sc.threshold(PAGE, flatten=True, mask=np.zeros_like(PAGE))
