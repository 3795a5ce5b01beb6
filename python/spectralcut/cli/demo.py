"""`spectralcut demo`: every operation on synthetic images."""

import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import click
import numpy as np

import spectralcut as sc

from .._render.overlay import draw_on_checkerboard, outline_objects, outline_regions
from .._render.palette import Rgb, colorize_classes
from .._render.sheet import Tile
from .common import check_sheet_output, save_sheet, translate_errors
from .demo_scenes import HOUSE_BOX, IMAGE_SIZE, draw_cells, draw_house, draw_page

_REPEAT_COUNT = 3  # the first call also starts the threads


@translate_errors()
def run_command(output: Path) -> None:
    check_sheet_output(output)
    photo, cells, page = draw_house(), draw_cells(), draw_page()
    size = "{} x {} pixels".format(*IMAGE_SIZE)
    click.echo(f"Synthetic images of {size}; {sc.default_threads()} threads, {sc.cpu_level()}\n")
    images = {"photo": photo, "cells": np.dstack([cells] * 3), "page": np.dstack([page] * 3)}
    tiles = [Tile(image, name, size) for name, image in images.items()]

    def add_tile(call: str, image: Rgb, description: str) -> None:
        click.echo(f"  sc.{call:42}{seconds * 1e3:6.1f} ms   {description}")
        tiles.append(Tile(image, call, f"{description}, {seconds * 1e3:.1f} ms"))

    result, seconds = _time_call(sc.threshold, photo, 3)
    image = colorize_classes(result.labels, result.n_classes)
    add_tile("threshold(photo, 3)", image, f"thresholds {result.thresholds.tolist()}")
    result, seconds = _time_call(sc.objects, cells)
    image = outline_objects(images["cells"], result.labels)
    add_tile("objects(cells)", image, f"{result.n_objects} objects")
    result, seconds = _time_call(sc.binarize, page)
    add_tile("binarize(page)", colorize_classes(result.labels, 2), f"{result.ink.mean():.1%} ink")
    result, seconds = _time_call(sc.segment, photo, 6)
    image = colorize_classes(result.labels, result.n_classes)
    add_tile("segment(photo, 6)", image, f"{result.n_classes} classes")
    result, seconds = _time_call(sc.regions, photo)
    add_tile("regions(photo)", outline_regions(photo, result.labels), f"{result.n_regions} regions")
    result, seconds = _time_call(sc.select, photo, box=HOUSE_BOX)
    image = draw_on_checkerboard(photo, result.mask)
    add_tile(f"select(photo, box={HOUSE_BOX})", image, f"{np.count_nonzero(result.mask)} pixels")
    save_sheet(output, tiles, columns=3)
    click.echo(f"\nSaved {output}")


def _time_call(function: Callable[..., Any], *arguments: Any, **options: Any) -> tuple[Any, float]:
    """Return the result of the call, and the shortest of several timings in seconds."""
    durations = []
    for _ in range(_REPEAT_COUNT):
        start = time.perf_counter()
        result = function(*arguments, **options)
        durations.append(time.perf_counter() - start)
    return result, min(durations)
