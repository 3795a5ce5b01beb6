"""Every operation, with default options, on the images that a new user draws first."""

from functools import cache
from typing import NamedTuple

import numpy as np
import pytest
from scipy import ndimage

import spectralcut as sc


class Scene(NamedTuple):
    image: np.ndarray
    objects: np.ndarray  #: 0 for the background, and a label for each shape.
    classes: np.ndarray
    is_scored: np.ndarray  #: False on blurred edges.


@cache
def draw_scene(seed, class_count=2, *, is_color=False, axis_count=2, max_blur=1.2):
    """Draw flat boxes and balls of 7 or more pixels across, at random positions of a grid."""
    rng = np.random.default_rng([seed, class_count])
    grid = (3, 3) if axis_count == 2 else (1, 2, 2)
    pitch = rng.integers(18, 45 if axis_count == 2 else 22)
    shape = tuple(pitch * n for n in grid)
    objects = np.zeros(shape, int)
    positions = rng.permutation(list(np.ndindex(grid)))
    for label, position in enumerate(positions[: rng.integers(class_count - 1, 10)], 1):
        radius = rng.uniform(3.5, pitch / 2 - 4)
        center = (position + 0.5) * pitch + rng.uniform(-1, 1, axis_count)
        offsets = np.moveaxis(np.indices(shape), 0, -1) - center
        objects[np.linalg.norm(offsets, rng.choice([2, np.inf]), axis=-1) <= radius] = label
    classes = np.where(objects > 0, 1 + (objects - 1) % (class_count - 1), 0)
    step = rng.uniform(100, 200) / (class_count - 1)
    values = np.round(rng.choice([0, 30]) + step * np.arange(class_count) * rng.uniform(0.9, 1.1))
    if is_color:
        values = rng.permutation([[200, 40, 40], [40, 170, 60], [40, 60, 200], [230, 230, 210]])
    image = (values if rng.random() < 0.5 else 255 - values)[classes].astype(float)
    blur = rng.choice([0, rng.uniform(0.4, 1) * max_blur])
    image = ndimage.gaussian_filter(image, blur, axes=range(axis_count))
    image += rng.normal(0, step * rng.choice([0, rng.uniform(0, 0.1)]), image.shape)
    image = image.clip(0, 255).round().astype(np.uint8) if rng.random() < 0.5 else image / 255
    width = 2 * int(np.ceil(blur)) + 1
    is_flat = ndimage.maximum_filter(objects, width) == ndimage.minimum_filter(objects, width)
    return Scene(image, objects, classes, is_flat)


def is_match(labels, expected, is_scored=...):
    """True if each expected label has its own label, with an IoU of at least 0.9."""
    if len(np.unique(labels)) != len(np.unique(expected)):
        return False
    labels, expected = labels[is_scored].astype(int), expected[is_scored]
    for value in np.unique(expected):
        is_found = labels == np.bincount(labels[expected == value]).argmax()
        if np.sum(is_found & (expected == value)) < 0.9 * np.sum(is_found | (expected == value)):
            return False
    return True


def list_failures(compute_labels, seed_count, truth="classes", **scene_options):
    """Return the seeds of the scenes, of 2 to 4 classes, that `compute_labels` gets wrong."""
    failures = []
    for seed in range(seed_count):
        scene = draw_scene(seed, 2 + seed % 3, **scene_options)
        labels = compute_labels(scene, 2 + seed % 3)
        if not is_match(labels, getattr(scene, truth), scene.is_scored):
            failures.append(seed)
    return failures


def draw_markers(labels, radius):
    """Return a square at the innermost pixel of each nonzero label."""
    markers = np.zeros_like(labels)
    for label in range(1, labels.max() + 1):
        depth = ndimage.distance_transform_edt(np.pad(labels == label, 1))[1:-1, 1:-1]
        markers.flat[depth.argmax()] = label
    return ndimage.maximum_filter(markers, 2 * radius + 1)


def test_threshold_finds_the_classes_as_often_as_otsu():
    failures = list_failures(lambda s, count: sc.threshold(s.image, count).labels, 60)
    baseline = list_failures(lambda s, n: sc.threshold(s.image, n, method="otsu").labels, 60)
    assert len(failures) <= len(baseline) <= 2


def test_threshold_counts_the_classes_of_sharp_shapes():
    failures = list_failures(lambda s, _: sc.threshold(s.image, "auto").labels, 60, max_blur=0)
    assert not failures


