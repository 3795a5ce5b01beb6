"""The fit of a seeded batch, from strokes on example images."""

import itertools
import os
from collections.abc import Iterable
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from .._image.convert import expand_gray_to_rgb, is_lazy
from .._image.input import ImageInput
from .._io.masks import resize_mask_to_level
from .._io.stroke_colors import merge_legends
from .._io.strokes import Strokes, read_strokes
from .._operations.base import SupportsSeeds
from .config import BatchConfig, describe_value
from .inputs import BatchInput, is_path
from .log import logger
from .plan import Plan
from .process import get_series_options
from .units import load_input


class Example(NamedTuple):
    image: Any  #: a path or an array, or None for the batch's only input
    seeds: Any


def pop_examples(options: dict[str, Any], **conflicting: Any) -> list[Example]:
    """Remove `seeds` and `example` from `options`. `conflicting` arguments exclude seeds."""
    seeds, images = (_to_list(options.pop(name, None)) for name in ("seeds", "example"))
    if len(images) != len(seeds) and (images or len(seeds) > 1):
        raise ValueError(f"seeds and examples come in pairs, got {len(seeds)} and {len(images)}")
    conflicting |= {name: options.get(name) for name in ("dark", "partition")}
    for name, value in conflicting.items():
        if seeds and value is not None and value is not False:
            raise ValueError(f"seeds make the fit and number its classes: drop {name}")
    return list(map(Example, images or [None] * len(seeds), seeds, strict=True))


def _to_list(value: Any) -> list[Any]:
    return list(value) if isinstance(value, list | tuple) else [value] * (value is not None)


def fit_examples(
    examples: list[Example], plan: Plan, config: BatchConfig, threads: int
) -> BatchConfig:
    """Return `config` with the fit."""
    task = config.task
    assert isinstance(task.operation, SupportsSeeds)
    all_seeds, legend = _read_seeds([each.seeds for each in examples], config.input.max_pixels)
    pairs: list[tuple[ImageInput, Any]] = []
    options, has_rgb = None, False
    for (image, _), seeds in zip(examples, all_seeds, strict=True):
        source = _get_only_input(plan.iterate_inputs()) if image is None else _to_input(image)
        series, *others = load_input(source, task, config.input, threads, is_exclusive=True)
        if others:
            raise ValueError(f"the example must be one image, and {source.name} holds several")
        seeds = resize_mask_to_level(seeds, series)
        if seeds.shape != series.shape:
            shapes = f"{series.shape}, got {seeds.shape}"
            raise ValueError(f"seeds must have the example's shape {shapes}")
        options, has_rgb = options or get_series_options(series, task), has_rgb or series.layout.rgb
        unit_seeds = (seeds[index] for index in np.ndindex(*series.get_unit_grid()))
        pairs += zip(series.split_units(), unit_seeds, strict=True)
    if has_rgb:
        pairs = [(_convert_to_rgb(unit), seeds) for unit, seeds in pairs]
    fit = task.operation.fit_seeds(pairs, options, threads)
    for number, color in legend.items():
        logger.warning("Strokes in %s are class %d", color, number)
    rows = "class,colour\r\n" + "".join(f"{number},{color}\r\n" for number, color in legend.items())
    config = config.with_new_fit(fit, {".seeds.csv": rows.encode()} if legend else {})
    names = ",".join(describe_value(example.seeds) for example in examples)
    return replace(config, description=f"{config.description} seeds={names}".strip())


def _get_only_input(sources: Iterable[BatchInput]) -> BatchInput:
    if len(first_two := list(itertools.islice(sources, 2))) != 1:
        raise ValueError("with several inputs, seeds need --example IMAGE (example= in Python)")
    return first_two[0]


def _to_input(image: Any) -> BatchInput:
    return BatchInput(image, os.getcwd()) if is_path(image) else BatchInput(0, array=image)


def _convert_to_rgb(unit: ImageInput) -> ImageInput:
    layout: Any = unit.options.channel_axis
    pixels, layout = expand_gray_to_rgb(unit.pixels, layout)
    return ImageInput(pixels, unit.options._replace(channel_axis=layout))


def _read_seeds(given: list[Any], max_pixels: int) -> tuple[list[Any], dict[int, str]]:
    """Return label arrays in which a color has the same number in every file, and its legend."""
    loaded = [read_strokes(s, max_pixels=max_pixels) if is_path(s) else s for s in given]
    painted = [each for each in loaded if isinstance(each, Strokes) and each.colours]
    if not painted:
        return [each if is_lazy(each) else np.asanyarray(each) for each in loaded], {}
    if len(painted) < len(loaded):
        raise ValueError("seeds must be all painted colors, or all label images")
    legend, lookup_tables = merge_legends([each.colours for each in painted])
    return [table[each.labels] for each, table in zip(painted, lookup_tables, strict=True)], legend
