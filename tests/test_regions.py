"""`regions` on synthetic scenes, on every pixel type, and at full resolution on large images."""

import numpy as np
import pytest
from scipy import ndimage
from skimage import data, draw
from sklearn.metrics import adjusted_rand_score

import spectralcut as sc

COLORS = np.uint8([[40, 90, 160], [220, 60, 50], [240, 220, 90], [60, 170, 80]])


def draw_shapes(height=240, width=360):
    """Return labels 0 to 3: a background, a disk, a slanted triangle and a rectangle."""
    truth = np.zeros((height, width), np.uint8)
    truth[draw.disk((0.37 * height, 0.24 * width), 0.22 * height)] = 1
    rows, columns = np.array([0.12, 0.5, 0.63]) * height, np.array([0.71, 0.52, 0.93]) * width
    truth[draw.polygon(rows, columns)] = 2
    truth[int(0.71 * height) : int(0.93 * height), int(0.31 * width) : int(0.62 * width)] = 3
    return truth


def add_noise(image, sigma):
    noise = np.random.default_rng(0).normal(0, sigma, image.shape)
    return (image + noise).clip(0, 255).astype(np.uint8)


def count_misassigned(labels, truth):
    """Count the pixels whose `truth` differs from the majority in their region."""
    joint = np.bincount((labels * 256 + truth).ravel(), minlength=(labels.max() + 1) * 256)
    return labels.size - joint.reshape(-1, 256).max(axis=1).sum()


def compute_rand_index(first, second):
    return adjusted_rand_score(first[::3, ::3].ravel(), second[::3, ::3].ravel())


@pytest.mark.usefixtures("cpu_level")
@pytest.mark.parametrize("palette", [COLORS, np.uint8([100, 30, 220, 160])], ids=["rgb", "gray"])
def test_uniform_shapes_are_recovered_exactly(palette):
    truth = draw_shapes()
    result = sc.regions(palette[truth])
    assert result.n_regions == 4
    assert count_misassigned(result.labels, truth) == 0


@pytest.mark.parametrize("sigma", [5, 15, 30])
def test_noisy_shapes(sigma):
    truth = draw_shapes()
    result = sc.regions(add_noise(COLORS[truth], sigma))
    assert result.n_regions == 4
    assert count_misassigned(result.labels, truth) < 0.002 * truth.size


