"""Load an input, and split it into work units: the arrays that an operation takes in one call."""

import itertools
import math
from collections.abc import Generator, Iterable, Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from types import SimpleNamespace
from typing import Any

import numpy as np

from .._image.convert import is_lazy, to_array
from .._image.input import ImageInput, ReadOptions, check_mask
from .._image.label_kind import LabelKind
from .._image.layout import ChannelAxis, Layout, resolve_layout
from .._io.axes import assign_axes
from .._io.errors import check_level
from .._io.geometry import INDEPENDENT_AXES, Geometry
from .._io.masks import resize_mask_to_level
from .._io.read import count_arrays_in_memory_limit, iterate_series_groups
from .._io.reader import ReadRequest
from .._io.series import ImageSeries
from .channels import join_channels, match_numbered_channel
from .config import InputOptions, Task
from .executors import NeedsAllWorkers
from .inputs import BatchInput

#: A series with its channels last, and the axis where the caller had them.
type _ResolvedSeries = tuple[ImageSeries, int | None]


@dataclass(frozen=True, kw_only=True)
class InputSeries(ImageSeries):
    """An image series with the batch's options resolved for it."""

    read_options: ReadOptions  #: its `channel_axis` is where the caller had the channels
    max_unit_ndim: int | None  #: the operation's `max_spatial_ndim`
    joined_names: tuple[str, ...]  #: of the channels, if they were read from separate files

    @cached_property
    def independent_axis_count(self) -> int:
        """The number of leading axes of time points and positions. Each index has its own fit."""
        leading = self.geometry.axes[:-2]
        count = len(leading) - len(leading.lstrip(INDEPENDENT_AXES))
        return count if math.prod(self.shape[:count]) > 1 else 0

    def get_unit_grid(self, splits_time: bool = True) -> tuple[int, ...]:
        """Return the lengths of the leading axes, which enumerate the work units.

        Depth makes a volume, but pages do not. Without `splits_time`, time points and positions
        stay in one unit if the operation takes any number of axes.
        """
        axes, count = self.geometry.axes, self.independent_axis_count * splits_time
        if self.max_unit_ndim is not None:
            has_depth = axes[-3:-2] in ("Z", "Q") and self.shape[-3] > 1
            count = max(count, len(axes) - min(self.max_unit_ndim, 2 + has_depth))
        return self.shape[:count]

    def split_units(self, splits_time: bool = True) -> Iterator[ImageInput]:
        grid, options = self.get_unit_grid(splits_time), self.read_options
        ndim = len(self.shape) - len(grid)
        mask: Any = None if options.mask is None else resize_mask_to_level(options.mask, self)
        if has_mask_per_unit := mask is not None and np.ndim(mask) > ndim:
            check_mask(mask := mask if is_lazy(mask) else np.asarray(mask), self.shape)
        for index in np.ndindex(*grid):
            pixels, layout, axis = self.pixels[index], self.layout, options.channel_axis
            # A fit records the channel axis, so it must see the caller's.
            if isinstance(axis, int) and -pixels.ndim <= axis < -1:
                pixels, layout = np.moveaxis(pixels, -1, axis), replace(layout, channel_axis=axis)
            unit_mask = mask[index[ndim - np.ndim(mask) :]] if has_mask_per_unit else mask
            yield ImageInput(pixels, options._replace(mask=unit_mask, channel_axis=layout))


def load_input(
    source: BatchInput, task: Task, options: InputOptions, threads: int | None, is_exclusive: bool
) -> list[InputSeries]:
    """Read `source`. A large file gives Dask arrays, which requires `is_exclusive`."""
    [all_series] = iterate_input(source, task, options, threads, is_exclusive, allows_paging=False)
    return all_series


def iterate_input(
    source: BatchInput,
    task: Task,
    options: InputOptions,
    threads: int | None,
    is_exclusive: bool,
    allows_paging: bool = True,
    content: bytes | None = None,
) -> Generator[list[InputSeries]]:
    """Yield what `load_input` returns, or for a large document each page as a list of its own.

    `content` is the whole file of `source`, if the caller has already read it.
    """
    if source.error is not None:
        raise source.error
    if source.path is None:
        yield _attach_options([_load_array(source.array, task, options)], source, task, options)
        return
    allows_paging &= not options.relates_pages and not source.channel_files
    request = ReadRequest(
        options.max_pixels,
        options.level,
        threads,
        allow_lazy=task.can_stream(),
        allow_paging=allows_paging,
        splits_stacks=allows_paging and task.operation.label_kind is LabelKind.BILEVEL,
        axes=options.axes,
        content=content,
    )
    for group in _read_files(source, request):
        if is_lazy(group[0].pixels) and not is_exclusive:
            raise NeedsAllWorkers
        all_series = [_override_layout(series, task, options) for series in group]
        yield _attach_options(all_series, source, task, options)


