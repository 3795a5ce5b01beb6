"""`spectralcut compare`: the histogram of one image, and the result of every threshold method."""

from dataclasses import replace
from pathlib import Path
from typing import Any

import click
import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageDraw, ImageFont

from .._core import INVALID, THRESHOLD_METHODS
from .._operations.histogram import Histogram, histogram
from .._operations.threshold_result import ThresholdResult
from .._render.overlay import get_preview_index, render_rgb8
from .._render.palette import colorize_classes
from .._render.sheet import CAPTION_COLOR, TEXT_COLOR, Tile
from .common import TILE_WIDTH, check_sheet_output, load_image, save_sheet, translate_errors

_BAR_COUNT = 256
_BARS_HEIGHT, _ROW_HEIGHT, _NAMES_WIDTH = 150, 17, 70
_TAIL_FRACTION = 1e-4  # of the pixels is cut from each end, so that no hot pixel stretches the axis
_BAR_COLOR, _MARKER_COLOR = "#9aa5b1", "#d55e00"


@translate_errors()
def run_command(image: Path, output: Path, **options: Any) -> None:
    check_sheet_output(output)
    (series, *_), task = load_image(image, "threshold", options)
    grid, index = series.get_unit_grid(), get_preview_index(series.shape, 4 * TILE_WIDTH)
    unit = dict(zip(np.ndindex(*grid), series.split_units(), strict=True))[index[: len(grid)]]
    tiles, thresholds = [], {}
    for method in (name for name in THRESHOLD_METHODS if name != "association"):  # "auto" runs it
        try:
            result = task.operation.run(unit, replace(task.options, method=method), None)
        except ValueError as error:
            if method == "auto":  # it accepts every image that can be thresholded
                raise
            click.echo(f"{method:9}left out: {error}")
            continue
        thresholds[method], labels = result.thresholds, result.labels[index[len(grid) :]]
        title = method if result.method == method else f"{method} ({result.method})"
        tiles.append(
            Tile(colorize_classes(labels, result.n_classes), title, _describe_result(result))
        )
        click.echo(f"{method:9}{tiles[-1].caption}")
    rgb = render_rgb8(series.pixels[index], series.layout, unit.options.channel, labels != INVALID)
    size = " x ".join(map(str, series.shape))
    tiles.insert(0, Tile(rgb, image.name, f"{size}, {series.pixels.dtype}"))
    columns = 3 if len(tiles) % 3 == 0 else 4
    counts = histogram(unit.pixels, flatten=task.options.flatten, **unit.options._asdict())
    save_sheet(output, tiles, columns, _draw_chart(counts, thresholds, columns * TILE_WIDTH))
    click.echo(f"Saved {output}")


def _describe_result(result: ThresholdResult) -> str:
    if result.n_classes == 1:
        return "blank"
    values = (str(t) if isinstance(t, np.integer) else f"{t:.5g}" for t in result.thresholds)
    fractions = " / ".join(f"{fraction:.1%}" for fraction in result.counts / result.counts.sum())
    return f"at {', '.join(values)}: {fractions}"


def _draw_chart(counts: Histogram, thresholds: dict[str, NDArray[Any]], width: int) -> Image.Image:
    """Draw the histogram, and below it a row for each method with a marker at each threshold."""
    height = _BARS_HEIGHT + _ROW_HEIGHT * (len(thresholds) + 1) + 8
    chart, font = Image.new("RGB", (width, height), "white"), ImageFont.load_default(14)
    draw = ImageDraw.Draw(chart)
    edges, bars = _rebin_histogram(counts, np.concatenate(list(thresholds.values())))

    def to_x(value: Any) -> float:
        return float(np.interp(value, edges[[0, -1]], (_NAMES_WIDTH, width - 3)))

    tops = (1 - np.log1p(bars) / np.log1p(bars.max())) * _BARS_HEIGHT
    for left, right, top in zip(edges[:-1], edges[1:], tops, strict=True):
        draw.rectangle((to_x(left), top, to_x(right), _BARS_HEIGHT), _BAR_COLOR)
    draw.text((0, 0), "pixels\n(log)", CAPTION_COLOR, font)
    ticks = np.linspace(edges[0], edges[-1], 5)
    for value, anchor in zip(ticks, ("la", "ma", "ma", "ma", "ra"), strict=True):
        draw.text((to_x(value), _BARS_HEIGHT + 2), f"{value:.5g}", CAPTION_COLOR, font, anchor)
    for row, (method, values) in enumerate(thresholds.items()):
        y = _BARS_HEIGHT + _ROW_HEIGHT * (row + 1.8)
        draw.text((0, y), method, TEXT_COLOR, font, "lm")
        draw.line((_NAMES_WIDTH, y, width, y), "#dddddd")
        for x in map(to_x, values):
            draw.rectangle((x - 2, y - 6, x + 2, y + 6), _MARKER_COLOR)
    return chart


def _rebin_histogram(counts: Histogram, thresholds: NDArray[Any]) -> tuple[Any, Any]:
    """Return the edges and heights of bars that span the inlier range and all `thresholds`."""
    levels, weights = counts.levels.astype(float), counts.counts.astype(float)
    ends = np.searchsorted(weights.cumsum() / weights.sum(), [_TAIL_FRACTION, 1 - _TAIL_FRACTION])
    low, high = min([levels[ends[0]], *thresholds]), max([levels[ends[1]], *thresholds])
    if counts.levels.dtype.kind == "f" and high > low:
        edges = np.linspace(low, high, _BAR_COUNT + 1)
    else:  # a whole number of levels per bar avoids aliasing
        bar_width = np.ceil((float(high) - float(low) + 1) / _BAR_COUNT)
        edges = low + bar_width * np.arange(np.floor((float(high) - float(low)) / bar_width) + 2)
    return edges, np.histogram(levels, edges, weights=weights)[0]
