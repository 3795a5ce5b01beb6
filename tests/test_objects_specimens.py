"""`objects` with no options, on each kind of specimen."""

import io

import numpy as np
import pytest
from PIL import Image
from scipy import ndimage, spatial

import spectralcut as sc
from object_scenes import draw_balls, draw_grid, draw_smooth_noise, simulate_capture
from reference.objects import compute_matched_f1


def simulate_color_capture(colors):
    blurred = ndimage.gaussian_filter(colors.astype(float), (0.8, 0.8, 0))
    return np.random.default_rng(0).normal(blurred, 2.5).clip(0, 255).astype(np.uint8)


@pytest.mark.parametrize(("agar", "rim"), [(0, 90), (25, 60), (-20, -40)])
def test_colonies_in_a_dish(agar, rim):
    truth = draw_grid((420, 420), 35, 5)
    distance = np.hypot(*(np.indices(truth.shape) - 210))
    truth[np.isin(truth, truth[distance > 170])] = 0
    dish = agar * (distance < 195) + rim * (abs(distance - 195) < 4)
    assert compute_matched_f1(sc.objects(200 - simulate_capture(truth) - dish).labels, truth) > 0.97


@pytest.mark.parametrize("contrast", [-120, 120])
def test_cells_between_walls(contrast):
    seeds = np.indices((9, 9)).reshape(2, -1).T * 32 + np.random.default_rng(0).normal(
        0, 7, (81, 2)
    )
    cells = spatial.KDTree(seeds).query(np.moveaxis(np.indices((256, 256)), 0, -1))[1] + 1
    truth = cells * (ndimage.maximum_filter(cells, 3) == ndimage.minimum_filter(cells, 3))
    found = sc.objects(simulate_capture(truth, contrast))
    assert found.dark == (contrast < 0)
    assert compute_matched_f1(found.labels, truth) > 0.93


@pytest.mark.parametrize("shape", ["washer", "frame", "cross", "wave"])
def test_separate_parts_are_whole_and_have_their_area(shape):
    y, x = np.indices((260, 390)) % 130 - 65
    mask = {
        "washer": abs(np.hypot(y, x) - 30) < 11,
        "frame": abs(np.maximum(abs(y), abs(x)) - 32) < 7,
        "cross": (np.minimum(abs(y), abs(x)) < 9) & (np.maximum(abs(y), abs(x)) < 45),
        "wave": (abs(y - 14 * np.sin(x / 15)) < 7) & (abs(x) < 52),
    }[shape]
    for split in True, False:
        areas = sc.objects(simulate_capture(mask), split=split).table["area"]
        assert areas == pytest.approx([mask.sum() / 6] * 6, rel=0.04)


def test_dim_and_small_objects_beside_bright_and_large_ones():
    large, small = draw_grid((240, 240), 120, 36), draw_grid((240, 120), 40, 5)
    truth = ndimage.label(np.hstack([large, small]))[0]
    contrast = np.where(np.arange(truth.max() + 1) % 2, 400, 90)[truth] * (truth > 0)
    image = simulate_capture(truth, 0) + ndimage.gaussian_filter(contrast * 1.0, 0.8)
    assert compute_matched_f1(sc.objects(image).labels, truth) == 1


@pytest.mark.parametrize("radius", [25, 60, 80])
def test_one_dark_object_fills_the_frame(radius):
    truth = draw_balls((180, 180), [(90, 90)], radius)
    found = sc.objects(simulate_capture(truth, -100))
    assert found.dark and compute_matched_f1(found.labels, truth) == 1


@pytest.mark.parametrize("value", [0, 255, -9999])
def test_padding_changes_nothing(value):
    truth = draw_grid((160, 200), 40, 8)
    padded = np.pad(simulate_capture(truth), 30, constant_values=value)
    assert compute_matched_f1(sc.objects(padded).labels, np.pad(truth, 30)) == 1


def test_a_diameter_picks_foci_or_their_nuclei():
    nuclei = draw_grid((300, 300), 150, 60)
    foci = draw_grid((300, 300), 30, 3) * ndimage.binary_erosion(nuclei, iterations=8)
    image = simulate_capture(nuclei) + simulate_capture(foci, 150, 0, 0)
    assert compute_matched_f1(sc.objects(image, diameter=6).labels, foci) > 0.95
    assert compute_matched_f1(sc.objects(image, diameter=110).labels, nuclei) == 1


