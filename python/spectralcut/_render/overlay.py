"""Overlays of labels on their image, rendered without Matplotlib."""

import math
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .._core import INVALID
from .._image.label_kind import LabelKind
from .._image.layout import Layout
from .palette import OUTLINE_COLORS, PALETTE, Rgb

#: Larger images are subsampled to this edge length: an overlay is for viewing, not measuring.
MAX_PREVIEW_SIZE = 4096
_TINT_OPACITY = 0.55
_FOREGROUND_COLOR = (255, 60, 0)
_BORDER_COLOR = (255, 230, 0)
_PIXELS_PER_LINE_WIDTH = 600  # lines widen with the image, to survive downscaling
_CLIPPED_PERCENT = 0.1  # so that hot pixels do not darken an image of high bit depth
_SAMPLE_SIZE = 2**17  # at least this many values give the percentiles


def get_preview_index(shape: tuple[int, ...], max_size: int = MAX_PREVIEW_SIZE) -> tuple[Any, ...]:
    """Return the index of the middle plane of an array of `shape`, subsampled to `max_size`."""
    stride = math.ceil(max(shape[-2:]) / max_size)
    plane = (slice(None, None, stride),) * len(shape[-2:])
    return (*(n // 2 for n in shape[:-2]), *((None,) if len(shape) == 1 else ()), *plane)


def render_rgb8(
    plane: NDArray[Any], layout: Layout, channel: int | str | None, valid: NDArray[np.bool_]
) -> Rgb:
    """Convert a channels-last `plane` to 8-bit RGB, stretching other types over `valid`."""
    pixels = np.atleast_3d(plane)
    pixels = pixels[..., :-1] if layout.alpha else pixels
    if isinstance(channel, str) and channel in (names := layout.channel_names or ()):
        channel = names.index(channel)
    if isinstance(channel, int | np.integer) and layout.channel_axis is not None:
        pixels = pixels[..., [channel]]
    pixels = pixels[..., [0, 1, 0]] if pixels.shape[-1] == 2 else pixels[..., :3]
    if pixels.dtype != np.uint8:
        pixels = _stretch_contrast(pixels, valid[..., None])
    return np.dstack([pixels] * (3 // pixels.shape[-1]))


def _stretch_contrast(values: NDArray[Any], valid: NDArray[np.bool_]) -> NDArray[np.uint8]:
    valid = np.isfinite(values) & valid
    if not valid.any():
        return np.zeros(values.shape, np.uint8)
    stride = 6 * (np.count_nonzero(valid) // (6 * _SAMPLE_SIZE)) + 1  # visits each of 3 channels
    sample = values[valid][::stride].astype(np.float64)
    low, high = np.percentile(sample, [_CLIPPED_PERCENT, 100 - _CLIPPED_PERCENT])
    scaled = values.clip(low, high, dtype=np.float64)
    scaled[~valid] = low
    scaled -= low
    scaled *= 255 / (high - low or 1)
    return np.asarray(np.rint(scaled, out=scaled), np.uint8)


def draw_overlay(kind: LabelKind, image: Rgb, labels: NDArray[Any], class_count: int) -> Rgb:
    """Draw `labels` over `image` in the style that suits their `kind`."""
    if kind.has_classes:
        return tint_classes(image, labels, class_count)
    return (outline_regions if kind is LabelKind.REGIONS else outline_objects)(image, labels)


def tint_classes(image: Rgb, labels: NDArray[Any], class_count: int) -> Rgb:
    """Convert `image` to gray, and tint every class but 0 with its color.

    Of two classes the smaller is tinted, whether it is dark ink or bright cells.
    """
    untinted_label, colors = 0, PALETTE
    if class_count == 2:
        untinted_label = int(np.count_nonzero(labels == 1) > np.count_nonzero(labels == 0))
        colors = np.broadcast_to(_FOREGROUND_COLOR, PALETTE.shape)
    intensities = np.arange(256)[:, None]
    blends = intensities * (1 - _TINT_OPACITY) + colors[:, None] * _TINT_OPACITY
    table = blends.astype(np.uint8)  # indexed by label and gray value
    table[untinted_label], table[INVALID] = intensities, PALETTE[INVALID]
    from PIL import Image  # slow to import, and a batch of TIFF files does not need it

    gray = np.asarray(Image.fromarray(image).convert("L"))
    tinted: Rgb = table.reshape(-1, 3).take(labels.astype(np.uint16) << 8 | gray, axis=0)
    return tinted


def outline_regions(image: Rgb, labels: NDArray[Any]) -> Rgb:
    """Return `image` with a line along every border between labels."""
    border = np.zeros(labels.shape, bool)
    for width in range(1, 2 + max(labels.shape) // _PIXELS_PER_LINE_WIDTH):
        border[width:] |= labels[width:] != labels[:-width]
        border[:, width:] |= labels[:, width:] != labels[:, :-width]
    outlined = image.copy()
    outlined[labels == 0] = PALETTE[INVALID]
    outlined[border] = _BORDER_COLOR
    return outlined


def outline_objects(image: Rgb, labels: NDArray[Any]) -> Rgb:
    """Outline each object in a different color, which reveals wrong and missed splits."""
    outline = np.zeros(labels.shape, bool)
    for width in range(1, 2 + max(labels.shape) // (2 * _PIXELS_PER_LINE_WIDTH)):
        for is_outline, values in ((outline, labels), (outline.T, labels.T)):
            differs = values[width:] != values[:-width]
            is_outline[width:] |= differs
            is_outline[:-width] |= differs
    outline &= labels != 0
    outlined = image.copy()
    outlined[outline] = OUTLINE_COLORS[labels[outline] % len(OUTLINE_COLORS)]
    return outlined


def draw_on_checkerboard(image: Rgb, mask: NDArray[np.bool_]) -> Rgb:
    """Show the pixels outside `mask` as transparent, the way image editors do."""
    rows, columns = np.ogrid[: mask.shape[0], : mask.shape[1]]
    square_size = 1 + max(mask.shape) // 40
    checkerboard = np.where((rows // square_size + columns // square_size) % 2, 205, 245).astype(
        np.uint8
    )
    return np.where(mask[..., None], image, checkerboard[..., None])
