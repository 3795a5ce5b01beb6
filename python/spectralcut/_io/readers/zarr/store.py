"""Finds the images in a Zarr store, and opens them as Dask arrays."""

import base64
import re
import struct
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import zarr

from ...._chunked.arrays import to_dask_array
from ...._image.layout import Layout, resolve_layout
from ...errors import check_level
from ...geometry import MICROMETER, Geometry
from ...paths import is_associated_image, is_zarr_store, natural_sort_key
from ...series import (
    ImageSeries,
    move_channels_last,
    name_channels,
    order_time_first,
    rescale_values,
)
from . import ngff

_AXIS_LETTERS = {
    **dict.fromkeys(["c", "channel", "channels", "band", "bands"], "C"),
    **dict.fromkeys(["t", "time", "valid_time", "date", "frame"], "T"),
    **dict.fromkeys(["y", "lat", "latitude"], "Y"),
    **dict.fromkeys(["x", "lon", "longitude"], "X"),
    "z": "Z",
}
_MAX_UNNAMED_CHANNELS = 4
_MAX_NAMES_IN_ERROR = 8
_MAP_UNITS = "k?m|(kilo)?met(er|re)s?|ft|f(oo|ee)t"
_COORDINATE_TOLERANCE = 0.01  # of the spacing, because coordinates are often float32


def list_images(path: Path) -> list[Path]:
    """Return the fields of a plate, the series of a converted file, or else the store itself."""
    if not is_zarr_store(path) or isinstance(node := _open_node(path), zarr.Array):
        return [path]
    ome = ngff.get_attributes(node)
    if multiscales := ome.get("multiscales"):
        is_associated = is_associated_image(multiscales[0].get("name") or "")
        return [] if is_associated and _is_bioformats_series(path) else [path]
    entries = ome.get("plate", {}).get("wells") or ome.get("well", {}).get("images") or []
    names = [entry["path"] for entry in entries]
    if not names and not _list_arrays(node):
        names = sorted(set(node.group_keys()) - {"OME"}, key=natural_sort_key)
    return [image for name in names for image in list_images(path / name)] or [path]


def _is_bioformats_series(path: Path) -> bool:
    if not is_zarr_store(parent := path.absolute().parent):
        return False
    return "bioformats2raw.layout" in ngff.get_attributes(_open_node(parent))


def open_store(path: Path, level: int) -> ImageSeries:
    """Open pyramid `level` of the store at `path`, which must hold exactly one image."""
    images = list_images(path) or [path]
    if len(images) > 1:
        raise _make_group_error([image.relative_to(path).as_posix() for image in images])
    node, level = _find_pyramid(images[0], level)
    if isinstance(node, zarr.Group) and (found := ngff.get_attributes(node).get("multiscales")):
        return _open_ngff(node, found[0], level)
    check_level(level, 1)
    if isinstance(node, zarr.Array):
        parent = images[0].resolve().parent
        return _open_array(node, _open_node(parent) if is_zarr_store(parent) else {})
    if len(names := _list_arrays(node)) != 1:
        raise _make_group_error(names or sorted(node))
    return _open_array(node[names[0]], node)


def get_level_directory(path: Path, level: int) -> str:
    """Return the subdirectory of `level` in an OME-Zarr image, or "" for any other store."""
    multiscales = ngff.get_attributes(_open_node(path)).get("multiscales")
    return str(multiscales[0]["datasets"][level]["path"]) if multiscales else ""


def _open_node(path: Path) -> Any:
    return zarr.open(str(path.absolute()), mode="r")


def _list_arrays(group: Any) -> list[str]:
    """Return the names of the arrays in `group`, without xarray's 1-D coordinates."""
    arrays = dict(group.arrays())
    return sorted([name for name, array in arrays.items() if array.ndim > 1] or arrays)


def _make_group_error(names: list[str]) -> ValueError:
    listed = ", ".join(names[:_MAX_NAMES_IN_ERROR]) + ", ..." * (len(names) > _MAX_NAMES_IN_ERROR)
    return ValueError(f"the store is a group; name one of its members: {listed}")


def _find_pyramid(path: Path, level: int) -> tuple[Any, int]:
    """If `path` is a level of an OME-Zarr image, return that image, which names the axes."""
    path = path.resolve()
    if isinstance(node := _open_node(path), zarr.Array):
        for parent in filter(is_zarr_store, path.parents[:2]):
            group = _open_node(parent)
            for multiscale in ngff.get_attributes(group).get("multiscales", [])[:1]:
                if path in (paths := [parent / each["path"] for each in multiscale["datasets"]]):
                    return group, paths.index(path) + level
    return node, level


