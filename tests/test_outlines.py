"""`outlines`: GDAL rasterizes the polygons back, and GEOS checks their validity."""

import json
import pickle

import dask.array as da
import numpy as np
import pytest
import shapely
from rasterio.features import rasterize
from scipy import ndimage
from skimage import data
from skimage.measure import label

import spectralcut as sc


def assert_exact(labels, outlines, background=0):
    features = json.loads(json.dumps(outlines.__geo_interface__))["features"]
    shapes = [(feature["geometry"], feature["properties"]["label"]) for feature in features]
    assert np.array_equal(rasterize(shapes, labels.shape, background, dtype="int32"), labels)
    for geometry, label_value in shapes:
        shape = shapely.geometry.shape(geometry)
        assert shape.is_valid, shapely.is_valid_reason(shape)
        assert shape.area == np.count_nonzero(labels == label_value)
        assert len(outlines[label_value]) == label(labels == label_value, connectivity=1).max()
        for outer, *holes in outlines[label_value]:
            assert [shapely.LinearRing(r).is_ccw for r in (outer, *holes)] == [1] + [0] * len(holes)
            for ring in (outer, *holes):
                assert np.array_equal(ring[0], ring[-1])
                is_horizontal = np.diff(ring[:, 1]) == 0
                assert np.all(is_horizontal != np.roll(is_horizontal, 1)), "every point is a corner"


@pytest.mark.parametrize("seed", range(40))
def test_random_labels_rasterize_back(seed):
    rng = np.random.default_rng(seed)
    shape, probabilities = rng.integers(1, 40, 2), rng.dirichlet([1] * rng.integers(2, 5))
    labels = rng.choice(len(probabilities), shape, p=probabilities)
    labels[-1, -1] = 1
    assert_exact(labels, sc.outlines(labels))


def test_every_pattern_of_four_by_three_pixels():
    patterns = (np.arange(4096)[:, None] >> np.arange(12) & 1).reshape(-1, 4, 3)
    labels = np.pad(patterns, ((0, 0), (0, 1), (0, 1))).reshape(-1, 4)
    outlines = sc.outlines(labels)
    shape = shapely.geometry.shape(outlines.__geo_interface__["features"][0]["geometry"])
    assert shape.is_valid
    assert np.array_equal(rasterize([shape], labels.shape), labels)


def test_a_hole_that_reaches_the_outside_at_a_corner_is_a_hole():
    labels = np.array([[1, 1, 1], [1, 0, 1], [1, 1, 0]])
    [[outer, hole]] = sc.outlines(labels)[1]
    assert outer.tolist() == [[0, 0], [3, 0], [3, 2], [2, 2], [2, 3], [0, 3], [0, 0]]
    assert shapely.Polygon(hole).equals(shapely.box(1, 1, 2, 2))


def test_a_component_inside_a_hole_is_a_separate_polygon():
    labels = ndimage.distance_transform_cdt(np.pad(np.ones((9, 9)), 1)) % 2
    assert_exact(labels, outlines := sc.outlines(labels))
    assert [len(polygon) for polygon in outlines[1]] == [2, 2, 1]


def test_classes_and_lazy_labels():
    image = data.camera()[::8, ::8]
    result = sc.threshold(image, 3, mask=image % 7 > 0)
    assert_exact(result.labels, outlines := sc.outlines(result), sc.INVALID)
    assert list(outlines) == [0, 1, 2]
    lazy = sc.outlines(da.from_array(result.labels, 20), background=sc.INVALID)
    assert lazy.__geo_interface__ == outlines.__geo_interface__


def test_it_is_a_mapping_of_the_labels_that_occur():
    huge = 2**64 - 1
    outlines = pickle.loads(pickle.dumps(sc.outlines(np.array([[huge, 0, 5]], np.uint64))))
    assert list(outlines) == [5, huge]
    assert outlines[huge][0][0][0].tolist() == [0, 0]
    assert not any(key in outlines for key in (0, 6, -1, huge - 1, huge + 1, "5"))
    assert repr(outlines) == "Outlines(labels=2, polygons=2)"
    assert dict(sc.outlines([[0]])) == {}


def test_a_volume_is_refused():
    with pytest.raises(ValueError, match="2 axes, got 3; outline one plane at a time"):
        sc.outlines(np.ones((2, 2, 2), int))
