"""The decoded array that every reader returns, and the transformations that readers share."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from .._image.convert import expand_gray_to_rgb
from .._image.layout import Layout
from .geometry import INDEPENDENT_AXES, Geometry

#: The letters of channel axes: separate channels, and the samples of one pixel.
CHANNEL_AXES = "CS"

# EXIF and TIFF orientation -> (swap rows and columns, then flip the rows, then flip the columns)
_ORIENTATIONS = {
    2: (False, False, True),
    3: (False, True, True),
    4: (False, True, False),
    5: (True, False, False),
    6: (True, False, True),
    7: (True, True, True),
    8: (True, True, False),
}


@dataclass(frozen=True)
class ImageSeries:
    """One array of a file, with channels last. Images that do not stack are separate series."""

    pixels: Any  # a NumPy array, or a Dask array if the file is read lazily
    layout: Layout
    geometry: Geometry = field(default_factory=Geometry)
    is_lossy: bool = False  # the compression may have changed the values
    stored_channel_axis: int = -1  # where the file stores the channels, which `axes=` refers to

    @property
    def shape(self) -> tuple[int, ...]:
        """The shape without the channel axis, which is the shape of the labels."""
        return tuple(self.pixels.shape[: len(self.geometry.axes)])

    def split_planes(self) -> list[ImageSeries]:
        old = self.geometry
        geometry = replace(old, axes=old.axes[-2:], patient_affine=None)
        if old.metadata_format in (None, "ome-zarr"):  # Zarr's metadata lists all axes
            geometry = replace(geometry, metadata_format=None, metadata={})
        indices = np.ndindex(*self.shape[:-2])
        return [replace(self, pixels=self.pixels[index], geometry=geometry) for index in indices]

    def split_alpha(self) -> tuple[Any, Any]:
        """Return the colors, always with a channel axis, and the alpha plane or None."""
        pixels = self.pixels[..., None] if self.layout.channel_axis is None else self.pixels
        return (pixels[..., :-1], pixels[..., -1]) if self.layout.alpha else (pixels, None)


def order_time_first(axes: str, indices: Sequence[int]) -> list[int]:
    """Sort `indices` into `axes` so that each time point or position is one subarray."""
    return sorted(indices, key=lambda i: len(indices) > 2 and axes[i] not in INDEPENDENT_AXES)


def find_label_axes(axes: str, shape: Sequence[int]) -> list[int]:
    """Return the indices of the stored axes that labels have: no channels, none of length 1."""
    indices = [
        index
        for index, (axis, length) in enumerate(zip(axes, shape, strict=True))
        if axis in "YX" or (axis not in CHANNEL_AXES and length > 1)
    ]
    return order_time_first(axes, indices)


def move_channels_last(stored: Any, label_axes: Sequence[int]) -> Any:
    """Put `label_axes` first, and merge all other axes into one channel axis."""
    order = [*label_axes, *(axis for axis in range(stored.ndim) if axis not in label_axes)]
    pixels = stored if order == sorted(order) else stored.transpose(order)
    return pixels.reshape(*pixels.shape[: len(label_axes)], -1)


def find_stored_channel_axis(axes: str, shape: Sequence[int]) -> int:
    """Return the negative index of the channels among the stored axes that are longer than 1."""
    letters = [axis for axis, length in zip(axes, shape, strict=True) if length > 1 or axis in "YX"]
    return max((i - len(letters) for i, a in enumerate(letters) if a in CHANNEL_AXES), default=-1)


def name_channels(series: ImageSeries, names: Sequence[Any]) -> ImageSeries:
    """Set `names` as the channel names, if there is a string for each channel but alpha."""
    layout = series.layout
    if layout.channel_axis is None or len(names) != series.pixels.shape[-1] - layout.alpha:
        return series
    if not all(isinstance(name, str) and name for name in names):
        return series
    return replace(series, layout=replace(layout, channel_names=tuple(map(str, names))))


def rescale_values(series: ImageSeries, scale: Any, offset: Any) -> ImageSeries:
    """Return `series * scale + offset`, where each is a number or has an entry for each channel.

    An integer offset alone keeps the pixels integers. Otherwise no-data pixels become NaN.
    """
    pixels, layout = series.pixels, series.layout
    if np.all(np.equal(scale, 1)):
        if not np.any(offset):
            return series
        shift = int(np.max(offset))
        if pixels.dtype.kind in "iu" and pixels.itemsize <= 2 and np.all(np.equal(offset, shift)):
            low, high = np.iinfo(pixels.dtype).min + shift, np.iinfo(pixels.dtype).max + shift
            dtype = np.min_scalar_type(min(low, -high - 1))  # the smallest signed type for both
            shifted = pixels.astype(dtype) + np.array(shift).astype(dtype)  # overflows cancel
            nodata = None if layout.nodata is None else layout.nodata + shift
            return replace(series, pixels=shifted, layout=replace(layout, nodata=nodata))
    dtype = np.result_type(pixels.dtype, np.float32)
    scaled = (pixels * np.asarray(scale, np.float64) + offset).astype(dtype)
    if layout.nodata is not None:
        scaled = np.where(pixels == layout.nodata, dtype.type(np.nan), scaled)
    return replace(series, pixels=scaled, layout=replace(layout, nodata=None))


def apply_orientation(series: ImageSeries, orientation: int) -> ImageSeries:
    """Apply an EXIF or TIFF `orientation`, as viewers do."""
    if orientation not in _ORIENTATIONS:
        return series
    swap, flip_rows, flip_columns = _ORIENTATIONS[orientation]
    pixels, geometry = series.pixels, series.geometry
    y, x = len(geometry.axes) - 2, len(geometry.axes) - 1
    if swap:
        pixels, swapped = pixels.swapaxes(y, x), {"X": "Y", "Y": "X"}
        geometry = replace(
            geometry,
            pixel_sizes={swapped.get(a, a): size for a, size in geometry.pixel_sizes.items()},
            level_shapes=tuple((*s[:-2], s[-1], s[-2]) for s in geometry.level_shapes),
            resolution=geometry.resolution and geometry.resolution[::-1],
        )
    if flip_rows:
        pixels = np.flip(pixels, y)
    if flip_columns:
        pixels = np.flip(pixels, x)
    return replace(series, pixels=pixels, geometry=geometry)


def resize_nearest(mask: Any, shape: Sequence[int]) -> Any:
    """Resample the last axes of a NumPy or Dask array to `shape` by nearest neighbors."""
    for axis, length in enumerate(shape, mask.ndim - len(shape)):
        if mask.shape[axis] != length:
            nearest = (2 * np.arange(length) + 1) * mask.shape[axis] // (2 * length)
            mask = np.take(mask, nearest, axis)
    return mask


def apply_validity_mask(series: ImageSeries, valid: Any) -> ImageSeries:
    """Return `series` with an alpha channel that is zero where `valid` is zero."""
    colors, alpha = series.split_alpha()
    if alpha is None:
        alpha = colors.dtype.type(np.iinfo(colors.dtype).max if colors.dtype.kind in "iu" else 1)
    alpha = np.broadcast_to(((valid != 0) * alpha)[..., None], (*series.shape, 1))
    layout = replace(series.layout, channel_axis=-1, alpha=True)
    return replace(series, pixels=np.concatenate([colors, alpha], -1), layout=layout)


def stack_geometry(geometry: Geometry, axis: str, length: int) -> Geometry:
    """Return the geometry of `length` planes with `geometry`, stacked along `axis`."""
    level_shapes = tuple((length, *shape) for shape in geometry.level_shapes)
    return replace(geometry, axes=f"{axis}YX", level_shapes=level_shapes, patient_affine=None)


def stack_pages(pages: list[ImageSeries], axis: str = "I") -> list[ImageSeries]:
    """Join 2-D `pages` of one size into one series, or return them unchanged if they differ."""
    first = pages[0]
    if len(pages) == 1 or any(len(p.shape) != 2 or p.shape != first.shape for p in pages):
        return pages
    stack = replace(first, geometry=stack_geometry(first.geometry, axis, len(pages)))
    # Layouts are compared as text, in which a no-data value of NaN equals itself.
    if len({(p.pixels.shape, p.pixels.dtype, repr(p.layout)) for p in pages}) == 1:
        return [replace(stack, pixels=np.stack([p.pixels for p in pages]))]
    if not all(map(_can_promote, pages)):
        return pages
    dtype = np.result_type(*(p.pixels.dtype for p in pages))
    rgb, alpha = any(p.layout.rgb for p in pages), any(p.layout.alpha for p in pages)
    layout = Layout(channel_axis=-1 if rgb or alpha else None, rgb=rgb, alpha=alpha)
    pixels = np.stack([_promote_page(p, layout, dtype) for p in pages])
    return [replace(stack, pixels=pixels, layout=layout)]


def _can_promote(page: ImageSeries) -> bool:
    """True for 8-bit and 16-bit gray or RGB pages without a no-data value."""
    is_unsigned = page.pixels.dtype in (np.uint8, np.uint16) and page.layout.nodata is None
    return is_unsigned and page.split_alpha()[0].shape[-1] == (3 if page.layout.rgb else 1)


def _promote_page(page: ImageSeries, layout: Layout, dtype: np.dtype[Any]) -> Any:
    """Convert the pixels of `page` to the color mode of `layout` and the bit depth of `dtype`."""
    white = np.iinfo(dtype).max
    pixels = np.atleast_3d(page.pixels).astype(dtype) * (white // np.iinfo(page.pixels.dtype).max)
    if layout.rgb:
        pixels = expand_gray_to_rgb(pixels, replace(page.layout, channel_axis=-1))[0]
    if layout.alpha and not page.layout.alpha:
        pixels = np.concatenate([pixels, np.full_like(pixels[..., :1], white)], -1)
    return pixels[..., 0] if layout.channel_axis is None else pixels
