"""Any array as slabs of whole rows or planes, which the core reads one after another."""

import bisect
import itertools
import math
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np

from .. import _core
from .._image.convert import is_lazy
from .._image.input import ImageInput, ReadOptions
from .._image.layout import Layout

_SLAB_BYTES = 2**28

#: The shape without channels, and a function that returns the slab that starts at a row or plane.
type Slabs = tuple[tuple[int, ...], Callable[[int], _core.View]]


def create_slabs(array: Any, layout: Layout, ignore: float | None = None) -> Slabs:
    """Return `array` as one slab if it is in memory. `layout.channel_axis` must be negative."""
    options = ReadOptions(ignore=ignore, channel_axis=layout)
    if not is_lazy(array):
        view = ImageInput(array, options).create_view()
        return view.shape, lambda _: view
    from .arrays import to_dask_array

    blocks = to_dask_array(array)
    axes = [a for a in range(blocks.ndim) if a - blocks.ndim != layout.channel_axis]
    shape = tuple(blocks.shape[a] for a in axes)

    def read_slab(start: int) -> _core.View:
        ends = list(itertools.accumulate(blocks.chunks[axes[0]]))
        max_end = start + math.ceil(_SLAB_BYTES * shape[0] / blocks.nbytes)
        # A slab ends at a chunk boundary if one is in range, so that no chunk is computed twice.
        end = max(ends[: bisect.bisect(ends, max_end)], default=0)
        index = (slice(None),) * axes[0] + (slice(start, end if end > start else max_end),)
        return ImageInput(blocks[index].compute(), options).create_view()

    return shape, read_slab


def iterate_planes(array: Any) -> Iterator[Any]:
    """Yield the planes of the last two axes, computing those that share Dask blocks at once."""
    if array.ndim <= 2:
        yield array.reshape(-1, array.shape[-1])
        return
    batch_size = array.chunksize[-3] if is_lazy(array) else 1
    batch_size = min(
        batch_size, math.ceil(_SLAB_BYTES / array.itemsize / math.prod(array.shape[-2:]))
    )
    for index in np.ndindex(*array.shape[:-3]):
        for start in range(0, array.shape[-3], batch_size):
            slab = array[(*index, slice(start, start + batch_size))]
            yield from slab.compute() if batch_size > 1 else [slab[0]]
