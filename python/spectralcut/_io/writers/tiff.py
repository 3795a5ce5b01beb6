"""TIFF label images, which keep the axes, pixel size and map position of their input."""

import io
import itertools
import math
import pickle
import re
import struct
from collections.abc import Iterable, Iterator, Sequence
from functools import lru_cache
from pathlib import Path
from typing import Any

import imagecodecs
import numpy as np
import tifffile
from numpy.typing import NDArray

from ..._chunked import count_labels
from ..geometry import MICROMETER, Geometry
from ..geotiff import GDAL_NODATA
from ..provenance import (
    Provenance,
    embed_checksum,
    embed_checksum_in_buffer,
    format_software_field,
    parse_software_field,
)
from ..readers.tiff.images import list_images
from ..readers.tiff.lazy import TILE_SIZE
from ..readers.tiff.open import open_tiff
from . import ClassCounts, LabelPage, LabelStream, Palette

_MAX_CLASSIC_BYTES = 2**32 - 2**26  # beyond this, offsets may need BigTIFF
_SLAB_PIXELS = 2**25  # the minimum that is computed at once for a streamed file
_STRIP_BYTES = 2**22  # each strip has a fixed cost, and viewers decode whole strips
_TAG_CODE_BYTES = 2  # in a directory entry, before the type, the count and the value or its offset
_TILE_ALIGNMENT = 16  # TIFF requires tile sizes to be multiples of this
_IMAGEJ_AXES = ("YX", "ZYX", "TYX", "TZYX")
_OME_AXES = re.compile("(T?Q?|QT)Z?YX")
_OME_UNITS = {MICROMETER: "µm", "meter": "m", None: "pixel"}
_PHOTOMETRIC_TAG, _MIN_IS_WHITE = 262, 0  # as in fax, which some readers take for granted
_SINGLE_STRIP_BYTES = 2**31  # a PDF can embed a page of one strip without decoding it


def write_labels(
    path: Path,
    pages: Sequence[LabelPage],
    provenance: Provenance | None,
    palette: Palette,
    invalid_label: int | None,
) -> None:
    labels, geometry = pages[0]
    # Maps and OME metadata differ from file to file, so that no header could be reused.
    is_unique = geometry.geo_tags or _choose_metadata_format([geometry], labels.dtype) == "ome"
    if len(pages) > 1 or labels.ndim > 2 or labels.nbytes > _STRIP_BYTES or is_unique:
        buffer = io.BytesIO()  # tifffile makes many small writes, and the labels compress well
        arrays = [(labels.shape, labels, geometry) for labels, geometry in pages]
        _write_arrays(buffer, arrays, labels.dtype, provenance, palette, invalid_label)
        return _write_content(path, bytearray(buffer.getbuffer()), provenance)
    colors = None if palette is None else palette.tobytes()
    key = pickle.dumps(vars(geometry))  # which holds dicts, and so is not hashable
    header, entry_offsets = _get_header(labels.shape, labels.dtype, key, colors)
    software = format_software_field(provenance).encode() + b"\0"
    [strip] = _compress_strips(labels, len(labels))
    content = bytearray().join([header, software, strip])
    entries = [
        (tifffile.DATATYPE.ASCII, len(software), len(header)),
        (tifffile.DATATYPE.LONG, 1, len(header) + len(software)),
        (tifffile.DATATYPE.LONG, 1, len(strip)),
    ]
    for offset, entry in zip(entry_offsets, entries, strict=True):
        struct.pack_into("=HII", content, offset + _TAG_CODE_BYTES, *entry)
    _write_content(path, content, provenance)


@lru_cache(maxsize=16)
def _get_header(
    shape: tuple[int, ...], dtype: np.dtype[Any], pickled_geometry: bytes, colors: bytes | None
) -> tuple[bytes, list[int]]:
    """Return the bytes before the only strip, and the offsets of the tags that differ among files.

    The images of a batch mostly share the arguments, and building the tags for each would be a
    quarter of the time that a batch holds the GIL.
    """
    palette = None if colors is None else np.frombuffer(colors, np.uint8).reshape(-1, 3)
    arrays = [(shape, np.zeros(shape, dtype), Geometry(**pickle.loads(pickled_geometry)))]
    _write_arrays(buffer := io.BytesIO(), arrays, dtype, None, palette, None)
    buffer.seek(0)
    with tifffile.TiffFile(buffer) as file:
        page = file.pages.first
        offsets = [
            page.tags[name].offset for name in ("Software", "StripOffsets", "StripByteCounts")
        ]
        return buffer.getvalue()[: page.dataoffsets[0]], offsets


