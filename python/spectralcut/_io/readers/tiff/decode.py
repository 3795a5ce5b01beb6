"""Decodes the images of a TIFF file into series, with the axes that its metadata gives."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import tifffile
from tifffile import COMPRESSION

from ...._image.layout import Layout
from ...errors import check_level, check_pixel_count
from ...geotiff import downsample_with_geo_tags
from ...reader import ReadRequest, SeriesHandle
from ...series import (
    ImageSeries,
    apply_orientation,
    apply_validity_mask,
    find_label_axes,
    find_stored_channel_axis,
    name_channels,
    rescale_values,
)
from .images import TiffArray, TiffImage, list_images
from .lazy import ZarrViews, open_dask_array
from .metadata import count_data_bar_rows, read_geometry
from .open import open_tiff
from .samples import SampleFormat, is_supported
from .strips import decode_array
from .values import read_channel_names, read_nodata, read_value_scale

#: Returns the displayed pixels of an array. The integer is 0 for an image and 1 for its mask.
type _Decoder = Callable[[TiffArray, SampleFormat, int], tuple[Any, Layout]]


@contextmanager
def open_handles(path: Path, request: ReadRequest) -> Iterator[list[SeriesHandle]]:
    views = ZarrViews(path.absolute(), request.level)

    def decode(array: TiffArray, samples: SampleFormat, _: int) -> tuple[Any, Layout]:
        return samples.convert(decode_array(file, array, request.threads, request.content))

    def decode_lazily(
        image_index: int, array: TiffArray, samples: SampleFormat, array_index: int
    ) -> tuple[Any, Layout]:
        check_pixel_count(array.keyframe.chunks[:2], request.max_pixels)
        return open_dask_array(views, (image_index, array_index), samples, array.keyframe)

    with open_tiff(path) as file:
        images = list_images(file, request.splits_stacks)
        handles = []
        for index, image in enumerate(images):
            array = image.prepare_level(request.level)[0]
            if not is_supported(array.keyframe):
                check_level(request.level, 1)
                pages = list(array) if isinstance(array, tifffile.TiffPageSeries) else [array]
                size = array.keyframe.imagelength, array.keyframe.imagewidth
                read_page = partial(_read_with_pillow, file, path, array)
                handles += [SeriesHandle(size, partial(read_page, page)) for page in pages]
                continue
            shape = tuple(n for axis, n in zip(array.axes, array.shape, strict=True) if axis != "S")
            read = partial(_read_series, file, image, request)
            is_local = array.keyframe.parent is file
            read_lazy = partial(read, partial(decode_lazily, index)) if is_local else None
            handles.append(SeriesHandle(shape, partial(read, decode), read_lazy, array.nbytes))
        yield handles


def _read_with_pillow(
    file: tifffile.TiffFile, path: Path, array: TiffArray, page: Any
) -> ImageSeries:
    """Decode one `page` of `array` with Pillow, which converts Lab and uncompressed YCbCr."""
    from PIL.TiffImagePlugin import TiffImageFile

    from ..pillow.decode import read_frame

    with TiffImageFile(path) as image:
        image.seek(page.index)
        return replace(read_frame(image), geometry=read_geometry(file, array, "YX"))


def _read_series(
    file: tifffile.TiffFile, image: TiffImage, request: ReadRequest, decode: _Decoder
) -> ImageSeries:
    base, (array, *masks) = image.levels[0], image.prepare_level(request.level)
    page, base_page = array.keyframe, base.keyframe
    samples = SampleFormat.from_array(array, read_nodata(base_page), request.as_labels)
    geometry = read_geometry(file, base, "".join(array.axes[i] for i in samples.label_axes))
    if page is not base_page:
        factors = base_page.imagewidth / page.imagewidth, base_page.imagelength / page.imagelength
        geometry = downsample_with_geo_tags(geometry, *factors)
    geometry = replace(geometry, level_shapes=tuple(map(_get_label_shape, image.levels)))
    is_lossy = page.compression in tifffile.TIFF.IMAGE_COMPRESSIONS - {COMPRESSION.PNG}
    channel_axis = find_stored_channel_axis(array.axes, array.shape)
    series = ImageSeries(*decode(array, samples, 0), geometry, is_lossy, channel_axis)
    if samples.palette is None:
        if scale_and_offset := read_value_scale(file, base_page):
            series = rescale_values(series, *scale_and_offset)
        series = name_channels(series, read_channel_names(file, base))
    for mask in masks:
        series = apply_validity_mask(series, decode(mask, SampleFormat.from_array(mask), 1)[0])
    if bar_rows := count_data_bar_rows(file, page):
        pixels = series.pixels[(*[slice(None)] * (len(geometry.axes) - 2), slice(-bar_rows))]
        geometry = replace(geometry, data_bar_rows=bar_rows, level_shapes=())
        series = replace(series, pixels=pixels, geometry=geometry)
    return apply_orientation(series, base_page.tags.valueof("Orientation", 1))


def _get_label_shape(array: TiffArray) -> tuple[int, ...]:
    return tuple(array.shape[index] for index in find_label_axes(array.axes, array.shape))
