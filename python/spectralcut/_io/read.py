"""The entry points for reading any image file, store or directory of slices."""

import math
import os
import warnings
from collections.abc import Generator
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

from .._image.alpha import composite_alpha
from .._image.convert import is_lazy
from .._image.picture import Picture
from .._image.validation import check_integer, check_path
from .axes import assign_axes, detect_channel_axis, validate_axes
from .errors import (
    MAX_PIXELS,
    check_level,
    check_pixel_count,
    has_dask,
    require_modules,
    wrap_read_errors,
)
from .paths import MASK_BAND_SUFFIX
from .reader import ReadRequest, SeriesHandle
from .registry import find_reader, split_member
from .series import ImageSeries, apply_validity_mask, resize_nearest, stack_pages
from .slices import list_slices, open_slices

#: The minimum size for lazy reading. A smaller file is read faster whole than in two passes.
STREAM_BYTES = 2**27


def read_image(
    path: str | os.PathLike[str],
    *,
    page: int | None = None,
    level: int = 0,
    axes: str | None = None,
    max_pixels: int = MAX_PIXELS,
) -> Picture:
    """Read an image file as a viewer displays it, at full bit depth, with channels last.

    The pages of a TIFF file, the frames of an animation and the slices in a directory become
    leading axes.

    Parameters
    ----------
    path
        An image file, a Zarr store, or a directory of slices.
    page
        The index of one image in a file that has several, and otherwise of one 2-D page. If it is
        None and the images cannot form one array, the first is returned with a warning.
    level
        The pyramid level to read, from 0 for the finest.
    axes
        The axes in the order in which the file stores them, such as "ZYX" or "TCYX".
    max_pixels
        The maximum number of pixels. A file that declares more is refused without decoding.

    Returns
    -------
    Picture
        The pixels. Its `layout` holds the file's channels, transparency, no-data value and pixel
        size, which the operations follow.

    Raises
    ------
    UnreadableImageError
        If the file is damaged, is not an image, or exceeds `max_pixels`.

    Examples
    --------
    >>> import pathlib, tempfile, PIL.Image
    >>> with tempfile.TemporaryDirectory() as directory:
    ...     PIL.Image.new("P", (4, 2)).save(path := pathlib.Path(directory, "palette.png"))
    ...     read_image(path).shape
    (2, 4, 3)
    """
    request = make_request(page, level, axes, max_pixels)
    return join_into_picture(read_series(Path(check_path(path)), request), path)


def make_request(page: int | None, level: int, axes: str | None, max_pixels: int) -> ReadRequest:
    """Validate the arguments of a public read function."""
    limit, level = check_integer("max_pixels", max_pixels, bits=64), validate_level(level)
    page = None if page is None else check_integer("page", page)
    return ReadRequest(limit, level, axes=validate_axes(axes), page=page)


def join_into_picture(pages: list[ImageSeries], path: object) -> Picture:
    """Stack `pages`, or take the first with a warning, and drop time and depth axes of length 1."""
    calibrations = {(each.geometry.spacing, each.geometry.unit) for each in pages}
    series, *others = stack_pages(pages)
    if others:
        message = f"the images of {path} cannot be one array; this is the first: pass page="
        warnings.warn(message, stacklevel=3)
    geometry = series.geometry
    if not others and len(calibrations) > 1:
        geometry = replace(geometry, pixel_sizes={}, unit=None, resolution=None, geo_tags=())
    dropped = [
        i for i, axis in enumerate(geometry.axes[:-2]) if axis in "TZ" and series.shape[i] == 1
    ]
    axes = "".join(axis for index, axis in enumerate(geometry.axes) if index not in dropped)
    spacing = replace(geometry, axes=axes).spacing
    layout = replace(series.layout, spacing=spacing, unit=geometry.unit if spacing else None)
    pixels = series.pixels.squeeze(tuple(dropped))
    return Picture(pixels, layout, {**vars(geometry), "shape": series.shape})


def validate_level(level: int) -> int:
    if check_integer("level", level) < 0:
        raise ValueError(f"level must not be negative, got {level}")
    return int(level)


