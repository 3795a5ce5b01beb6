"""Axes, their order and channel names, as files declare them or `axes=` names them."""

import numpy as np
import pytest
import tifffile
import xarray
import zarr
from numpy.testing import assert_array_equal
from PIL import Image

import spectralcut as sc
from batch_support import save_ngff

ARRAY = np.random.default_rng(0).integers(0, 256, (2, 5, 6, 48, 64), np.uint8)
PLANE, VOLUME = ARRAY[0, 0, 0], ARRAY[0, 0]


def save_unnamed(path, pixels):
    if path.suffix == ".zarr":
        zarr.create_array(path, data=pixels)
    else:
        tifffile.imwrite(path, pixels, photometric="minisblack")
    return path


@pytest.mark.parametrize("suffix", [".tif", ".zarr"])
@pytest.mark.parametrize("axes", ["ZYX", "TYX", "CYX", "YXC", "YXZ", "ZCYX", "CZYX", "ZTCYX"])
def test_axes_name_the_stored_order(tmp_path, suffix, axes):
    lengths = dict(zip("TZCYX", ARRAY.shape, strict=True))
    stored = xarray.DataArray(np.resize(ARRAY, [lengths[axis] for axis in axes]), dims=list(axes))
    path = save_unnamed(tmp_path / f"a{suffix}", stored.values)
    image = sc.read_image(path, axes=axes.lower())
    assert_array_equal(image, stored.transpose(*"TZYXC", missing_dims="ignore"))
    assert image.layout.channel_axis == (-1 if "C" in axes else None)
    assert image.geometry["axes"] == "".join(axis for axis in "TZYX" if axis in axes)


def test_axes_override_planar_rgb_and_may_omit_interleaved_rgb(tmp_path):
    tifffile.imwrite(path := tmp_path / "a.tif", VOLUME[:3], photometric="rgb", planarconfig=2)
    image = sc.read_image(path, axes="ZYX")
    assert_array_equal(image, VOLUME[:3])
    assert image.layout == sc.Layout()
    tifffile.imwrite(path, pages := np.stack([VOLUME] * 3, -1), photometric="rgb", metadata=None)
    for axes in "ZYX", "ZYXC", "TYXS":
        assert_array_equal(image := sc.read_image(path, axes=axes), pages)
        assert image.layout.rgb


@pytest.mark.parametrize(
    "axes, message",
    [("TZYX", r"stored shape \(48, 64, 3\)"), ("ZYX", "RGB"), ("ZZYX", "once"), ("ZY", "once")],
)
def test_axes_that_do_not_match_raise(tmp_path, axes, message):
    Image.fromarray(PLANE).convert("RGB").save(path := tmp_path / "a.png")
    with pytest.raises(ValueError, match=message):
        sc.read_image(path, axes=axes)


@pytest.mark.parametrize("suffix", [".tif", ".zarr"])
@pytest.mark.parametrize("length, channel_axis", [(2, -1), (6, -1), (20, None)])
def test_short_unnamed_last_axis_holds_channels(tmp_path, suffix, length, channel_axis):
    path = save_unnamed(tmp_path / f"a{suffix}", stored := np.dstack([PLANE] * length))
    assert_array_equal(image := sc.read_image(path), stored)
    assert image.layout.channel_axis == channel_axis
    assert sc.read_image(path, axes="ZYX").layout.channel_axis is None


def test_ngff_axes_of_length_1_are_dropped_and_restored_in_labels(tmp_path):
    path = save_ngff(tmp_path / "a.zarr", PLANE[None, None, None], "tczyx", [1, 1, 9, 2, 3])
    image = sc.read_image(path)
    assert (image.shape, image.layout.spacing) == (PLANE.shape, (2, 3))
    sc.write_labels(tmp_path / "b.zarr", sc.threshold(image).labels, like=image)
    assert zarr.open_array(tmp_path / "b.zarr/0").shape == (1, 1, *PLANE.shape)


@pytest.mark.parametrize(
    "stems",
    [
        ["z0", "z0.25", "z0.5", "z1", "z1.125", "z10"],
        ["z_-10", "z_-1.5", "z_-1.25", "z_0", "z_+2"],
        ["slice-1", "slice-2", "slice-10"],
        ["s1.1", "s1.2", "s1.9", "s1.10", "s1.11"],
        ["1.2.840.9", "1.2.840.10", "1.2.840.11", "1.2.840.100"],
        ["a2", "a10", "b1"],
    ],
)
def test_slices_are_ordered_by_position(tmp_path, stems):
    for index, stem in enumerate(stems):
        Image.new("L", (8, 8), index).save(tmp_path / f"{stem}.png")
    assert sc.read_image(tmp_path)[:, 0, 0].tolist() == list(range(len(stems)))


def test_channel_names_come_from_each_metadata_format(tmp_path):
    names, channels = ["DAPI", "GFP"], VOLUME[:2]
    ome = {"axes": "CYX", "Channel": {"Name": names, "EmissionWavelength": [461, 509]}}
    with tifffile.TiffWriter(tmp_path / "a.ome.tif") as file:
        file.write(channels, metadata={"axes": "CYX"})
        file.write(channels, metadata=ome)
    assert sc.read_image(tmp_path / "a.ome.tif", page=0).layout.channel_names is None
    assert sc.read_image(tmp_path / "a.ome.tif", page=1).layout.channel_names == tuple(names)
    imagej = {"axes": "CYX", "Labels": names}
    tifffile.imwrite(tmp_path / "b.tif", channels, imagej=True, metadata=imagej)
    group = zarr.open_group(save_ngff(tmp_path / "c.zarr", channels, "cyx"))
    omero = {"channels": [{"label": name} for name in names]}
    group.attrs["ome"] = {**group.attrs["ome"], "omero": omero}
    dataset = xarray.Dataset({"a": (("band", "y", "x"), channels)}, {"band": names})
    dataset.to_zarr(tmp_path / "d.zarr", consolidated=False, zarr_format=2)
    for name in "b.tif", "c.zarr", "d.zarr":
        assert sc.read_image(tmp_path / name).layout.channel_names == tuple(names)
