"""Conversions between the types of image that callers pass."""

import os
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .alpha import composite_alpha
from .data_array import convert_data_array, is_data_array
from .layout import Layout, infer_photo_layout
from .picture import Picture

#: The default block size of lazy arrays: large enough to amortize Dask's overhead per task, and
#: small enough that each thread can hold several blocks.
BLOCK_PIXELS = 2**23
#: The default limit on the pixels that are loaded into memory from one file or lazy array.
MAX_PIXELS = 2**30


def is_lazy(image: object) -> bool:
    """Whether `image` is a Dask or Zarr array. This imports neither library."""
    return type(image).__module__.startswith(("dask.array", "zarr."))


def to_array(image: Any) -> NDArray[Any]:
    """Return `image` as an array in memory, without a copy where possible."""
    if isinstance(image, str | os.PathLike):
        got = type(image).__name__
        raise TypeError(f"image must be an array of numbers, got {got}; read_image() loads files")
    values: Any = image.data if is_data_array(image) else image
    if is_lazy(values) and values.size > MAX_PIXELS:
        raise ValueError(
            f"this operation needs the whole image in memory, and a Dask or Zarr array of shape "
            f"{values.shape} has more than {MAX_PIXELS:,} values: pass one slice at a time, or "
            "np.asarray(image) if it fits"
        )
    if is_data_array(image):
        values, layout = convert_data_array(image)
        return Picture(values, layout) if layout else values
    if not hasattr(image, "getbands"):  # detects a Pillow image without importing Pillow
        array: NDArray[Any] = np.asanyarray(image)
        return array
    pixels = np.asarray(convert_pillow_image(image))
    return Picture(*composite_alpha(pixels, infer_photo_layout(pixels)))


def convert_pillow_image(image: Any) -> Picture:
    """Return the displayed colors, where `np.asarray` would give palette indices or CMYK."""
    if image.mode == "1":
        image = image.convert("L")
    elif image.mode not in ("L", "LA", "I", "I;16", "I;16B", "I;16L", "F", "RGB", "RGBA"):
        image = image.convert("RGBA" if image.has_transparency_data else "RGB")
    pixels = np.array(image)
    return Picture(pixels, infer_photo_layout(pixels))


def expand_gray_to_rgb(pixels: Any, layout: Layout) -> tuple[Any, Layout]:
    """Repeat the channel of a gray image three times; return other images unchanged."""
    planes = pixels[..., None] if layout.channel_axis is None else pixels
    if planes.shape[layout.channel_axis or -1] - layout.alpha != 1:
        return pixels, layout
    return planes[..., [0, 0, 0, 1][: 3 + layout.alpha]], replace(
        layout, channel_axis=-1, rgb=True, channel_names=None
    )
