"""The colors of labels in plots, overlays and label files."""

import colorsys
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .._core import INVALID

Rgb = NDArray[np.uint8]

# Black, then Okabe and Ito's colors, which color-blind readers can distinguish.
_OKABE_ITO = [0x000000, 0xE69F00, 0x56B4E9, 0x009E73, 0xF0E442, 0x0072B2, 0xD55E00, 0xCC79A7]
_GOLDEN_ANGLE = 0.381966


def _create_palette() -> NDArray[np.uint8]:
    colors = [colorsys.hsv_to_rgb(i * _GOLDEN_ANGLE, 0.65, 255 - 45 * (i % 3)) for i in range(256)]
    palette = np.array(colors).astype(np.uint8)
    palette[: len(_OKABE_ITO)] = [list(color.to_bytes(3)) for color in _OKABE_ITO]
    palette[INVALID] = 128
    return palette


PALETTE = _create_palette()
"""256 RGB rows, one per label; `INVALID` is gray."""


OUTLINE_COLORS = np.array(
    [colorsys.hsv_to_rgb(i * _GOLDEN_ANGLE, 0.7, 255) for i in range(34)], np.uint8
)
"""Bright enough for thin lines on a gray image. Consecutive colors differ widely in hue."""

_BINARY_PALETTE = PALETTE.copy()
_BINARY_PALETTE[1] = 255


def colorize_classes(labels: NDArray[Any], class_count: int) -> Rgb:
    colors: Rgb = get_class_palette(class_count).take(labels, axis=0)
    return colors


def get_class_palette(class_count: int | None) -> Rgb:
    """Return black and white for up to two classes, as other programs expect of a mask."""
    return _BINARY_PALETTE if class_count in (1, 2) else PALETTE
