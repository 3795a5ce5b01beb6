"""The `batch` function."""

import os
from collections.abc import Callable, Generator, Iterator
from contextlib import ExitStack, closing
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

from .. import _core
from .._image.validation import check_flag
from .._io.atomic import write_with_backup
from .._io.errors import MAX_PIXELS
from .._operations.base import SupportsSeeds
from .artifacts.previews import write_contact_sheet
from .artifacts.table import publish_tables
from .channels import compile_channel_pattern
from .config import BatchConfig, InputOptions, OutputOptions, create_config, get_batch_operation
from .corrections import measure_remaining_corrections
from .discovery import InputSearch
from .executors import open_executor
from .inputs import BatchInput, make_absolute
from .items import Item
from .log import logger
from .pipeline import Job, run_job
from .plan import Plan, attach_stack_mask, check_not_one_image, create_plan
from .seeded_fit import fit_examples, pop_examples
from .shared_fit import Failures, fit_shared, share_options
from .store.cache import identify_failed_input
from .store.lock import lock_directory
from .store.report import Report
from .tiles import can_run_as_tiles, run_tiles

type ProgressCallback = Callable[[str, int, int | None], None]


def batch(
    inputs: Any,
    verb: str = "threshold",
    out_dir: str | os.PathLike[str] | None = None,
    shared: bool = False,
    *,
    fit: Any = None,
    stack: bool = False,
    level: int = 0,
    axes: str | None = None,
    channel_pattern: str | None = None,
    overlay: bool = False,
    outlines: bool = False,
    sheet: bool = False,
    overwrite: bool = False,
    threads: int | None = None,
    scheduler: Any = None,
    max_pixels: int = MAX_PIXELS,
    progress: ProgressCallback | None = None,
    **options: Any,
) -> Generator[Item]:
    """Run an operation on many images.

    Inputs are processed during iteration, a few ahead of the consumer. An input that fails gets an
    `error` and does not stop the batch. Invalid options raise immediately.

    Parameters
    ----------
    inputs
        A file, a directory, an array whose first axis indexes the images, or an iterable of files,
        directories and arrays.
    verb
        The operation: "threshold", "binarize", "segment", "regions", "objects" or "spots".
    out_dir
        The directory for the label images and results.csv. Inputs whose outputs there are up to
        date are skipped.
    shared
        Make one fit for all inputs, which are then read twice, and save it in `out_dir`. `objects`
        instead estimates one polarity and one diameter from a sample of the inputs.
    fit
        A fit, a result or the path of a saved fit, to apply to every input.
    stack
        Read the image files of each directory as the slices of one volume.
    level
        The pyramid level to read, from 0 for the finest.
    axes
        The stored axes of each input, such as "ZYX", for files that do not name them.
    channel_pattern
        A regular expression with one group. Files whose names differ only in that group are the
        channels of one input, and the group is the channel's name.
    overlay
        Also write an image of the labels over each input.
    outlines
        Also write the labels of each image as GeoJSON polygons.
    sheet
        Also write one contact sheet, with a small overlay of each image.
    overwrite
        Also replace outputs that were edited, or made by another operation or from another input.
    threads
        The maximum thread count for the whole batch; by default `default_threads()`.
    scheduler
        The address of a Dask scheduler, or a `distributed.Client`, whose workers process the
        inputs.
    max_pixels
        The maximum number of pixels to read into memory from one file.
    progress
        A function that is called with the stage, the number of finished inputs, and their total or
        None.
    **options
        The operation's options, of which `mask` may be a file; and the keywords below.

    Yields
    ------
    Item
        The outcome of each input, in input order.

    Other Parameters
    ----------------
    thresholds
        For `threshold`: apply these values instead of fitting.
    seeds
        For `segment`: strokes to learn the classes from, as a file, an array or a list of them. The
        fit is saved in `out_dir`.
    example
        The image on which each of `seeds` was drawn. A single input is its own example.
    dark
        For `threshold` and `segment`: label images number their classes from the brightest.
    format
        For `binarize`: "png", or "tiff" or "pdf" for CCITT Group 4.
    spacing
        "dpi" takes the pixel size from each file's resolution tag. One number holds for every axis.
    cell_channel
        For `objects`: grow a cell from each object in this channel, and measure it.
    spot_channel
        For `objects`: count the spots of this channel in each cell or object.
    properties
        For `objects`: further columns of the table, as in `measure`.

    Examples
    --------
    >>> import numpy as np
    >>> tiles = np.array([[[0, 9], [9, 9]], [[4, 4], [4, 4]]], np.uint8)
    >>> [(item.status, item.result.thresholds.tolist()) for item in batch(tiles, method="otsu")]
    [('ok', [0]), ('blank', [])]
    """
    operation = get_batch_operation(verb)
    shared, stack = check_flag("shared", shared), check_flag("stack", stack)
    inputs, options["mask"] = attach_stack_mask(inputs, options.get("mask"))
    is_seedable = isinstance(operation, SupportsSeeds)
    examples = pop_examples(options, shared=shared, fit=fit) if is_seedable else []
    input_options = InputOptions(
        level=level, axes=axes, channel_pattern=channel_pattern, max_pixels=max_pixels
    )
    pattern = compile_channel_pattern(channel_pattern)
    directory = None if out_dir is None else Path(make_absolute(out_dir))
    flags = {"overlay": overlay, "outlines": outlines, "sheet": sheet, "overwrite": overwrite}
    output_flags: dict[str, Any] = {name: check_flag(name, value) for name, value in flags.items()}
    output_options = OutputOptions(directory, **output_flags)
    config = create_config(operation, options, input_options, output_options, fit, shared, threads)
    check_not_one_image(inputs, config.input.channel_axis)
    threads = threads or _core.default_threads()
    if not (directory or shared or scheduler or progress) and can_run_as_tiles(inputs, config):
        return run_tiles(inputs, config, threads)
    if directory and scheduler:  # the labels need not be sent back
        config = replace(config, output=replace(config.output, returns_results=False))
    reads_twice = shared or any(example.image is None for example in examples)
    search = InputSearch(
        directory, options["mask"], [each.seeds for each in examples], stack, pattern
    )
    plan = create_plan(inputs, search, directory, options["mask"], reads_twice)
    if examples:
        config = fit_examples(examples, plan, config, threads)
    return _run_batch(plan, config, threads, scheduler, progress or (lambda *_: None))


