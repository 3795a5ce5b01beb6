"""Assigns axes to a series: those that the user names, or a channel axis that has no name."""

from dataclasses import replace
from typing import Any

import numpy as np

from .._image.layout import Layout
from .._image.validation import create_type_error
from .series import CHANNEL_AXES, ImageSeries

_AXIS_ORDER = "TZYX"
#: An unnamed last axis holds channels if it is no longer than the first limit, or no longer than
#: the second and shorter than both axes before it by the given factor.
_MAX_COLOR_CHANNELS, _MAX_UNNAMED_CHANNELS, _MIN_LENGTH_RATIO = 4, 16, 4


def validate_axes(axes: object) -> str | None:
    if axes is None:
        return None
    if not isinstance(axes, str):
        raise create_type_error("axes", "a string such as 'ZYX'", axes)
    letters = axes.upper().replace("S", "C")
    if len(set(letters)) < len(letters) or not set("YX") <= set(letters) <= set("TZCYX"):
        raise ValueError(f"axes must name Y, X and any of T, Z and C, each once, got {axes!r}")
    return letters


def detect_channel_axis(series: ImageSeries) -> ImageSeries:
    """Treat a short last axis as channels if the file does not name its axes."""
    geometry, is_gray = series.geometry, series.layout.channel_axis is None
    if not is_gray or geometry.axes[-3:-2] != "Q" or geometry.metadata_format or geometry.metadata:
        return series
    height, width, count = series.shape[-3:]
    limit = min(_MAX_UNNAMED_CHANNELS, min(height, width) // _MIN_LENGTH_RATIO)
    if count > max(_MAX_COLOR_CHANNELS, limit):
        return series
    return _apply_stored_axes(series, series.pixels, geometry.axes[:-3] + "YXC")


def assign_axes(series: ImageSeries, axes: str) -> ImageSeries:
    """Name the axes of `series` in stored order. `axes` may omit a channel axis that it has."""
    pixels, has_channels = series.pixels, series.layout.channel_axis is not None
    if has_channels and "C" not in axes and len(axes) == len(series.shape):
        return _apply_stored_axes(series, pixels, axes + "C")
    stored = np.moveaxis(pixels, -1, series.stored_channel_axis) if has_channels else pixels
    if len(axes) != stored.ndim:
        raise ValueError(f"axes={axes!r} does not match the stored shape {stored.shape}")
    is_declared_rgb = series.layout.rgb and series.geometry.axes.endswith("YX")
    if is_declared_rgb and series.stored_channel_axis == -1 and axes[-1] in "YX":
        raise ValueError(f"axes={axes!r} does not match an RGB image of shape {stored.shape}")
    return _apply_stored_axes(series, stored, axes, series.stored_channel_axis)


def _apply_stored_axes(
    series: ImageSeries, stored: Any, axes: str, channel_axis: int = -1
) -> ImageSeries:
    """`stored` has `axes`, and holds any channels of `series` along `channel_axis`."""
    layout, geometry = series.layout, series.geometry
    spatial = [index for index, axis in enumerate(axes) if axis not in CHANNEL_AXES]
    spatial.sort(key=lambda index: _AXIS_ORDER.find(axes[index]))
    pixels = stored.transpose([*spatial, *(i for i in range(len(axes)) if i not in spatial)])
    level_shapes = [list(shape) for shape in geometry.level_shapes]
    if layout.channel_axis is not None:
        for shape in level_shapes:
            shape.insert(len(axes) + channel_axis, stored.shape[channel_axis])
    if layout.channel_axis is None or axes[channel_axis] != "C":
        layout = Layout(-1 if "C" in axes else None, nodata=layout.nodata)
    if "C" in axes and pixels.shape[-1] == 1:
        pixels, layout = pixels[..., 0], Layout(nodata=layout.nodata)
    label_axes = "".join(axes[index] for index in spatial)
    if label_axes != geometry.axes or spatial != sorted(spatial):
        geometry = replace(geometry, axes=label_axes, patient_affine=None)
        if geometry.metadata_format not in ("imagej", "ome"):  # Zarr's metadata lists the old axes
            metadata_format: Any = geometry.metadata_format and "ome"
            geometry = replace(geometry, metadata_format=metadata_format, metadata={})
    shapes = tuple(tuple(shape[index] for index in spatial) for shape in level_shapes)
    stored_channel_axis = axes.index("C") - len(axes) if "C" in axes else -1
    geometry = replace(geometry, level_shapes=shapes)
    return ImageSeries(pixels, layout, geometry, series.is_lossy, stored_channel_axis)
