"""Strips and tiles that tifffile alone would decode to wrong pixels, without an exception."""

from collections.abc import Callable
from functools import partial
from typing import Any

import imagecodecs
import numpy as np
import tifffile
from numpy.typing import NDArray

from ...errors import JPEG_END_MARKER

SHORT_SEGMENT_MESSAGE = "the file is damaged: a strip or tile holds too few pixels"


def enable_strict_decoding(page: tifffile.TiffPage) -> None:
    """Replace the decoder of `page`, for reading it whole and as a Zarr store."""
    if "_fillvalue" in (getattr(page.decode, "__kwdefaults__", None) or ()):  # tifffile's own
        page.decode = partial(_decode_segment, page, page.decode)


class _RaisingFillValue(int):
    """tifffile tests the truth of the fill value only to pad a segment that decoded short.

    It also logs that, but logging can be disabled, and a record does not identify the file.
    """

    def __bool__(self) -> bool:
        raise ValueError(SHORT_SEGMENT_MESSAGE)


def _decode_segment(
    page: tifffile.TiffPage, decode: Callable[..., Any], data: Any, index: int, **options: Any
) -> Any:
    options["_fillvalue"] = _RaisingFillValue()
    # Hamamatsu's tiles are parts of one JPEG with one end marker.
    is_whole_jpeg = page.compression == tifffile.COMPRESSION.JPEG and page.jpegheader is None
    if data is not None and is_whole_jpeg and bytes(data).rfind(JPEG_END_MARKER) < 0:
        raise ValueError(SHORT_SEGMENT_MESSAGE)
    if data is not None and page.compression == tifffile.COMPRESSION.LERC:
        _, position, shape = decode(None, index, **options)
        if (masked := _decode_masked_lerc(page, data, shape[-1])) is not None:
            segment = np.zeros(shape, masked.dtype)
            segment[0, : masked.shape[0], : masked.shape[1]] = masked[: shape[1]]
            return segment, position, shape
    return decode(data, index, **options)


def _decode_masked_lerc(
    page: tifffile.TiffPage, data: bytes, sample_count: int
) -> NDArray[Any] | None:
    """LERC stores NaN, and an alpha of only 0 and 255, in a mask that tifffile does not request."""
    values, valid = imagecodecs.lerc_decode(data, masks=True)
    if valid is not None and valid.ndim == 3:  # with a mask for each band, bands are the first axis
        values, valid = np.moveaxis(values, 0, -1), np.moveaxis(valid, 0, -1)
    values = np.atleast_3d(values)
    if page.extrasamples and values.shape[-1] == sample_count - 1:
        is_opaque = np.ones(values.shape[:2], bool) if valid is None else valid
        return np.dstack([values, is_opaque * np.uint8(255)])
    if valid is None:
        return None
    nodata = np.nan if values.dtype.kind == "f" else page.fillvalue
    return np.where(np.atleast_3d(valid), values, values.dtype.type(nodata))