def count_arrays_in_memory_limit(array: Any) -> int:
    """Return how many arrays of the size of `array` together stay below `STREAM_BYTES`."""
    return int((STREAM_BYTES - 1) // array.nbytes)


def read_series(path: Path, request: ReadRequest) -> list[ImageSeries]:
    """Read every series at `path` as a viewer displays it."""
    [all_series] = iterate_series_groups(path, request)
    return all_series


def iterate_series_groups(path: Path, request: ReadRequest) -> Generator[list[ImageSeries]]:
    """Yield all series as one group, or with `request.allow_paging` perhaps each as its own."""
    with wrap_read_errors(path):
        for group in _iterate_stored_groups(path, request):
            yield list(map(_composite_line_art, group))


def _composite_line_art(series: ImageSeries) -> ImageSeries:
    if not series.layout.alpha or series.geometry.geo_tags:  # a map's alpha is a validity mask
        return series
    pixels, layout = composite_alpha(series.pixels, series.layout)
    return replace(series, pixels=pixels, layout=layout)


def read_stored_series(path: Path, request: ReadRequest) -> list[ImageSeries]:
    """Like `read_series`, but line art keeps its transparent background."""
    with wrap_read_errors(path):
        [all_series] = _iterate_stored_groups(path, request)
    return all_series


def _iterate_stored_groups(path: Path, request: ReadRequest) -> Generator[list[ImageSeries]]:
    container, member = (path, "") if request.content else split_member(path)
    if (reader := find_reader(container, request.content)) is None:
        slice_request = ReadRequest(
            request.max_pixels, request.level, request.threads, as_labels=request.as_labels
        )
        read_slice = partial(read_stored_series, request=slice_request)
        handle = open_slices(request.slice_paths or list_slices(path), read_slice)
        yield _apply_axes_and_page(_read_handles([handle], request), request)
        return
    require_modules(reader.required_modules, reader.extra)
    with reader.open(container, member, request) as handles:
        if not reader.has_pyramids:
            check_level(request.level, 1)
        if request.page is not None and len(handles) > 1 and not request.axes:  # decode no other
            handles, request = [_select_page(handles, request.page)], replace(request, page=None)
        can_page = request.allow_paging and (reader.has_separate_pages or request.splits_stacks)
        is_paged = can_page and _count_pixels(handles) > min(request.max_pixels, STREAM_BYTES)
        for index, group in enumerate([[each] for each in handles] if is_paged else [handles]):
            found = reader.combine_series(_read_handles(group, request))
            if index == 0:
                found[0] = _apply_mask_band(found[0], path, request)
            yield _apply_axes_and_page(found, request)


def _apply_axes_and_page(found: list[ImageSeries], request: ReadRequest) -> list[ImageSeries]:
    if request.axes:
        found = [assign_axes(series, request.axes) for series in found]
    elif not request.as_labels:
        found = list(map(detect_channel_axis, found))
    if request.page is None:
        return found
    return [_select_page(found if len(found) > 1 else found[0].split_planes(), request.page)]


def _count_pixels(handles: list[SeriesHandle]) -> int:
    return sum(math.prod(handle.shape) for handle in handles)


def _select_page[Page](pages: list[Page], page: int) -> Page:
    if not -len(pages) <= page < len(pages):
        raise ValueError(f"page must be below {len(pages)}, got {page}")
    return pages[page]


def _read_handles(handles: list[SeriesHandle], request: ReadRequest) -> list[ImageSeries]:
    if request.allow_lazy and sum(handle.nbytes for handle in handles) >= STREAM_BYTES:
        lazy_readers = [handle.read_lazy for handle in handles if handle.read_lazy]
        if len(lazy_readers) == len(handles) and has_dask():
            return [read_lazy() for read_lazy in lazy_readers]
    shape = handles[0].shape if len(handles) == 1 else [_count_pixels(handles)]
    check_pixel_count(shape, request.max_pixels)
    return [handle.read() for handle in handles]


def _apply_mask_band(series: ImageSeries, path: Path, request: ReadRequest) -> ImageSeries:
    """Apply the mask band that GDAL stores beside the file at `path`, if there is one."""
    if not os.path.isfile(band_path := f"{path}{MASK_BAND_SUFFIX}"):
        return series
    band_request = ReadRequest(request.max_pixels, 0, request.threads, is_lazy(series.pixels))
    band = read_stored_series(Path(band_path), band_request)[0]
    valid = band.pixels if band.layout.channel_axis is None else band.pixels.min(axis=-1)
    return apply_validity_mask(series, resize_nearest(valid, series.shape[-2:]))
