"""An image with its read options, and the core's zero-copy view of it."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from .. import _core
from .convert import is_lazy, to_array
from .layout import Channel, ChannelAxis, inherit_stain, is_stain, resolve_channel, resolve_layout
from .validation import check_number, check_optional

#: The labels of a Dask or Zarr array are a Dask array.
type Labels = NDArray[np.uint8] | Any

_MAX_DENSITY, _DENSITY_EPSILON = 100, 1e-5  # in float32, the sum of these exceeds the first


class ReadOptions(NamedTuple):
    """Which pixels and channels of an image are used. Every operation takes these options."""

    mask: Any = None
    ignore: float | None = None
    channel_axis: ChannelAxis = "auto"
    channel: Channel = None


@dataclass(slots=True)
class ImageInput:
    """The input of an operation: `pixels` as the caller passed them, and how to read them."""

    pixels: Any
    options: ReadOptions = ReadOptions()  # noqa: RUF009 (immutable)
    #: If `pixels` is one block of a larger image: its offset, and that image's spatial shape.
    origin: Sequence[int] | None = None
    extent: Sequence[int] | None = None

    def to_dict(self) -> dict[str, Any]:
        """Return a pickle state that names no private class."""
        return {"pixels": self.pixels, "options": self.options._asdict()}

    @classmethod
    def from_dict(cls, state: dict[str, Any]) -> ImageInput:
        return cls(state["pixels"], ReadOptions(**state["options"]))

    def resolve_depth(self, spacing: Sequence[float] | None) -> ImageInput:
        """Decide whether three axes without a declared layout are a volume.

        A `spacing` of three entries declares depth. Otherwise a last axis of length 1 is a channel.
        """
        pixels, options = self.pixels, self.options
        if options.channel_axis != "auto" or options.channel is not None:
            return self
        pixels = pixels if is_lazy(pixels) else to_array(pixels)
        if pixels.ndim == 3 and not getattr(pixels, "layout", None):
            if spacing is not None and np.size(spacing) == 3:
                options = options._replace(channel_axis=None)
            elif pixels.shape[-1] == 1:
                options = options._replace(channel_axis=-1)
        return replace(self, pixels=pixels, options=options)

    def create_view(
        self, converts_to_luma: bool = False, selection: _core.Selection | None = None
    ) -> _core.View:
        """Return the core's view of the pixels. The arguments are those of `resolve_layout`."""
        pixels = self.pixels
        mask, ignore, channel_axis, channel = self.options
        if type(pixels) is not np.ndarray:
            pixels = to_array(pixels)
        is_default = mask is None and ignore is None and channel is None and channel_axis == "auto"
        if is_default and not selection and pixels.ndim == 2 and type(pixels) is np.ndarray:
            # This fast path matters for small images.
            swapped = not pixels.dtype.isnative
            return _core.View(pixels, swapped, 0, False, False, None, None, None, None)
        if pixels.dtype.kind not in "buif":
            got = f"an array of {pixels.dtype}" if pixels.ndim else type(self.pixels).__name__
            raise TypeError(f"image must be an array of numbers, got {got}")
        if pixels.ndim == 0:
            raise ValueError("image must have at least one axis, got a single number")
        layout = resolve_layout(pixels, channel_axis, channel, converts_to_luma, selection)
        if selection:
            channel = inherit_stain(selection, pixels, channel)
        channel, axis = resolve_channel(channel, layout), layout.channel_axis or 0
        if axis < -1:
            pixels = np.moveaxis(pixels, axis, -1)
        if mask is not None:
            mask = _broadcast_mask(mask, pixels.shape[: pixels.ndim - bool(axis)])
        invalid = getattr(pixels, "mask", None)  # detects a masked array without importing numpy.ma
        if invalid is not None and invalid.ndim:
            index = selection.channel if selection and channel is None else channel
            if axis and isinstance(index, int):
                invalid = invalid.take(index, -1, mode="wrap")  # the core checks the index
            elif axis:
                invalid = invalid.any(-1)
            mask = ~invalid if mask is None else np.logical_and(mask, ~invalid)
        ignore = check_optional(check_number, "ignore", ignore)
        is_density = channel is not None and is_stain(channel, layout)
        if is_density and ignore is None and selection:
            ignore = selection.ignore
        swapped, nodata = not pixels.dtype.isnative, (ignore, layout.nodata)
        view = _core.View(
            np.asarray(pixels), swapped, axis, layout.rgb, layout.alpha, channel, mask, *nodata
        )
        return _view_stain(view, str(channel), ignore) if is_density else view


def _view_stain(rgb: _core.View, name: str, ignore: float | None) -> _core.View:
    """Return a view of one stain's density. Fixed vectors make all blocks and images agree."""
    index = _core.STAIN_NAMES.index(name)
    density = _core.separate_stains(rgb, _core.STAIN_VECTORS, index, None, 1)
    if ignore is not None and abs(ignore) < _MAX_DENSITY:
        # The view keeps `ignore` for a fit to record, so no valid density may equal it.
        density[density == ignore] = ignore + _DENSITY_EPSILON
    return rgb.make_stain_view(density, index)


def create_label_view(labels: ArrayLike) -> _core.View:
    """Return the core's view of an array that has no channel axis."""
    return ImageInput(labels, ReadOptions(channel_axis=None)).create_view()


def check_mask(mask: Any, shape: tuple[int, ...]) -> None:
    """Check a NumPy or Dask `mask`. One that matches only the last axes applies to each slice."""
    if mask.dtype.kind not in "bui":
        raise TypeError(f"mask must be an array of booleans (True = use), got {mask.dtype}")
    if mask.ndim < min(2, len(shape)) or mask.shape != shape[-mask.ndim :]:
        raise ValueError(f"mask must have the image's shape {shape}, got {mask.shape}")


def _broadcast_mask(mask: ArrayLike, shape: tuple[int, ...]) -> NDArray[Any]:
    valid = np.asarray(mask)
    if valid.ndim > len(shape) and valid.squeeze().shape == shape:  # such as a band of length 1
        valid = valid.squeeze()
    check_mask(valid, shape)
    if valid.itemsize > 1:
        valid = valid != 0
    return valid if valid.shape == shape else np.broadcast_to(valid, shape)


def prepare_label_array(
    view: _core.View, out: NDArray[np.uint8] | None = None
) -> NDArray[np.uint8]:
    """Validate and return `out`, or allocate labels with the memory order of the image."""
    if out is None and (labels := view.allocate_contiguous_labels()) is not None:
        return labels
    shape, pixels = view.shape, view.pixels
    if out is None:
        return np.empty_like(pixels if pixels.ndim == len(shape) else pixels[..., 0], np.uint8)
    if not isinstance(out, np.ndarray) or out.dtype != np.uint8:
        raise TypeError(f"out must be a uint8 array, got {getattr(out, 'dtype', type(out))}")
    if out.shape != shape:
        raise ValueError(f"out must have the image's shape {shape}, got {out.shape}")
    if not out.flags.writeable:
        raise ValueError("out must be writable, got a read-only array")
    in_place = (out.ctypes.data, out.strides) == (pixels.ctypes.data, pixels.strides)
    for other in (None if in_place else pixels, view.mask):
        if other is not None and np.may_share_memory(out, other) and np.shares_memory(out, other):
            raise ValueError(
                "out overlaps the image or the mask: pass the image itself or a new array"
            )
    return out
