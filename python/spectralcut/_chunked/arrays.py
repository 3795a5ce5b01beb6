"""A lazy image as blocks, each of which is an `ImageInput` in memory."""

import functools
import itertools
import math
import operator
import uuid
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import dask.array as da
import numpy as np
from dask.array.core import normalize_chunks, slices_from_chunks
from dask.array.overlap import ensure_minimum_chunksize, overlap
from dask.base import compute
from dask.delayed import delayed
from numpy.typing import NDArray

from .. import _core
from .._image.convert import BLOCK_PIXELS, is_lazy
from .._image.input import ImageInput, ReadOptions, check_mask
from .._image.layout import Layout, resolve_layout

_MAX_VALUES = 2**42  # half a million blocks, which is about what a Dask graph can hold
_MAX_SEEDED_BYTES = 2**32

type _Index = tuple[slice, ...]


def to_dask_array(array: Any) -> Any:
    """Return a Dask array unchanged, and a Zarr array in blocks of whole chunks."""
    if isinstance(array, da.Array):
        return array.compute_chunk_sizes() if np.isnan(array.size) else array
    if math.prod(array.shape) > _MAX_VALUES:
        raise ValueError(f"an array of shape {array.shape} exceeds the limit of 2**42 values")
    limit = BLOCK_PIXELS * array.dtype.itemsize
    chunks = normalize_chunks("auto", array.shape, limit, array.dtype, array.chunks)
    return da.from_array(array, chunks, name=False, meta=np.empty((0,) * array.ndim, array.dtype))


@dataclass(frozen=True)
class BlockReader:
    """Turns channels-last blocks into `ImageInput`s. Tasks carry it in place of the whole array."""

    layout: Layout
    options: ReadOptions
    extent: tuple[int, ...]

    def wrap_block(self, origin: Sequence[int], block: Any, mask: Any = None) -> ImageInput:
        axis = self.layout.channel_axis
        pixels = block[..., 0] if axis is None else np.moveaxis(block, -1, axis)
        mask = None if mask is None else mask[..., 0]
        options = self.options._replace(mask=mask, channel_axis=self.layout)
        return ImageInput(pixels, options, origin, self.extent)


@dataclass(frozen=True)
class BlockMapper:
    """A task that applies `function` to a block with a halo, and crops the halo off the result."""

    reader: BlockReader
    function: Callable[[ImageInput], Any]
    chunks: tuple[tuple[int, ...], ...]
    halo: list[int]

    def __call__(self, block: Any, mask: Any = None, block_id: tuple[int, ...] = ()) -> Any:
        origin, interior = [], []
        for sizes, position, width in zip(self.chunks, block_id, self.halo, strict=False):
            before = width if position else 0
            origin.append(sum(sizes[:position]) - before)
            interior.append(slice(before, before + sizes[position]))
        return self.function(self.reader.wrap_block(origin, block, mask))[tuple(interior)]


