"""Opens a TIFF file so that tifffile's series match the pages that the file really has."""

import html
import os
import re
import struct
from pathlib import Path
from typing import Any
from xml.etree import ElementTree

import tifffile

from ...digest import map_file
from ...geotiff import GDAL_METADATA, GDAL_NODATA, GEO_TAGS

#: The tags that determine how a page is decoded, oriented and calibrated.
_PAGE_TAGS = frozenset(
    (254, 256, 257, 258, 259, 262, 266, 274, 277, 278, 282, 283, 284, 292, 293, 296, 317, 320)
) | {322, 323, 330, 338, 339, 530, *GEO_TAGS, GDAL_METADATA, GDAL_NODATA}
_TYPE_SIZES = {code: struct.calcsize(text) for code, text in tifffile.TIFF.DATA_FORMATS.items()}
_WITHOUT_DESCRIPTION = {"is_ome": False, "is_mmstack": False, "is_imagej": False, "is_sis": False}


def open_tiff(path: Path) -> tifffile.TiffFile:
    """Open `path`, correcting or ignoring a description that does not match its pages."""
    file = tifffile.TiffFile(path)
    try:
        _check_page_list(file)
        if options := _find_corrections(file):
            file.close()
            file = tifffile.TiffFile(path, **options)
        is_described = file.is_ome or file.is_imagej or file.is_shaped or file.is_scanimage
        if not is_described and len(file.pages) > 1 and file.is_uniform:
            file.is_uniform = _have_equal_tags(file, path)  # tifffile compares only four pages
    except BaseException:
        file.close()
        raise
    return file


def list_data_set(path: Path) -> list[str]:
    """Return the files of the multi-file OME data set that reading `path` reads, if it does."""
    with tifffile.TiffFile(path) as file:
        if len(names := _list_file_names(file)) < 2 or _isolate_file(file):
            return []
    return sorted(filter(os.path.isfile, (os.path.join(path.parent, name) for name in names)))


def _check_page_list(file: tifffile.TiffFile) -> None:
    """tifffile only logs a broken list, and returns fewer pages."""
    if not file.pages:
        raise ValueError("the file is truncated or has no pages")
    file.filehandle.seek(file.pages.next_page_offset or 0)
    offset = file.filehandle.read(file.tiff.offsetsize)
    if len(offset) < file.tiff.offsetsize or struct.unpack(file.tiff.offsetformat, offset)[0]:
        raise ValueError(f"the file is truncated after page {len(file.pages)}")


def _find_corrections(file: tifffile.TiffFile) -> dict[str, Any]:
    """Return the options to open `file` again with, if any."""
    if len(_list_file_names(file)) > 1:
        return _isolate_file(file)
    if has_sis_preview(file):
        return _WITHOUT_DESCRIPTION
    if file.is_ome:
        return _correct_ome_size(file)
    if imagej := file.imagej_metadata:
        sample_count = file.pages.first.samplesperpixel
        if imagej.get("ImageJ") == "" and imagej.get("channels", 1) % sample_count == 0:
            for key in imagej.keys() & {"images", "channels"}:  # Bio-Formats counts each sample
                imagej[key] //= sample_count
    return {}


def has_sis_preview(file: tifffile.TiffFile) -> bool:
    """True if an Olympus SIS file starts with an 8-bit rendering of the data on its next page."""
    first = file.pages.first
    if not first.is_sis or len(file.pages) < 2:
        return False
    second = file.pages[1].aspage()
    is_same_size = (first.imagelength, first.imagewidth) == (second.imagelength, second.imagewidth)
    return is_same_size and first.bitspersample == 8 < second.bitspersample


def _list_file_names(file: tifffile.TiffFile) -> set[str]:
    return set(map(html.unescape, re.findall(r'FileName="([^"]*)"', file.ome_metadata or "")))


def _isolate_file(file: tifffile.TiffFile) -> dict[str, Any]:
    """Return the options that open one file of an OME data set without the others.

    There are none for a file whose pages may be channels, which only the whole XML can identify.
    """
    xml = file.ome_metadata or ""
    root = ElementTree.fromstring(xml)
    for image in root.findall("{*}Image"):
        if {uuid.text for uuid in image.iterfind(".//{*}UUID")} != {root.get("UUID")}:
            root.remove(image)
    if root.find("{*}Image") is not None:  # some images are stored entirely in this file
        return {"omexml": ElementTree.tostring(root, "unicode"), "is_mmstack": False}
    return {} if len(file.pages) > 1 and re.search(r'SizeC="(?!1")', xml) else _WITHOUT_DESCRIPTION


def _correct_ome_size(file: tifffile.TiffFile) -> dict[str, Any]:
    """Keep the complete time points of an aborted series, or a page extracted from a stack."""
    if not any(page is None for series in file.series for page in series):
        return {}
    if len(file.pages) == 1:
        return _WITHOUT_DESCRIPTION
    root = ElementTree.fromstring(file.ome_metadata or "")
    for series, pixels in zip(file.series, root.iterfind("{*}Image/{*}Pixels"), strict=False):
        is_missing = [page is None for page in series]
        complete_count = is_missing.count(False) * series.shape[0] // len(is_missing)
        if series.axes[0] == "T" and complete_count and is_missing == sorted(is_missing):
            _truncate_time(pixels, complete_count)
    return {"omexml": ElementTree.tostring(root, "unicode"), "is_mmstack": False}


def _truncate_time(pixels: ElementTree.Element, length: int) -> None:
    pixels.set("SizeT", str(length))
    for data in pixels.findall("{*}TiffData"):
        if int(data.get("FirstT", 0)) >= length:
            pixels.remove(data)


def _have_equal_tags(file: tifffile.TiffFile, path: Path) -> bool:
    """Compare the raw `_PAGE_TAGS` of all pages, which is much faster than parsing each page."""
    tiff, offset, signatures = file.tiff, file.pages.first.offset, set()
    entry_format = tiff.byteorder + ("HHQQ" if file.is_bigtiff else "HHII")
    with map_file(path) as data:
        for _ in range(len(file.pages)):
            start = offset + tiff.tagnosize
            end = start + struct.unpack_from(tiff.tagnoformat, data, offset)[0] * tiff.tagsize
            signature = []
            for code, kind, count, value in struct.iter_unpack(entry_format, data[start:end]):
                if code in _PAGE_TAGS:
                    size = count * _TYPE_SIZES.get(kind, 1)
                    is_inline = size <= tiff.offsetsize
                    signature.append((code, value if is_inline else data[value : value + size]))
            signatures.add(tuple(signature))
            offset = struct.unpack_from(tiff.offsetformat, data, end)[0]
    return len(signatures) == 1