def _open_ngff(group: Any, multiscale: ngff.Multiscale, level: int) -> ImageSeries:
    check_level(level, len(paths := [each["path"] for each in multiscale["datasets"]]))
    array, axes = group[paths[level]], ngff.get_axis_letters(multiscale)
    label_axes = _find_label_axes(axes)
    shapes = [group[path].shape for path in paths if path in group]
    level_shapes = tuple(tuple(shape[axis] for axis in label_axes) for shape in shapes)
    geometry = replace(ngff.read_geometry(multiscale, level, label_axes), level_shapes=level_shapes)
    # OME-Zarr channels are never taken for RGB, whatever their count and type.
    series = _make_series(array, axes, Layout(-1, nodata=_read_nodata(array)), geometry)
    channels = ngff.get_attributes(group).get("omero", {}).get("channels", [])
    return name_channels(series, [channel.get("label") for channel in channels])


def _open_array(array: Any, group: Any) -> ImageSeries:
    """Follow xarray's conventions, by which `group` has the coordinates of each named axis."""
    names = getattr(array.metadata, "dimension_names", None) or array.attrs.get("_ARRAY_DIMENSIONS")
    names = names or [None] * array.ndim
    axes = "".join(_AXIS_LETTERS.get((name or "").lower(), "Q") for name in names)
    if not any(names) and array.ndim > 2 and array.shape[-1] <= _MAX_UNNAMED_CHANNELS:
        axes = axes[:-1] + "C"
    label_axes, nodata = _find_label_axes(axes), _read_nodata(array)
    if nodata is None and array.metadata.zarr_format == 2 and any(names):
        # In Zarr 2, xarray stores `_FillValue` as the array's fill value.
        nodata = None if array.fill_value is None else array.fill_value.item()
    layout = resolve_layout(array, axes.index("C"), None, True) if "C" in axes else Layout()
    layout = replace(layout, channel_axis=-1, nodata=nodata)
    metadata = {"names": [names[axis] for axis in label_axes]} if any(names) else {}
    geometry = Geometry("".join(axes[axis] for axis in label_axes), metadata=metadata)
    coordinates = {
        axis: group[name]
        for axis, name in zip(axes, names, strict=True)
        if axis in "CZYX" and name and name in group and getattr(group[name], "ndim", 0) == 1
    }
    channel_names = coordinates.pop("C")[:].tolist() if "C" in coordinates else []
    series = _make_series(array, axes, layout, _add_coordinate_spacing(geometry, coordinates))
    scale, offset = array.attrs.get("scale_factor", 1), array.attrs.get("add_offset", 0)
    return name_channels(rescale_values(series, scale, offset), channel_names)


def _add_coordinate_spacing(geometry: Geometry, coordinates: dict[str, Any]) -> Geometry:
    """Take pixel sizes from those of the 1-D `coordinates` that are evenly spaced."""
    lengths = {}
    for axis, array in coordinates.items():
        if array.dtype.kind in "iuf" and array.size > 1:
            differences = np.diff(array[:].astype(float))
            if np.allclose(differences, differences.mean(), rtol=_COORDINATE_TOLERANCE, atol=0):
                unit = array.attrs.get("units")
                lengths[axis] = differences.mean(), "degree" if "degree" in (unit or "") else unit
    if "X" not in lengths or "Y" not in lengths:
        return geometry
    is_map = re.fullmatch(_MAP_UNITS, str(lengths["X"][1]), re.IGNORECASE)
    return geometry.with_lengths(lengths, "meter" if is_map else MICROMETER)


def _find_label_axes(axes: str) -> list[int]:
    return order_time_first(axes, [i for i in range(len(axes)) if i != axes.find("C")])


def _make_series(array: Any, axes: str, layout: Layout, geometry: Geometry) -> ImageSeries:
    pixels, label_axes = to_dask_array(array), _find_label_axes(axes)
    if label_axes != list(range(array.ndim)):
        pixels = move_channels_last(pixels, label_axes)
        if pixels.shape[-1] > 1:
            return ImageSeries(pixels, layout, geometry, False, axes.index("C") - len(axes))
        pixels = pixels[..., 0]
    return ImageSeries(pixels, Layout(nodata=layout.nodata), geometry)


def _read_nodata(array: Any) -> float | None:
    """Return the no-data value of the CF conventions. xarray encodes a float in base 64."""
    value = array.attrs.get("_FillValue")
    if isinstance(value, str) and value.endswith("="):
        value = struct.unpack("<d", base64.b64decode(value))[0]
    values = (value, array.attrs.get("missing_value"), array.attrs.get("nodata"))
    # NaN is always invalid, and must not hide another value.
    return next((v for v in values if isinstance(v, int | float) and v == v), None)
