"""The list of a batch's inputs. Paths may be listed in advance, but pixels are never read ahead."""

import itertools
from collections.abc import Callable, Iterable, Iterator, Sized
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from .._image.input import check_mask
from .._image.layout import ChannelAxis
from .._image.validation import create_type_error
from .._io.paths import is_zarr_store
from .._io.registry import list_suffixes
from .discovery import InputSearch
from .inputs import BatchInput, is_path
from .store.naming import OutputNamer

#: An array of shape (n, rows, 3 or 4) is n gray tiles up to this many rows, else one color image.
_MAX_NARROW_TILE_ROWS = 16


@dataclass(frozen=True)
class Plan:
    iterate_inputs: Callable[[], Iterable[BatchInput]]
    input_count: int | None
    search: InputSearch
    namer: OutputNamer | None  #: None without an output directory


def check_not_one_image(inputs: Any, channel_axis: ChannelAxis) -> None:
    """Refuse a single image, which would otherwise be processed as a stack of its rows."""
    if not _is_array(inputs) or inputs.dtype.kind in "OU":
        return
    shape, layout = inputs.shape, getattr(inputs, "layout", None)
    if layout is not None:
        has_channels = layout.channel_axis is not None
    else:
        is_color = shape[2:] in ((3,), (4,)) and shape[1] > _MAX_NARROW_TILE_ROWS
        has_channels = channel_axis == "auto" and is_color
    if len(shape) < 3 + has_channels:
        raise ValueError(f"inputs of shape {shape} are one image and not a stack; pass [image]")


def attach_stack_mask(inputs: Any, mask: Any) -> tuple[Any, Any]:
    """If `mask` has a slice for each image of `inputs`, move it into a masked stack."""
    if type(inputs) is not np.ndarray or not isinstance(mask, np.ndarray) or mask.ndim < 3:
        return inputs, mask
    if mask.shape != inputs.shape[: mask.ndim] or mask.shape == inputs.shape[1 : 1 + mask.ndim]:
        return inputs, mask
    check_mask(mask, mask.shape)
    invalid = (mask == 0).reshape(mask.shape + (1,) * (inputs.ndim - mask.ndim))
    return np.ma.MaskedArray(inputs, np.broadcast_to(invalid, inputs.shape)), None


def create_plan(
    inputs: Any, search: InputSearch, output_directory: Path | None, mask: Any, reads_twice: bool
) -> Plan:
    lists_paths = bool(output_directory or search.groups_slices or search.channel_pattern)
    inputs = _to_iterable(inputs, lists_paths, reads_twice)
    if not isinstance(inputs, list | tuple):
        count = len(inputs) if isinstance(inputs, Sized) else None
        namer = OutputNamer(output_directory, [], [], mask) if output_directory else None
        return Plan(lambda: search.find_inputs(inputs), count, search, namer)
    sources = list(search.find_inputs(inputs))
    if inputs and not sources:
        raise ValueError(
            f"no images in {inputs[0]}, or only earlier outputs; directories are searched for "
            f"{' '.join(list_suffixes())} and Zarr stores. {search.describe_ignored_files()}"
        )
    if output_directory:
        _check_outside_stores(output_directory.resolve(), sources)
    namer = OutputNamer(output_directory, inputs, sources, mask) if output_directory else None
    return Plan(lambda: sources, len(sources), search, namer)


def _check_outside_stores(directory: Path, sources: list[BatchInput]) -> None:
    if stores := [path for path in (directory, *directory.parents) if is_zarr_store(path)]:
        for source in sources:
            if source.path and Path(source.path).resolve() in stores:
                raise ValueError(f"the output directory must be outside the input {source.name}")


def _to_iterable(inputs: Any, lists_paths: bool, reads_twice: bool) -> Any:
    """Return a list if `inputs` must be known in advance, and otherwise a lazy iterable."""
    if is_path(inputs):
        return [inputs]
    if isinstance(inputs, np.ndarray) and inputs.dtype.kind in "OU":
        return inputs.tolist()
    if _is_array(inputs):
        return _ArrayStack(inputs)
    if isinstance(inputs, bytes) or not isinstance(inputs, Iterable):
        raise create_type_error("inputs", "a path, a stack, or paths and arrays", inputs)
    if isinstance(inputs, list | tuple):
        return inputs
    if iter(inputs) is inputs or not isinstance(inputs, Sized):
        # An iterator may overwrite its buffer while a worker is still reading it.
        inputs = (each.copy() if type(each) is np.ndarray else each for each in inputs)
        first = list(itertools.islice(inputs, 1))
        needs_list = reads_twice or (lists_paths and any(map(is_path, first)))
        return [*first, *inputs] if needs_list else itertools.chain(first, inputs)
    return list(inputs) if is_path(next(iter(inputs), None)) else inputs


def _is_array(inputs: Any) -> bool:
    return hasattr(inputs, "chunks") or isinstance(inputs, np.ndarray)


@dataclass(frozen=True)
class _ArrayStack:
    """The images along the first axis of a NumPy, Dask or Zarr array."""

    array: Any

    def __len__(self) -> int:
        return int(self.array.shape[0])

    def __iter__(self) -> Iterator[Any]:
        return (self.array[index] for index in range(len(self)))
