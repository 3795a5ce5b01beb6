"""The interface that each file format in `readers/` implements."""

import math
import os
from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import DTypeLike

from .._image.layout import Layout
from .errors import MAX_PIXELS
from .geometry import Geometry
from .paths import list_stored_files
from .series import ImageSeries, find_label_axes, find_stored_channel_axis, move_channels_last


@dataclass(frozen=True)
class ReadRequest:
    max_pixels: int = MAX_PIXELS
    level: int = 0  # of the pyramid
    threads: int | None = None
    allow_lazy: bool = False  # a large image may be returned as Dask arrays
    allow_paging: bool = False  # a large document may be decoded one page at a time
    splits_stacks: bool = False  # that holds too for pages that would otherwise be one array
    slice_paths: Sequence[Path] = ()  # the files to stack, if not all those of the directory
    as_labels: bool = False  # return palette indices and unscaled values, not displayed colors
    axes: str | None = None  # letters that replace those of the file
    page: int | None = None  # the one series to read, or the plane if there is only one series
    content: bytes | None = None  # the whole file, if the caller has already read it


@dataclass(frozen=True)
class SeriesHandle:
    """A series whose size is known from the header, and whose pixels are not yet decoded."""

    shape: tuple[int, ...]  # its product is compared with `max_pixels`
    read: Callable[[], ImageSeries]
    #: Returns a picklable Dask array that stays valid after the file is closed.
    read_lazy: Callable[[], ImageSeries] | None = None
    nbytes: int = 0  # decides whether `read_lazy` is used

    @classmethod
    def from_array(
        cls,
        axes: str,
        shape: Sequence[int],
        dtype: DTypeLike,
        read: Callable[[], Any],
        read_lazy: Callable[[], Any] | None = None,
        layout: Layout | None = None,
        geometry: Geometry | None = None,
        is_lossy: bool = False,
    ) -> SeriesHandle:
        """Describe the array of `shape` and stored `axes` that `read` and `read_lazy` return.

        Axes of length 1 are dropped, time is moved first, and the axes C and S become the last.
        This sets `geometry.axes` and `layout.channel_axis`.
        """
        label_axes = find_label_axes(axes, shape)
        arranged = replace(geometry or Geometry(), axes="".join(axes[i] for i in label_axes))

        def arrange(stored: Any) -> ImageSeries:
            pixels, channels = move_channels_last(stored, label_axes), layout or Layout()
            if pixels.shape[-1] == 1:
                pixels, channels = pixels[..., 0], Layout(nodata=channels.nodata)
            else:
                channels = replace(channels, channel_axis=-1)
            return ImageSeries(
                pixels, channels, arranged, is_lossy, find_stored_channel_axis(axes, shape)
            )

        return cls(
            tuple(length for axis, length in zip(axes, shape, strict=True) if axis != "S"),
            lambda: arrange(read()),
            read_lazy and (lambda: arrange(read_lazy())),
            math.prod(shape) * np.dtype(dtype).itemsize,
        )


class Reader:
    """A file format. Its module is always imported, so it imports its library in the methods."""

    #: Lowercase. Directory searches go by suffix, but the content selects the reader of a file.
    suffixes: tuple[str, ...] = ()
    signatures: tuple[bytes, ...] = ()  # a file of this format begins with one of these
    suffix_is_optional = False  # directory searches also call `can_read` on files of other names
    reads_directories = False  # `can_read` is also called on directories
    has_pyramids = False  # `open` applies and checks `request.level`
    has_separate_pages = False  # its series are never joined, so each can be read alone
    priority = 0  # readers with higher values are asked first
    required_modules: tuple[str, ...] = ()
    extra = "formats"  # the extra of this package that installs `required_modules`
    label_suffix: str | None = None  # the output format for labels, if the input determines it

    def can_read(self, path: Path, header: bytes) -> bool:
        """Test the signature in `header`, the first 512 bytes of a file (none of a directory)."""
        return header.startswith(self.signatures)

    def describe(self, path: Path, member: str, request: ReadRequest) -> list[SeriesHandle]:
        """Read the metadata of the series of `member`, or of all series if `member` is empty."""
        raise NotImplementedError

    def open(
        self, path: Path, member: str, request: ReadRequest
    ) -> AbstractContextManager[list[SeriesHandle]]:
        """Override this instead of `describe` if the handles need the file to stay open."""
        return nullcontext(self.describe(path, member, request))

    def list_members(self, path: Path) -> list[str]:
        """Return the names of the scenes or wells in `path`, or none if it holds one image."""
        return []

    def list_files(self, path: Path, level: int) -> dict[str, str]:
        """Return the files that pyramid `level` is stored in, by names that survive a move."""
        data_set = {os.path.basename(file): file for file in self.list_data_set(path)}
        return list_stored_files(str(path)) | data_set

    def list_data_set(self, path: Path) -> list[str]:
        """Return all files that give the same image as `path`, or none if there is no other."""
        return []

    def combine_series(self, series: list[ImageSeries]) -> list[ImageSeries]:
        """Join those of the decoded `series` that belong in one array."""
        return series
