"""Large TIFF files as Dask arrays."""

import threading
import weakref
from pathlib import Path
from typing import Any

import numpy as np
import tifffile
from numpy.typing import NDArray

from ...._image.convert import BLOCK_PIXELS
from ...._image.layout import Layout
from ...errors import wrap_read_errors
from .images import list_images
from .open import open_tiff
from .samples import SampleFormat

#: The tile size of the label files that we stream. Input blocks are aligned with it.
TILE_SIZE = 512

#: The index of an image in the file, and 0 for its pixels or 1 for its mask.
type ArrayKey = tuple[int, int]


def open_dask_array(
    views: ZarrViews, key: ArrayKey, samples: SampleFormat, page: tifffile.TiffPage
) -> tuple[Any, Layout]:
    import dask.array as da

    source = _DecodingArray(views, key, samples)
    chunks = _choose_chunks(source.shape[: len(samples.label_axes)], page)
    chunks += source.shape[len(chunks) :]
    meta = np.empty((0,) * source.ndim, source.dtype)
    return da.from_array(source, chunks, name=False, fancy=False, meta=meta), source.layout


def _choose_chunks(shape: tuple[int, ...], page: tifffile.TiffPage) -> tuple[int, ...]:
    """Choose wide blocks, because tiles are stored row by row, in the label file too."""
    *leading, height, width = shape
    rows = TILE_SIZE * max(1, BLOCK_PIXELS // (TILE_SIZE * width))
    rows = max(rows, page.tilelength or page.rowsperstrip)
    columns = max(TILE_SIZE, BLOCK_PIXELS // rows) if page.is_tiled else width
    pages = [1] * (len(leading) - 1) + [max(1, BLOCK_PIXELS // (height * width))]
    return (*pages[: len(leading)], rows, columns)


class ZarrViews:
    """The arrays of one level of a file. Each process opens the file on its first access."""

    def __init__(self, path: Path, level: int) -> None:
        self.path, self._level = path, level
        self._views: dict[ArrayKey, Any] = {}
        self._lock = threading.Lock()

    def __reduce__(self) -> tuple[Any, ...]:
        return ZarrViews, (self.path, self._level)

    def __getitem__(self, key: ArrayKey) -> Any:
        import zarr

        with self._lock:
            if not self._views:
                file = open_tiff(self.path)
                weakref.finalize(self, file.close)
                file.filehandle.set_lock(True)
                self._images, self._file_lock = list_images(file), file.filehandle.lock
            if key not in self._views:
                with self._file_lock:
                    array = self._images[key[0]].prepare_level(self._level)[key[1]]
                    store = array.aszarr(level=0, lock=self._file_lock)
                self._views[key] = zarr.open(store, mode="r")
        return self._views[key]


class _DecodingArray:
    """An array that decodes and converts only the indexed block."""

    def __init__(self, views: ZarrViews, key: ArrayKey, samples: SampleFormat) -> None:
        self._views, self._key, self._samples = views, key, samples
        label_axes = samples.label_axes
        pixel_shape = [1 if axis in label_axes else n for axis, n in enumerate(samples.shape)]
        pixel, self.layout = samples.convert(np.zeros(pixel_shape, samples.dtype))
        self.shape = (
            *(samples.shape[axis] for axis in label_axes),
            *pixel.shape[len(label_axes) :],
        )
        self.dtype, self.ndim = pixel.dtype, pixel.ndim

    def __getitem__(self, index: tuple[slice | int, ...]) -> NDArray[Any]:
        ndim = len(self._samples.label_axes)
        stored_index = [slice(None)] * len(self._samples.shape)
        for axis, item in zip(self._samples.label_axes, index, strict=False):
            stored_index[axis] = item if isinstance(item, slice) else slice(item, item + 1)
        with wrap_read_errors(self._views.path):
            block, _ = self._samples.convert(self._views[self._key][tuple(stored_index)])
        squeeze = tuple(slice(None) if isinstance(item, slice) else 0 for item in index[:ndim])
        return block[squeeze + index[ndim:]]
