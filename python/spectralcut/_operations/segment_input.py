"""The forms in which the core's `segment` reads an image: whole, sampled, or around its seeds."""

from collections.abc import Sequence
from functools import partial
from typing import Any

import numpy as np

from .. import _core
from .._chunked import open_chunked
from .._image.convert import is_lazy
from .._image.input import ImageInput, create_label_view
from .._image.validation import check_integer, check_numbers, create_type_error


def create_patch(
    image: ImageInput,
    partition: Any = None,
    seeds: Any = None,
    view: _core.View | None = None,
) -> _core.Patch:
    """Pass `view` if the view of `image` has been created already."""
    if partition is not None:
        if np.asarray(partition).dtype.kind not in "bui":
            raise create_type_error("partition", "an array of integer classes", partition)
        partition = create_label_view(np.asarray(partition))
    origin, extent = _check_indices("origin", image.origin), _check_indices("extent", image.extent)
    view = view or image.create_view()
    if seeds is not None:
        seeds = create_label_view(np.asanyarray(_check_seeds(seeds, view.shape)))
    return _core.Patch(view, partition, seeds, origin, extent)


def create_seeded_patches(image: ImageInput, seeds: Any, threads: int | None) -> list[_core.Patch]:
    """Return the input of a fit to `seeds`. A lazy `image` is read only around them."""
    if not is_lazy(image.pixels):
        return [create_patch(image, seeds=seeds)]
    if seeds is None:
        return []
    if image.origin is not None or image.extent is not None:
        raise ValueError("origins= and extent= are for blocks: pass the whole lazy array")
    chunked = open_chunked(image)
    tile_size, margin = _core.get_seed_tiling(len(chunked.shape))
    tiles = chunked.read_seeded_tiles(
        _check_seeds(seeds, chunked.shape), tile_size, margin, threads
    )
    return [create_patch(tile, seeds=tile_seeds) for tile, tile_seeds in tiles]


def sample_pixels(
    image: ImageInput, index: int = 0, image_count: int = 1, threads: int | None = None
) -> _core.PixelSample:
    """Return the contribution of `image`, at `index`, to a fit on `image_count` images."""
    if not is_lazy(image.pixels):
        return _core.PixelSample(create_patch(image), index, image_count)
    chunked = open_chunked(image)
    sample_block = partial(sample_pixels, index=index, image_count=image_count)
    alignment = _core.PixelSample.get_alignment(chunked.shape, image_count)
    sample: _core.PixelSample = chunked.sum_blocks(sample_block, alignment, threads)
    return sample


def _check_seeds(seeds: Any, shape: Sequence[int]) -> Any:
    array = seeds if is_lazy(seeds) else np.asanyarray(seeds)
    if array.dtype.kind not in "buif":
        expected = "an array of class numbers, such as read_strokes() gives for a file"
        raise create_type_error("seeds", expected, seeds)
    if array.shape != tuple(shape):
        hint = "; read_strokes() numbers painted colors" * (array.shape[:-1] == tuple(shape))
        raise ValueError(
            f"seeds must have the image's spatial shape {tuple(shape)}, got {array.shape}{hint}"
        )
    return array


def _check_indices(name: str, values: Sequence[int] | None) -> list[int]:
    numbers = [] if values is None else check_numbers(name, values)
    return [check_integer(name, number, 48) for number in numbers]
