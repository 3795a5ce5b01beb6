"""Block-wise processing of Dask and Zarr arrays. Dask is imported only when it is used."""

from collections.abc import Callable
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from .. import _core
from .._image.convert import is_lazy
from .._image.input import ImageInput, create_label_view

if TYPE_CHECKING:
    from .arrays import ChunkedImage


def open_chunked(
    image: ImageInput, converts_to_luma: bool = False, selection: _core.Selection | None = None
) -> ChunkedImage:
    """Return a lazy `image` as blocks. The other arguments are those of `resolve_layout`."""
    from .arrays import ChunkedImage

    return ChunkedImage(image, converts_to_luma, selection)


def check_streamable(blocker: str | None, **arrays: object) -> None:
    """Raise if `blocker` names an option that needs the whole image, or an array is not None."""
    if blocker := blocker or next((name for name in arrays if arrays[name] is not None), None):
        raise ValueError(
            f"{blocker} needs the whole image in memory, which a Dask or Zarr array is not: "
            "pass np.asarray(image), or one slice at a time"
        )


def count_labels(
    labels: Any, class_count: int, callback: Callable[[Any, Any], None] | None = None
) -> NDArray[np.int64]:
    """Count the pixels of each class. For a Dask array, call `callback(index, block)` per block."""
    if not is_lazy(labels):
        if not class_count:
            return np.zeros(0, np.int64)
        view = create_label_view(labels)
        histogram = _core.BlockHistogram(view, [], labels.shape, None, None).counted
        counts = np.zeros(256, np.int64)
        counts[np.array(histogram.levels, int)] = histogram.counts
        return counts[:class_count]
    from .arrays import sum_over_blocks

    def count_block(index: tuple[slice, ...], block: NDArray[np.uint8]) -> NDArray[np.int64]:
        if callback:
            callback(index, block)
        return count_labels(block, class_count)

    return np.asarray(sum_over_blocks(count_block, [labels]))