def _run_batch(
    plan: Plan, config: BatchConfig, threads: int, scheduler: Any, progress: ProgressCallback
) -> Generator[Item]:
    with ExitStack() as stack:
        executor = stack.enter_context(open_executor(threads, scheduler))
        report = None
        if directory := config.output.directory:
            stack.enter_context(lock_directory(directory))
            report = stack.enter_context(closing(Report(directory, config.output.overwrite)))
            report.load()
            # These run in reverse order, however the batch ends.
            stack.callback(publish_tables, report, config.task.operation.name)
            stack.callback(report.finish)
        failures: Failures = {}
        if config.is_shared and hasattr(config.task.options, "shared_names"):
            config = share_options(plan, config, executor)
        elif config.is_shared:
            config, failures = fit_shared(plan, config, executor, partial(progress, "fitting"))
        if directory:
            for suffix, content in config.fit_files.items():
                write_with_backup(directory / (config.task.operation.name + suffix), content)
        progress("labelling", 0, plan.input_count)
        jobs = _create_jobs(plan, failures, report, config)
        outcomes = executor.map(partial(run_job, config), jobs)
        for count, (job, outcome) in enumerate(stack.enter_context(closing(outcomes)), 1):
            item = _create_item(job.source, outcome, config, threads)
            source, paths = job
            if report and paths and item.output:
                is_kept = item.status == "kept"
                report.add_output(source, paths, item.output, outcome.provenance, is_kept)
            elif report and paths:
                identify = partial(identify_failed_input, source, paths, config)
                report.add_failure(source, paths, item.message, identify)
            progress("labelling", count, plan.input_count)
            yield item
        if report:
            measure_remaining_corrections(report, config, executor)
        if report and config.output.sheet:
            report.remove_superseded()
            write_contact_sheet(report)
    if message := plan.search.describe_ignored_files():
        logger.warning(message)


def _create_jobs(
    plan: Plan, failures: Failures, report: Report | None, config: BatchConfig
) -> Iterator[Job]:
    for index, source in enumerate(plan.iterate_inputs()):
        if index in failures:
            source = source._replace(error=failures[index])
        paths = None
        if report and plan.namer:
            paths = plan.namer.reserve_paths(source, report.get_entry, config)
            report.mark_running(source, paths)
        yield Job(source, paths)


def _create_item(source: BatchInput, outcome: Any, config: BatchConfig, threads: int) -> Item:
    if isinstance(outcome, Exception):
        return Item(source.display_name, error=outcome)
    provenance, output, is_skipped, reason, result = outcome
    task, recipe = config.task, None
    if result is None:
        recipe = {"verb": task.operation.name, "options": vars(task.options), "fit": task.fit}
        recipe |= {"source": source._asdict(), "threads": threads, **vars(config.input)}
    summary = provenance.summary
    return Item(source.display_name, summary, result, output, None, is_skipped, reason, recipe)
