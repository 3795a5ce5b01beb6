"""The layout of an xarray `DataArray`, from its dimensions, attributes and coordinates."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from .layout import Layout, is_typical_rgb

_SAMPLE_DIMENSIONS = {"s", "rgb", "rgba"}
_CHANNEL_DIMENSIONS = _SAMPLE_DIMENSIONS | {
    *("c", "ch", "channel", "channels", "band", "bands", "color", "colour"),
    *("wavelength", "variable"),
}
_SPATIAL_DIMENSIONS = {
    *("x", "y", "z", "row", "rows", "col", "cols", "column", "columns", "depth", "height", "width"),
    *("lat", "latitude", "lon", "longitude", "easting", "northing"),
}
_TIME_DIMENSIONS = {"t", "time"}
#: For each spelling of a unit: the unit of `Layout`, and the factor that converts to it.
_UNITS = {
    **dict.fromkeys(["m", "meter", "metre"], ("meter", 1.0)),
    **dict.fromkeys(["km", "kilometer", "kilometre"], ("meter", 1e3)),
    **dict.fromkeys(["mm", "millimeter", "millimetre"], ("micrometer", 1e3)),
    **dict.fromkeys(["um", "μm", "micron", "micrometer", "micrometre"], ("micrometer", 1.0)),
    **dict.fromkeys(["nm", "nanometer", "nanometre"], ("micrometer", 1e-3)),
    **dict.fromkeys(["degree", "degrees_north", "degrees_east"], ("degree", 1.0)),
}
_MAX_STEP_DEVIATION = 0.01  # relative; float32 coordinates are not exactly evenly spaced


def is_data_array(image: object) -> bool:
    """Whether `image` is a `DataArray`. This does not import xarray."""
    return type(image).__module__.startswith("xarray.") and hasattr(image, "coords")


def convert_data_array(array: Any) -> tuple[NDArray[Any], Layout | None]:
    """Return the values, without leading dimensions of length 1, and their layout.

    If the dimension names do not tell whether there are channels, the layout is None and the fill
    value is masked instead.
    """
    keys = ("_FillValue", "missing_value", "nodata")
    fill_values = (array.attrs[key] for key in keys if array.attrs.get(key) is not None)
    nodata = next((np.asarray(value).flat[0].item() for value in fill_values), None)
    channel_dims = [dim for dim in array.dims if _normalize(dim) in _CHANNEL_DIMENSIONS]
    if not channel_dims and not (
        array.ndim and _normalize(array.dims[-1]) in _SPATIAL_DIMENSIONS | _TIME_DIMENSIONS
    ):
        pixels = np.asarray(array)
        return pixels if nodata is None else np.ma.masked_equal(pixels, nodata, copy=False), None
    other_dims = [dim for dim in array.dims if dim not in channel_dims]
    plane_dims = sorted(other_dims, key=lambda dim: _normalize(dim) not in _TIME_DIMENSIONS)[-2:]
    array = array.squeeze([d for d in array.dims if array.sizes[d] == 1 and d not in plane_dims])
    channel_dims = [dim for dim in channel_dims if dim in array.dims]
    if len(channel_dims) > 1:
        raise ValueError(f"image must have one channel dimension, got {channel_dims}: select one")
    spacing, unit = _get_spacing(array, [dim for dim in array.dims if dim not in channel_dims])
    pixels = np.asarray(array)
    if not channel_dims:
        return pixels, Layout(nodata=nodata, spacing=spacing, unit=unit)
    [dim] = channel_dims
    axis, count = array.dims.index(dim) - array.ndim, array.sizes[dim]
    names = _get_channel_names(array, dim)
    if names:
        rgb = "".join(name[:1] for name in names).lower() in ("rgb", "rgba")
        rgb = rgb and names[0].lower() in ("r", "red")
    else:
        rgb = count in (3, 4) and _normalize(dim) in _SAMPLE_DIMENSIONS
        rgb = rgb or (axis == -1 and is_typical_rgb(pixels))
    alpha = rgb and count == 4
    return pixels, Layout(axis, rgb, alpha, nodata, spacing, unit, names and names[: count - alpha])


def _normalize(name: object) -> str:
    return str(name).casefold()


def _get_channel_names(array: Any, dim: Any) -> tuple[str, ...] | None:
    """Use text coordinates, or else the band descriptions that rioxarray puts in `long_name`."""
    for names in array[dim].values.tolist(), array.attrs.get("long_name"):
        is_sequence = isinstance(names, list | tuple) and len(names) == array.sizes[dim]
        if is_sequence and all(isinstance(name, str) for name in names):
            return tuple(names)
    return None


def _get_spacing(array: Any, dims: list[Any]) -> tuple[tuple[float, ...] | None, str | None]:
    """Return the steps and the unit of the last `dims` that have evenly spaced coordinates."""
    spacing: list[float] = []
    common_unit = None
    for dim in reversed(dims[-3:]):
        if dim not in array.coords or _normalize(dim) not in _SPATIAL_DIMENSIONS:
            break
        coordinate = array.coords[dim]
        if coordinate.dtype.kind not in "iuf" or coordinate.size < 2:
            break
        steps = np.diff(coordinate.values.astype(float))
        spelling = _normalize(coordinate.attrs.get("units", ""))
        unit, factor = _UNITS.get(spelling.removesuffix("s"), (spelling or None, 1.0))
        is_even = np.ptp(steps) < _MAX_STEP_DEVIATION * abs(steps.mean())
        if not is_even or (spacing and unit != common_unit):
            break
        common_unit = unit
        spacing.insert(0, float(f"{abs(steps.mean()) * factor:.12g}"))
    if len(spacing) < 2 or (common_unit is None and set(spacing) == {1}):  # merely indices
        return None, None
    return tuple(spacing), common_unit
