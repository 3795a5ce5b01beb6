"""Run the operation on the work units of one input."""

import itertools
import math
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from .._core import NoValidPixelsError
from .._image.convert import is_lazy
from .._image.input import ImageInput
from .._image.label_kind import LabelKind
from .._operations.assay import run_assay
from .._operations.base import Statistics, SupportsSharedFit, get_operation
from .channels import match_numbered_channel
from .config import InputOptions, Task
from .executors import Executor
from .inputs import BatchInput
from .units import InputSeries, iterate_input, load_small_units

#: With this many frames or pages for each thread, a thread takes whole ones, which scales better.
_MIN_UNITS_PER_THREAD = 4


class UnitResult(NamedTuple):
    """The outcome of one work unit."""

    series: InputSeries
    grid_index: tuple[int, ...]  #: in `series.get_unit_grid()`
    result: Any  #: the operation's result, or None if the unit has no valid pixel
    labels: Any  #: as they are written
    statistics: Statistics
    table: dict[str, Any] | None = None  #: the measurements, if the labels are instances
    cells: Any = None  #: the labels of the cells that were grown from them
    points: Any = None  #: the positions of spots, in pixels

    @property
    def class_count(self) -> int:
        """One more than the highest class label, or 0 if the labels are not classes."""
        return len(self.statistics.get("counts", ()))


def get_spacing_and_unit(series: InputSeries, task: Task) -> tuple[Any, str]:
    """Return the spacing and unit of measurements: pixels unless every axis has a size."""
    ndim, spacing = len(series.shape) - len(series.get_unit_grid()), series.geometry.spacing or ()
    if (given := task.options.spacing) is not None:
        return np.repeat(given, ndim).tolist() if np.size(given) == 1 else given, ""
    if len(spacing) < ndim:
        return None, "pixel"
    return spacing[-ndim:], series.geometry.unit or ""


def is_calibrated_volume(series: InputSeries) -> bool:
    return len(series.geometry.spacing or ()) == 3 and series.shape[-3] > 1


def get_series_options(series: InputSeries, task: Task) -> Any:
    """Return the operation's options, with `spacing` from the file unless it was given."""
    options = task.options
    if "spacing" not in task.operation.option_names:
        return options
    if task.operation.label_kind is LabelKind.INSTANCES or options.spacing is not None:
        return replace(options, spacing=get_spacing_and_unit(series, task)[0])
    is_volume = is_calibrated_volume(series)
    return replace(options, spacing=series.geometry.spacing) if is_volume else options


def compute_results(series: InputSeries, task: Task, threads: int) -> Iterator[Any]:
    """Yield a result for each unit. One without valid pixels gives None, unless all are so."""
    operation, options = task.operation, get_series_options(series, task)
    grid, empty_count = series.get_unit_grid(), 0

    def call_unless_empty(function: Callable[..., Any], argument: Any, unit_count: int = 1) -> Any:
        nonlocal empty_count
        try:
            return function(argument)
        except NoValidPixelsError:
            empty_count += unit_count
            if empty_count == math.prod(grid):
                raise
            return None

    def map_units(
        function: Callable[..., Any], units: Iterator[ImageInput], unit_count: int = math.prod(grid)
    ) -> Iterator[Any]:
        if threads == 1 or unit_count < _MIN_UNITS_PER_THREAD * threads or is_lazy(series.pixels):
            function = partial(function, threads=threads)
            return (call_unless_empty(function, unit) for unit in load_small_units(units))
        outcomes = Executor(threads).map(lambda unit, n, _: function(unit, threads=n), units)
        return (call_unless_empty(_unwrap_outcome, outcome) for _, outcome in outcomes)

    page_count = math.prod(grid[series.independent_axis_count :])
    if not isinstance(operation, SupportsSharedFit) or (task.fit is None and page_count == 1):
        yield from map_units(partial(operation.run, options=options), series.split_units())
    elif task.fit is not None:
        yield from map_units(partial(operation.apply_fit, task.fit), series.split_units())
    else:  # the pages share a fit, so that a class means the same on each

        def fit_pages(pages: list[ImageInput]) -> Any:
            state = operation.accumulate(pages, options, 0, 1, threads)
            return operation.fit(state, options, threads)

        for pages in itertools.batched(series.split_units(), page_count, strict=True):
            if (fit := call_unless_empty(fit_pages, list(pages), page_count)) is None:
                yield from [None] * page_count
            else:
                yield from map_units(partial(operation.apply_fit, fit), iter(pages), page_count)


