"""Decodes strips straight into their array, for one thread of a batch.

tifffile holds the GIL for 15 µs between strips, and copies each. A strip of 8 KB, as libtiff and
OpenCV write it, takes 25 µs to decompress, so two threads would be no faster than one. libtiff
decodes a page in one call, but takes twice as long for LZW.
"""

from typing import Any

import numpy as np
import tifffile
from tifffile import COMPRESSION, PREDICTOR, TIFF

from .images import TiffArray, find_contiguous_offset
from .segments import SHORT_SEGMENT_MESSAGE

_BYTE_CODECS = (
    *(COMPRESSION.LZW, COMPRESSION.DEFLATE, COMPRESSION.ADOBE_DEFLATE),
    *(COMPRESSION.PACKBITS, COMPRESSION.ZSTD),
)
_PREDICTORS = (PREDICTOR.NONE, PREDICTOR.HORIZONTAL)
_MIN_PARALLEL_BYTES = 2**16  # tifffile's threads speed up only strips that are larger


def decode_array(
    file: tifffile.TiffFile, array: TiffArray, threads: int | None, content: bytes | None
) -> Any:
    """Return the stored samples of `array`, perhaps as a view of `content`, the bytes of `file`."""
    keyframe = array.keyframe
    if content and keyframe.parent is file and (offset := find_contiguous_offset(array)):
        stored_type = np.dtype(array.dtype).newbyteorder(file.byteorder)
        pixels = np.frombuffer(content, stored_type, array.size, offset)
        return np.require(pixels, array.dtype, ["ALIGNED"]).reshape(array.shape)
    if _has_plain_strips(keyframe) and not getattr(array, "transform", None):
        pages: list[Any] = list(array) if isinstance(array, tifffile.TiffPageSeries) else [array]
        strip_bytes = keyframe.nbytes // keyframe.imagelength * keyframe.rowsperstrip
        # A sparse page has offsets of 0, and the other files of a data set are closed.
        is_stored = all(page.parent is file and all(page.dataoffsets) for page in pages)
        is_complete = is_stored and len(pages) * keyframe.size == array.size
        if is_complete and (threads == 1 or strip_bytes < _MIN_PARALLEL_BYTES):
            return _decode_strips(pages, keyframe, strip_bytes, content).reshape(array.shape)
    return array.asarray(maxworkers=threads).reshape(array.shape)


def _has_plain_strips(page: tifffile.TiffPage) -> bool:
    """True if each strip decompresses to whole rows of whole samples, with all their channels."""
    if page.is_tiled or page.compression not in _BYTE_CODECS or page.dtype is None:
        return False
    has_whole_bytes = page.bitspersample == 8 * page.dtype.itemsize and page.fillorder == 1
    return has_whole_bytes and page.shaped[:2] == (1, 1) and page.predictor in _PREDICTORS


def _read_strips(page: Any, content: bytes | None) -> list[memoryview]:
    """Read all strips of `page` in one call. `read_segments` would copy each under the GIL."""
    extents, first = list(zip(page.dataoffsets, page.databytecounts, strict=False)), 0
    if content is None:
        page.parent.filehandle.seek(first := min(page.dataoffsets))
        content = page.parent.filehandle.read(max(map(sum, extents)) - first)
    view = memoryview(content)
    return [view[offset - first : offset - first + count] for offset, count in extents]


def _decode_strips(
    pages: list[Any], keyframe: tifffile.TiffPage, strip_bytes: int, content: bytes | None
) -> Any:
    page_bytes, decompress = keyframe.nbytes, TIFF.DECOMPRESSORS[keyframe.compression]
    # The last strip of a page may be padded to full size. The next page overwrites that padding.
    buffer = np.empty(len(pages) * page_bytes + -page_bytes % strip_bytes, np.uint8)
    for index, page in enumerate(pages):
        output = buffer.data[index * page_bytes :]
        for start, strip in zip(
            range(0, page_bytes, strip_bytes), _read_strips(page, content), strict=False
        ):
            decoded = decompress(strip, out=output[start : start + strip_bytes])
            if len(decoded) < strip_bytes and len(decoded) < page_bytes - start:
                raise ValueError(SHORT_SEGMENT_MESSAGE)
    pixels = np.ndarray((len(pages), *keyframe.shaped[-3:]), keyframe.dtype, buffer)
    if not np.dtype(keyframe.parent.byteorder + "u2").isnative:
        pixels.byteswap(inplace=True)
    return TIFF.UNPREDICTORS[keyframe.predictor](pixels, axis=-2, out=pixels)
