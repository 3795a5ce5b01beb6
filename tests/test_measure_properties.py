"""The optional columns of `measure`, against scikit-image, SciPy and closed forms."""

import dask.array as da
import numpy as np
import pytest
import rasterio
import shapely
from rasterio.features import rasterize
from scipy import ndimage
from scipy.spatial import ConvexHull
from skimage.measure import label, regionprops_table

import spectralcut as sc

PROPERTIES = ["area_convex", "solidity", "feret_diameter_max", "euler_number"]


def make_labels(seed, shape, smoothing):
    noise = np.random.default_rng(seed).random((4, *shape))
    return ndimage.gaussian_filter(noise, (0, *[smoothing] * len(shape))).argmax(0)


def assert_matches_reference(labels, spacing):
    expected = regionprops_table(labels, properties=PROPERTIES, spacing=spacing)
    table = sc.measure(labels, spacing=spacing, properties=PROPERTIES)
    for name, values in expected.items():
        np.testing.assert_allclose(table[name], values, 1e-7, err_msg=name)


@pytest.mark.parametrize("seed", range(9))
def test_images_match_scikit_image(seed):
    labels = make_labels(seed, [(30, 40), (1, 9), (50, 3)][seed % 3], seed // 3)
    assert_matches_reference(labels, None)
    assert_matches_reference(label(labels), (0.5, 1.5))


@pytest.mark.filterwarnings("ignore:Setting the shape:DeprecationWarning")  # in marching_cubes
@pytest.mark.parametrize("seed", range(4))
def test_volumes_match_scikit_image(seed):
    labels = make_labels(seed, (9, 11, 13), seed / 2)
    z, y, x = np.indices(labels.shape) - 5
    labels[(z + y / 2) ** 2 + y**2 + x**2 > 30] = 0
    assert_matches_reference(labels, [None, (2, 0.5, 0.7)][seed % 2])


def test_a_flat_object_in_a_volume_has_a_hull():
    labels = np.zeros((3, 6, 6), int)
    labels[1, 1:5, 1:5] = 1
    labels[1, 2, 2] = 0
    for volume in (labels, labels[1:2]):
        table = sc.measure(volume, properties=PROPERTIES)
        assert (table["area_convex"], table["euler_number"]) == (16, 0)


@pytest.mark.parametrize("spacing", [(1, 1), (0.5, 2), (1, 1, 1), (2, 0.5, 0.7)])
def test_the_minimum_feret_diameter_is_the_width_of_the_hull(spacing):
    ndim = len(spacing)
    labels = np.random.default_rng(0).integers(0, 9 ** (ndim - 1), (9,) * ndim)
    labels[labels > 8] = 0
    table = sc.measure(labels, spacing=spacing, properties=["feret_diameter_min"])
    offsets = np.r_[np.eye(ndim), -np.eye(ndim)] / 2
    for value, width in zip(table["label"], table["feret_diameter_min"], strict=True):
        points = (np.argwhere(labels == value)[:, None] + offsets).reshape(-1, ndim) * spacing
        # The width is the distance from the origin to the nearest face of the difference body.
        body = ConvexHull((points[:, None] - points).reshape(-1, ndim))
        assert width == pytest.approx(-body.equations[:, -1].max())


@pytest.mark.parametrize("spacing", [(1, 1, 1), (2, 0.5, 0.7)])
def test_the_surface_and_sphericity_of_a_ball(spacing):
    z, y, x = (
        axis * step for axis, step in zip(np.ogrid[-40:40, -40:40, -40:40], spacing, strict=True)
    )
    ball = z**2 + y**2 + x**2 < 15.3**2
    table = sc.measure(ball, spacing=spacing, properties=["surface_area", "circularity"])
    assert table["surface_area"] == pytest.approx(4 * np.pi * 15.3**2, rel=0.02)
    assert table["circularity"] == pytest.approx(1, abs=0.02)


def test_circularity_and_median():
    labels = label(make_labels(0, (40, 50), 1))
    image = np.random.default_rng(0).integers(0, 99, (40, 50, 2))
    table = sc.measure(labels, image, properties=["circularity", "intensity_median", "area"])
    has_perimeter = table["perimeter"] > 0
    expected = 4 * np.pi * table["area"][has_perimeter] / table["perimeter"][has_perimeter] ** 2
    np.testing.assert_allclose(table["circularity"][has_perimeter], expected)
    assert np.isnan(table["circularity"][~has_perimeter]).all()
    assert np.array_equal(
        table["intensity_median-1"], ndimage.median(image[..., 1], labels, table["label"])
    )
    with_nan = sc.measure([[1, 1, 1, 2]], [[1, np.nan, 4, np.nan]], properties=["intensity_median"])
    np.testing.assert_array_equal(with_nan["intensity_median"], [2.5, np.nan])


def test_lists_and_dictionaries_of_channels():
    labels = make_labels(0, (20, 30), 1)
    dapi, gfp = np.random.default_rng(0).integers(0, 99, (2, 20, 30))
    expected = sc.measure(labels, np.dstack([dapi, gfp]))
    np.testing.assert_equal(
        sc.measure(labels, [dapi.astype("u1"), da.from_array(gfp, 7)]), expected
    )
    named = sc.measure(labels, {"dapi": dapi, "gfp-1": gfp})
    assert np.array_equal(named["intensity_max-gfp-1"], expected["intensity_max-1"])
    assert np.array_equal(
        sc.measure(labels, [dapi])["intensity_sum-0"], named["intensity_sum-dapi"]
    )


def test_the_parent_is_the_label_with_the_largest_overlap():
    labels = [[1, 1, 1, 2, 3, 3, 4, 4]]
    parents = [[9, 5, 5, 0, 0, 70, 9, 5]]
    assert sc.measure(labels, parents=parents)["parent"].tolist() == [5, 0, 70, 5]
    classes = sc.threshold([[0, 0, 0, 9, 9, 9, 0, 0]])
    assert sc.measure(labels, parents=classes)["parent"].tolist() == [0, 1, 1, 0]


def test_map_coordinates(tmp_path):
    labels = label(make_labels(0, (20, 30), 2)).astype("u2")
    transform = rasterio.Affine(10, 0, 500_000, 0, -20, 4_000_000)
    profile = {"width": 30, "height": 20, "count": 1, "dtype": "uint16", "crs": "EPSG:32633"}
    with rasterio.open(tmp_path / "map.tif", "w", transform=transform, **profile) as file:
        file.write(labels, 1)
    image = sc.read_image(tmp_path / "map.tif")
    collection = sc.outlines(labels, like=image).__geo_interface__
    assert collection["crs"]["properties"]["name"].endswith("32633")
    shapes = [shapely.geometry.shape(feature["geometry"]) for feature in collection["features"]]
    assert all(part.exterior.is_ccw for part in shapely.get_parts(shapes))
    pairs = [(shape, index) for index, shape in enumerate(shapes, 1)]
    assert np.array_equal(rasterize(pairs, labels.shape, transform=transform), labels)
    table = sc.measure(labels, spacing=image.layout.spacing, like=image)
    centroids = shapely.get_coordinates(shapely.centroid(shapes))
    np.testing.assert_allclose(np.c_[table["map_x"], table["map_y"]], centroids, 1e-12)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"properties": ["roundness"]}, "properties must be among.*got 'roundness'"),
        ({"properties": ["surface_area"]}, "got 'surface_area' for 2-D labels"),
        ({"properties": ["intensity_median"]}, r"intensity_median \(with an image\)"),
        ({"parents": [[1]]}, "parents must have the shape of the labels"),
        ({"image": {"gfp": np.ones((1, 2, 3))}}, r"channel 'gfp' must have the labels' shape"),
        ({"like": np.ones((1, 2))}, "like must be a georeferenced image"),
    ],
)
def test_bad_options(options, message):
    with pytest.raises(ValueError, match=message):
        sc.measure([[1, 2]], **options)
