"""Groups the pages of a TIFF file into images, each with its pyramid levels and masks."""

import math
from dataclasses import dataclass, field
from typing import Any

import tifffile

from ...errors import check_level
from ...paths import is_associated_image
from .open import has_sis_preview
from .segments import enable_strict_decoding

#: A page, or the pages that tifffile has found to be one array.
TiffArray = tifffile.TiffPage | tifffile.TiffPageSeries

_PER_PAGE_KINDS = ("generic", "geotiff")  # tifffile groups these pages by size, out of order
_MULTI_IMAGE_KINDS = ("shaped", "ome", "mmstack")  # in other kinds, later series are thumbnails


@dataclass
class TiffImage:
    levels: list[TiffArray]
    masks: list[TiffArray] = field(default_factory=list)
    _prepared_levels: set[int] = field(default_factory=set)

    def prepare_level(self, level: int) -> list[TiffArray]:
        """Return the array of `level`, then its mask if it has one, checked for truncation."""
        check_level(level, len(self.levels))
        size = _get_size(self.levels[level])
        arrays = [self.levels[level], *[m for m in self.masks if _get_size(m) == size][:1]]
        for array in arrays if level not in self._prepared_levels else ():
            _prepare_array(array)
        self._prepared_levels.add(level)
        return arrays


def list_images(file: tifffile.TiffFile, splits_stacks: bool = False) -> list[TiffImage]:
    """Return the images of `file`, without thumbnails and slide labels.

    With `splits_stacks`, equal pages that no metadata describes are separate images.
    """
    images: list[TiffImage] = []
    pyramids = _list_pyramids(file, splits_stacks)
    for levels in pyramids:
        page = levels[0].keyframe
        if not (page.is_mask or page.is_reduced):
            images.append(TiffImage(levels))
        elif images:
            (images[-1].masks if page.is_mask else images[-1].levels).extend(levels)
    for image in images:
        image.levels[1:] = sorted(image.levels[1:], key=_get_size, reverse=True)
    return images or [TiffImage(pyramids[0])]


def _list_pyramids(file: tifffile.TiffFile, splits_stacks: bool) -> list[list[TiffArray]]:
    """Return the arrays in file order, each with the levels that tifffile has found for it."""
    try:
        series = list(file.series)
    except RuntimeError:  # the description declares one stack, but the pages differ in size
        series = list(file.series(kind="generic"))
    if series[0].kind in _PER_PAGE_KINDS or (splits_stacks and series[0].kind == "uniform"):
        _check_imagej_page_count(file)
        if _is_unflagged_pyramid(series[0]):
            return [[_restore_imagej_axes(level) for level in each.levels] for each in series]
        pages = [page.aspage() for page in file.pages][has_sis_preview(file) :]
        return [[each.aspage()] for page in pages for each in _list_with_subifds(page)]
    local = [s for s in series if s.keyframe.parent is file] or series[:1]
    if series[0].kind == "scn":  # which starts with an overview of the whole slide
        local = local[1:] or local
    elif series[0].kind not in _MULTI_IMAGE_KINDS:
        local = local[:1]
    largest = max(map(_get_size, local))
    return [
        list(s.levels) for s in local if _get_size(s) == largest or not is_associated_image(s.name)
    ]


def _is_unflagged_pyramid(series: tifffile.TiffPageSeries) -> bool:
    """True if tifffile found levels by size alone, and they are not just smaller document pages."""
    pages = [level.keyframe for level in series.levels]
    if len(pages) < 2 or any(page.subfiletype or page.bitspersample == 1 for page in pages):
        return False
    return pages[0].is_tiled or pages[0].is_imagej or (len(pages) > 2 and len(series) == 1)


def _restore_imagej_axes(series: tifffile.TiffPageSeries) -> tifffile.TiffPageSeries:
    """Bio-Formats describes the planes of one level, and appends those of the other levels."""
    page, imagej = series.keyframe, series.keyframe.parent.imagej_metadata or {}
    shape = [imagej.get(key, 1) for key in ("frames", "slices", "channels")]
    if math.prod(shape) != len(series) or len(series) == 1:
        return series
    axes = "TZC" + page.axes
    return tifffile.TiffPageSeries(list(series), (*shape, *page.shape), page.dtype, axes)


def _list_with_subifds(page: tifffile.TiffPage) -> list[tifffile.TiffPage | tifffile.TiffFrame]:
    """SubIFDs hold levels and masks, or in a camera's raw file the image under a thumbnail."""
    return [page, *(p for p in page.pages or () if page.is_reduced or p.aspage().subfiletype)]


def find_contiguous_offset(array: TiffArray) -> int | None:
    """Return the file offset of `array` if its samples are contiguous and uncompressed."""
    if isinstance(array, tifffile.TiffPageSeries):
        return None if array.transform else array.dataoffset
    return array.dataoffsets[0] if array.is_final else None


def _get_size(array: TiffArray) -> tuple[int, int]:
    return array.keyframe.imagewidth, array.keyframe.imagelength


# tifffile only logs the faults below, and returns fewer pages or zeros for the lost ones.


def _check_imagej_page_count(file: tifffile.TiffFile) -> None:
    declared_count, page = (file.imagej_metadata or {}).get("images", 1), file.pages.first
    if declared_count <= len(file.pages):
        return
    # A page that another program extracted from a stack keeps the description. In a truncated
    # stack, a part of the next planes follows the pixels.
    data_end = page.dataoffsets[-1] + page.databytecounts[-1]
    if len(file.pages) > 1 or (page.is_final and page.offset < data_end < file.filehandle.size - 1):
        raise ValueError(f"the file is truncated: its header declares {declared_count} pages")


def _prepare_array(array: TiffArray) -> None:
    enable_strict_decoding(array.keyframe)
    pages: Any = array if isinstance(array, tifffile.TiffPageSeries) else [array]
    offset = find_contiguous_offset(array)
    array_end = offset + array.nbytes if offset else 0
    # Parsing the other pages of an ImageJ stack would take longer than reading its pixels.
    for page in [pages[0]] if offset else pages:
        if page is None:
            raise ValueError("some of the pages that the header lists are missing")
        enable_strict_decoding(page.keyframe or array.keyframe)
        segments = list(zip(page.dataoffsets, page.databytecounts, strict=False))
        lacks_segments = len(segments) < math.prod(array.keyframe.chunked)
        if lacks_segments or max(array_end, *map(sum, segments)) > page.parent.filehandle.size:
            size = " x ".join(map(str, array.shape))
            raise ValueError(f"the file is truncated: its header declares {size} pixels")
        if any(start and not count for start, count in segments):  # sparse ones start at 0
            raise ValueError("the file is damaged: a strip or tile has a byte count of 0")
