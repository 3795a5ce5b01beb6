"""Image files as masks."""

from pathlib import Path
from typing import Any

import numpy as np

from .._core import INVALID
from .._image.alpha import is_alpha_only
from .._image.convert import is_lazy
from .outputs import read_provenance
from .read import read_stored_series
from .reader import ReadRequest
from .series import ImageSeries, resize_nearest

_MAX_RINGING, _MIN_FOREGROUND = 1 / 16, 1 / 4  # fractions of the brightest value
_BLOCK_SIZE = 8


def read_masks(path: Path, max_pixels: int) -> list[Any]:
    """Return one boolean array for each series of the file at `path`."""
    provenance = read_provenance(path)
    request = ReadRequest(max_pixels, allow_lazy=True, as_labels=provenance is not None)
    has_classes = provenance is not None and provenance.has_classes
    return [_convert_to_mask(series, has_classes) for series in read_stored_series(path, request)]


def _convert_to_mask(series: ImageSeries, has_classes: bool) -> Any:
    """Return True where `series` is not black, transparent, no-data or the invalid class."""
    colors, alpha = series.split_alpha()
    is_set = (colors != 0) & ~np.isnan(colors)
    if series.is_lossy:
        white = np.asarray(colors.max())
        if (is_set & (colors < white * _MAX_RINGING)).any():  # compression rings at every edge
            is_set = colors > _find_darkest_foreground(colors.max(axis=-1), white) / 2
    if series.layout.nodata is not None:
        is_set = is_set & (colors != series.layout.nodata)
    mask = is_set.any(axis=-1)
    if alpha is not None:
        is_line_art = not series.geometry.geo_tags and is_alpha_only(series.pixels)  # even in black
        return (mask | is_line_art) & (alpha != 0)
    return mask & (series.pixels != INVALID) if has_classes and colors.shape[-1] == 1 else mask


def _find_darkest_foreground(values: Any, white: Any) -> Any:
    """Return the lowest value of a bright, uniform block, which ringing and edges cannot form."""
    rows, columns = (length // _BLOCK_SIZE for length in values.shape[-2:])
    if not rows or not columns:
        return white
    cropped = values[..., : rows * _BLOCK_SIZE, : columns * _BLOCK_SIZE]
    blocks = cropped.reshape(-1, _BLOCK_SIZE, columns, _BLOCK_SIZE)
    low, high = blocks.min(axis=(1, 3)), blocks.max(axis=(1, 3))
    is_foreground = (low > white * _MIN_FOREGROUND) & (high - low <= white * _MAX_RINGING)
    return np.asarray(np.where(is_foreground, high, white).min())


def resize_mask_to_level(mask: Any, series: ImageSeries) -> Any:
    """Resize a `mask` that has the shape of a pyramid level to `series`; return others as given."""
    ndim, (height, width) = np.ndim(mask), (1, *series.shape)[-2:]
    bar_rows = series.geometry.data_bar_rows
    if bar_rows and np.shape(mask)[-2:] == (height + bar_rows, width):  # drawn on the whole file
        return np.asarray(mask)[..., :height, :]
    if ndim < 2 or np.shape(mask) not in [shape[-ndim:] for shape in series.geometry.level_shapes]:
        return mask
    if is_lazy(series.pixels) or is_lazy(mask):
        import dask.array as da

        return resize_nearest(da.asarray(mask), series.shape[-ndim:])
    return resize_nearest(np.asarray(mask), series.shape[-ndim:])
