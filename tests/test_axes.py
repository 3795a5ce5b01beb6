"""Which axes of an array in memory are channels: by name, by declaration, or never by guess."""

import copy
import pickle

import dask.array as da
import numpy as np
import pytest
import xarray as xr
from numpy.testing import assert_array_equal

import spectralcut as sc

ROWS, COLUMNS = np.indices((40, 48))
LEFT, TOP = COLUMNS < 20, ROWS < 10
STAINS = np.stack([LEFT, TOP], -1).astype(np.uint16) * 900 + 100
NAMED = sc.Picture(STAINS, sc.Layout(-1, channel_names=("dapi", "gfp")), {"key": 1})


@pytest.mark.parametrize("operation", [sc.threshold, sc.segment, sc.objects, sc.histogram])
@pytest.mark.parametrize("length", [2, 5, 10])
def test_a_short_last_axis_is_ambiguous(operation, length):
    image = np.repeat(STAINS[..., :1], length, -1)
    for array in image, da.from_array(image):
        with pytest.raises(ValueError, match=r"ambiguous.*channel_axis=None"):
            operation(array)
    operation(image, channel=length - 1)
    operation(image, channel_axis=None)


def test_a_last_axis_as_long_as_the_others_is_spatial():
    volume = STAINS[:12, 14:26, 0][None].repeat(12, 0)
    assert sc.segment(volume, 2).labels.shape == volume.shape


@pytest.mark.parametrize("length", [1, 2, 3])
def test_a_spacing_of_three_entries_declares_depth(length):
    volume = np.repeat(LEFT[..., None], length, -1).astype(np.uint8) * 200
    result = sc.segment(volume, 2, spacing=(1, 1, 4))
    assert_array_equal(result.labels, volume > 0)
    assert_array_equal(result.apply(volume), volume > 0)


def test_a_last_axis_of_length_1_is_a_channel_of_segment():
    assert_array_equal(sc.segment(STAINS[..., :1], 2).labels, LEFT)


def test_a_channel_is_selected_by_name():
    assert_array_equal(sc.threshold(NAMED, channel="gfp").labels, TOP)
    assert_array_equal(sc.segment(NAMED, 2, channel="dapi").labels, LEFT)
    lazy = sc.threshold(da.from_array(STAINS, 16), channel_axis=NAMED.layout, channel="gfp")
    assert_array_equal(lazy.labels, TOP)
    with pytest.raises(ValueError, match=r"\('dapi', 'gfp'\).*got 'rfp'"):
        sc.threshold(NAMED, channel="rfp")
    with pytest.raises(ValueError, match="no names"):
        sc.threshold(STAINS, channel="gfp")
    with pytest.raises(ValueError, match="several"):
        sc.threshold(sc.Picture(STAINS, sc.Layout(-1, channel_names=("a", "a"))), channel="a")
    with pytest.raises(ValueError, match="channel_names must have 2 entries"):
        sc.Picture(STAINS, sc.Layout(-1, channel_names=("a",)))


@pytest.mark.parametrize(
    ("change", "names", "keeps_geometry"),
    [
        (lambda p: p.copy(), ("dapi", "gfp"), True),
        (copy.deepcopy, ("dapi", "gfp"), True),
        (lambda p: pickle.loads(pickle.dumps(p)), ("dapi", "gfp"), True),
        (lambda p: np.moveaxis(p, -1, 0).astype(float), ("dapi", "gfp"), True),
        (lambda p: p[..., ::-1], ("gfp", "dapi"), True),
        (lambda p: p[..., 1].copy(), None, True),
        (lambda p: p[2:], ("dapi", "gfp"), False),
        (lambda p: p[::-1].copy(), ("dapi", "gfp"), False),
        (lambda p: p.swapaxes(0, 1), ("dapi", "gfp"), False),
        (lambda p: p[..., [1, 0]], None, False),
        (lambda p: np.roll(p, 1, -1), None, False),
    ],
)
def test_channel_names_and_geometry_stay_correct_or_are_dropped(change, names, keeps_geometry):
    changed = change(NAMED)
    assert (changed.layout and changed.layout.channel_names) == names
    assert changed.geometry == ({"key": 1} if keeps_geometry else None)


@pytest.mark.parametrize("order", ["band y x", "y band x", "y x band"])
def test_a_data_array_has_channels_by_dimension_name(order):
    array = xr.DataArray(STAINS, {"band": ["nir", "swir"]}, ("y", "x", "band"))
    array = array.transpose(*order.split())
    assert sc.segment(array, 4).labels.shape == LEFT.shape
    assert_array_equal(sc.threshold(array, channel="swir").labels, TOP)
    assert sc.measure(LEFT, array)["intensity_mean-0"].tolist() == [1000]


def test_a_data_array_with_a_spatial_last_dimension_has_no_channels():
    volume = np.repeat(LEFT[..., None], 3, -1).astype(np.uint8)
    assert_array_equal(sc.threshold(xr.DataArray(volume, dims=("x", "y", "z"))).labels, volume)
    for dims in None, ("y", "x", "band"):  # RGB, as for a plain array
        assert_array_equal(sc.threshold(xr.DataArray(volume * 99, dims=dims)).labels, LEFT)


@pytest.mark.parametrize("dims", [("y", "x"), None])
def test_the_fill_value_of_a_data_array_is_invalid(dims):
    pixels = np.where(TOP, -9999, STAINS[..., 0].astype(np.int16))
    array = xr.DataArray(pixels, dims=dims, attrs={"_FillValue": np.int16(-9999)})
    assert_array_equal(sc.threshold(array).labels, np.where(TOP, sc.INVALID, LEFT))


def test_leading_dimensions_of_length_1_are_dropped():
    array = xr.DataArray(STAINS[None, None, ..., 0], dims=("time", "band", "y", "x"))
    assert sc.regions(array, 2, mask=array > 0).labels.shape == LEFT.shape


@pytest.mark.parametrize(
    ("y", "unit", "expected"),
    [
        (5e6 - 30 * np.arange(40), "metre", ((30, 10), "meter")),
        (np.arange(40) / 2, "nm", ((0.0005, 0.01), "micrometer")),
        (np.arange(40) * 3, None, ((3, 10), None)),
        (np.arange(40) ** 2, "m", (None, None)),
    ],
)
def test_evenly_spaced_coordinates_give_the_spacing(y, unit, expected):
    attributes = {"units": unit} if unit else {}
    coordinates = {"y": ("y", y, attributes), "x": ("x", np.arange(48) * 10, attributes)}
    array = xr.DataArray(STAINS[..., 0], coordinates, ("y", "x"))
    layout = sc.Picture(array).layout
    assert (layout.spacing, layout.unit) == expected
    [item] = sc.batch([array > 500], "objects")
    assert item.result.table["area"] == pytest.approx(LEFT.sum() * np.prod(expected[0] or 1))
