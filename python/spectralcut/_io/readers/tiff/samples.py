"""Converts the samples that a TIFF file stores to the pixels that a viewer displays."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import tifffile
from numpy.typing import NDArray
from tifffile import COMPRESSION, EXTRASAMPLE, PHOTOMETRIC

from ...._image.layout import Layout
from ...geotiff import GDAL_METADATA
from ...series import find_label_axes, move_channels_last
from .images import TiffArray

_MAX_RAMP_STEP = 1 / 8  # of the full scale, between adjacent entries of a display table
_MAX_JUMP_FRACTION, _MAX_REPEAT_FRACTION = 1 / 8, 1 / 4  # of the entries of a display table
_ALPHA_SAMPLES = (EXTRASAMPLE.ASSOCALPHA, EXTRASAMPLE.UNASSALPHA)


def is_supported(page: tifffile.TiffPage) -> bool:
    """True if tifffile decodes `page` to gray, RGB, CMYK or palette samples."""
    if page.photometric == PHOTOMETRIC.YCBCR and page.compression != COMPRESSION.JPEG:
        return False
    return (
        page.photometric != PHOTOMETRIC.CIELAB and page.compression in tifffile.TIFF.DECOMPRESSORS
    )


@dataclass(frozen=True)
class SampleFormat:
    """How one array of a TIFF file is stored."""

    shape: tuple[int, ...]
    label_axes: list[int]
    dtype: np.dtype[Any] | None
    photometric: int
    bits: int
    has_alpha: bool
    is_premultiplied: bool
    unused_samples: list[int]  # indices of those that are neither color nor alpha
    palette: NDArray[Any] | None
    nodata: float | None
    as_labels: bool

    @classmethod
    def from_array(
        cls, array: TiffArray, nodata: float | None = None, as_labels: bool = False
    ) -> SampleFormat:
        page, photometric = array.keyframe, array.keyframe.photometric
        if photometric == PHOTOMETRIC.MINISWHITE and page.parent.pages.first.is_imagej:
            photometric = PHOTOMETRIC.MINISBLACK  # an inverting display table over measurements
        extra, unused = list(page.extrasamples), []
        # In a map, the samples after RGB are further bands.
        is_map = page.is_geotiff or GDAL_METADATA in page.tags
        is_color = photometric in (PHOTOMETRIC.RGB, PHOTOMETRIC.SEPARATED, PHOTOMETRIC.PALETTE)
        if is_color and not is_map and "C" not in array.axes:
            alphas = [index for index, kind in enumerate(extra) if kind in _ALPHA_SAMPLES][:1]
            unused = [index - len(extra) for index in range(len(extra)) if index not in alphas]
            extra = [extra[index] for index in alphas]
        return cls(
            array.shape,
            find_label_axes(array.axes, array.shape),
            page.dtype,
            photometric,
            bits=int(np.max(page.bitspersample)),
            has_alpha=bool(extra) and extra[-1] in _ALPHA_SAMPLES,
            is_premultiplied=extra[-1:] == [EXTRASAMPLE.ASSOCALPHA] and not is_map,
            unused_samples=unused,
            palette=_read_palette(page),
            nodata=nodata,
            as_labels=as_labels,
        )

    def convert(self, stored: NDArray[Any]) -> tuple[NDArray[Any], Layout]:
        """Convert the `stored` array, or a block of it with all its channels."""
        pixels = move_channels_last(stored, self.label_axes)
        if self.unused_samples:
            pixels = np.delete(pixels, self.unused_samples, axis=-1)
        if self.as_labels and pixels.shape[-1] == 1:
            if pixels.dtype == bool:  # black is 0, whichever value stores it
                pixels = (pixels != (self.photometric == PHOTOMETRIC.MINISWHITE)).view(np.uint8)
            return pixels[..., 0], Layout(nodata=self.nodata)
        if self.palette is not None and pixels.shape[-1] == 1 + self.has_alpha:
            return self._apply_palette(pixels, self.palette)
        pixels, white, nodata = self._scale_to_dtype(pixels)
        if self.is_premultiplied and pixels.dtype.kind in "uf":
            pixels = _divide_by_alpha(pixels, white)
        color_count = pixels.shape[-1] - self.has_alpha
        rgb = color_count == 3 and self.photometric in (PHOTOMETRIC.RGB, PHOTOMETRIC.YCBCR)
        if self.photometric == PHOTOMETRIC.MINISWHITE:
            pixels = pixels.copy()
            pixels[..., :color_count] = white - pixels[..., :color_count]
            nodata = None if nodata is None else white - nodata
        elif self.photometric == PHOTOMETRIC.SEPARATED and color_count == 4:
            colors = (white - pixels[..., :3]) * (1 - pixels[..., 3:4] / np.float32(white))
            colors = np.rint(colors) if pixels.dtype.kind == "u" else colors
            pixels, rgb = np.concatenate([colors.astype(pixels.dtype), pixels[..., 4:]], -1), True
        if pixels.shape[-1] == 1:
            return pixels[..., 0], Layout(channel_axis=None, nodata=nodata)
        return pixels, Layout(channel_axis=-1, rgb=rgb, alpha=self.has_alpha, nodata=nodata)

    def _scale_to_dtype(self, pixels: NDArray[Any]) -> tuple[NDArray[Any], int, float | None]:
        """Scale unusual bit depths to the range of the dtype. Returns pixels, white and no-data.

        Gray samples of more than 8 bits are measurements, and keep their values.
        """
        nodata = self.nodata
        if self.bits < 8 or (8 < self.bits < 16 and self.photometric == PHOTOMETRIC.RGB):
            dtype = np.dtype(np.uint8) if self.bits == 1 else pixels.dtype
            white = np.iinfo(dtype).max
            table = np.linspace(0, white, 2**self.bits).round().astype(dtype)
            nodata = None if nodata is None or nodata not in range(len(table)) else nodata
            pixels = pixels * table[1] if self.bits == 1 else table[pixels]
            return pixels, white, None if nodata is None else int(table[int(nodata)])
        return pixels, {"u": 2**self.bits - 1, "i": -1}.get(pixels.dtype.kind, 1), nodata

    def _apply_palette(
        self, pixels: NDArray[Any], palette: NDArray[Any]
    ) -> tuple[NDArray[Any], Layout]:
        indices = pixels[..., 0].view(np.uint8) if pixels.dtype == bool else pixels[..., 0]
        colors = palette[indices]
        if not self.has_alpha and self.nodata is None:
            return colors, Layout(channel_axis=-1, rgb=True)
        is_opaque = pixels[..., 1] > 0 if self.has_alpha else indices != self.nodata
        alpha = is_opaque[..., None] * colors.dtype.type(np.iinfo(colors.dtype).max)
        return np.concatenate([colors, alpha], -1), Layout(channel_axis=-1, rgb=True, alpha=True)


def _divide_by_alpha(pixels: NDArray[Any], white: int) -> NDArray[Any]:
    pixels, alpha = pixels.copy(), pixels[..., -1]
    is_translucent = (alpha > 0) & (alpha < white)
    colors = pixels[is_translucent, :-1] * (white / alpha[is_translucent, None].astype(float))
    pixels[is_translucent, :-1] = (
        colors if pixels.dtype.kind == "f" else colors.round().clip(0, white)
    )
    return pixels


def _read_palette(page: tifffile.TiffPage) -> NDArray[Any] | None:
    """Return the palette, in 8 bits if that is lossless: writers store v * 257, v * 256 or v."""
    if page.photometric != PHOTOMETRIC.PALETTE:
        return None
    if page.colormap is None:
        raise ValueError("the palette is missing")
    palette = np.ascontiguousarray(page.colormap.T)
    # The palette of a Zeiss electron micrograph is gray, with a few colors for annotations.
    if page.parent.is_sem or (page.parent.pages.first.is_imagej and _is_display_table(palette)):
        return None
    for scale in (257, 256, 1):
        if not (palette % scale).any() and palette.max() // scale <= 255:
            return (palette // scale).astype(np.uint8)
    return palette


def _is_display_table(palette: NDArray[Any]) -> bool:
    """True if `palette` is a table such as Fire or HiLo, which ImageJ saves over measurements.

    Such a table is smooth except for a few jumps. The palette of a color image or of a label image
    jumps between most of its colors, and repeats one color for its unused entries.
    """
    differences = np.abs(np.diff(palette.astype(int), axis=0)).max(axis=1)
    jump_fraction = np.mean(differences > _MAX_RAMP_STEP * palette.max())
    if not jump_fraction:
        return bool(differences.any())
    repeat_fraction = np.unique(palette, axis=0, return_counts=True)[1].max() / len(palette)
    return bool(jump_fraction <= _MAX_JUMP_FRACTION and repeat_fraction <= _MAX_REPEAT_FRACTION)
