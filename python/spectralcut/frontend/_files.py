"""Image files with their axes and pyramid levels, and tables as CSV."""

import csv
import os
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np

from .._batch.store.report_rows import escape_formula
from .._core import format_csv_rows
from .._image.layout import Layout
from .._io import registry
from .._io.atomic import atomic_write
from .._io.axes import validate_axes
from .._io.geometry import INDEPENDENT_AXES
from .._io.read import read_series
from .._io.reader import ReadRequest
from .._io.series import ImageSeries, stack_pages


@dataclass(frozen=True, eq=False)
class StoredImage:
    """One image of a file.

    Attributes
    ----------
    levels
        The pyramid levels from the finest, with any channels last. A level of 128 MiB or more is a
        Dask array, if its format can be read in parts.
    layouts
        The channels and the pixel size of each level.
    axes
        A letter for each axis but the channels: T for time points and positions, Z for depth, I for
        pages, Y and X.
    geometry
        The `geometry` of a `Picture` of the finest level, for `write_labels`.
    batch_input
        The directory in which a batch finds this image.
    is_stack
        Whether the image is a directory of slices, which a batch reads with `stack=True`.
    """

    levels: list[Any]
    layouts: list[Layout]
    axes: str
    geometry: dict[str, Any]
    batch_input: Path
    is_stack: bool


def list_suffixes() -> list[str]:
    """List the file name suffixes of the formats that `read_image` reads.

    Returns
    -------
    list of str
        Lowercase suffixes with their dot. Zarr stores are directories, and need none.
    """
    return sorted(registry.list_suffixes())


def list_images(path: str | os.PathLike[str]) -> list[Path]:
    """List the scenes, fields or series that a batch takes as separate inputs.

    Parameters
    ----------
    path
        A file, a Zarr store or a directory of slices.

    Returns
    -------
    list of Path
        Paths for `open_image`, such as "plate.zarr/A/1/0", or only `path` itself.
    """
    return [Path(path, member) for member in registry.list_members(Path(path))] or [Path(path)]


def open_image(path: str | os.PathLike[str], *, axes: str | None = None) -> list[StoredImage]:
    """Open a file like `read_image`, but with all pyramid levels, and lazily if it is large.

    Parameters
    ----------
    path
        Any path that `read_image` takes.
    axes
        As for `read_image`.

    Returns
    -------
    list of StoredImage
        One entry, or several if the images of the file cannot form one array.

    Raises
    ------
    UnreadableImageError
        If the file is damaged.
    """
    file, request = Path(path).absolute(), ReadRequest(allow_lazy=True, axes=validate_axes(axes))
    finest = join_pages(read_series(file, request))
    level_count = min(len(series.geometry.level_shapes) for series in finest)
    coarser = (
        join_pages(read_series(file, replace(request, level=level)))
        for level in range(1, level_count)
    )
    return [describe_pyramid(pyramid, Path(path)) for pyramid in zip(finest, *coarser, strict=True)]


def describe_pyramid(pyramid: Sequence[ImageSeries], path: Path) -> StoredImage:
    container, finest = registry.split_member(path)[0], pyramid[0]
    is_stack = container.is_dir() and not registry.is_image_directory(container)
    return StoredImage(
        levels=[series.pixels for series in pyramid],
        layouts=[_get_calibrated_layout(series) for series in pyramid],
        axes="".join(map(_simplify_axis_letter, finest.geometry.axes)),
        geometry={**vars(finest.geometry), "shape": finest.shape},
        batch_input=container if is_stack else container.parent,
        is_stack=is_stack,
    )


def join_pages(pages: list[ImageSeries]) -> list[ImageSeries]:
    """Scenes and pages with different calibrations stay separate, as in a batch."""
    calibrations = {(page.geometry.spacing, page.geometry.unit) for page in pages}
    are_separate = len(calibrations) > 1 or any(page.geometry.is_separate_image for page in pages)
    return pages if are_separate else stack_pages(pages)


def _get_calibrated_layout(series: ImageSeries) -> Layout:
    spacing = series.geometry.spacing
    return replace(series.layout, spacing=spacing, unit=series.geometry.unit if spacing else None)


def _simplify_axis_letter(letter: str) -> str:
    """A batch takes an unnamed axis (Q) for depth, and any unknown one for pages."""
    if letter in INDEPENDENT_AXES:
        return "T"
    return letter.replace("Q", "Z") if letter in "QZYX" else "I"


def write_table(path: str | os.PathLike[str], table: Mapping[str, Iterable[Any]]) -> None:
    """Write columns as CSV, in the format of objects.csv.

    Numbers have 12 digits, None and NaN are empty, and text that a spreadsheet would evaluate as a
    formula gets an apostrophe. An existing file is replaced atomically.

    Parameters
    ----------
    path
        The file to write.
    table
        Columns of equal length, by name.
    """
    rows = zip(*(_format_fields([name, *values]) for name, values in table.items()), strict=True)
    with (
        atomic_write(Path(path)) as temporary_path,
        temporary_path.open("w", -1, "utf-8", "backslashreplace", newline="") as file,
    ):
        csv.writer(file).writerows(rows)


def _format_fields(values: list[Any]) -> list[str]:
    fields = ["" if value is None else escape_formula(str(value)) for value in values]
    indices = [i for i, value in enumerate(values) if isinstance(value, float | np.floating)]
    lines = format_csv_rows([np.array([values[index] for index in indices], np.float64)])
    for index, line in zip(indices, lines.splitlines(), strict=True):
        fields[index] = line
    return fields