@pytest.mark.parametrize("dtype", [np.uint8, float])
def test_small_shapes_of_several_intensities_are_not_blank(dtype):
    rng = np.random.default_rng(0)
    for _ in range(30):
        image = np.full((70, 90), 20, dtype)
        for value in (90, 90, 150, 150, 220):
            top, left = rng.integers(0, 64, 2)
            image[top : top + 5, left : left + 6] = value
        assert sc.threshold(image).n_classes == 2


@pytest.mark.parametrize("options", [{}, {"is_color": True}, {"axis_count": 3}])
@pytest.mark.parametrize("is_automatic", [False, True])
def test_segment_finds_the_classes(options, is_automatic):
    def compute_labels(scene, class_count):
        return sc.segment(scene.image, "auto" if is_automatic else class_count).labels

    seed_count = 15 if "axis_count" in options else 30
    # An automatic count can miss a class whose shapes consist mostly of blurred edges.
    assert len(list_failures(compute_labels, seed_count, **options)) <= 2 * is_automatic


@pytest.mark.parametrize("radius", [3, 5])
@pytest.mark.parametrize(("background", "noise"), [(0, 0), (10, 1), (10, 20)])
def test_segment_finds_a_small_noisy_disk(radius, background, noise):
    y, x = np.indices((128, 128))
    for seed in range(12):
        rng = np.random.default_rng(seed)
        row, column = rng.uniform(14, 114, 2)
        disk = np.hypot(y - row, x - column) <= radius
        image = np.where(disk, rng.normal(120, 20, y.shape), rng.normal(background, noise, y.shape))
        labels = sc.segment(image.clip(0, 255).astype(np.uint8), 2).labels
        assert np.sum(labels != disk) <= 0.1 * disk.sum(), seed


@pytest.mark.parametrize("is_color", [False, True])
def test_segment_learns_the_classes_from_one_stroke_each(is_color):
    def compute_labels(scene, _):
        return sc.segment(scene.image, seeds=draw_markers(scene.classes + 1, 2)).labels

    assert not list_failures(compute_labels, 30, is_color=is_color)


def test_regions_keeps_small_shapes():
    # The default scale still merges some faint, noisy shapes.
    failures = list_failures(lambda s, _: sc.regions(s.image).labels, 30, "objects", max_blur=0)
    assert len(failures) <= 1


def test_select_finds_a_shape_from_a_box_or_a_click():
    for seed in range(15):
        scene = draw_scene(seed, 2 + seed % 3)
        expected = (scene.objects == 1).astype(int)
        rows, columns = ndimage.find_objects(expected)[0]
        box = (rows.start - 2, columns.start - 2, rows.stop + 2, columns.stop + 2)
        for hint in {"box": box}, {"inside": np.argwhere(draw_markers(expected, 0))}:
            assert is_match(sc.select(scene.image, **hint).mask, expected, scene.is_scored), seed


def test_grow_objects_fills_the_shapes():
    for seed in range(0, 60, 3):
        scene = draw_scene(seed, 2)
        labels = sc.grow_objects(draw_markers(scene.objects, 1), scene.image).labels
        assert is_match(labels, scene.objects, scene.is_scored), seed


def test_a_marker_that_fills_its_shape_does_not_grow():
    markers = draw_scene(1, 3).objects
    assert np.array_equal(sc.grow_objects(markers, (markers > 0) * 100.0).labels, markers)


def test_find_spots_finds_each_spot():
    y, x = np.indices((60, 60))
    for seed in range(20):
        rng = np.random.default_rng(seed)
        centers = rng.permutation(list(np.ndindex(3, 3)))[: rng.integers(1, 10)] * 18 + 12
        sigma = rng.uniform(0.8, 3)
        image = sum(np.exp(-((y - a) ** 2 + (x - b) ** 2) / (2 * sigma**2)) for a, b in centers)
        points = sc.find_spots(image + rng.normal(0, seed % 3 * 0.04, y.shape)).points
        assert sorted(points.round().tolist()) == sorted(centers.tolist()), seed


def test_spectral_cut_separates_blobs_of_any_size():
    for seed in range(60):
        rng = np.random.default_rng(seed)
        sizes = rng.choice([3, 4, 5, 10, 30], rng.integers(3, 7))
        expected = np.repeat(np.arange(len(sizes)), sizes)
        centers = 11 * rng.permutation(list(np.ndindex(3, 3)))
        points = centers[expected] + rng.normal(size=(len(expected), 2))
        assert is_match(sc.SpectralCut(len(sizes)).fit_predict(points), expected), seed