@pytest.mark.parametrize("stain", ["eosin", "dab"])
def test_stained_nuclei(stain):
    truth = draw_grid((280, 280), 35, 9)
    is_lumen = (draw_smooth_noise(truth.shape, 12) > 1) & (stain == "eosin")
    truth[np.isin(truth, truth[ndimage.binary_dilation(is_lumen, iterations=2)])] = 0
    colors = np.where(truth[..., None] > 0, (95, 55, 135), (205, 120, 170))
    if stain == "dab":
        colors = np.array([(220, 218, 212), (165, 180, 205), (80, 45, 25)])[
            (truth > 0) * (1 + (truth % 3 == 0))
        ]
    colors = colors + 5 * draw_smooth_noise(truth.shape, 2, seed=1)[..., None]
    colors[is_lumen] = 242
    found = sc.objects(simulate_color_capture(colors))
    assert found.dark and compute_matched_f1(found.labels, truth) > 0.95


def test_pale_nuclei_under_a_mottled_dab_stain():
    """Only unmixing shows these nuclei: DAB hides them in luma and in each plane."""
    truth = draw_grid((280, 280), 35, 9)
    dab = 0.6 + 0.2 * draw_smooth_noise(truth.shape, 3).clip(-3, 3)
    densities = np.dstack([0.1 + 0.12 * (truth > 0), dab])
    colors = 255 * 10 ** -(densities @ [(0.65, 0.70, 0.29), (0.27, 0.57, 0.78)])
    assert compute_matched_f1(sc.objects(simulate_color_capture(colors)).labels, truth) > 0.95


@pytest.mark.parametrize("plane", range(3))
def test_objects_in_one_color_plane(plane):
    truth = draw_grid((200, 200), 40, 9)
    colors = np.dstack([100 + 25 * draw_smooth_noise(truth.shape, 2, seed) for seed in range(3)])
    colors[..., plane] = 30 + 90 * (truth > 0)
    assert compute_matched_f1(sc.objects(simulate_color_capture(colors)).labels, truth) == 1


def test_textured_nuclei_in_a_volume():
    truth = draw_balls(
        (30, 100, 100), [(30, y, x) for y in (26, 74) for x in (26, 74)], 19, (2, 1, 1)
    )
    nucleoli = draw_smooth_noise(truth.shape, (1.5, 3, 3)) > 1
    texture = np.exp(0.25 * draw_smooth_noise(truth.shape, 1.2, seed=1)) * (1 - 0.7 * nucleoli)
    image = simulate_capture(truth, 0, 8) + 100 * ndimage.gaussian_filter(
        (truth > 0) * texture, 0.7
    )
    assert compute_matched_f1(sc.objects(image, spacing=(2, 1, 1)).labels, truth) == 1


@pytest.mark.parametrize("kind", ["smoothed", "clipped", "upsampled", "JPEG 40", "JPEG 75"])
def test_processed_noise_has_no_objects(kind):
    noise = np.random.default_rng(3).normal(size=(320, 320))
    if kind.startswith("JPEG"):
        picture = Image.fromarray((30 + 1.3 * noise).round().astype(np.uint8))
        picture.save(file := io.BytesIO(), "JPEG", quality=int(kind[-2:]))
        image = np.array(Image.open(file))
    else:
        image = {
            "smoothed": ndimage.gaussian_filter(noise, 1.5),
            "clipped": (6 * noise - 4).clip(0).astype(np.uint8),
            "upsampled": ndimage.zoom(noise[:100, :100], 3, order=1),
        }[kind]
    assert sc.objects(image).n_objects == 0


@pytest.mark.parametrize("step", [1, 2, 3])
def test_jpeg_blocks_of_two_gray_levels_are_no_mask(step):
    blocks = 20 + step * (np.random.default_rng(0).random((40, 40)) < 0.1)
    assert sc.objects(np.kron(blocks, np.ones((8, 8))).astype(np.uint8)).n_objects == 0
