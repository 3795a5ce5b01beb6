"""`spectralcut select`: write the cutout or the mask of one object in one image."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import click
import numpy as np
from numpy.typing import NDArray

from .._core import INVALID
from .._io.masks import resize_mask_to_level
from .._io.provenance import Provenance
from .._io.series import ImageSeries
from .._io.strokes import read_strokes
from .._io.write import write_label_pages
from .._io.writers.png import write_cutout
from .._render.overlay import render_rgb8
from .._render.palette import get_class_palette
from .common import check_png_output, load_image, translate_errors
from .options import Prompt

_PROVENANCE = Provenance(extra={"cutout": True})


@translate_errors()
def run_command(
    image: Path, output: Path, as_mask: bool = False, overwrite: bool = False, **options: Any
) -> None:
    inside, outside = options.pop("inside", ()), options.pop("outside", ())
    threads = options.pop("threads", None)
    inputs = [p for p in (image, options.get("mask"), *inside, *outside) if isinstance(p, Path)]
    if output.exists() and any(map(output.samefile, inputs)):
        raise ValueError(f"{output} is an input; choose another name for the output")
    check_png_output(output, _PROVENANCE, "pass --overwrite to replace it", overwrite)
    (series, *others), task = load_image(image, "select", options)
    if others or len(series.shape) != 2:
        raise ValueError(f"select takes one 2-D image, and {image} holds several")
    points = {"inside": _to_points(inside, series), "outside": _to_points(outside, series)}
    [unit] = series.split_units()
    mask = task.operation.run(unit, replace(task.options, **points), threads).mask
    if as_mask:
        pages = [(mask.view(np.uint8), series.geometry)]
        write_label_pages(output, pages, _PROVENANCE, get_class_palette(2), INVALID)
    else:
        write_cutout(output, _create_cutout(series, mask), series.geometry, _PROVENANCE)
    click.echo(f"Saved {output}: {np.count_nonzero(mask)} pixels, {mask.mean():.1%} of the image")


def _to_points(prompts: Sequence[Prompt], series: ImageSeries) -> NDArray[Any]:
    """Return the clicks and the pixels of stroke files as rows of (row, column)."""
    rows = [_read_stroke_points(p, series) if isinstance(p, Path) else [p] for p in prompts]
    return np.concatenate(rows) if rows else np.empty((0, 2))


def _read_stroke_points(path: Path, series: ImageSeries) -> NDArray[np.intp]:
    strokes = np.asarray(resize_mask_to_level(read_strokes(path).labels > 0, series))
    if strokes.shape != series.shape:
        raise ValueError(f"{path} must have the image's shape {series.shape}, got {strokes.shape}")
    if not strokes.any():
        raise ValueError(f"{path} has no stroke")
    return np.argwhere(strokes)


def _create_cutout(series: ImageSeries, mask: NDArray[np.bool_]) -> NDArray[Any]:
    """Add an alpha channel, and zero the pixels outside `mask` so that they cannot be recovered."""
    pixels, layout = np.atleast_3d(series.pixels), series.layout
    colors = pixels[..., :-1] if layout.alpha else pixels
    if pixels.dtype not in (np.uint8, np.uint16) or not (layout.rgb or colors.shape[-1] == 1):
        pixels = colors = render_rgb8(pixels, layout, None, mask)
    cutout = np.zeros((*mask.shape, colors.shape[-1] + 1), pixels.dtype)
    cutout[..., -1][mask] = np.iinfo(pixels.dtype).max
    np.copyto(cutout[..., : pixels.shape[-1]], pixels, where=mask[..., None])
    return cutout