class ChunkedImage:
    """The pixels and the optional mask as Dask arrays that end in one unsplit channel axis."""

    def __init__(
        self, image: ImageInput, converts_to_luma: bool, selection: _core.Selection | None
    ) -> None:
        pixels, options = to_dask_array(image.pixels), image.options
        if not pixels.size:
            raise ValueError(f"image must have pixels, got an empty array of {pixels.shape}")
        layout = resolve_layout(
            pixels, options.channel_axis, options.channel, converts_to_luma, selection
        )
        unmasked = options._replace(mask=None, channel_axis=layout)
        # Invalid options must fail now, not in the middle of a computation.
        shape = [
            n if a == layout.channel_axis else 1 for a, n in enumerate(pixels.shape, -pixels.ndim)
        ]
        ImageInput(np.zeros(shape, pixels.dtype), unmasked).create_view()
        if layout.channel_axis is None:
            pixels = pixels[..., None]
        else:
            pixels = da.moveaxis(pixels, layout.channel_axis, -1).rechunk({-1: -1})
        self.shape: tuple[int, ...] = pixels.shape[:-1]
        self._chunks = pixels.chunks[:-1]
        self._arrays = [pixels] if options.mask is None else [pixels, _align(options.mask, pixels)]
        self._reader = BlockReader(layout, unmasked, self.shape)

    def sum_blocks(
        self, function: Callable[[ImageInput], Any], alignment: Sequence[int], threads: int | None
    ) -> Any:
        """Sum `function` over blocks whose origins are multiples of `alignment`."""
        reader, sizes = self._reader, map(max, self._chunks)
        chunks = [
            size if size >= length else max(size // step, 1) * step
            for size, step, length in zip(sizes, alignment, self.shape, strict=True)
        ]

        def call(index: _Index, *blocks: Any) -> Any:
            return function(reader.wrap_block(_get_origin(index[:-1]), *blocks))

        return sum_over_blocks(call, self._rechunk(chunks), threads)

    def sum_labeled_blocks(
        self, function: Callable[[ImageInput, Any], Any], labels: Any, threads: int | None
    ) -> Any:
        """Sum `function(block, its labels)`. `labels` is a Dask array of the spatial shape."""
        reader = self._reader

        def call(index: _Index, label_block: Any, *blocks: Any) -> Any:
            image = reader.wrap_block(_get_origin(index[:-1]), *blocks)
            return function(image, label_block[..., 0])

        return sum_over_blocks(call, [labels[..., None], *self._rechunk(labels.chunks)], threads)

    def read_seeded_tiles(
        self, seeds: Any, tile_size: int, margin: int, threads: int | None
    ) -> list[tuple[ImageInput, NDArray[Any]]]:
        """Read each tile that has nonzero `seeds`, or else the first tile, with a `margin`.

        Each comes with the seeds of that tile alone: they are zero in the margin.
        """
        no_seeds = (0,) * seeds.ndim, np.zeros((1,) * seeds.ndim)
        tiles = _find_nonzero_tiles(seeds, tile_size, threads) or [no_seeds]
        indices = [
            tuple(slice(max(n - margin, 0), n + tile_size + margin) for n in start)
            for start, _ in tiles
        ]
        windows = [[array[index] for array in self._arrays] for index in indices]
        if (size := sum(window[0].nbytes for window in windows)) > _MAX_SEEDED_BYTES:
            raise ValueError(
                f"the surroundings of the strokes take {size / 2**30:.0f} GiB, and the limit is "
                f"{_MAX_SEEDED_BYTES >> 30}: draw strokes at fewer locations"
            )
        results = []
        # Graph optimization would make each window read a shared chunk again.
        computed = compute(*windows, optimize_graph=False, **_get_compute_options(threads))
        for (start, tile), index, blocks in zip(tiles, indices, computed, strict=True):
            origin, padded = _get_origin(index), np.zeros(blocks[0].shape[:-1], tile.dtype)
            padded[_to_index(np.subtract(start, origin).tolist(), tile.shape)] = tile
            results.append((self._reader.wrap_block(origin, *blocks), padded))
        return results

    def map_blocks(
        self,
        function: Callable[[ImageInput], Any],
        halo: tuple[int, ...] | None = None,
        feature_count: int | None = None,
    ) -> Any:
        """Map `function` lazily to uint8 labels, or to `feature_count` floats per pixel."""
        widths = list(map(min, halo or itertools.repeat(0), self.shape, strict=False))
        chunks = tuple(map(ensure_minimum_chunksize, widths, self._chunks, strict=True))
        arrays = self._rechunk(chunks)
        if any(widths):
            depth = {axis: n if len(chunks[axis]) > 1 else 0 for axis, n in enumerate(widths)}
            arrays = [overlap(array, depth, "none", allow_rechunk=False) for array in arrays]
        mapper, ndim = BlockMapper(self._reader, function, chunks, widths), len(chunks)
        if feature_count is not None:
            meta = np.empty((0,) * (ndim + 1), np.float32)
            return da.map_blocks(mapper, *arrays, chunks=(*chunks, (feature_count,)), meta=meta)
        label_meta = np.empty((0,) * ndim, np.uint8)
        return da.map_blocks(
            mapper, *arrays, chunks=chunks, drop_axis=ndim, meta=label_meta, token="labels"
        )

    def read_window(self, origin: list[int], shape: list[int], threads: int | None) -> ImageInput:
        windows = [array[_to_index(origin, shape)] for array in self._arrays]
        return self._reader.wrap_block(origin, *compute(*windows, **_get_compute_options(threads)))

    def map_windows[T](
        self,
        function: Callable[[ImageInput, Any, int], T],
        tasks: list[tuple[list[int], list[int], Any]],
        threads: int | None,
    ) -> list[T]:
        """Run `function(window, argument, threads)` for each (origin, shape, argument).

        The calls run on Dask's workers, side by side, so several tasks get one thread each.
        """
        reader, task_threads = self._reader, (threads or 0) if len(tasks) == 1 else 1

        def search(origin: list[int], argument: Any, *blocks: Any) -> T:
            return function(reader.wrap_block(origin, *blocks), argument, task_threads)

        calls = [
            delayed(search)(origin, argument, *(a[_to_index(origin, shape)] for a in self._arrays))
            for origin, shape, argument in tasks
        ]
        return list(compute(*calls, **_get_compute_options(threads)))

    def assemble_labels(
        self, crop: Callable[[list[int], list[int]], Any], render: Callable[[Any], Any], dtype: Any
    ) -> Any:
        """Return lazy labels whose blocks are `render(crop(origin, shape))`. `crop` runs now."""
        name, chunks = f"labels-{uuid.uuid4().hex}", self._chunks
        blocks = zip(np.ndindex(*map(len, chunks)), slices_from_chunks(chunks), strict=True)
        tasks = {
            (name, *block): (render, crop(_get_origin(index), [s.stop - s.start for s in index]))
            for block, index in blocks
        }
        return da.Array(tasks, name, chunks, meta=np.empty((0,) * len(chunks), dtype))

    def _rechunk(self, chunks: Sequence[Any]) -> list[Any]:
        return [array.rechunk((*chunks, -1)) for array in self._arrays]


def _get_origin(index: _Index) -> list[int]:
    return [each.start for each in index]


def _to_index(origin: Sequence[int], shape: Sequence[int]) -> _Index:
    return tuple(slice(start, start + n) for start, n in zip(origin, shape, strict=True))


def _find_nonzero_tiles(array: Any, tile_size: int, threads: int | None) -> list[tuple[Any, Any]]:
    """Return the origin and the values of each tile that is not all zero, in row-major order."""

    def search_block(index: _Index, block: Any) -> list[Any]:
        block, tiles = np.ma.filled(block, 0), []
        for start in itertools.product(*(range(0, n, tile_size) for n in block.shape)):
            if (tile := block[_to_index(start, [tile_size] * block.ndim)]).any():
                origin = tuple(map(operator.add, _get_origin(index), start, strict=True))
                tiles.append((origin, tile.copy()))
        return tiles

    if not is_lazy(array):
        return search_block(_to_index([0] * array.ndim, array.shape), array)
    array = to_dask_array(array)
    array = array.rechunk(tuple(math.ceil(n / tile_size) * tile_size for n in array.chunksize))
    return sorted(sum_over_blocks(search_block, [array], threads), key=operator.itemgetter(0))


def _get_compute_options(threads: int | None) -> dict[str, Any]:
    return {"num_workers": threads} if threads else {}


def _align(mask: Any, pixels: Any) -> Any:
    """Broadcast and rechunk `mask` to match `pixels`, with a channel axis of length 1."""
    mask = to_dask_array(mask) if is_lazy(mask) else da.from_array(np.asarray(mask), name=False)
    shape, chunks = pixels.shape[:-1], pixels.chunks[:-1]
    check_mask(mask, shape)
    mask = mask.rechunk(chunks[-mask.ndim :]).astype(bool)
    return da.broadcast_to(mask, shape, chunks)[..., None]


def sum_over_blocks(
    function: Callable[..., Any], arrays: list[Any], threads: int | None = None
) -> Any:
    """Sum `function(index, *blocks)` over the corresponding blocks of `arrays`.

    Each value is boxed in an object array, so that Dask can add them in a tree reduction.
    """
    ndim = arrays[0].ndim

    def box_value(value: Any) -> NDArray[Any]:
        box = np.empty((1,) * ndim, object)
        box[(0,) * ndim] = value
        return box

    def map_block(*blocks: Any, block_info: Any = None) -> NDArray[Any]:
        index = tuple(slice(*bounds) for bounds in block_info[0]["array-location"])
        return box_value(function(index, *blocks))

    def add_boxes(boxes: NDArray[Any], **_: Any) -> NDArray[Any]:
        return box_value(functools.reduce(operator.add, boxes.flat))

    meta = np.empty((0,) * ndim, object)
    boxes = da.map_blocks(map_block, *arrays, chunks=(1,) * ndim, meta=meta)
    total = da.reduction(boxes, add_boxes, add_boxes, keepdims=True, dtype=object, meta=meta)
    return total.compute(**_get_compute_options(threads)).flat[0]