def stream_labels(
    path: Path,
    streams: Sequence[LabelStream],
    dtype: np.dtype[Any],
    class_count: int,
    palette: Palette,
) -> ClassCounts:
    counts: ClassCounts = []

    def count_slabs(arrays: Iterator[Any]) -> Iterator[NDArray[Any]]:
        for labels in arrays:
            counts.append(np.zeros(class_count, np.int64))
            for slab in _compute_slabs(labels):
                counts[-1] += count_labels(slab, class_count)
                yield slab.astype(dtype, copy=False)

    arrays = [(shape, count_slabs(arrays), geometry) for shape, arrays, geometry in streams]
    _write_arrays(path, arrays, dtype, None, palette, invalid_label=class_count)
    return counts


def write_bilevel(path: Path, planes: Iterable[LabelPage], provenance: Provenance) -> None:
    """Write CCITT Group 4, as archives and OCR programs expect."""
    from PIL import Image, TiffImagePlugin

    with TiffImagePlugin.AppendingTiffWriter(buffer := io.BytesIO()) as file:
        for index, (labels, geometry) in enumerate(planes):
            Image.fromarray(labels != 0).save(
                file,
                "TIFF",
                compression="group4",
                strip_size=_SINGLE_STRIP_BYTES,
                tiffinfo={_PHOTOMETRIC_TAG: _MIN_IS_WHITE},
                software=format_software_field(None if index else provenance),
                **_make_pillow_resolution(geometry),
            )
            file.newFrame()
    _write_content(path, bytearray(buffer.getbuffer()), provenance)


def _write_content(path: Path, content: bytearray, provenance: Provenance | None) -> None:
    if provenance:
        embed_checksum_in_buffer(content)
    path.write_bytes(content)


def _make_pillow_resolution(geometry: Geometry) -> dict[str, Any]:
    if geometry.resolution is None and geometry.dpi:
        geometry = geometry.with_dpi(*geometry.dpi)
    x, y = geometry.resolution or (1, 1)  # without a unit, which means unknown
    return {"x_resolution": x, "y_resolution": y, "resolution_unit": geometry.resolution_unit}


def add_provenance(path: Path, provenance: Provenance) -> None:
    with tifffile.TiffFile(path, mode="r+") as file:
        file.pages.first.tags["Software"].overwrite(format_software_field(provenance))
    embed_checksum(path)


def read_provenance_json(path: Path) -> Any:
    with tifffile.TiffFile(path) as file:
        return parse_software_field(file.pages.first.software)


def check_decodable(path: Path) -> None:
    with open_tiff(path) as file:
        for image in list_images(file):
            image.prepare_level(0)


def _write_arrays(
    destination: Path | io.BytesIO,
    arrays: Sequence[tuple[tuple[int, ...], Any, Geometry]],
    dtype: np.dtype[Any],
    provenance: Provenance | None,
    palette: Palette,
    invalid_label: int | None,
) -> None:
    """Write each of `arrays` as a series: in strips, or in tiles if it is an iterator of slabs."""
    metadata_format = _choose_metadata_format([geometry for *_, geometry in arrays], dtype)
    is_imagej = metadata_format == "imagej"
    nbytes = sum(math.prod(shape) for shape, *_ in arrays) * dtype.itemsize
    # ImageJ has no BigTIFF; compressed labels rarely need it.
    bigtiff = nbytes > _MAX_CLASSIC_BYTES and not is_imagej
    with tifffile.TiffWriter(
        destination, bigtiff=bigtiff, imagej=is_imagej, ome=metadata_format == "ome"
    ) as file:
        for index, (shape, labels, geometry) in enumerate(arrays):
            tile, strip_rows = None, None
            if isinstance(labels, np.ndarray):
                strip_rows = min(shape[-2], math.ceil(_STRIP_BYTES / shape[-1] / dtype.itemsize))
                labels = _compress_strips(labels, strip_rows)
            else:
                tile = tuple(min(TILE_SIZE, n + -n % _TILE_ALIGNMENT) for n in shape[-2:])
                labels = _split_into_tiles(labels)
            file.write(
                labels,
                shape=shape,
                dtype=dtype,
                tile=tile,
                compression="zlib",
                compressionargs={"level": 1},
                rowsperstrip=strip_rows,
                buffersize=_SLAB_PIXELS // 4,
                software=format_software_field(None if index else provenance),
                metadata=_make_metadata(geometry, metadata_format),
                photometric="minisblack" if palette is None else "palette",
                colormap=None if palette is None else palette.T.astype(np.uint16) * 257,
                **_make_position_options(geometry, invalid_label),
            )