def _attach_options(
    all_series: list[_ResolvedSeries], source: BatchInput, task: Task, options: InputOptions
) -> list[InputSeries]:
    masks = [options.mask, *(options.extra_masks or [options.mask] * (len(all_series) - 1))]
    if len(masks) != len(all_series):
        raise ValueError(f"the mask holds {len(masks)} images, and this input {len(all_series)}")
    spacing = getattr(task.options, "spacing", None)
    joined_names = tuple(name for name, _ in source.channel_files)
    channel = match_numbered_channel(options.channel, joined_names)
    return [
        InputSeries(
            **vars(_apply_spacing(series, spacing, options.uses_dpi)),
            read_options=ReadOptions(mask, options.ignore, axis, channel),
            joined_names=joined_names,
            max_unit_ndim=task.operation.max_spatial_ndim,
        )
        for (series, axis), mask in zip(all_series, masks, strict=True)
    ]


def _read_files(source: BatchInput, request: ReadRequest) -> Iterable[list[ImageSeries]]:
    if source.channel_files:
        channels = source.split_channels().items()
        return [join_channels({n: group for n, c in channels for group in _read_files(c, request)})]
    path = Path(str(source.path))
    if source.slice_names:
        request = replace(request, slice_paths=[path / name for name in source.slice_names])
    return iterate_series_groups(path, request)


def _resolve_layout(
    image: Any, channel_axis: ChannelAxis, converts_to_luma: bool, task: Task, options: InputOptions
) -> Layout:
    selection = fit_info.selection if (fit_info := task.inspect_fit()) else None
    return resolve_layout(image, channel_axis, options.channel, converts_to_luma, selection)


def _load_array(value: Any, task: Task, options: InputOptions) -> _ResolvedSeries:
    if (array := to_array(value)).ndim == 0:
        raise TypeError(f"an input must be a path or an array, got {array.item()!r:.40}")
    check_level(options.level, 1)
    axis = options.channel_axis
    if options.axes:
        axis = options.axes.index("C") if "C" in options.axes[: array.ndim] else None
    elif array.ndim > 2:
        image = ImageInput(array, ReadOptions(channel_axis=axis, channel=options.channel))
        axis = image.resolve_depth(getattr(task.options, "spacing", None)).options.channel_axis
    layout = _resolve_layout(array, axis, task.operation.converts_to_luma, task, options)
    series = _move_channels_last(array, layout)
    if layout.spacing:
        sizes = dict(zip("XYZ", reversed(layout.spacing), strict=False))
        axes = series.geometry.axes.replace("QY", "ZY") if "Z" in sizes else series.geometry.axes
        series = replace(series, geometry=Geometry(axes, sizes, layout.unit, metadata_format="ome"))
    if options.axes:
        series = assign_axes(series, options.axes.replace("C", ""))
    return series, layout.channel_axis


def _apply_spacing(series: ImageSeries, spacing: Any, uses_dpi: bool) -> ImageSeries:
    """A `spacing` of three entries declares that a file's pages are the slices of a volume."""
    geometry = series.geometry.with_dpi_spacing() if uses_dpi else series.geometry
    if spacing is not None and np.size(spacing) == 3:
        geometry = replace(geometry, axes=geometry.axes.replace("IYX", "ZYX"))
    return series if geometry is series.geometry else replace(series, geometry=geometry)


def _override_layout(series: ImageSeries, task: Task, options: InputOptions) -> _ResolvedSeries:
    """Apply the options, whose channel axis may differ from the one that the file declares."""
    pixels = series.pixels
    image = SimpleNamespace(shape=pixels.shape, dtype=pixels.dtype, layout=series.layout)
    layout = _resolve_layout(image, options.channel_axis, True, task, options)
    if layout.channel_axis == series.layout.channel_axis:
        return replace(series, layout=layout), layout.channel_axis
    moved, old = _move_channels_last(series.pixels, layout), series.geometry
    if series.layout.channel_axis is None and (axis := layout.channel_axis) and axis < -2:
        shapes = tuple(shape[:axis] + shape[axis + 1 :] for shape in old.level_shapes)
        geometry = replace(old, axes=old.axes[:axis] + old.axes[axis + 1 :], level_shapes=shapes)
    else:
        axes = moved.geometry.axes
        geometry = replace(old, axes=axes, level_shapes=(), pixel_sizes={}, unit=None)
    if geometry.metadata_format not in ("imagej", "ome"):  # Zarr's metadata lists the old axes
        geometry = replace(geometry, metadata_format=None, metadata={})
    return replace(moved, geometry=geometry), layout.channel_axis


def _move_channels_last(pixels: Any, layout: Layout) -> ImageSeries:
    if axis := layout.channel_axis:
        pixels, layout = np.moveaxis(pixels, axis, -1), replace(layout, channel_axis=-1)
    ndim = pixels.ndim - bool(axis)
    return ImageSeries(pixels, layout, Geometry(("Q" * ndim + "YX")[-ndim:]))


def load_small_units(units: Iterable[ImageInput]) -> Iterator[ImageInput]:
    """Compute lazy units that fit into memory, several at a time since they may share chunks."""
    units = iter(units)
    for first in units:
        if is_lazy(first.pixels) and (count := count_arrays_in_memory_limit(first.pixels)):
            from dask.base import compute

            group = [first, *itertools.islice(units, count - 1)]
            # Graph optimization would give each unit its own read of a shared chunk.
            arrays = compute(*((u.pixels, u.options.mask) for u in group), optimize_graph=False)
            for unit, (pixels, mask) in zip(group, arrays, strict=True):
                yield ImageInput(pixels, unit.options._replace(mask=mask))
        else:
            yield first
