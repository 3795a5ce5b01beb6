"""`separate_stains`: the optical density of each stain in a brightfield image."""

import math
from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from typing import Any, Literal

import numpy as np
from numpy.typing import ArrayLike

from .. import _core
from .._chunked import open_chunked
from .._image.convert import is_lazy, to_array
from .._image.input import ImageInput, ReadOptions
from .._image.layout import ChannelAxis, Layout, resolve_layout
from .._image.picture import Picture
from .._image.validation import check_number, check_optional, check_real_array, check_thread_count

#: The indices into `_core.STAIN_NAMES` for each name of a combination.
_COMBINATIONS = {"he": (0, 1), "hdab": (0, 2), "hed": (0, 1, 2)}
_SAMPLE_PIXELS = 2**18


def separate_stains(
    rgb: ArrayLike,
    stains: Literal["auto", "he", "hdab", "hed"] | ArrayLike = "auto",
    *,
    white: float | None = None,
    channel_axis: ChannelAxis = "auto",
    threads: int | None = None,
) -> Picture | Any:
    """Unmix a brightfield image into the base-10 optical density of each stain.

    Parameters
    ----------
    rgb
        An RGB image or volume of any numeric type; also a Dask or Zarr array.
    stains
        "he", "hdab" or "hed" for the standard vectors of hematoxylin, eosin and DAB. "auto"
        estimates hematoxylin and one other stain from the image. Otherwise two or three rows, each
        with a stain's optical density in red, green and blue.
    white
        The value of an unstained pixel: by default 65535 for uint16, 255 for other integers, and 1
        for floats.
    channel_axis
        The axis of red, green and blue.
    threads
        The maximum thread count; by default `default_threads()`.

    Returns
    -------
    Picture
        float32, with a named channel for each stain on the last axis, NaN at invalid pixels, and
        the spacing and position of `rgb`. For a lazy `rgb` it is a Dask array.

    Examples
    --------
    >>> densities = separate_stains(np.array([[[57, 51, 131], [255, 255, 255]]], np.uint8), "he")
    >>> densities.layout.channel_names, densities[0, :, 0].round(2).tolist()
    (('hematoxylin', 'eosin'), [1.0, 0.0])
    """
    pixels: Any = rgb if is_lazy(rgb) else to_array(rgb)
    layout = resolve_layout(pixels, channel_axis, "luma")
    if not layout.rgb:
        raise ValueError(f"rgb must have red, green and blue channels, got shape {pixels.shape}")
    image = ImageInput(pixels, ReadOptions(channel_axis=layout))
    white = check_optional(check_number, "white", white)
    vectors, names = _resolve_stains(stains, pixels, layout, white, threads)
    separate = partial(_separate, vectors, white)
    if is_lazy(pixels):
        # Invalid arguments must fail now, not in the middle of a computation.
        separate(ImageInput(np.zeros((1, 1, 3), np.uint8)))
        return open_chunked(image).map_blocks(separate, feature_count=len(vectors))
    result_layout = Layout(-1, spacing=layout.spacing, unit=layout.unit, channel_names=names)
    geometry = pixels.geometry if isinstance(pixels, Picture) else None
    return Picture(separate(image, threads), result_layout, geometry)


def _separate(vectors: Any, white: float | None, image: ImageInput, threads: int | None = 1) -> Any:
    return _core.separate_stains(
        image.create_view(), vectors, None, white, check_thread_count(threads)
    )


def _resolve_stains(
    stains: Any, pixels: Any, layout: Layout, white: float | None, threads: int | None
) -> tuple[Sequence[Any], tuple[str, ...]]:
    """Return the vectors and the channel names that the argument `stains` stands for."""
    if not isinstance(stains, str):
        rows = check_real_array("stains", stains)
        if rows.ndim != 2 or rows.shape[1] != 3:
            raise ValueError(f"stains must have shape (2, 3) or (3, 3), got {rows.shape}")
        return rows.astype(float).tolist(), tuple(f"stain-{i}" for i in range(len(rows)))
    if stains == "auto":
        view = _sample_pixels(pixels, layout).create_view()
        vectors, second = _core.estimate_stains(view, white, check_thread_count(threads))
        return vectors, (_core.STAIN_NAMES[0], _core.STAIN_NAMES[second])
    if stains not in _COMBINATIONS:
        raise ValueError(f"stains must be 'auto', 'he', 'hdab', 'hed' or vectors, got {stains!r}")
    indices = _COMBINATIONS[stains]
    return [_core.STAIN_VECTORS[i] for i in indices], tuple(_core.STAIN_NAMES[i] for i in indices)


def _sample_pixels(pixels: Any, layout: Layout) -> ImageInput:
    """Return the same grid of pixels in memory, whether or not `pixels` is lazy."""
    if is_lazy(pixels):
        from .._chunked.arrays import to_dask_array

        pixels = to_dask_array(pixels)
    pixels = np.moveaxis(pixels, layout.channel_axis or -1, -1)
    shape, stride = pixels.shape[:-1], 1
    while math.prod(math.ceil(length / stride) for length in shape) > _SAMPLE_PIXELS:
        stride += 1 + stride // 8
    sample = pixels[(slice(None, None, stride),) * len(shape)]
    options = ReadOptions(channel_axis=replace(layout, channel_axis=-1))
    return ImageInput(sample.compute() if is_lazy(sample) else sample, options)