def _unwrap_outcome(outcome: Any) -> Any:
    if isinstance(outcome, Exception):
        raise outcome
    return outcome


def process_series(
    series: InputSeries, task: Task, threads: int, counts_lazy_labels: bool
) -> Iterator[UnitResult]:
    """Without `counts_lazy_labels`, the counts of lazy labels are left for their writer."""
    grid, operation = series.get_unit_grid(), task.operation
    results = compute_results(series, task, threads)
    has_tables = operation.label_kind is LabelKind.INSTANCES
    images: Iterator[Any] = series.split_units() if has_tables else itertools.repeat(None)
    for index, result, image in zip(np.ndindex(*grid), results, images, strict=False):
        if result is None:
            invalid = np.uint8(operation.label_kind.invalid_label)
            labels, statistics = np.broadcast_to(invalid, series.shape[len(grid) :]), {}
        else:
            labels = result.labels
            statistics = operation.get_statistics(result, counts_lazy_labels or not is_lazy(labels))
            if task.reverses_labels:
                for name in ("counts", "means"):
                    statistics.get(name, []).reverse()
                labels = _reverse_labels(labels, len(statistics["counts"]))
        unit = UnitResult(series, index, result, labels, statistics)
        is_measured = has_tables and result is not None
        yield measure_instances(unit, image, task, threads) if is_measured else unit


def measure_instances(unit: UnitResult, image: ImageInput, task: Task, threads: int) -> UnitResult:
    """Add the table to `unit`, with the cells and spots that the options request."""
    series, options, result = unit.series, get_series_options(unit.series, task), unit.result
    channels = {
        name: match_numbered_channel(getattr(options, name, None), series.joined_names)
        for name in ("cell_channel", "spot_channel")
    }
    properties, table = getattr(options, "properties", None), result and result.table
    assay = run_assay(unit.labels, table, image, options.spacing, properties, threads, **channels)
    table, names = assay.table, series.layout.channel_names or ()
    # The plain table numbers its channels, even if the file names them.
    is_assay = any(channel is not None for channel in channels.values())
    if (series.joined_names or is_assay) and len(set(names)) == len(names) > 0:
        table = {_name_channel(column, names): values for column, values in table.items()}
    unit.statistics.update({task.operation.name: len(table["label"]), **assay.statistics})
    if result and table is not result.table:
        result = replace(result, table=table)
    points = getattr(result, "points", assay.points)
    return unit._replace(result=result, table=table, cells=assay.cells, points=points)


def _name_channel(column: str, names: tuple[str, ...]) -> str:
    """Replace the channel index that ends the name of an intensity column."""
    statistic, _, index = column.partition("-")
    return f"{statistic}-{names[int(index or 0)]}" if "intensity_" in statistic else column


def _reverse_labels(labels: Any, class_count: int) -> Any:
    if is_lazy(labels):
        return labels.map_blocks(_reverse_labels, class_count, meta=np.empty(0, np.uint8))
    return np.where(labels < class_count, np.uint8(class_count - 1) - labels, labels)


def pack_results(results: list[Any]) -> Any:
    return results[0] if len(results) == 1 else tuple(results)


def recompute_result(source: Any, verb: str, options: Any, fit: Any, **input_options: Any) -> Any:
    """Compute one input's result from arguments that hold no private class, as pickles require."""
    operation, threads = get_operation(verb), input_options.pop("threads")
    task = Task(operation, operation.create_options(options), fit)
    groups = iterate_input(BatchInput(**source), task, InputOptions(**input_options), threads, True)
    all_series = itertools.chain.from_iterable(groups)
    units = (unit for series in all_series for unit in process_series(series, task, threads, False))
    return pack_results([unit.result for unit in units])
