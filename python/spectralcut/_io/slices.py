"""Stacks files of one plane each into a volume."""

import math
from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .._image.convert import BLOCK_PIXELS
from .errors import wrap_read_errors
from .outputs import read_provenance
from .paths import list_visible_names, sort_slices
from .reader import SeriesHandle
from .registry import list_suffixes
from .series import ImageSeries, stack_geometry

type ReadFunction = Callable[[Path], list[ImageSeries]]


def list_slices(directory: Path) -> list[Path]:
    """List the images in `directory`, preferring inputs to label images, and those to overlays."""
    names = list_visible_names(directory)
    paths = [directory / name for name in names if name.lower().endswith(list_suffixes())]
    if not paths:
        raise ValueError("the directory contains no images")
    outputs = {path: provenance for path in paths if (provenance := read_provenance(path))}
    inputs = [path for path in paths if path not in outputs]
    return inputs or [path for path in paths if outputs[path].summary is not None] or paths


def open_slices(paths: Sequence[Path], read: ReadFunction) -> SeriesHandle:
    """Describe the volume of `paths` by decoding only the first with `read`."""
    paths = [path.absolute() for path in sort_slices(paths)]
    first = _read_plane(paths[0], read)
    plane_shape, dtype = first.pixels.shape, first.pixels.dtype
    stack = replace(first, pixels=None, geometry=stack_geometry(first.geometry, "Z", len(paths)))
    expected = _describe_plane(first)

    def read_block(block_paths: Sequence[Path]) -> NDArray[Any]:
        block = np.empty((len(block_paths), *plane_shape), dtype)
        for plane, path in zip(block, block_paths, strict=True):
            with wrap_read_errors(path):
                if (actual := _describe_plane(series := _read_plane(path, read))) != expected:
                    raise ValueError(f"the slice is {actual}, but {first_name} is {expected}")
            plane[...] = series.pixels
        return block

    def read_lazy() -> ImageSeries:
        import dask.array as da
        from dask.delayed import delayed

        step = max(1, BLOCK_PIXELS // math.prod(plane_shape[:2]))
        groups = [paths[start : start + step] for start in range(0, len(paths), step)]
        blocks = [
            da.from_delayed(delayed(read_block)(group), (len(group), *plane_shape), dtype)
            for group in groups
        ]
        return replace(stack, pixels=da.concatenate(blocks))

    first_name, nbytes = paths[0].name, len(paths) * first.pixels.nbytes
    shape = (len(paths), *first.shape)
    return SeriesHandle(shape, lambda: replace(stack, pixels=read_block(paths)), read_lazy, nbytes)


def _read_plane(path: Path, read: ReadFunction) -> ImageSeries:
    with wrap_read_errors(path):
        series, *others = read(path)
        if others or len(series.shape) > 2:
            raise ValueError("the file has several pages, but a slice of a stack must have one")
        return series


def _describe_plane(series: ImageSeries) -> str:
    nodata = "" if series.layout.nodata is None else f" with no-data {series.layout.nodata}"
    return f"{' x '.join(map(str, series.pixels.shape))} {series.pixels.dtype.name}{nodata}"