def _choose_metadata_format(geometries: list[Geometry], dtype: np.dtype[Any]) -> str | None:
    """Choose the input's format if it can hold the labels, or else OME to keep the pixel sizes."""
    first, *others = geometries
    # ImageJ metadata with a unit and without a slice spacing would imply a spacing of 1.
    lacks_depth = "Z" in first.axes and first.pixel_sizes and "Z" not in first.pixel_sizes
    fits_imagej = first.axes in _IMAGEJ_AXES and dtype.itemsize < 4 and not (others or lacks_depth)
    if first.metadata_format == "imagej" and fits_imagej:
        return "imagej"
    needs_ome = first.metadata_format == "ome" or any(map(_has_sizes_beyond_tags, geometries))
    fits_ome = all(_OME_AXES.fullmatch(_get_ome_axes(geometry)) for geometry in geometries)
    return "ome" if needs_ome and fits_ome else None


def _has_sizes_beyond_tags(geometry: Geometry) -> bool:
    """True if the resolution and GeoTIFF tags alone would lose a pixel size that OME can hold."""
    if not geometry.pixel_sizes or geometry.geo_tags or geometry.unit not in _OME_UNITS:
        return False
    return geometry.pixel_sizes.keys() != geometry.calibrated_resolution_lengths.keys()


def _get_ome_axes(geometry: Geometry) -> str:
    return re.sub("[^TZYX]", "Q", geometry.axes)


def _make_metadata(geometry: Geometry, metadata_format: str | None) -> dict[str, Any]:
    is_same_format = metadata_format and metadata_format == geometry.metadata_format
    inherited = geometry.metadata if is_same_format else {}
    if metadata_format != "ome":
        return {"axes": geometry.axes, **inherited}
    metadata = {"axes": _get_ome_axes(geometry), **inherited}
    for axis, size in geometry.pixel_sizes.items():
        if axis in "ZYX" and (unit := _OME_UNITS.get(geometry.unit)):
            metadata |= {f"PhysicalSize{axis}": size, f"PhysicalSize{axis}Unit": unit}
    if "T" in geometry.axes and geometry.time_step and all(geometry.time_step):
        metadata["TimeIncrement"], metadata["TimeIncrementUnit"] = geometry.time_step
    return metadata


def _make_position_options(geometry: Geometry, invalid_label: int | None) -> dict[str, Any]:
    tags = list(geometry.geo_tags)
    if tags and invalid_label is not None:
        tags.append((GDAL_NODATA, 2, 0, str(invalid_label), False))
    resolution, unit = geometry.resolution, geometry.resolution_unit
    is_default = resolution in (None, (1, 1)) and geometry.metadata_format != "imagej"
    if is_default and geometry.unit == MICROMETER:  # for programs that do not read OME
        resolution = 1e4 / geometry.pixel_sizes["X"], 1e4 / geometry.pixel_sizes["Y"]
        unit = tifffile.RESUNIT.CENTIMETER
    return {"resolution": resolution, "resolutionunit": unit, "extratags": tags}


def _compress_strips(labels: NDArray[Any], strip_rows: int) -> Iterator[bytes]:
    """On long runs, ISA-L is seven times as fast as libdeflate, which tifffile would use."""
    for index in np.ndindex(labels.shape[:-2]):
        for y in range(0, labels.shape[-2], strip_rows):
            strip = np.ascontiguousarray(labels[index][y : y + strip_rows])
            yield bytes(imagecodecs.isal_encode(strip, level=1))


def _split_into_tiles(slabs: Iterator[NDArray[Any]]) -> Iterator[NDArray[Any]]:
    for slab in slabs:
        for plane in slab.reshape(-1, *slab.shape[-2:]):
            for y in range(0, plane.shape[0], TILE_SIZE):
                for x in range(0, plane.shape[1], TILE_SIZE):
                    yield plane[y : y + TILE_SIZE, x : x + TILE_SIZE]


def _compute_slabs(labels: Any) -> Iterator[NDArray[Any]]:
    """Yield groups of whole pages, or of whole rows of tiles, in file order.

    Slabs end at block boundaries where possible: a block in two slabs is computed twice.
    """
    if isinstance(labels, np.ndarray):
        yield labels
        return
    by_pages = labels.ndim > 2 and (
        labels.chunksize[-3] > 1 or math.prod(labels.shape[-2:]) <= _SLAB_PIXELS
    )
    axis, alignment = (labels.ndim - 3, 1) if by_pages else (labels.ndim - 2, TILE_SIZE)
    length, pixels_per_index = labels.shape[axis], math.prod(labels.shape[axis + 1 :])
    ends = [0]
    for end in itertools.accumulate(labels.chunks[axis]):
        if (end - ends[-1]) * pixels_per_index >= _SLAB_PIXELS:
            ends.append(min(length, alignment * math.ceil(end / alignment)))
    for index in np.ndindex(*labels.shape[:axis]):
        for start, end in itertools.pairwise(sorted({*ends, length})):
            yield np.asarray(labels[(*index, slice(start, end))])
