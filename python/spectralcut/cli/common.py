"""Error reporting, loading and output checks that the commands share."""

import logging
import os
import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import fields
from pathlib import Path
from typing import Any

import click

from .._batch.artifacts.base import read_intact_provenance
from .._batch.artifacts.previews import SHEET_PROVENANCE
from .._batch.config import InputOptions, Task
from .._batch.inputs import BatchInput
from .._batch.summary import Summary, list_pages
from .._batch.units import InputSeries, load_input
from .._io.provenance import Provenance
from .._io.writers.png import write_preview
from .._operations.base import get_operation
from .._render.sheet import Tile, draw_sheet

TILE_WIDTH = 420
_MAX_TILE_HEIGHT = 630


@contextmanager
def translate_errors() -> Iterator[None]:
    """Turn invalid values into exit status 2, and file or system errors into exit status 1."""
    # The decoders' warnings name no file, and each failure is reported with its file anyway.
    logging.getLogger("tifffile").setLevel(logging.CRITICAL)
    warnings.filterwarnings("ignore", module="PIL")
    try:
        yield
    except BrokenPipeError:
        raise  # click exits quietly when the reader of standard output has closed it
    except (OSError, ImportError, MemoryError) as error:
        raise click.ClickException(str(error)) from None
    except (TypeError, ValueError) as error:
        raise click.UsageError(str(error)) from None


def list_units(summary: Summary) -> list[str]:
    """Return the unit of length of each page that has statistics, and not only a position."""
    pages = (page for page in list_pages(summary) if page.keys() - {"image", "time"})
    return [page.get("unit", "pixel") for page in pages]


def format_units(units: set[str], options: dict[str, Any]) -> str:
    unnamed = "the unit of --spacing" if "spacing" in options else "the file's unnamed unit"
    return f"; sizes in {', '.join(unit or unnamed for unit in sorted(units))}" if units else ""


def load_image(path: Path, name: str, options: dict[str, Any]) -> tuple[list[InputSeries], Task]:
    """Read `path` into memory as a batch would for the operation `name` and these `options`."""
    input_names = [field.name for field in fields(InputOptions) if field.name in options]
    input_options = InputOptions(**{each: options[each] for each in input_names})
    operation = get_operation(name)
    values = {key: value for key, value in options.items() if key not in input_names}
    task = Task(operation, operation.create_options(values), allows_streaming=False)
    source = BatchInput(path, os.getcwd())
    return load_input(source, task, input_options.with_mask_loaded(), None, True), task


def check_png_output(
    path: Path, provenance: Provenance, remedy: str, overwrite: bool = False
) -> None:
    """Allow replacing only an unedited file of the kind that `provenance.extra` names."""
    if path.suffix.lower() != ".png":
        raise ValueError(f"the output is a PNG file, so its name must end in .png, got {path}")
    earlier, [kind] = read_intact_provenance(path), provenance.extra
    if path.exists() and not overwrite and not (earlier and kind in earlier.extra):
        raise ValueError(f"{path} is not an earlier {kind}, or was edited; {remedy}")


def check_sheet_output(path: Path) -> None:
    check_png_output(path, SHEET_PROVENANCE, "remove it or choose another name")


def save_sheet(path: Path, tiles: Sequence[Tile], columns: int, banner: Any = None) -> None:
    """Write `tiles`, whose images have one shape, below the Pillow image `banner`."""
    assert tiles[0].image is not None
    height, width = tiles[0].image.shape[:2]
    size = TILE_WIDTH, max(1, min(_MAX_TILE_HEIGHT, round(TILE_WIDTH * height / width)))
    write_preview(path, draw_sheet(tiles, len(tiles), columns, size, banner), SHEET_PROVENANCE)
