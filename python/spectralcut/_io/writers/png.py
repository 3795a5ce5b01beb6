"""PNG label images, previews and cutouts.

imagecodecs encodes the pixels, five times as fast as Pillow and with 16-bit color. It writes no
palette, text or resolution, so those chunks are inserted before its pixel data.
"""

import math
import struct
import zlib
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

import imagecodecs
import numpy as np
from numpy.typing import NDArray

from ..atomic import atomic_write
from ..geometry import Geometry
from ..provenance import (
    Provenance,
    embed_checksum_in_buffer,
    format_software_field,
    parse_software_field,
)
from . import LabelPage, Palette

_SIGNATURE_BYTES, _HEADER_BYTES = 8, 33  # the header is the signature and the IHDR chunk
_BIT_DEPTH_OFFSET, _COLOR_TYPE_OFFSET, _PALETTE_COLOR_TYPE = 24, 25, 3
_METERS_PER_INCH = 0.0254


def write_labels(
    path: Path, pages: Sequence[LabelPage], provenance: Provenance | None, palette: Palette, *_: Any
) -> None:
    labels, geometry = pages[0]
    if math.prod(labels.shape[:-2]) > 1 or labels.itemsize > 2:
        raise ValueError(
            f"PNG holds one plane of labels up to 65,535, got shape {labels.shape} and a maximum "
            f"of {labels.max():,}; use .tif"
        )
    _write_png(path, labels.reshape(labels.shape[-2:]), provenance, geometry.dpi, palette)


def write_bilevel(path: Path, planes: Iterable[LabelPage], provenance: Provenance) -> None:
    [(labels, geometry)] = planes
    _write_png(path, labels != 0, provenance, geometry.dpi)


def write_preview(path: Path, rgb: NDArray[np.uint8], provenance: Provenance) -> None:
    """Write an overlay, a thumbnail or a contact sheet."""
    with atomic_write(path) as temporary:
        _write_png(temporary, rgb, provenance)


def write_cutout(
    path: Path, pixels: NDArray[Any], geometry: Geometry, provenance: Provenance
) -> None:
    """Write gray or RGB `pixels` with alpha."""
    profile = geometry.icc_profile or b""
    color_space = b"RGB " if pixels.shape[-1] == 4 else b"GRAY"  # a CMYK profile is never written
    with atomic_write(path) as temporary:
        icc_profile = profile if profile[16:20] == color_space else None
        _write_png(temporary, pixels, provenance, geometry.dpi, icc_profile=icc_profile)


def _write_png(
    path: Path,
    pixels: NDArray[Any],
    provenance: Provenance | None,
    dpi: tuple[float, ...] | None = None,
    palette: Palette = None,
    icc_profile: bytes | None = None,
) -> None:
    """Boolean `pixels` are written at one bit each."""
    (height, width), is_bilevel = pixels.shape[:2], pixels.dtype == bool
    samples = np.ascontiguousarray(np.packbits(pixels, axis=1) if is_bilevel else pixels)
    # libpng's default tries five filters on each row, which takes three times as long as one.
    filters = imagecodecs.PNG.FILTER
    options: dict[str, Any] = {"filter": filters.UP}
    if pixels.ndim == 2:  # labels have long runs, which the difference of 16-bit rows keeps
        row_filter = filters.NONE if pixels.itemsize == 1 else filters.UP
        options = {"strategy": zlib.Z_RLE, "filter": row_filter}
    encoded = imagecodecs.png_encode(samples, level=1, **options)
    bit_depth = 1 if is_bilevel else encoded[_BIT_DEPTH_OFFSET]
    color_type = encoded[_COLOR_TYPE_OFFSET] if palette is None else _PALETTE_COLOR_TYPE
    data = bytearray(encoded[:_SIGNATURE_BYTES])
    data += _encode_chunk(b"IHDR", struct.pack(">IIBB3x", width, height, bit_depth, color_type))
    data += _encode_chunk(b"tEXt", b"Software\0" + format_software_field(provenance).encode())
    crc_offset = len(data) - 4
    if dpi:
        dots = (round(each / _METERS_PER_INCH) for each in dpi)
        data += _encode_chunk(b"pHYs", struct.pack(">IIB", *dots, 1))
    if icc_profile:
        data += _encode_chunk(b"iCCP", b"ICC\0\0" + zlib.compress(icc_profile))
    if palette is not None:
        data += _encode_chunk(b"PLTE", palette.tobytes())
    data += encoded[_HEADER_BYTES:]
    if provenance:  # the checksum changes the text chunk, and so its CRC
        embed_checksum_in_buffer(data)
        struct.pack_into(">I", data, crc_offset, zlib.crc32(data[_HEADER_BYTES + 4 : crc_offset]))
    path.write_bytes(data)


def _encode_chunk(name: bytes, content: bytes) -> bytes:
    return len(content).to_bytes(4) + name + content + zlib.crc32(name + content).to_bytes(4)


def read_provenance_json(path: Path) -> Any:
    from PIL.PngImagePlugin import PngImageFile

    with PngImageFile(path) as image:
        return parse_software_field(str(image.info.get("Software", "")))


def check_decodable(path: Path) -> None:
    from PIL.PngImagePlugin import PngImageFile

    with PngImageFile(path) as image:
        image.verify()
