"""Line art on a transparent background, whose content is in the alpha channel."""

import itertools
from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .layout import Layout

_FIRST_BAND_ROWS, _BAND_ROWS = 8, 512
#: Strokes consist largely of antialiased edge pixels, and a cut-out photograph does not.
_MIN_EDGE_FRACTION = 1 / 4


def composite_alpha(pixels: Any, layout: Layout) -> tuple[Any, Layout]:
    """Composite alpha-only line art on a contrasting background; return other images unchanged."""
    if not layout.alpha or not is_alpha_only(pixels):
        return pixels, layout
    opaque = _composite_on_background(pixels)
    if layout.rgb:
        return opaque, replace(layout, alpha=False)
    return opaque[..., 0], replace(layout, channel_axis=None, alpha=False)


def is_alpha_only(pixels: Any) -> bool:
    """Whether the last channel, alpha, holds the content and not just a validity mask."""
    if pixels.dtype.kind != "u" or pixels.dtype.itemsize > 2 or not pixels.size:
        return False
    return _has_single_color(pixels) or _has_thin_strokes(pixels)


def _composite_on_background(pixels: Any) -> Any:
    """Composite dark strokes on white and light strokes on black, and drop the alpha channel."""
    white = np.iinfo(pixels.dtype).max
    visible = (band[band[..., -1] > 0] for band in _iterate_bands(pixels))
    lightness = sum((band[:, :-1].mean(axis=1) - 2 * white / 3) @ band[:, -1] for band in visible)
    blend = partial(_blend, white if lightness < 0 else 0)
    if isinstance(pixels, np.ndarray):
        return blend(pixels)
    chunks = (*pixels.chunks[:-1], (pixels.shape[-1] - 1,))
    return pixels.rechunk({-1: -1}).map_blocks(blend, chunks=chunks, meta=pixels._meta)


def _blend(background: int, pixels: NDArray[Any]) -> NDArray[Any]:
    white = np.iinfo(pixels.dtype).max
    alpha = pixels[..., -1:].astype(np.min_scalar_type(white**2))
    blended = pixels[..., :-1] * alpha
    blended += background * (white - alpha) + white // 2
    blended //= white
    return np.asarray(blended, pixels.dtype)


def _has_single_color(pixels: Any) -> bool:
    """Whether the alpha varies and the color of the visible pixels does not."""
    white = np.iinfo(pixels.dtype).max
    low, high = np.zeros(pixels.shape[-1] - 1), np.full(pixels.shape[-1] - 1, white)
    alphas = set()
    for band in _iterate_bands(pixels):
        alphas |= {band[..., -1].min(), band[..., -1].max()}
        visible = band[band[..., -1] > 0].astype(np.int32)
        tolerance = (white - 1) // visible[:, -1:]  # editors round faint colors coarsely
        low = np.maximum(low, (visible[:, :-1] - tolerance).max(axis=0, initial=0))
        high = np.minimum(high, (visible[:, :-1] + tolerance).min(axis=0, initial=white))
        if (low > high).any():
            return False
    return len(alphas) > 1


def _has_thin_strokes(pixels: Any) -> bool:
    """Whether most pixels are transparent, and many others differ from the modal alpha."""
    visible = itertools.accumulate(
        np.count_nonzero(band[..., -1]) for band in _iterate_bands(pixels)
    )
    if any(2 * count > pixels.size // pixels.shape[-1] for count in visible):
        return False
    alpha_count = np.iinfo(pixels.dtype).max + 1
    counts = np.zeros(alpha_count - 1, int)
    for band in _iterate_bands(pixels):
        counts += np.bincount(band[..., -1].ravel(), minlength=alpha_count)[1:]
    return bool(counts.sum() - counts.max() > _MIN_EDGE_FRACTION * counts.sum())


def _iterate_bands(pixels: Any) -> Iterator[NDArray[Any]]:
    """Yield bands of rows. The first is short: it shows that most images have several colors."""
    starts = [0, *range(_FIRST_BAND_ROWS, pixels.shape[-3], _BAND_ROWS)]
    for index in np.ndindex(*pixels.shape[:-3]):
        for start, end in zip(starts, [*starts[1:], None], strict=True):
            yield np.asarray(pixels[(*index, slice(start, end))])