@pytest.mark.parametrize("height", [64, 240, 700])
def test_blurred_edge_is_not_a_region(height):
    image = ndimage.gaussian_filter(COLORS[draw_shapes(height, height * 3 // 2)], (1, 1, 0))
    assert sc.regions(image).n_regions == 4


@pytest.mark.parametrize("shape", [(8, 8), (24, 24), (40, 50), (321, 481), (900, 1301)])
@pytest.mark.parametrize("intensities", [(0, 255), (100, 104)])
@pytest.mark.parametrize("rgb", [False, True])
def test_two_uniform_halves(shape, intensities, rgb):
    truth = np.zeros(shape, np.uint8)
    truth[:, shape[1] // 2 + 1 :] = 1
    image = np.uint8(intensities)[truth]
    result = sc.regions(np.dstack([image] * 3) if rgb else image)
    np.testing.assert_array_equal(result.labels, truth + 1)


def test_nested_squares():
    rings = np.minimum(np.arange(256), np.arange(256)[::-1]) // 21
    truth = np.minimum.outer(rings, rings).clip(0, 5)
    image = (30 + 40 * truth).astype(np.uint8)
    np.testing.assert_array_equal(sc.regions(image).labels, truth + 1)
    assert count_misassigned(sc.regions(add_noise(image, 8), 6).labels, truth) < 0.01 * truth.size


def test_texture_separates_regions_of_equal_color():
    """Both halves have the converted intensity histogram."""
    y, x = np.mgrid[:240, :360]
    truth = (x >= 180).astype(np.uint8)
    image = np.uint8([70, 180])[np.where(truth, y // 2, x // 2) % 2]
    assert count_misassigned(sc.regions(add_noise(image, 3), 2).labels, truth) < 0.03 * truth.size


def test_every_band_is_used():
    """Each shape differs in two of nine bands, and the mean over the bands is constant."""
    truth = draw_shapes()
    image = np.full((*truth.shape, 9), 1000, np.uint16)
    for label, band in [(1, 3), (2, 5), (3, 7)]:
        image[truth == label, band] += 500
        image[truth == label, band + 1] -= 500
    result = sc.regions(image, channel_axis=-1)
    assert result.n_regions == 4
    assert count_misassigned(result.labels, truth) == 0
    channels_first = sc.regions(np.moveaxis(image, -1, 0), channel_axis=0)
    np.testing.assert_array_equal(channels_first.labels, result.labels)
    assert sc.regions(image, channel_axis=-1, channel=3).n_regions == 2


@pytest.mark.parametrize("shape", [(700, 1051), (1500, 2201)])
@pytest.mark.parametrize("sigma", [0, 10])
def test_boundaries_lie_on_the_edges_at_full_resolution(shape, sigma):
    truth = draw_shapes(*shape)
    result = sc.regions(add_noise(COLORS[truth], sigma))
    assert result.n_regions == 4
    # Of thousands of boundary pixels, only the triangle's tips are below the working resolution.
    assert count_misassigned(result.labels, truth) <= 20


@pytest.mark.parametrize("shape", [(1, 1), (1, 300), (300, 1), (5, 7), (200, 300), (700, 900, 3)])
def test_a_constant_image_is_one_region(shape):
    np.testing.assert_array_equal(sc.regions(np.full(shape, 7, np.uint8)).labels, 1)


@pytest.mark.parametrize("shape", [(64, 64), (321, 481), (321, 481, 3)])
def test_pure_noise_is_one_region(shape):
    assert sc.regions(add_noise(np.full(shape, 120), 20)).n_regions == 1


@pytest.mark.parametrize("length", [2, 100, 5000, 600_001])
def test_a_single_row_or_column(length):
    row = (np.arange(length) >= length // 2).astype(np.uint8)[None]
    np.testing.assert_array_equal(sc.regions(row * 200, 2).labels, row + 1)
    np.testing.assert_array_equal(sc.regions(row.T * 200, 2).labels, row.T + 1)


@pytest.mark.parametrize("shape", [(1500, 1), (1500, 7), (300_000, 3)])
def test_narrow_image_is_segmented_like_its_transpose(shape):
    rows, columns = np.indices(shape)
    stripes = rows * 11 // shape[0] % 4
    image, mask = add_noise(COLORS[stripes], 5), (rows + 3 * columns) % (shape[0] // 3) > 20
    tall = sc.regions(image, 40, mask=mask).labels
    wide = sc.regions(image.swapaxes(0, 1).copy(), 40, mask=mask.T.copy()).labels.T
    assert len(np.unique(tall * 41 + wide)) == 41
    np.testing.assert_array_equal(tall > 0, mask)
    assert np.all(np.diff(np.unique(tall[mask], return_index=True)[1]) > 0)
    assert count_misassigned(tall[mask], stripes[mask]) < 0.002 * mask.size


@pytest.mark.parametrize("name", ["astronaut", "camera"])
def test_labels_are_independent_of_dtype(name):
    image = getattr(data, name)()
    axis = -1 if image.ndim == 3 else None
    expected = sc.regions(image, 200).labels
    for converted in (image.astype(np.uint16) * 257, image / 255, image.astype(np.float32) / 255):
        np.testing.assert_array_equal(
            sc.regions(converted, 200, channel_axis=axis).labels, expected
        )


def test_gray_stored_as_rgb_is_segmented_like_gray():
    gray = data.coins()
    as_rgb = sc.regions(np.dstack([gray] * 3))
    assert compute_rand_index(as_rgb.labels, sc.regions(gray).labels) > 0.9


def test_the_default_finds_each_coin():
    areas = sc.regions(data.coins()).counts
    assert np.count_nonzero((areas > 900) & (areas < 3300)) == 24


@pytest.mark.parametrize("size", [40, 240])
def test_extreme_outlier_removes_no_region(size):
    truth = draw_shapes(size, size * 3 // 2)
    image = np.float32([100, 30, 220, 160])[truth]
    image[3, 5] = 1e30
    assert count_misassigned(sc.regions(image, 4).labels, truth) == 0


@pytest.mark.parametrize("zoom", [1, 2])
def test_labels_are_the_same_at_any_thread_count(zoom):
    image = ndimage.zoom(data.coffee(), (zoom, zoom, 1), order=0)
    expected = sc.regions(image, 100, threads=1).labels
    for threads in (2, 5):
        np.testing.assert_array_equal(sc.regions(image, 100, threads=threads).labels, expected)


def test_photograph_is_segmented_similarly_at_any_size():
    image = data.astronaut()[:400, 56:456]
    small = sc.regions(image)
    large = sc.regions(ndimage.zoom(image, (3, 3, 1), order=1, grid_mode=True, mode="nearest"))
    assert 5 <= small.n_regions <= 40
    assert compute_rand_index(large.labels[1::3, 1::3], small.labels) > 0.7
